"""Block-coordinate ascent on the dual, a small batch of examples at a time.

Each example of a batch takes the step that would be best alone, and one line search settles
their overlap. That is the quickest way while examples seldom meet in the same weights, as with
sparse rows or very many labels; and it fills menus quickly, since the oracle is asked each step.

K devices sweep their shares apart, each as if its steps counted K times, and then average their
weights. By convexity the dual gains at least what they expected.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from linmc.maps import FeatureMap
from linmc.maps._blocks import Block, Sparse, first_max, is_real, narrowed, when

from .devices import updating_kernel
from .dual import Dual, Survey
from .points import Points, admit, distances, leaders, put, values
from .sample import Part, take, take_block
from .simplex import project
import os
E=lambda k,v: float(os.environ.get(k,v))

_SWEEPS = int(E("SW",3))  # between two surveys
_REACH = E("SR",0.05)  # an example with more slack than this sits a round out
_MANY_LABELS = 200
_OVERSHOOT = 1.7  # a whole step is taken unless it is this many times the best one


class _Tally(NamedTuple):
    """A device's weights, and its sums since the sweep began."""

    w: Any
    gain: Any
    steps: Any
    history: Any  # Σ w over the steps, where w is small beside a batch; else None


class Sweeps:
    def __init__(self, dual: Dual) -> None:
        self.dual, self.rng = dual, np.random.default_rng(0)
        self.last, self.run = -np.inf, 0

    @staticmethod
    def suit(dual: Dual) -> bool:
        psi, examples = dual.psi, dual.sample.examples
        many = not psi._exact_inputs and psi.n_labels >= _MANY_LABELS
        return examples.sparse or many or not dual.listed

    def improve(self, survey: Survey) -> np.ndarray:
        """Sweeps over the examples in play. Returns their mean weights, which are steadier."""
        dual, team, sample = self.dual, self.dual.team, self.dual.sample
        crowd, dense = team.n_devices * team.n_processes, not sample.examples.sparse
        mean = np.zeros(dual.psi.dim)
        for j in range(_SWEEPS):
            if j % int(E("MO",3)) == 0 and E("MB",0):
                self._extrapolate()
            w_each = team.split(np.tile(dual.weights.astype(dual.dtype), team.n_devices))
            history = team.zeros(len(mean), dual.dtype) if dense else None
            tally = _Tally(w_each, team.zeros(1), team.zeros(1), history)
            for i in self.rng.permutation(len(sample.parts)):
                part = sample.parts[i]
                order, count = self._batches(part, survey.slack[i] < _REACH)
                tally, dual.points[i] = _sweep(
                    team, (dual.psi, crowd), count, (tally, dual.points[i]), part.block(), order
                )
                if sample.streamed:
                    jax.block_until_ready(tally)
            dual.weights = team.total(tally.w) / crowd
            dual.gain += float(team.total(tally.gain)[0])
            steps = team.total(tally.steps)[0]
            mean += team.total(tally.history) / steps if dense and steps else dual.weights
        return mean / _SWEEPS

    def _extrapolate(self) -> None:
        dual = self.dual
        now = [jnp.copy(p.mass) for p in dual.points]
        if dual.value < self.last:
            self.run = 0
        self.last = dual.value
        beta = min(E("MB",0), self.run / (self.run + E("MK",2)))
        self.run += 1
        if beta:
            for i, old in enumerate(self.before):
                p = dual.points[i]
                old = jnp.pad(old, ((0,0),(0,p.mass.shape[1]-old.shape[1])))
                dual.points[i] = p._replace(mass=_ex(p.mass, old, dual.dtype(beta)))
            dual.recompute()
        self.before = now

    def _batches(self, part: Part, playing: np.ndarray) -> tuple[np.ndarray, np.int32]:
        """Each device's examples in play, shuffled and padded into batches; and their number."""
        team = self.dual.team
        size = int(np.clip(E("BW",2048) // np.prod(part.shape), 1, E("BM",32))) if part.shape else 256
        shares = (playing & (part.rows >= 0)).reshape(team.n_devices, -1)
        size = min(size * (1 if team.on_cpu else 8), shares.shape[1])
        order = np.full((len(shares), -(-shares.shape[1] // size) * size), -1, np.int32)
        for positions, share in zip(order, shares, strict=True):
            positions[: share.sum()] = self.rng.permutation(np.flatnonzero(share))
        return order.reshape(-1, size), np.int32(-(-shares.sum(axis=1).max() // size))


@jax.jit
def _ex(mass, old, beta):
    return project(jnp.where(mass > 0, mass + beta * (mass - old), -1))


@updating_kernel
def _sweep(static: Any, count: Any, state: Any, part: Block, order: jax.Array) -> Any:
    psi, crowd = static

    def step(i: jax.Array, state: tuple[_Tally, Points]) -> tuple[_Tally, Points]:
        (w, gain, steps, history), points = state
        block = narrowed(take_block(part, order[i]), w.dtype)
        batch = narrowed(take(points, order[i]), w.dtype)
        if batch.menu is not None:
            rivals = psi._rival(w, block, leaders(block.y, batch), 1)[0]
            batch = admit(batch, rivals)[0]
        w, batch, gained = _ascend(psi, w, block, batch._replace(cost=crowd * batch.cost))
        history = None if history is None else history + w
        return _Tally(w, gain + gained / crowd, steps + 1, history), put(points, order[i], batch)

    return jax.lax.fori_loop(0, count, step, state)


def _ascend(psi: FeatureMap, w: jax.Array, block: Block, batch: Points) -> Any:
    """A projected gradient step for each example. Returns weights, points and the gain."""
    x, menu, mass, cost = block.x, batch.menu, batch.mass, batch.cost[:, None]
    before = values(psi, w, block, batch)

    def stiffness(direction: jax.Array) -> jax.Array:
        return cost * psi._stiffness(x, menu, direction)[:, None] + 1e-15

    to_best = (jnp.arange(mass.shape[1]) == first_max(before)[0][:, None]) - mass
    change = project(mass + before / stiffness(to_best)) - mass
    if menu is not None:  # rivals differ in length, so that step may be too long
        bend = stiffness(change) * jnp.square(change).sum(axis=1, keepdims=True)
        change *= _length((change * before).sum(axis=1, keepdims=True), bend)
    change = jnp.where(is_real(block.y)[:, None], change, 0)

    amounts = cost * change
    slope = (amounts * before).sum()
    if isinstance(x, Sparse):  # try the whole step, so as to touch the batch's weights only
        w = psi._add(w, x, menu, -amounts)
        length = _length(slope, slope - (amounts * values(psi, w, block, batch)).sum())
        w = when(length < 1, lambda w, zero: psi._add(w, x, menu, (1 + zero - length) * amounts), w)
    else:
        direction = psi._add(jnp.zeros_like(w), x, menu, -amounts)
        length = _length(slope, jnp.square(direction).sum())
        w += length * direction
    gain = length * (amounts * distances(block.y, batch)).sum()
    return w, batch._replace(mass=mass + length * change, worth=before), gain


def _length(slope: jax.Array, bend: jax.Array) -> jax.Array:
    """A step along a parabola. Whole steps are preferred, since they reach the simplex's faces."""
    slope = jnp.maximum(slope, 0)
    return jnp.where(bend > _OVERSHOOT * slope, slope / bend, 1)
