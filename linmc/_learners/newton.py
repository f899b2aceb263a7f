"""The augmented Lagrangian of the soft margin, minimised by Newton steps.

With the dual point a as centre, minimise ½‖w‖² + Σ cost × max_p [⟨p, L(w)⟩ − ‖p − a‖²/2σ].
The best p is a + σL(w) projected on the simplex, and the gradient is w less the weights of p.
Once that is small, p becomes the centre and σ grows. All the work is matrix products, on the
examples that are in play, and only sums over them leave a device.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from linmc.maps import FeatureMap
from linmc.maps._blocks import Block, narrowed

from .devices import Kernel, updating_kernel
from .dual import Dual, Survey
from .newton_system import NewtonSystem
from .points import Points, distances, put, values
from .sample import Part, take
from .simplex import project

_HELD = 2**26  # numbers of a streamed sample that a round holds; the rest is read again
_LARGEST_SIGMA = 1e6  # beyond this, p is mostly the rounding of L
_CENTRED = 3  # p becomes the centre once the gradient's part of the gap is below this × the rest
_CONSTRAINTS = 3  # a Hessian from this many active constraints for each weight may be good enough


@dataclass
class _Tile:
    """Examples in play: those at `index` in the sample's part number `origin`."""

    origin: int
    index: np.ndarray
    part: Part
    points: Points
    values: Any = None  # L(w)
    p: Any = None
    rank: float = 0


class _Proposal(NamedTuple):
    """Sums that describe p."""

    weights: np.ndarray
    gain: float
    unsettled: float  # the part of the gap that is left once the gradient vanishes
    rank: float  # the number of active constraints


class Newton:
    def __init__(self, dual: Dual, system: NewtonSystem, sigma: float) -> None:
        self.dual, self.team, self.psi, self.system = dual, dual.team, dual.psi, system
        self.sigma = sigma
        self.moved = np.inf  # the usual change of a score in the last step
        self.caution = 2.0  # an example is in play within this many such changes of the margin
        self.objective, self.unsettled, self.blur = np.inf, np.inf, 0.0
        self.enough = _CONSTRAINTS * max(self.psi.dim, 3000.0)  # active constraints for a Hessian
        self.tiles: list[_Tile] = []

    def improve(self, w: np.ndarray, survey: Survey, goal: float) -> np.ndarray:
        """Newton steps on the examples in play, unless the dual reaches `goal` first."""
        dual, team = self.dual, self.team
        share = self._gather(survey)
        for tile, found in zip(self.tiles, self._values(w, loss=1), strict=True):
            tile.values = found
        for _ in range(1 if share > 0.4 else 2):
            p = self._propose()
            done = p.gain - p.weights @ p.weights / 2 >= goal
            centred = np.square(w - p.weights).sum() / 2 <= _CENTRED * p.unsettled
            done, centred = team.agree((done, centred))
            if done or centred:
                dual.weights, dual.gain = p.weights, p.gain
                for tile in self.tiles:
                    tile.points = tile.points._replace(mass=tile.p)
                if done:
                    break
                self.sigma = min(2 * self.sigma, _LARGEST_SIGMA)
                p = self._propose()
            self.unsettled = p.unsettled
            direction = self._direction(p.weights - w, p.rank)
            length = self._line_search(direction, (w - p.weights) @ direction)
            w = w + length * direction
            if length < 1:  # the Hessian may have missed rare features
                self.enough = min(4 * self.enough, 1e18)
        for tile in self.tiles:
            i, sigma = tile.origin, dual.dtype(self.sigma)
            dual.points[i] = _put(
                team, (), sigma, dual.points[i], tile.index, tile.points, tile.values
            )
        return w

    def _gather(self, survey: Survey) -> float:
        """Tile the examples that steps like the last could move. Returns their share."""
        dual, sample, held, count = self.dual, self.dual.sample, 0, 0
        known = {(tile.origin, tile.index.tobytes()): tile.part for tile in self.tiles}
        self.tiles = []
        if self.team.agree(survey.objective > self.objective):
            self.caution = min(1.5 * self.caution, 1e9)  # the examples left out may be to blame
        self.objective = survey.objective
        for i, (part, slack) in enumerate(zip(sample.parts, survey.slack, strict=True)):
            size, bending = sample.tile_size(part), slack <= self.blur
            slack = np.where(part.rows >= 0, slack, np.inf)
            wanted = int(np.count_nonzero(slack <= self.caution * (self.moved + 1e-3)))
            # The last tile might as well be filled, with the examples next in line.
            last = min(-(-wanted // size) * size, len(slack)) - 1
            playing = (slack <= np.partition(slack, last)[last]) & (part.rows >= 0) & (wanted > 0)
            if playing.mean() > 0.6:  # all of them are the same tiles as last time
                playing, bending = part.rows >= 0, part.rows >= 0
            for index in sample.cut(part, playing, size, first=bending):
                held += len(index) * sample.examples.size(part.shape)
                count += int(np.count_nonzero(index >= 0))
                tile = known.get((i, index.tobytes()))
                tile = tile or sample.tile(part, index, dual.dtype, keep=held < _HELD)
                points = _take_points(self.team, (), (), dual.points[i], index)
                self.tiles.append(_Tile(i, index, tile, points))
        return float(self.team.add(count)) / sample.n_examples

    def _values(self, w: np.ndarray, loss: float) -> list[jax.Array]:
        shared = self.team.share((w.astype(self.dual.dtype), self.dual.dtype(loss)))
        return [_values(self.team, self.psi, shared, t.part.block(), t.points) for t in self.tiles]

    def _propose(self) -> _Proposal:
        dual, team = self.dual, self.team
        change, sigma, sums = team.zeros(self.psi.dim, dual.dtype), dual.dtype(self.sigma), []
        for t in self.tiles:
            block = t.part.block()
            change, t.p, some = _propose(team, self.psi, sigma, change, block, t.points, t.values)
            sums.append(some)
        by_tile = np.reshape(jax.device_get(sums), (-1, team.n_devices, 3)).sum(axis=1)
        for tile, rank in zip(self.tiles, by_tile[:, 2], strict=True):
            tile.rank = rank
        gain, unsettled, rank = team.add(by_tile.sum(axis=0))
        return _Proposal(dual.weights + team.total(change), dual.gain + gain, unsettled, rank)

    def _direction(self, downhill: np.ndarray, rank: float) -> np.ndarray:
        team, dtype = self.team, self.dual.dtype
        tiles = [tile for tile in self.tiles if tile.rank]
        tiles = tiles[:: max(int(rank / self.enough), 1)]
        shared = np.array([self.sigma, self.blur], dtype)
        faces = [_face(team, (), shared, t.points, t.p, t.values) for t in tiles]
        scale = self.sigma * (rank + 1) / (team.add(sum(tile.rank for tile in tiles)) + 1)

        def curvature(v: np.ndarray) -> np.ndarray:
            size = np.abs(v).max() + 1e-300  # keeps float32 in range
            shared, total = team.share((v / size).astype(dtype)), team.zeros(len(v), dtype)
            for t, face in zip(tiles, faces, strict=True):
                total = _bend(team, self.psi, shared, total, t.part.block(), t.points, face)
            return scale * size * team.total(total)

        return self.system.solve(curvature, downhill, dtype)

    def _line_search(self, direction: np.ndarray, start: float) -> float:
        """Move the values until the slope, `start` at first, is nearly flat. Returns the length."""
        team, changes = self.team, self._values(direction, loss=0)
        low, high, length = (0.0, start), (np.inf, np.inf), 1.0
        for attempt in range(40):
            sums, moved = team.zeros(3), []
            shared = np.array([self.sigma, length], self.dual.dtype)
            for t, change in zip(self.tiles, changes, strict=True):
                sums, new = _slope(team, (), shared, sums, t.points, t.p, t.values, change)
                moved.append(new)
            rise, squares, count = team.total(sums)
            slope = start + length * direction @ direction + rise
            flat = slope <= -0.3 * start and (attempt == 0 or slope >= 0.5 * start)
            if team.agree(flat or not start < 0 or attempt == 39):
                break
            low, high = ((length, slope), high) if slope < 0 else (low, (length, slope))
            secant = np.clip(low[1] / (low[1] - high[1]), 0.1, 0.9)
            length = low[0] + (high[0] - low[0]) * (secant if attempt < 3 else 0.4)
        for tile, new in zip(self.tiles, moved, strict=True):
            tile.values = new
        self.moved = length * float(np.sqrt(squares / count)) if count else np.inf
        self.blur = 0.5 * self.moved if count and length < 1 else self.blur * 0.3
        return length


@Kernel
def _take_points(_: Any, __: Any, points: Points, index: jax.Array) -> Points:
    taken = narrowed(take(points, index), points.mass.dtype)
    return taken._replace(cost=jnp.where(index >= 0, taken.cost, 0), worth=None)


@updating_kernel
def _put(_: Any, sigma: Any, points: Points, index: jax.Array, new: Points, L: Any) -> Points:
    """Write a tile back. The candidates that p uses must stay on their menus."""
    used = project(new.mass + sigma * L, new.mass) > 0
    return put(points, index, new._replace(worth=jnp.where(used, jnp.inf, L)))


@Kernel
def _values(psi: FeatureMap, shared: Any, block: Block, points: Points) -> jax.Array:
    w, loss = shared
    return values(psi, w, block, points, loss)


@updating_kernel
def _propose(psi: FeatureMap, sigma: Any, w: Any, block: Block, points: Points, L: Any) -> Any:
    p, cost = project(points.mass + sigma * L, points.mass), points.cost[:, None]
    amounts = cost * (p - points.mass)
    gain = (amounts * distances(block.y, points)).sum(axis=1)
    unsettled = points.cost * (L.max(axis=1) - (p * L).sum(axis=1))
    rank = jnp.where(points.cost > 0, (p > 0).sum(axis=1, dtype=p.dtype) - 1, 0)
    sums = jnp.stack([gain, unsettled, rank]).sum(axis=1, dtype=float)
    return psi._add(w, block.x, points.menu, -amounts), p, sums


@Kernel
def _face(_: Any, shared: Any, points: Points, p: jax.Array, L: jax.Array) -> Any:
    """How much each candidate bends the loss.

    Those that p uses count in full. Those that a step would soon bring in count in part, since
    a Hessian that ignores them asks for steps that the line search must cut short.
    """
    sigma, blur = shared
    v = points.mass + sigma * L
    depth = (v - p).max(axis=1, keepdims=True) - v
    face = jnp.where(p > 0, 1, 0.5 / jnp.square(1 + depth / (sigma * blur + 1e-20)))
    return jnp.where(face > 1e-6, face, 0)


@updating_kernel
def _bend(psi: FeatureMap, v: Any, total: Any, block: Block, points: Points, face: Any) -> Any:
    """Add the loss's Hessian times v. A projection's derivative centres the scores on its face."""
    scores = psi._scores(v, block.x, points.menu)
    mean = (face * scores).sum(axis=1, keepdims=True) / face.sum(axis=1, keepdims=True)
    return psi._add(total, block.x, points.menu, points.cost[:, None] * face * (scores - mean))


@updating_kernel
def _slope(_: Any, shared: Any, sums: Any, points: Points, p: Any, L: Any, change: Any) -> Any:
    sigma, length = shared
    moved, real = L + length * change, points.cost > 0
    moved -= moved.max(axis=1, keepdims=True)
    rise = points.cost * ((project(points.mass + sigma * moved, p) - p) * change).sum(axis=1)
    spread = jnp.square(change - (p * change).sum(axis=1, keepdims=True)).mean(axis=1)
    return sums + jnp.stack([rise, real * spread, real]).sum(axis=1, dtype=float), moved
