"""The augmented Lagrangian of the soft margin, minimised by Newton steps.

With the dual point a as centre, minimise ½‖w‖² + Σ cost × max_p [⟨p, L(w)⟩ − ‖p − a‖²/2σ].
The best p is a + σL(w) projected on the simplex, and the gradient is w less the weights of p.
Once that is small, p becomes the centre and σ grows. All the work is matrix products, on the
examples that are in play, and only sums over them leave a device.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from linmc.maps import FeatureMap
from linmc.maps._blocks import Block, narrowed

from .devices import Kernel, updating_kernel
from .dual import Dual, Survey
from .points import Points, distances, put, values
from .sample import Part, take
from .simplex import project

import os
STAT=[0,0,0,0]
E=lambda k,v: float(os.environ.get(k,v))
_HELD = 2**26  # numbers of a streamed sample that a round holds; the rest is read again
_GROWTH = E("GR",2)
_CENTRED = E("CE",3)  # p becomes the centre when the gradient's part of the gap is below this × the rest
_RESIDUAL = E("RS",.3)  # of conjugate gradients
_MOST_PRODUCTS = int(E("MP",100))
_CONSTRAINTS = E("CO",6)  # a Hessian from this many active constraints for each weight is good enough


@dataclass
class _Tile:
    """Examples in play, from part `origin`."""

    origin: int
    index: np.ndarray
    part: Part
    points: Points
    values: Any = None  # L(w)
    proposal: Any = None  # p


class Newton:
    def __init__(self, dual: Dual, spectrum: tuple[Any, np.ndarray], sigma: float) -> None:
        self.dual, self.team, self.psi = dual, dual.team, dual.psi
        self.basis, self.moments = spectrum
        self.sigma, self.reach, self.damping = sigma, np.inf, 0.0
        self.blur = 0.0
        self.signs = np.random.default_rng(0).integers(2, size=self.psi.dim) * 2.0 - 1
        self.tiles: list[_Tile] = []

    def improve(self, w: np.ndarray, survey: Survey, goal: float) -> np.ndarray:
        """Newton steps on the examples in play, unless the dual reaches `goal` first."""
        dual, team = self.dual, self.team
        share = self._gather(survey)
        shared = team.share((w.astype(dual.dtype), dual.dtype(1)))
        for tile in self.tiles:
            tile.values = _values(team, self.psi, shared, tile.part.block(), tile.points)
        moved = 0.0
        for _ in range(1 if share > E("SH",0.4) else int(E("ST",2))):
            weights, gain, unsettled, rank = self._propose()
            done = gain - weights @ weights / 2 >= goal
            centred = np.square(w - weights).sum() / 2 < _CENTRED * unsettled
            better = E("BE",0) and gain - weights @ weights / 2 > dual.value
            done, centred, better = team.agree((done, centred, better))
            if done or centred or better:
                dual.weights, dual.gain = weights, gain
                for tile in self.tiles:
                    tile.points = tile.points._replace(mass=tile.proposal)
                if done:
                    break
                self.sigma *= _GROWTH if centred else 1
                weights, _, _, rank = self._propose()
            direction = self._direction(weights - w, rank)
            length, spread = self._line_search(w, weights, direction)
            self.damping = E("DA",0)*(self.damping / E("DD",2) if length == 1 else max(self.damping, E("D0",.003)) / length)
            self.blur = length * spread
            STAT[0]+=1; STAT[1]+=share; STAT[2]+=self.its; STAT[3]+=self.its*share*self.sub
            w, moved = w + length * direction, moved + length * spread
            if E("V",0): print(f"   s {self.sigma:.3g} damp {self.damping:.3g} share {share:.3f} tiles {len(self.tiles)} rank {rank/len(w):.2f} cg {self.its} t {length:.2f} spread {spread:.3g} uns {unsettled:.3g} R {[p.mass.shape[1] for p in dual.points][:4]}")
        self.reach = E("RE",2) * moved
        for tile in self.tiles:
            dual.points[tile.origin] = _put(
                team, (), (), dual.points[tile.origin], tile.index, tile.points._replace(worth=tile.values)
            )
        self.tiles = []
        return w

    def _gather(self, survey: Survey) -> float:
        """Tile the examples that a step like the last could move. Returns their share."""
        dual, sample, held, count = self.dual, self.dual.sample, 0, 0
        for i, (part, slack) in enumerate(zip(sample.parts, survey.slack, strict=True)):
            for index in sample.cut(part, slack <= self.reach, sample.tile_size(part)):
                held += len(index) * sample.examples.size(part.shape)
                count += np.count_nonzero(index >= 0)
                tile = sample.tile(part, index, dual.dtype, keep=held < _HELD)
                points = _take_points(self.team, (), (), dual.points[i], index)
                self.tiles.append(_Tile(i, index, tile, points))
        return float(self.team.add(count)) / sample.n_examples

    def _propose(self) -> tuple[np.ndarray, float, float, float]:
        """Find p. Returns its weights and gain, its distance from the best labels, and its rank."""
        dual, team = self.dual, self.team
        sums, sigma = (team.zeros(self.psi.dim, dual.dtype), team.zeros(3)), dual.dtype(self.sigma)
        for tile in self.tiles:
            sums, tile.proposal = _propose(
                team, self.psi, sigma, sums, tile.part.block(), tile.points, tile.values
            )
        gain, unsettled, rank = team.total(sums[1])
        return dual.weights + team.total(sums[0]), dual.gain + gain, unsettled, rank

    def _direction(self, downhill: np.ndarray, rank: float) -> np.ndarray:
        dual, team = self.dual, self.team
        tiles = self.tiles[:: max(int(rank / (_CONSTRAINTS * self.psi.dim)), 1)]
        faces = [_face(team, (), np.array([self.sigma, E("BL",.5) * self.blur], dual.dtype), tile.points, tile.proposal, tile.values) for tile in tiles]
        scale = self.sigma * rank / max(team.add(sum(np.sum(f[1]) for f in faces)), 1)
        self.its=0; self.sub=len(tiles)/max(len(self.tiles),1)

        def curvature(v: np.ndarray) -> np.ndarray:
            self.its+=1
            size = np.abs(v).max() + 1e-300  # keeps float32 in range
            shared = team.share((v / size).astype(dual.dtype))
            total = team.zeros(self.psi.dim, dual.dtype)
            for tile, (face, _) in zip(tiles, faces, strict=True):
                total = _bend(team, self.psi, shared, total, tile.part.block(), tile.points, face)
            return scale * size * team.total(total)

        # In the features' eigenbasis the curvature is roughly s × their moments: measure s.
        def turned(v: np.ndarray) -> np.ndarray:
            return self._turn(curvature(self._turn(v, back=True)))

        moments = self.moments
        probe = self.signs / np.sqrt(moments + 1e-6 * moments.mean() + 1e-300)
        model = moments * max(probe @ turned(probe), 0) / (np.square(probe) @ moments + 1e-300)
        diagonal = 1 + self.damping * model
        step = _conjugate_gradients(
            lambda v: diagonal * v + turned(v), self._turn(downhill), diagonal + model, team.agree
        )
        return self._turn(step, back=True)

    def _turn(self, v: np.ndarray, back: bool = False) -> np.ndarray:
        """v in the features' eigenbasis, or back from it."""
        if self.basis is None:
            return v
        cells = len(self.basis) * self.psi.n_labels
        rows = v[:cells].reshape(-1, len(self.basis)) @ (self.basis.T if back else self.basis)
        return np.concatenate([rows.ravel(), v[cells:]])

    def _line_search(
        self, w: np.ndarray, weights: np.ndarray, direction: np.ndarray
    ) -> tuple[float, float]:
        """Step until the slope is nearly flat. Returns the length, and the scores' usual change."""
        dual, team = self.dual, self.team
        shared = team.share((direction.astype(dual.dtype), dual.dtype(0)))
        changes = [_values(team, self.psi, shared, t.part.block(), t.points) for t in self.tiles]
        start, bend = (w - weights) @ direction, direction @ direction
        low, high, length = (0.0, start), (np.inf, np.inf), 1.0
        for _ in range(12):
            sums, step, moved = team.zeros(3), np.array([self.sigma, length], dual.dtype), []
            for tile, change in zip(self.tiles, changes, strict=True):
                sums, new = _slope(team, (), step, sums, tile.points, tile.proposal, tile.values, change)
                moved.append(new)
            rise, squares, count = team.total(sums)
            slope, taken = float(team.agree(start + length * bend + rise)), length
            if not start < 0 or (slope <= -0.3 * start and (length == 1 or slope >= 0.5 * start)):
                break
            low, high = ((length, slope), high) if slope < 0 else (low, (length, slope))
            length = low[0] + (high[0] - low[0]) * np.clip(low[1] / (low[1] - high[1]), 0.1, 0.9)
        for tile, new in zip(self.tiles, moved, strict=True):
            tile.values = new
        return taken, float(np.sqrt(squares / max(count, 1)))


def _conjugate_gradients(
    product: Callable[..., np.ndarray],
    target: np.ndarray,
    diagonal: np.ndarray,
    agree: Callable[..., Any],
) -> np.ndarray:
    solution, residual = np.zeros_like(target), target.copy()
    direction = residual / diagonal
    size = first = residual @ direction
    for _ in range(_MOST_PRODUCTS):
        if agree(not size > _RESIDUAL**2 * first):
            break
        image = product(direction)
        length = size / max(direction @ image, direction @ direction)
        solution += length * direction
        residual -= length * image
        scaled = residual / diagonal
        size, before = residual @ scaled, size
        direction = scaled + size / before * direction
    return solution


@Kernel
def _take_points(_: Any, __: Any, points: Points, index: jax.Array) -> Points:
    taken = narrowed(take(points, index), points.mass.dtype)
    return taken._replace(cost=jnp.where(index >= 0, taken.cost, 0), worth=None)


@updating_kernel
def _put(_: Any, __: Any, points: Points, index: jax.Array, new: Points) -> Points:
    return put(points, index, new)


@Kernel
def _values(psi: FeatureMap, shared: Any, block: Block, points: Points) -> jax.Array:
    w, loss = shared
    return values(psi, w, block, points, loss)


@updating_kernel
def _propose(psi: FeatureMap, sigma: Any, sums: Any, block: Block, points: Points, L: Any) -> Any:
    p, cost = project(points.mass + sigma * L), points.cost[:, None]
    amounts = cost * (p - points.mass)
    gain = (amounts * distances(block.y, points)).sum(axis=1)
    unsettled = points.cost * (L.max(axis=1) - (p * L).sum(axis=1))
    rank = jnp.where(points.cost > 0, (p > 0).sum(axis=1, dtype=p.dtype) - 1, 0)
    totals = jnp.stack([gain, unsettled, rank]).sum(axis=1, dtype=float)
    return (psi._add(sums[0], block.x, points.menu, -amounts), sums[1] + totals), p


@Kernel
def _face(_: Any, shared: Any, points: Points, p: jax.Array, L: jax.Array) -> Any:
    """How much each candidate bends the loss, and the number of active constraints.

    Those that p uses count in full. Those that a step would soon bring in count in part, since
    a Hessian that ignores them asks for steps that the line search must cut short.
    """
    sigma, blur = shared
    v = points.mass + sigma * L
    depth = (v - p).max(axis=1, keepdims=True) - v
    face = jnp.where(p > 0, 1, 0.5 / jnp.square(1 + depth / (sigma * blur + 1e-20)))
    rank = ((p > 0).sum(axis=1, dtype=p.dtype) - 1) * (points.cost > 0)
    return jnp.where(face > 1e-6, face, 0), rank.sum(keepdims=True)


@updating_kernel
def _bend(psi: FeatureMap, v: Any, total: Any, block: Block, points: Points, face: Any) -> Any:
    """Add the loss's Hessian times v. A projection's derivative centres the scores on its face."""
    scores = psi._scores(v, block.x, points.menu)
    mean = (face * scores).sum(axis=1, keepdims=True) / face.sum(axis=1, keepdims=True)
    amounts = points.cost.astype(v.dtype)[:, None] * face * (scores - mean)
    return psi._add(total, block.x, points.menu, amounts)


@updating_kernel
def _slope(_: Any, step: Any, sums: Any, points: Points, p: Any, L: Any, change: Any) -> Any:
    sigma, length = step
    moved = L + length * change
    rise = points.cost * ((project(points.mass + sigma * moved) - p) * change).sum(axis=1)
    real = points.cost > 0
    spread = jnp.square(change - (p * change).sum(axis=1, keepdims=True)).mean(axis=1)
    return sums + jnp.stack([rise, real * spread, real]).sum(axis=1, dtype=float), moved
