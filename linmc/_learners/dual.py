"""A feasible point of the soft margin's dual, and the survey that measures its gap."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from linmc.maps import FeatureMap
from linmc.maps._blocks import Block, narrowed
from linmc.maps._native import one_by_one

from . import dual_state
from .devices import Kernel, updating_kernel
from .menus import admit, enlarged, restock
from .points import Points, distances, leaders
from .records import State
from .sample import Part, Sample, oracle

MANY_LABELS = 200
_LISTED = 2**26  # multipliers that are affordable whatever the size of the data


class Survey(NamedTuple):
    """What a pass over the data shows about some weights. The lists go by part."""

    objective: float
    slack: list[np.ndarray]  # how far each point is from wanting to move; ≤ 0 if it does
    rival_values: list[np.ndarray]  # the best rival's value, loss included


class Dual:
    """A point for each example, with the weights that they give and the dual's value."""

    def __init__(self, sample: Sample, costs: np.ndarray, dtype: Any, start: State | None) -> None:
        self.sample, self.team, self.psi, self.dtype = sample, sample.team, sample.psi, dtype
        self.listed = _affordable(sample)  # whether the menus are all labels
        # Whether surveys renew the menus, with many rivals at a time. Words get one at each step.
        self.stocked = not self.listed and sample.psi._n_listed(sample.examples) > 0
        self.points = dual_state.restore(sample, costs, dtype, self.listed, start)
        self.weights, self.gain = np.zeros(self.psi.dim), 0.0  # gain: Σ cost × mass × Δ
        if start:
            self.recompute()

    @property
    def value(self) -> float:
        return self.gain - float(self.weights @ self.weights) / 2

    def recompute(self) -> None:
        """Weights and value in float64 from the points alone, free of the steps' rounding."""
        team, psi = self.team, self.sample.stepper
        sums = team.zeros(self.psi.dim), team.zeros(1)
        for part, points in zip(self.sample.parts, self.points, strict=True):
            sums = jax.block_until_ready(_total(team, psi, (), sums, part.block(), points))
        self.weights, self.gain = team.total(sums[0]), float(team.total(sums[1])[0])

    def widen(self) -> None:
        """Go on in float64."""
        self.dtype, self.points = np.float64, narrowed(self.points, np.float64)
        self.recompute()

    def survey(self, w: np.ndarray, enough: float) -> Survey:
        """One pass of the oracle in float64: the objective of w, and new rivals for the menus."""
        team, shared = self.team, self.team.share((w, np.float64(1)))

        def ask(i: int, part: Part) -> Any:
            block, points = part.block(), self.points[i]
            heaviest = _leaders(team, (), (), block.y, points)
            if self.stocked:
                points, answer = _stock(team, self.psi, shared, points, block, heaviest)
            else:
                answer = oracle(team, self.psi, shared, block, heaviest)
            self.points[i], found = _digest(team, (), (), points, block.y, heaviest, answer)
            return found

        found = jax.device_get(list(self.sample.each(ask)))
        objective = float(w @ w / 2 + team.add(sum((f[2].sum() for f in found), 0.0)))
        for i, (*_, shut_out) in enumerate(found):
            if shut_out.sum() > 0.3 * max(min(objective - self.value, enough), 0) / len(found):
                self.points[i] = _enlarged(team, (), (), self.points[i])
        return Survey(objective, [f[0] for f in found], [f[1] for f in found])


def _affordable(sample: Sample) -> bool:
    """Whether to keep a mass for every label. In loops, that many dense rows are dear to score."""
    in_loops = sample.team.agree(sample.stepper._in_loops)
    if in_loops and not sample.examples.sparse and sample.psi.n_labels >= MANY_LABELS:
        return False
    size = sample.team.add(sample.examples.n_numbers) + sample.psi.dim
    n_masses = sample.psi._n_listed(sample.examples) * sample.n_examples
    return bool(0 < n_masses <= max(_LISTED, 2 * size))


@updating_kernel
def _total(psi: FeatureMap, _: Any, sums: Any, block: Block, points: Points) -> Any:
    points = narrowed(points, float)
    distance = distances(block.y, points)
    rivals = jnp.where(distance > 0, jnp.maximum(points.mass, 0), 0)
    amounts = points.cost[:, None] * rivals / jnp.maximum(rivals.sum(axis=1, keepdims=True), 1)
    own = distance == 0 if points.menu is None else jnp.arange(distance.shape[1]) == 0
    atoms = own * amounts.sum(axis=1, keepdims=True) - amounts
    return psi._add(sums[0], block.x, points.menu, atoms), sums[1] + (amounts * distance).sum()


@updating_kernel
def _digest(_: Any, __: Any, points: Points, y: Any, heaviest: Any, answer: Any) -> Any:
    """From the oracle's answer: slacks, rivals' values, the loss, and what full menus miss."""
    rivals, value, own = answer

    def is_true(labels: jax.Array) -> jax.Array:
        return (labels == y).reshape(len(y), -1).all(axis=1)

    def total(terms: jax.Array) -> jax.Array:
        return jnp.where(points.cost > 0, points.cost * terms, 0).sum(keepdims=True)

    top, mixed = jnp.maximum(value, own), (points.mass > 0).sum(axis=1, dtype=jnp.float32) > 1
    slack = jnp.where(mixed, jnp.minimum(own - value, 0), own - value)
    best_rival = jnp.where(is_true(heaviest), value, jnp.where(is_true(rivals), own, top))
    points, full = (points, False) if points.menu is None else admit(points, rivals)
    return points, (slack, best_rival, total(top), total(full * jnp.maximum(value - own, 0)))


@updating_kernel
def _stock(psi: FeatureMap, shared: Any, points: Points, block: Block, against: Any) -> Any:
    """The oracle's answer, and menus with each example's best labels. XLA scores them once."""
    w, loss = shared

    def some(points: Points, block: Block, against: jax.Array) -> Any:
        scores = psi._scores(w, block.x, None)
        return restock(points, scores), psi._rival(w, block, against, loss)

    if psi._in_loops:
        return one_by_one(some, points, block, against)
    n_pieces = math.gcd(len(against), 8)  # twice as fast, since a piece's scores stay in the cache
    pieces = jax.tree.map(lambda a: a.reshape(n_pieces, -1, *a.shape[1:]), (points, block, against))
    results = jax.lax.map(lambda piece: some(*piece), pieces)
    return jax.tree.map(lambda a: a.reshape(-1, *a.shape[2:]), results)


_leaders = Kernel(lambda _, __, y, points: leaders(y, points))
_enlarged = Kernel(lambda _, __, points: enlarged(points))
