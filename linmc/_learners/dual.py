"""The soft margin's dual: for each example, a point in the simplex on its labels.

The point lies on a menu of candidates. Where that is affordable the menu is all labels; else it
is the true label and a few rivals, which the oracle renews.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from linmc.maps import FeatureMap
from linmc.maps._blocks import Block, first_max, narrowed, round_up

from .devices import Kernel, updating_kernel
from .records import State
from .sample import Part, Sample, oracle

_FIRST_MENU = 8
_LISTED = 2**26  # multipliers that are affordable whatever the size of the data


class Points(NamedTuple):
    """The dual variables of a part's examples."""

    mass: Any  # example × candidate
    cost: Any  # C × the sample weight; 0 for padding
    menu: Any  # example × (position ×) candidate, the true label first; None for all labels
    worth: Any  # the candidates' last values, by which a menu makes room


class Survey(NamedTuple):
    """What a pass over the data shows about some weights."""

    objective: float
    slack: list[np.ndarray]  # by part: how far each point is from wanting to move; ≤ 0 if it does
    rival_values: list[np.ndarray]  # by part: the best rival's value, loss included


def distances(y: jax.Array, points: Points) -> jax.Array:
    """Δ(y, candidate)."""
    labels = jnp.arange(points.mass.shape[1]) if points.menu is None else points.menu
    wrong = (labels != y[..., None]).astype(points.mass.dtype)
    return wrong if y.ndim == 1 else wrong.sum(axis=1)


def values(psi: FeatureMap, w: jax.Array, block: Block, points: Points, loss: Any = 1) -> jax.Array:
    """Score + loss × Δ for each candidate, up to a constant for each example."""
    distance = distances(block.y, points)
    scores = psi._scores(w, block.x, points.menu) + loss * distance
    if points.menu is not None:  # further copies of the true label are empty places
        scores = scores - 1e20 * loss * ((distance == 0) & (jnp.arange(scores.shape[1]) > 0))
    return scores - scores.max(axis=1, keepdims=True)


class Dual:
    """A feasible dual point, with the weights that it gives and its value."""

    def __init__(self, sample: Sample, costs: np.ndarray, dtype: Any, start: State | None) -> None:
        self.sample, self.team, self.psi, self.dtype = sample, sample.team, sample.psi, dtype
        self.points = _restore(sample, np.append(costs, 0), dtype, start)
        self.weights, self.gain = np.zeros(sample.psi.dim), 0.0  # gain: Σ cost × mass × Δ
        self.gap = np.inf
        if start:
            self.recompute()

    @property
    def value(self) -> float:
        return self.gain - float(self.weights @ self.weights) / 2

    def recompute(self) -> None:
        """Weights and value in float64 from the points alone, free of the steps' rounding."""
        sums = self.team.zeros(self.psi.dim), self.team.zeros(1)
        for part, points in zip(self.sample.parts, self.points, strict=True):
            sums = jax.block_until_ready(_total(self.team, self.psi, (), sums, part.block(), points))
        self.weights, self.gain = self.team.total(sums[0]), float(self.team.total(sums[1])[0])

    def widen(self) -> None:
        """Go on in float64."""
        self.dtype = np.float64
        self.points = [p._replace(**narrowed({"mass": p.mass, "worth": p.worth}, float)) for p in self.points]
        self.recompute()

    def survey(self, w: np.ndarray) -> Survey:
        """One pass of the oracle in float64: the objective of w, and new rivals for the menus."""
        team, shared = self.team, self.team.share((w, np.float64(1)))
        numbers = iter(range(len(self.points)))

        def ask(part: Part) -> Any:
            i, block = next(numbers), part.block()
            leaders = _leaders(team, (), (), block.y, self.points[i])
            found = oracle(team, self.psi, shared, block, leaders)
            self.points[i], *results = _admit(team, (), (), self.points[i], block.y, leaders, *found)
            return results

        results = jax.device_get(list(self.sample.each(ask)))
        for i, (*_, sums) in enumerate(results):
            if sums[:, 1].sum() > 0.1 * self.gap / len(results):
                self.points[i] = _enlarge(team, (), (), self.points[i])
        loss = team.add(sum(sums[:, 0].sum() for *_, sums in results))
        return Survey(float(w @ w / 2 + loss), [r[0] for r in results], [r[1] for r in results])

    def supported(self) -> list[np.ndarray]:
        """By part, the examples with mass on a rival."""
        masks = []
        for part, points in zip(self.sample.parts, self.points, strict=True):
            mass = np.asarray(points.mass)
            own = 0 if points.menu is not None else self.sample.examples.y[part.rows]
            masks.append((mass > 0).sum(axis=1) > (mass[np.arange(len(mass)), own] > 0))
        return masks

    def state(self) -> State:
        """The candidates with mass, as rows, masses and flat labels."""
        examples = self.sample.examples
        found: list[Any] = [(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int32))]
        for part, points, used in zip(self.sample.parts, self.points, self.supported(), strict=True):
            mass = np.asarray(points.mass)
            at, place = np.nonzero((mass > 0) & (used & (part.rows >= 0))[:, None])
            labels = place if points.menu is None else np.asarray(points.menu)[at, ..., place]
            rival = labels != examples.y[examples.places(part.rows[at], part.shape)]
            rival = rival if rival.ndim == 1 else rival.any(axis=1)
            at, place, labels = at[rival], place[rival], labels[rival].astype(np.int32)
            found.append((part.rows[at] + self.sample.first_row, mass[at, place], labels[labels >= 0]))
        rows, masses, labels = self.team.join(*map(np.concatenate, zip(*found, strict=True)))
        return {"rows": rows, "masses": masses, "rivals": labels}


def _restore(sample: Sample, costs: np.ndarray, dtype: Any, start: State | None) -> list[Points]:
    """The points of `start`; without one, all mass is on the true labels."""
    examples = sample.examples
    rows, masses, rivals, firsts = _own_share(sample, start)
    n_labels = sample.psi._n_listed(examples)
    size = (examples.X.nnz if examples.sparse else examples.X.size) + sample.psi.dim
    listed = 0 < n_labels * len(examples) <= max(_LISTED, 2 * size)
    everything = []
    for part in sample.parts:
        y = examples.y[examples.places(part.rows, part.shape)]
        mine = np.flatnonzero(np.isin(rows, part.rows))
        sorter = np.argsort(part.rows)
        at = sorter[np.searchsorted(part.rows, rows[mine], sorter=sorter)]
        if listed:
            menu, own, place, width = None, y, rivals[firsts[mine]], n_labels
        else:
            own, place = 0, 1 + np.arange(len(at)) - np.searchsorted(rows[mine], rows[mine])
            width = max(_FIRST_MENU, int(round_up(place.max(initial=0) + 2)))
            menu = np.repeat(y[..., None], width, axis=-1)
            index = np.add.outer(firsts[mine], np.arange(y.shape[1])) if y.ndim == 2 else firsts[mine]
            menu[at, ..., place] = np.where(y[at] >= 0, rivals.take(index, mode="clip"), -1)
        mass = np.zeros((len(y), width), dtype)
        mass[at, place] = masses[mine]
        mass[np.arange(len(y)), own] = np.maximum(1 - np.bincount(at, masses[mine], len(y)), 0)
        worth = None if listed else np.full(mass.shape, -1e30, dtype)
        everything.append(sample.team.split(Points(mass, costs[part.rows], menu, worth)))
    return everything


def _own_share(sample: Sample, start: State | None) -> tuple[np.ndarray, ...]:
    """This process's entries of a state, by row, and where each one's letters begin."""
    if not start:
        return np.zeros(0, int), np.zeros(0), np.zeros(1, int), np.zeros(0, int)
    lengths = start["lengths"][start["rows"]] if "lengths" in start else 1 + 0 * start["rows"]
    rows = start["rows"] - sample.first_row
    mine = np.flatnonzero((rows >= 0) & (rows < len(sample.examples)))
    mine = mine[np.argsort(rows[mine], kind="stable")]
    firsts = np.cumsum(lengths) - lengths
    return rows[mine], start["masses"][mine], np.append(start["rivals"], 0), firsts[mine]


@updating_kernel
def _total(psi: FeatureMap, _: Any, sums: Any, block: Block, points: Points) -> Any:
    points = narrowed(points, float)
    distance = distances(block.y, points)
    rivals = jnp.where(distance > 0, points.mass, 0)
    amounts = points.cost[:, None] * rivals / jnp.maximum(rivals.sum(axis=1, keepdims=True), 1)
    own = (distance == 0) & (True if points.menu is None else jnp.arange(distance.shape[1]) == 0)
    atoms = own * amounts.sum(axis=1, keepdims=True) - amounts
    return psi._add(sums[0], block.x, points.menu, atoms), sums[1] + (amounts * distance).sum()


@Kernel
def _leaders(_: Any, __: Any, y: jax.Array, points: Points) -> jax.Array:
    """Each example's heaviest candidate."""
    place = first_max(points.mass)[0]
    if points.menu is None:
        return place
    return jnp.take_along_axis(points.menu, place.reshape(-1, *[1] * y.ndim), axis=-1)[..., 0]


@updating_kernel
def _admit(
    _: Any, __: Any, points: Points, y: Any, leaders: Any, rivals: Any, value: Any, own: Any
) -> Any:
    """Digest the oracle's answer about the leaders, and put its rivals on the menus."""

    def same(a: jax.Array, b: jax.Array) -> jax.Array:
        return a == b if y.ndim == 1 else (a == b).all(axis=1)

    top = jnp.maximum(value, own)
    slack = jnp.where(points.mass.max(axis=1) < 1, jnp.minimum(own - value, 0), own - value)
    best_rival = jnp.where(same(leaders, y), value, jnp.where(same(rivals, y), own, top))
    shut_out = jnp.zeros_like(top)
    if points.menu is not None:
        places = jnp.arange(points.mass.shape[1])
        place, room = first_max(jnp.where((points.mass > 0) | (places == 0), -jnp.inf, -points.worth))
        new = ~same(points.menu, rivals[..., None]).any(axis=1)
        put = (new & (room > -jnp.inf))[:, None] & (places == place[:, None])
        menu = jnp.where(put if y.ndim == 1 else put[:, None], rivals[..., None], points.menu)
        points = points._replace(menu=menu, worth=jnp.where(put, 0, points.worth))
        shut_out = jnp.where(new & (room == -jnp.inf), top - own, 0)
    sums = jnp.where(points.cost > 0, points.cost * jnp.stack([top, shut_out]), 0).sum(axis=1)
    return points, slack, best_rival, sums[None]


@Kernel
def _enlarge(_: Any, __: Any, points: Points) -> Points:
    empty = jnp.broadcast_to(points.menu[..., :1], points.menu.shape)
    return Points(
        jnp.hstack([points.mass, jnp.zeros_like(points.mass)]),
        points.cost,
        jnp.concatenate([points.menu, empty], axis=-1),
        jnp.hstack([points.worth, jnp.full_like(points.worth, -1e30)]),
    )
