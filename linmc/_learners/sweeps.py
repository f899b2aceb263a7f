"""Block-coordinate ascent on the dual, a small batch of examples at a time.

Each example of a batch takes the step that would be best alone, and one line search settles
their overlap. That is the quickest way while examples seldom meet in the same weights, as with
sparse rows or very many labels, and on one CPU, where a batch can be tiny. It also fills menus
quickly, since the oracle is asked at each step.

K devices sweep their shares apart, each as if its steps counted K times, and then average their
weights. By convexity the dual gains at least what they expected.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from linmc.maps import FeatureMap
from linmc.maps._blocks import Block, Sparse, first_max, is_real, narrowed, when

from .devices import Kernel, updating_kernel
from .dual import Dual, Survey
from .points import Points, admit, distances, leaders, put, values
from .sample import take, take_block
from .simplex import project

_VISITS = 3  # between two surveys, in units of the sample's size
_REACH = 0.05  # an example with more slack than this sits a round out
_MANY_LABELS = 200
_RUNS = 100  # in a sweep of the whole sample
_MILD = 10  # C‖x‖² up to which dense rows need few sweeps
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
        self.earlier: list[jax.Array] = []  # the masses a round ago
        self.value, self.streak = -np.inf, 0  # the dual's value then, and how long it has risen

    @staticmethod
    def suit(dual: Dual, stiffness: float) -> bool:
        psi, team = dual.psi, dual.team
        if dual.sample.examples.sparse or not dual.listed:
            return True
        one_cpu = team.on_cpu and team.add(team.n_devices) == 1
        small_batches = one_cpu and stiffness <= _MILD
        return not psi._exact_inputs and (psi.n_labels >= _MANY_LABELS or small_batches)

    def improve(self, survey: Survey) -> np.ndarray:
        """Sweeps over the examples in play. Returns their mean weights, which are steadier."""
        dual, sample = self.dual, self.dual.sample
        playing = [
            (slack < _REACH) & (part.rows >= 0)
            for part, slack in zip(sample.parts, survey.slack, strict=True)
        ]
        share = dual.team.add(sum(map(np.count_nonzero, playing))) / sample.n_examples
        n_sweeps = int(np.clip(round(_VISITS / (share + 1e-9)), 2, 12))
        if not dual.listed:
            self._extrapolate()
        return sum((self._sweep(playing) for _ in range(n_sweeps)), np.zeros(1)) / n_sweeps

    def _sweep(self, playing: list[np.ndarray]) -> np.ndarray:
        dual, team, sample = self.dual, self.dual.team, self.dual.sample
        crowd, averaged = int(team.add(team.n_devices)), not sample.examples.sparse
        averaged |= not dual.listed and dual.psi.dim <= 2**20
        w_each = team.split(np.tile(dual.weights.astype(dual.dtype), team.n_devices))
        history = team.zeros(dual.psi.dim, dual.dtype) if averaged else None
        tally = _Tally(w_each, team.zeros(1), team.zeros(1), history)
        runs = [(i, *run) for i, mask in enumerate(playing) for run in self._runs(i, mask)]
        for i, order, span in (runs[j] for j in self.rng.permutation(len(runs))):
            state, block = (tally, dual.points[i]), sample.parts[i].block()
            tally, dual.points[i] = _sweep(team, (dual.psi, crowd), span, state, block, order)
            if sample.streamed:
                jax.block_until_ready(tally)
        dual.weights = team.total(tally.w) / crowd
        dual.gain += float(team.total(tally.gain)[0])
        steps = team.total(tally.steps)[0]
        return team.total(tally.history) / steps if averaged and steps else dual.weights

    def _extrapolate(self) -> None:
        """Nesterov's momentum from round to round, begun anew whenever the dual falls."""
        dual, now = self.dual, [jnp.copy(points.mass) for points in self.dual.points]
        self.streak = 0 if dual.team.agree(dual.value < self.value) else self.streak
        self.value = dual.value
        if self.streak:
            factor = dual.dtype(min(0.95, self.streak / (self.streak + 2)))
            for i, (points, earlier) in enumerate(zip(dual.points, self.earlier, strict=True)):
                mass = _onward(dual.team, (), factor, points.mass, earlier)
                dual.points[i] = points._replace(mass=mass)
            dual.recompute()
        self.earlier, self.streak = now, self.streak + 1

    def _runs(self, i: int, playing: np.ndarray) -> list[tuple[jax.Array, np.ndarray]]:
        """Part i's examples in play, shuffled into batches, and spans of those to take at once.

        Short runs let the parts interleave. Taking them whole needs several times the sweeps.
        """
        team, sample = self.dual.team, self.dual.sample
        part = sample.parts[i]
        if part.shape:
            size = int(np.clip(2048 // np.prod(part.shape), 1, 32))
        else:
            size = 256 if sample.psi._n_listed(sample.examples) >= _MANY_LABELS else 16
        shares = playing.reshape(team.n_devices, -1)
        size = min(size * (1 if team.on_cpu else 8), shares.shape[1])
        order = np.full((len(shares), -(-shares.shape[1] // size) * size), -1, np.int32)
        for positions, share in zip(order, shares, strict=True):
            positions[: share.sum()] = self.rng.permutation(np.flatnonzero(share))
        batches, count = team.split(order.reshape(-1, size)), -(-shares.sum(axis=1).max() // size)
        whole = sample.streamed or len(sample.parts) == 1
        step = max(count if whole else sample.n_examples // (_RUNS * size), 1)
        spans = ([at, min(at + step, count)] for at in range(0, count, step))
        return [(batches, np.array(span, np.int32)) for span in spans]


@Kernel
def _onward(_: Any, factor: Any, mass: jax.Array, earlier: jax.Array) -> jax.Array:
    earlier = jnp.pad(earlier, ((0, 0), (0, mass.shape[1] - earlier.shape[1])))  # menus may grow
    return project(jnp.where(mass > 0, mass + factor * (mass - earlier), -2), mass)


@updating_kernel
def _sweep(static: Any, span: Any, state: Any, part: Block, order: jax.Array) -> Any:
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

    return jax.lax.fori_loop(span[0], span[1], step, state)


def _ascend(psi: FeatureMap, w: jax.Array, block: Block, batch: Points) -> Any:
    """A projected gradient step for each example. Returns weights, points and the gain."""
    x, menu, mass, cost = block.x, batch.menu, batch.mass, batch.cost[:, None]
    before = values(psi, w, block, batch)

    def stiffness(direction: jax.Array) -> jax.Array:
        return cost * psi._stiffness(x, menu, direction)[:, None] + 1e-15

    to_best = (jnp.arange(mass.shape[1]) == first_max(before)[0][:, None]) - mass
    change = project(mass + before / stiffness(to_best), mass) - mass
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
