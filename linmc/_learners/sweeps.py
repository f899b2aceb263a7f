"""Sweeps of block-coordinate ascent on the dual: which examples they visit, and in what order.

That is the quickest way while examples seldom meet in the same weights, as with sparse rows or
very many labels, and on one CPU, which can take the examples one by one. It also fills menus
quickly, since the oracle is asked at each step.

K devices sweep their shares apart, each as if its steps counted K times, and then average their
weights. By convexity the dual gains at least what they expected.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .ascent import Run, Tally, sweep
from .devices import Kernel
from .dual import MANY_LABELS, Dual, Survey
from .sample import Part
from .simplex import project

_VISITS = 3  # between two surveys, in units of the sample's size
_MORE = 2  # visits each round, where they score only menus, which improve from round to round
_REACH = 0.02  # an example with more slack than this sits a round out
_RUNS = 100  # in a sweep of the whole sample
_MILD = 100  # C‖x‖² up to which dense rows need few sweeps
_SNAPSHOT = 8  # the steps between two snapshots do this many times the work of one


class Sweeps:
    def __init__(self, dual: Dual) -> None:
        self.dual, self.rng = dual, np.random.default_rng(0)
        self.psi = dual.sample.stepper
        self.crowd = int(dual.team.add(dual.team.n_devices))
        self.visits = _VISITS
        self.earlier: list[jax.Array] = []  # the masses a round ago
        self.value, self.streak = -np.inf, 0  # the dual's value then, and how long it has risen

    @staticmethod
    def suit(dual: Dual, stiffness: float) -> bool:
        psi = dual.psi
        if dual.sample.examples.sparse or not dual.listed:
            return True
        mild = dual.sample.in_turn and stiffness <= _MILD
        return mild or (not psi._exact_inputs and psi.n_labels >= MANY_LABELS)

    def improve(self, survey: Survey) -> np.ndarray:
        """Sweeps over the examples in play. Returns their mean weights, which are steadier."""
        dual, team, sample = self.dual, self.dual.team, self.dual.sample
        playing = [
            (slack < _REACH) & (part.rows >= 0)
            for part, slack in zip(sample.parts, survey.slack, strict=True)
        ]
        share = team.add(sum(map(np.count_nonzero, playing))) / sample.n_examples
        if not (dual.listed or dual.stocked):
            self._extrapolate()
        history = team.zeros(dual.psi.dim, dual.dtype)
        tally = Tally(self._for_each(dual.weights), team.zeros(1), history, team.zeros(2))
        for number in range(int(np.clip(round(self.visits / (share + 1e-9)), 2, 12))):
            if number and self.crowd > 1:
                tally = tally._replace(w=self._for_each(team.total(tally.w) / self.crowd))
            tally = self._sweep(tally, playing)
        self.visits += _MORE * dual.stocked
        dual.weights = team.total(tally.w) / self.crowd
        dual.gain += float(team.total(tally.gain)[0])
        n_snapshots = team.total(tally.counts)[1]
        return team.total(tally.history) / n_snapshots if n_snapshots else dual.weights

    def _for_each(self, w: np.ndarray) -> jax.Array:
        team = self.dual.team
        return team.split(np.tile(w.astype(self.dual.dtype), team.n_devices))

    def _sweep(self, tally: Tally, playing: list[np.ndarray]) -> Tally:
        dual, sample = self.dual, self.dual.sample
        runs = [(i, *run) for i, mask in enumerate(playing) for run in self._runs(i, mask)]
        for i, order, run in (runs[j] for j in self.rng.permutation(len(runs))):
            state, block = (tally, dual.points[i]), sample.parts[i].block()
            tally, dual.points[i] = sweep(dual.team, self.psi, run, state, block, order)
            if sample.streamed:
                jax.block_until_ready(tally)
        return tally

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

    def _runs(self, i: int, playing: np.ndarray) -> list[tuple[jax.Array, Run]]:
        """Part i's examples in play, shuffled into batches, and runs of those to take at once.

        Short runs let the parts interleave. Taking them whole needs several times the sweeps.
        """
        team, sample = self.dual.team, self.dual.sample
        part, shares = sample.parts[i], playing.reshape(team.n_devices, -1)
        size = min(self._batch_size(part), shares.shape[1])
        order = np.full((len(shares), -(-shares.shape[1] // size) * size), -1, np.int32)
        for positions, share in zip(order, shares, strict=True):
            positions[: share.sum()] = self.rng.permutation(np.flatnonzero(share))
        batches, count = team.split(order.reshape(-1, size)), -(-shares.sum(axis=1).max() // size)
        whole = sample.streamed or len(sample.parts) == 1
        step = int(max(count if whole else sample.n_examples // (_RUNS * size), 1))
        work = size * sample.examples.size(part.shape) * self.dual.points[i].mass.shape[1]
        period = 1 + _SNAPSHOT * self.psi.dim // max(work, 1)
        ends = ((at, int(min(at + step, count))) for at in range(0, count, step))
        return [(batches, Run(start, stop, period, self.crowd)) for start, stop in ends]

    def _batch_size(self, part: Part) -> int:
        if self.psi._in_loops:
            return 32  # read together, so that their cache misses overlap
        if part.shape:
            size = int(np.clip(2048 // np.prod(part.shape), 1, 32))
        else:
            size = 256 if self.psi._n_listed(self.dual.sample.examples) >= MANY_LABELS else 16
        return size * (1 if self.dual.team.on_cpu else 8)


@Kernel
def _onward(_: Any, factor: Any, mass: jax.Array, earlier: jax.Array) -> jax.Array:
    earlier = jnp.pad(earlier, ((0, 0), (0, mass.shape[1] - earlier.shape[1])))  # menus may grow
    return project(jnp.where(mass > 0, mass + factor * (mass - earlier), -2), mass)
