"""The soft margin's dual on a CPU."""

from functools import cached_property

import numpy as np

from linmc._engine.examples import Examples
from linmc._engine.map_protocol import MapKind
from linmc._engine.packing import packed_size
from linmc._engine.protocol import DualPoint, Multipliers, OraclePass, Packed

from . import class_steps, sweeps, word_steps
from .candidates import Candidates, Variables, distance, multipliers_of, project, variables_of
from .compiling import kernel
from .lanes import padded
from .oracle import checked_oracle, find_best
from .rows import DenseRows, Rows, Tables
from .structures import Chain, Classes, Scratch
from .subproblem import NumbaSubproblem, Selection
from .support import NumbaSupport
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
        wide = examples.X.shape[-1] * (4 if examples.sparse else 1) > len(examples)
        self._squares = self.oracle.squares / (1 if wide else _RELAXATION)
        self._least = NumbaSupport.least(examples) if packed_size(examples) else None
        self._rivals = np.empty_like(examples.y)

    @cached_property
    def _for_sweeps(self) -> Classes | Chain:
        """Dense rows in float32, since sweeps wait for memory. No gap rests on their rounding."""
        structure, rows = self.oracle.structure, self.oracle.rows
        if not isinstance(rows, DenseRows | Tables) or self.oracle.squares.max() > 1e60:
            return structure
        X = np.empty(len(rows.X), np.float32)
        in_pieces(lambda a, b: np.copyto(X[a:b], rows.X[a:b]), len(X), len(X))
        return structure._replace(rows=rows._replace(X=X))

    def point(self, multipliers: Multipliers) -> Point:
        least = _CLASS_SLOTS if self.classes else np.clip(2 * self.oracle.lengths, *_WORD_SLOTS)
        variables = variables_of(self.examples, multipliers, least, products=not self.classes)
        support = self._support(variables)
        point = DualPoint(variables, np.zeros(self.oracle.on(support).dim), 0.0, support)
        return self.recomputed(point) if len(multipliers.rows) else point

    def multipliers(self, point: Point) -> Multipliers:
        return multipliers_of(self.examples, point.variables)

    def recomputed(self, point: Point) -> Point:
        return self._moved(point, 0.0, np.zeros_like(point.variables.mass))

    def extrapolated(self, point: Point, factor: float) -> Point:
        variables = point.variables
        if factor:
            return self._moved(point, factor, variables.earlier)
        np.copyto(variables.earlier, variables.mass)
        return point

    def _moved(self, point: Point, factor: float, earlier: np.ndarray) -> Point:
        variables, amounts = point.variables, np.empty_like(point.variables.mass)
        gain = _move(variables.candidates, self.costs, variables.mass, earlier, factor, amounts)
        weights = self._whole(point).sum_of_atoms(amounts, out=point.weights)
        return point._replace(weights=weights, gain=gain)

    def evaluate(self, point: Point, w: Packed, reach: float) -> tuple[Point, OraclePass]:
        variables, found = point.variables, np.empty((3, len(self.costs)))
        oracle, blank = self.oracle.on(w.support), not w.values.any()
        capacity, k = self._capacity(variables), self.examples.n_labels

        def run(start: int, stop: int) -> None:
            how, step = (variables, reach, found, np.empty(capacity)), max(_TABLE // k, 256)
            if not self.classes:
                return self._ask(np.arange(start, stop), w.values, *how, oracle.scratch())
            for at in range(start, stop, step):
                end = min(at + step, stop)
                table = (
                    np.zeros((end - at, k)) if blank else _scores(oracle.rows, w.values, at, end)
                )
                class_steps.renew(table, at, k, *how, np.empty(k + 1, np.int32))

        in_pieces(run, len(self.costs), oracle.work)
        (values, slack, excluded), support = found, self._support(variables)
        weights = Packed(point.weights, point.support).on(support)
        return DualPoint(variables, weights, point.gain, support), OraclePass(
            self.costs @ np.maximum(values, 0), self.costs @ excluded, values, slack
        )

    def _support(self, variables: Variables) -> NumbaSupport | None:
        return None if self._least is None else self._least.of(variables.candidates)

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

    def sweep(
        self, point: Point, active: np.ndarray, reach: float, budget: int, seed: int
    ) -> tuple[Point, np.ndarray]:
        (variables, w, gain, support), scratch, m = point, self.oracle.scratch(), len(self.costs)
        structure = self._for_sweeps if support is None else self.oracle.on(support).structure
        rows, random, gaps = np.flatnonzero(active), np.random.default_rng(seed), np.zeros(m)
        capacity, found = self._capacity(variables), np.empty((3, m))
        atom = np.zeros(0 if self.classes else len(w))
        buffers = word_steps.Buffers(np.empty(capacity), np.empty(capacity), atom)
        step_cost = 300 + self.examples.n_numbers / m * (60 if self.examples.sparse else 2)
        snapshot_cost = (dim := self.examples.psi.dim) * (4 if dim < _CACHED else 12)
        stride = int(max(snapshot_cost / step_cost, m / 8, 512))  # steps between two snapshots
        history, n_snapshots, visits, due = np.zeros(len(w)), 0, 0, stride
        for number in range(_MOST_SWEEPS):
            order = _sampled(rows, gaps, random)
            ask = not self.classes and number % _ASK_EVERY == 0
            size = _ASKED_AT_ONCE if ask else stride
            for start in range(0, len(order), size):
                piece = order[start : start + size]
                if ask:
                    asked = np.unique(piece)
                    self._ask(asked, w, variables, reach, found, buffers.by_candidate, scratch)
                what = piece, w, self.costs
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
        return point._replace(gain=gain), np.divide(history, n_snapshots + 1, out=history)

    def subproblem(self, point: Point, active: np.ndarray) -> NumbaSubproblem:
        return NumbaSubproblem(self._whole(point), point.variables, np.flatnonzero(active))

    def is_right(self, w: Packed, evaluation: OraclePass) -> np.ndarray:
        """A margin is at least 1 less the rival's value, and just that for a class."""
        least = 1 - evaluation.rival_values
        unsure = np.flatnonzero((abs(least) if self.examples.starts is None else least) < _NEAR)
        if len(unsure):
            oracle, words, values = self.oracle.on(w.support), self._rivals, np.empty(len(least))

            def run(start: int, stop: int) -> None:
                rows, scratch = unsure[start:stop], oracle.scratch()
                find_best(oracle.structure, w.values, 0.0, True, rows, words, values, scratch)

            in_pieces(run, len(unsure), oracle.work * len(unsure) / len(least))
            least[unsure] = -values[unsure]
        return least > 0

    def _whole(self, point: Point) -> Selection:
        oracle, rows = self.oracle.on(point.support), np.arange(len(self.costs))
        return Selection(oracle, rows, self.costs, point.variables.candidates)

    def _capacity(self, variables: Variables) -> int:
        return int(np.diff(variables.candidates.first).max())


def _scores(rows: Rows, w: np.ndarray, start: int, stop: int) -> np.ndarray:
    if not isinstance(rows, DenseRows) or rows.n_labels < 32:
        table = np.empty((stop - start, padded(rows.n_labels)))
        class_steps.score_rows(rows, w, start, table)
        return table
    W = w.reshape(rows.n_labels, -1)
    table = rows.X.reshape(-1, rows.n)[start:stop] @ W[:, : rows.n].T
    return np.add(table, W[:, -1], out=table) if rows.constant else table


def _add_to(total: np.ndarray, w: np.ndarray) -> None:
    in_pieces(lambda a, b: np.add(total[a:b], w[a:b], out=total[a:b]), len(w), len(w))


def _sampled(rows: np.ndarray, gaps: np.ndarray, random: np.random.Generator) -> np.ndarray:
    order = np.empty(2 * len(rows) + 1, np.int64)
    return order[: _draw(rows, gaps, random.random(len(order)), order)]


@kernel
def _draw(rows: np.ndarray, gaps: np.ndarray, uniform: np.ndarray, order: np.ndarray) -> int:
    """A random order, with more visits where the gap is (Osokin et al., ICML 2016)."""
    total, n = 1e-300, 0
    for i in rows:
        total += max(gaps[i], 0.0)
    for i in rows:
        for _ in range(1 + int(min(max(gaps[i], 0.0) / total * len(rows), _MOST_VISITS))):
            j = int(uniform[n] * (n + 1))
            order[n] = order[j]
            order[j], n = i, n + 1
    return n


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
