"""The soft margin's dual on a CPU."""

from functools import cached_property

import numpy as np

from linmc._engine.examples import Examples
from linmc._engine.map_protocol import MapKind
from linmc._engine.protocol import DualPoint, Evaluation, Multipliers

from . import class_steps, sweeps, word_steps
from .candidates import Candidates, Variables, distance, multipliers_of, project, variables_of
from .compiling import kernel
from .lanes import padded
from .oracle import Oracle, checked_oracle, find_best
from .rows import DenseRows, SparseRows
from .structures import Chain, Classes, Scratch
from .subproblem import NumbaSubproblem, Selection
from .threads import in_pieces

Point = DualPoint[Variables]

_CLASS_SLOTS = 32  # for each example, at first
_WORD_SLOTS = 16, 64  # between these, two for each letter: near the optimum each may need a rival
# An exact step times anything below 2 still gains. This needs fewer sweeps, unless the rows are so
# wide that they are nearly orthogonal.
_RELAXATION = 1.5
_MOST_SWEEPS = 30
_MOST_VISITS = 30  # extra, to one example in a sweep
_ASK_EVERY = 4  # sweeps of words; the others use the candidates in hand, which is far quicker
_NEAR = 1e-3  # a margin this close to 0 may owe its sign to rounding
_ASKED_AT_ONCE = 128  # words, whose rivals are then not too stale when their turn comes
_CACHED = 2**22  # weights that a processor's cache may hold
_TABLE = 2**17  # scores that are computed at once


class NumbaDual:
    sweep_rounds = np.inf

    def __init__(self, examples: Examples, costs: np.ndarray) -> None:
        self.examples, self.costs, self.oracle = examples, costs, checked_oracle(examples)
        self.classes = examples.psi.map_kind is MapKind.CLASSES
        if not np.isfinite(self.oracle.squares).all():
            raise ValueError("a score is not a number: scale the features down")
        wide = examples.n_numbers > len(examples) ** 2 and not examples.sparse
        self._squares = self.oracle.squares / (1 if wide else _RELAXATION)
        self._rivals = np.empty_like(examples.y)

    @cached_property
    def _for_sweeps(self) -> Classes | Chain:
        """Dense rows in float32, since sweeps wait for memory. No gap rests on their rounding."""
        structure, rows = self.oracle.structure, self.oracle.rows
        if isinstance(rows, SparseRows) or self.oracle.squares.max() > 1e60:
            return structure
        X = np.empty(len(rows.X), np.float32)
        in_pieces(lambda a, b: np.copyto(X[a:b], rows.X[a:b]), len(X), len(X))
        return structure._replace(rows=rows._replace(X=X))

    def point(self, multipliers: Multipliers) -> Point:
        least = _CLASS_SLOTS if self.classes else np.clip(2 * self.oracle.lengths, *_WORD_SLOTS)
        variables = variables_of(self.examples, multipliers, least, products=not self.classes)
        point = DualPoint(variables, np.zeros(self.examples.psi.dim), 0.0)
        return self.recomputed(point) if len(multipliers.rows) else point

    def multipliers(self, point: Point) -> Multipliers:
        return multipliers_of(self.examples, point.variables)

    def recomputed(self, point: Point) -> Point:
        return self._moved(point.variables, 0.0, np.zeros_like(point.variables.mass))

    def extrapolated(self, point: Point, factor: float) -> Point:
        variables = point.variables
        if factor:
            return self._moved(variables, factor, variables.earlier)
        np.copyto(variables.earlier, variables.mass)
        return point

    def _moved(self, variables: Variables, factor: float, earlier: np.ndarray) -> Point:
        amounts = np.empty_like(variables.mass)
        gain = _move(variables.candidates, self.costs, variables.mass, earlier, factor, amounts)
        return DualPoint(variables, self._whole(variables).sum_of_atoms(amounts), gain)

    def evaluate(self, point: Point, w: np.ndarray, reach: float) -> tuple[Point, Evaluation]:
        variables, oracle, found = point.variables, self.oracle, np.empty((3, len(self.costs)))
        capacity, k, blank = self._capacity(variables), self.examples.n_labels, not w.any()

        def run(start: int, stop: int) -> None:
            how, step = (variables, reach, found, np.empty(capacity)), max(_TABLE // k, 256)
            if not self.classes:
                return self._ask(np.arange(start, stop), w, *how, oracle.scratch())
            for at in range(start, stop, step):
                end = min(at + step, stop)
                table = np.zeros((end - at, k)) if blank else self._scores(w, at, end)
                class_steps.renew(table, at, k, *how, np.empty(k + 1, np.int32))

        in_pieces(run, len(self.costs), oracle.work)
        values, slack, excluded = found
        return point, Evaluation(
            self.costs @ np.maximum(values, 0), self.costs @ excluded, values, slack
        )

    def _ask(
        self,
        rows: np.ndarray,
        w: np.ndarray,
        variables: Variables,
        reach: float,
        found: np.ndarray,
        values: np.ndarray,
        scratch: Scratch,
    ) -> None:
        """Admit the best rivals of these words."""
        structure = self.oracle.structure
        find_best(structure, w, 1.0, True, rows, self._rivals, found[0], scratch)
        word_steps.renew(structure, rows, w, self._rivals, variables, reach, found, values, scratch)

    def _scores(self, w: np.ndarray, start: int, stop: int) -> np.ndarray:
        rows, k = self.oracle.rows, self.examples.n_labels
        if not isinstance(rows, DenseRows) or k < 32:
            table = np.empty((stop - start, padded(k)))
            class_steps.score_rows(rows, w, start, table)
            return table
        W = w.reshape(k, -1)
        table = rows.X.reshape(-1, rows.n)[start:stop] @ W[:, : rows.n].T
        return np.add(table, W[:, -1], out=table) if rows.constant else table

    def sweep(
        self, point: Point, active: np.ndarray, reach: float, budget: int, seed: int
    ) -> tuple[Point, np.ndarray]:
        (variables, w, gain), scratch, m = point, self.oracle.scratch(), len(self.costs)
        rows, random, gaps = np.flatnonzero(active), np.random.default_rng(seed), np.zeros(m)
        w, capacity, found = w.copy(), self._capacity(variables), np.empty((3, m))
        buffers = word_steps.Buffers(np.empty(capacity), np.empty(capacity), np.zeros(len(w)))
        step_cost = 300 + self.examples.n_numbers / m * (60 if self.examples.sparse else 2)
        snapshot_cost = len(w) * (4 if len(w) < _CACHED else 12)
        stride = int(max(snapshot_cost / step_cost, m / 8, 512))  # steps between two snapshots
        history, n_snapshots, visits, due = np.zeros(len(w)), 0, 0, stride
        for number in range(_MOST_SWEEPS):
            order = _sampled(rows, gaps[rows], random)
            ask = not self.classes and number % _ASK_EVERY == 0
            size = _ASKED_AT_ONCE if ask else stride
            for start in range(0, len(order), size):
                piece = order[start : start + size]
                if ask:
                    asked = np.unique(piece)
                    self._ask(asked, w, variables, reach, found, buffers.by_candidate, scratch)
                structure, what = self._for_sweeps, (piece, w, self.costs)
                if self.classes and isinstance(structure, Classes):
                    gain += sweeps.sweep_classes(
                        structure,
                        *what,
                        self._squares,
                        variables,
                        gaps,
                        buffers.by_candidate,
                        scratch,
                    )
                else:
                    gain += sweeps.sweep_words(structure, *what, variables, gaps, buffers, scratch)
                visits += len(piece)
                if visits >= due:
                    _add_to(history, w)
                    n_snapshots, due = n_snapshots + 1, visits + stride
            rows = rows[gaps[rows] > -reach]  # as in LIBLINEAR's shrinking
            if visits >= budget or not len(rows):
                break
        _add_to(history, w)
        return DualPoint(variables, w, gain), np.divide(history, n_snapshots + 1, out=history)

    def subproblem(self, point: Point, active: np.ndarray) -> NumbaSubproblem:
        variables = point.variables
        return NumbaSubproblem(self._whole(variables), variables, np.flatnonzero(active))

    def is_right(self, w: np.ndarray, evaluation: Evaluation) -> np.ndarray:
        """A margin is at least 1 less the rival's value, and just that for a class."""
        least = 1 - evaluation.rival_values
        unsure = np.flatnonzero((abs(least) if self.examples.starts is None else least) < _NEAR)
        if len(unsure):
            least[unsure] = -Oracle(self.examples.take(unsure)).best(w, 0.0, rival=True)[1]
        return least > 0

    def _whole(self, variables: Variables) -> Selection:
        return Selection(self.oracle, np.arange(len(self.costs)), self.costs, variables.candidates)

    def _capacity(self, variables: Variables) -> int:
        return int(np.diff(variables.candidates.first).max())


def _add_to(total: np.ndarray, w: np.ndarray) -> None:
    in_pieces(lambda a, b: np.add(total[a:b], w[a:b], out=total[a:b]), len(w), len(w))


def _sampled(rows: np.ndarray, gaps: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A random order, with more visits where the gap is (Osokin et al., ICML 2016)."""
    gaps = np.maximum(gaps, 0)
    shares = gaps * len(gaps) / (gaps.sum() + 1e-300)
    counts = 1 + np.minimum(shares, _MOST_VISITS).astype(np.int64)
    order = np.repeat(rows, counts)
    random.shuffle(order)
    return order


@kernel
def _move(
    candidates: Candidates,
    costs: np.ndarray,
    mass: np.ndarray,
    earlier: np.ndarray,
    factor: float,
    out: np.ndarray,
) -> float:
    """Extrapolate the masses within their faces, and copy them to `out`. Returns their gain."""
    gain = 0.0
    for i in range(len(costs)):
        (words, now), before = candidates.of(i, mass), earlier[candidates.first[i] :]
        length = len(words) // (candidates.first[i + 1] - candidates.first[i])
        for j in range(len(now)):
            before[j], now[j] = now[j], now[j] + factor * (now[j] - before[j]) if now[j] else -2.0
        project(now)
        for j in range(len(now)):
            out[candidates.first[i] + j] = now[j]
            gain += costs[i] * now[j] * distance(words, j, length)
    return gain
