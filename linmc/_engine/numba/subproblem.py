"""The active examples, for Newton's method. Its vectors are NumPy's, and its loops Python's."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Self, TypeVar

import numpy as np

from linmc._base.sequences import offsets
from linmc._engine.eager import EagerSubproblem
from linmc._engine.examples import spans
from linmc._engine.protocol import DualPoint, Proposal, Scalar

from .candidates import Candidates, Variables, chosen, distance, project
from .compiling import kernel
from .oracle import Oracle
from .structures import Scratch, Structure
from .threads import in_pieces

T = TypeVar("T")


@dataclass(frozen=True)
class Selection:
    """Some candidates of some examples, with no slot to spare."""

    oracle: Oracle
    rows: np.ndarray
    costs: np.ndarray
    candidates: Candidates

    def of(self, lists: np.ndarray, slots: np.ndarray, count: np.ndarray) -> Self:
        """These of its lists, with `count` of `slots` each."""
        lengths = self.oracle.lengths[self.rows]
        letters = chosen(self.candidates, lengths, np.repeat(lists, count), slots)
        candidates = Candidates(offsets(count), count, offsets(count * lengths[lists]), letters)
        return type(self)(self.oracle, self.rows[lists], self.costs[lists], candidates)

    def each(self, run: Callable[[int, int], T], most: int = 16) -> list[T]:
        X = self.oracle.examples.X
        return in_pieces(
            run, len(self.rows), X.size / X.shape[0] * self.candidates.letters.size, most
        )

    def values(self, w: np.ndarray, loss: float) -> np.ndarray:
        out, oracle = np.empty(self.candidates.first[-1]), self.oracle
        what = oracle.structure, self.rows, self.candidates, w, float(loss), out
        self.each(lambda start, stop: _values(*what, start, stop, oracle.scratch()))
        return out

    def sum_of_atoms(self, amounts: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Σ cost × amount × atom."""
        return self._summed(np.zeros(0), amounts, out)

    def hessian_product(self, v: np.ndarray) -> np.ndarray:
        return self._summed(v, np.empty(self.candidates.first[-1]), None)

    def _summed(self, v: np.ndarray, amounts: np.ndarray, out: np.ndarray | None) -> np.ndarray:
        oracle, dim = self.oracle, self.oracle.dim
        what = oracle.structure, self.rows, self.candidates, self.costs, v, amounts

        def run(start: int, stop: int) -> np.ndarray:
            total = np.empty(dim) if start or out is None else out
            total.fill(0)
            _add(*what, total, start, stop, oracle.scratch())
            return total

        first, *others = self.each(run, most=min(oracle.examples.n_numbers // (4 * dim + 1), 8))
        return reduce(operator.iadd, others, first)


class NumbaSubproblem(EagerSubproblem):
    def __init__(self, whole: Selection, variables: Variables, rows: np.ndarray) -> None:
        count = whole.candidates.used[rows]
        self.slots = spans(whole.candidates.first[rows], count)
        self.active, self.centre = whole.of(rows, self.slots, count), variables.mass[self.slots]
        self.variables, self.values = variables, self.active.values

    def recentred(self, centre: np.ndarray, weights: np.ndarray, gain: float) -> DualPoint:
        self.variables.mass[self.slots] = centre
        return DualPoint(self.variables, weights, gain, self.active.oracle.support)

    def propose(self, centre: np.ndarray, values: np.ndarray, sigma: Scalar) -> Proposal:
        p, gain, complementarity, _, _ = self._project(centre, values, sigma, values)
        return Proposal(p, self.active.sum_of_atoms(p - centre), gain, complementarity)

    def slope(
        self, centre: np.ndarray, values: np.ndarray, sigma: Scalar, change: np.ndarray
    ) -> tuple[Scalar, Scalar]:
        *_, slope, squares = self._project(centre, values, sigma, change)
        return slope, squares / max(len(self.active.rows), 1)

    def hessian(self, p: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        used, (first, count, *_) = p > 0, self.active.candidates
        n_used = np.diff(offsets(used)[first])
        face = np.flatnonzero(n_used > 1)
        slots = np.flatnonzero(used & np.repeat(n_used > 1, count))
        return self.active.of(face, slots, n_used[face]).hessian_product

    def _project(
        self, centre: np.ndarray, values: np.ndarray, sigma: Scalar, change: np.ndarray
    ) -> tuple[np.ndarray, float, float, float, float]:
        p, active = centre + sigma * values, self.active
        return p, *_project(active.candidates, active.costs, p, centre, values, change)


@kernel
def _values(
    structure: Structure,
    rows: np.ndarray,
    candidates: Candidates,
    w: np.ndarray,
    loss: float,
    out: np.ndarray,
    start: int,
    stop: int,
    scratch: Scratch,
) -> None:
    for j in range(start, stop):
        words, own = candidates.of(j, out)
        structure.values(rows[j], w, loss, words, own, scratch)


@kernel
def _add(
    structure: Structure,
    rows: np.ndarray,
    candidates: Candidates,
    costs: np.ndarray,
    v: np.ndarray,
    amounts: np.ndarray,
    total: np.ndarray,
    start: int,
    stop: int,
    scratch: Scratch,
) -> None:
    """Add cost × amount × atom, and spoil the amounts.

    Given v, they are its scores, centred: that is the derivative of a projection on a face.
    """
    for j in range(start, stop):
        structure.rows.fetch(structure.span(rows[min(j + 1, stop - 1)])[0])
        (words, own), mean, scale = candidates.of(j, amounts), 0.0, costs[j]
        if len(v):
            structure.values(rows[j], v, 0.0, words, own, scratch)
            for value in own:
                mean += value / len(own)
            scale = -scale
        for slot in range(len(own)):
            own[slot] = scale * (own[slot] - mean)
        structure.add_atoms(rows[j], total, words, own, scratch)


@kernel
def _project(
    candidates: Candidates,
    costs: np.ndarray,
    p: np.ndarray,
    centre: np.ndarray,
    values: np.ndarray,
    change: np.ndarray,
) -> tuple[float, float, float, float]:
    """Project p. Returns its gain and complementarity, and the slope and size of the change."""
    gain = complementarity = slope = squares = 0.0
    for j in range(len(costs)):
        (words, own), first, count = candidates.of(j, p), candidates.first[j], candidates.used[j]
        project(own)
        top, mean = -np.inf, 0.0
        for slot in range(first, first + count):
            top, mean = max(top, values[slot]), mean + p[slot] * change[slot]
        for slot in range(first, first + count):
            amount = costs[j] * (p[slot] - centre[slot])
            gain += amount * distance(words, slot - first, len(words) // count)
            complementarity += costs[j] * p[slot] * (top - values[slot])
            slope += amount * (change[slot] - mean)
            squares += (change[slot] - mean) ** 2 / count
    return gain, complementarity, slope, squares
