"""Passes of the oracle: decoding, margins and the perceptron."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linmc._engine.examples import Examples
from linmc._engine.map_protocol import Map, has_sequences
from linmc._engine.protocol import PerceptronWeights, Support

from .compiling import frozen, kernel
from .lanes import padded
from .rows import Rows, rows_of
from .search import Averages, Presence
from .structures import Chain, Classes, Scratch, Structure, scratch_for
from .support import NumbaSupport
from .threads import in_pieces


def structure_of(psi: Map, rows: Rows, y: np.ndarray, starts: np.ndarray) -> Classes | Chain:
    if not has_sequences(psi):
        return Classes(rows, y)
    searching = Averages if psi.averaged else Presence if psi.needs_search() else None
    q, kind = psi.n_letters, searching or Chain
    barriers = np.zeros((q + 1 if psi.forbidden else 0, padded(q)))
    if psi.forbidden:
        barriers[:, :q] = psi.barriers()
    return kind(rows, y, starts, psi.dim - q * q if psi.transitions else 0, barriers)


class Oracle:
    """A sample in memory, as kernels take it, for weights on this support."""

    def __init__(self, examples: Examples, support: Support | None = None) -> None:
        self.examples, self.support, X, k = examples, support, examples.X, examples.n_labels
        if isinstance(support, NumbaSupport):
            self.rows: Rows = support.rows
            self.dim = len(support)
        else:
            self.rows, self.dim = rows_of(X, X.shape[-1], k, examples.constant), examples.psi.dim
        self.offsets = frozen(examples.offsets, np.int64)
        self.structure = structure_of(examples.psi, self.rows, examples.y, self.offsets)
        self.work = k * (examples.n_numbers + X.shape[0] * (8 if examples.starts is None else k))
        self.lengths = examples.lengths
        self._longest = int(self.lengths.max(initial=1))

    def on(self, support: Support | None) -> "Oracle":
        return self if support is self.support else Oracle(self.examples, support)

    def scratch(self) -> Scratch:
        searching = isinstance(self.structure, Presence | Averages)
        return scratch_for(self._longest, self.examples.n_labels, searching)

    @cached_property
    def squares(self) -> np.ndarray:
        """‖x‖² for each position. It is not finite where x is not."""
        found = np.empty(self.examples.X.shape[0])
        in_pieces(
            lambda a, b: _squares(self.rows, a, b, found), len(found), self.examples.n_numbers
        )
        return found

    def best(self, w: np.ndarray, loss: float, rival: bool) -> tuple[np.ndarray, np.ndarray]:
        """The best word, or the best rival, of each example, and its value."""
        words, values = np.empty_like(self.examples.y[:-1]), np.empty(len(self.examples))

        def run(start: int, stop: int) -> None:
            rows = np.arange(start, stop)
            find_best(self.structure, w, loss, rival, rows, words, values, self.scratch())

        in_pieces(run, len(values), self.work)
        return words, values


def checked_oracle(examples: Examples, rows: np.ndarray | None = None) -> Oracle:
    """An oracle for a sample, or for some of its rows, in which every number is finite."""
    oracle = Oracle(examples if rows is None else examples.take(rows))
    places = np.flatnonzero(~np.isfinite(oracle.squares))
    examples.check_finite(places if rows is None else examples.positions(rows)[places])
    return oracle


def pages(examples: Examples, order: np.ndarray) -> list[np.ndarray]:
    """The rows in `order`, in pieces that fit in memory."""
    return np.array_split(order, min(examples.n_numbers // examples.page + 1, max(len(order), 1)))


@dataclass(frozen=True)
class NumbaPasses:
    examples: Examples
    order: np.ndarray

    @cached_property
    def _resident(self) -> Oracle:
        return checked_oracle(self.examples)

    def run(
        self, weights: PerceptronWeights, time: int, learn: bool
    ) -> tuple[PerceptronWeights, np.ndarray]:
        mapped, mistakes = self.examples.mapped, []
        for rows in pages(self.examples, self.order) if mapped else [self.order]:
            oracle = checked_oracle(self.examples, rows) if mapped else self._resident
            order = frozen(np.arange(len(rows)) if mapped else rows, np.int64)
            wrong, scratch = np.empty(len(rows), bool), oracle.scratch()
            _perceptron(oracle.structure, order, *weights, time, learn, wrong, np.ones(1), scratch)
            mistakes.append(rows[wrong])
            time += len(rows)
        return weights, np.concatenate(mistakes)


@kernel
def _squares(rows: Rows, start: int, stop: int, out: np.ndarray) -> None:
    for row in range(start, stop):
        out[row] = rows.square(row)


@kernel
def find_best(
    structure: Structure,
    w: np.ndarray,
    loss: float,
    rival: bool,
    rows: np.ndarray,
    words: np.ndarray,
    values: np.ndarray,
    scratch: Scratch,
) -> None:
    for i in rows:
        values[i] = structure.best(i, w, loss, rival, scratch)
        first, length = structure.span(i)
        for s in range(length):
            words[first + s] = scratch.word[s]


@kernel
def _perceptron(
    structure: Structure,
    order: np.ndarray,
    w: np.ndarray,
    lag: np.ndarray,
    time: int,
    learn: bool,
    wrong: np.ndarray,
    amount: np.ndarray,
    scratch: Scratch,
) -> None:
    for turn in range(len(order)):
        i = order[turn]
        structure.rows.fetch(structure.span(order[min(turn + 1, len(order) - 1)])[0])
        wrong[turn] = not structure.best(i, w, 0.0, True, scratch) < 0
        for target in range((1 + (len(lag) > 0)) * (wrong[turn] and learn)):
            amount[0] = time + turn if target else 1
            structure.add_atoms(i, lag if target else w, scratch.word, amount, scratch)
