"""The one-inclusion learner."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from linmc._base.arguments import fraction
from linmc.theory._checks import check_points
from linmc.theory._finite_class import TIME_LIMIT, FiniteClass
from linmc.theory._orientation import orient
from linmc.theory._table import distinct_rows

_MOST_REMEMBERED = 2**22  # cells of oriented restrictions, which later samples may need again


class OneInclusionLearner:
    """The optimal learner for a finite class, from samples that some hypothesis labels.

    To label a point, it restricts the class to that point and those seen, in increasing order,
    orients the one-inclusion hypergraph optimally, and follows the head of the edge that fits the
    labels seen. Its answers together need not be a row of the class.

    With `delta` it is the PAC learner. It trains on ⌈log₂(2/δ)⌉ disjoint parts of the first half
    of the sample, and keeps the result that errs least on the second half.
    """

    def __init__(self, hypotheses: FiniteClass, *, delta: float | None = None) -> None:
        if not isinstance(hypotheses, FiniteClass):
            raise ValueError(f"hypotheses must be a FiniteClass, not {type(hypotheses).__name__}")
        self.hypotheses = hypotheses
        self.delta = None if delta is None else fraction("delta", delta)
        self._codes = hypotheses._codes
        self._heads: dict[bytes, np.ndarray] = {}
        self._fitted: tuple[np.ndarray, int] | None = None

    def fit(self, points: ArrayLike, labels: ArrayLike) -> Self:
        """Learn from examples, given as column numbers and their labels. Points may repeat."""
        seen, target = self._read_sample(points, labels)
        if self.delta is not None:
            training, validation = np.array_split(seen, 2)
            truth = self._codes[target, validation]
            seen = min(
                np.array_split(training, _n_parts(self.delta)),
                key=lambda part: np.sum(self._predict(part, target, validation) != truth),
            )
        self._fitted = seen, target
        return self

    def predict(self, points: ArrayLike) -> np.ndarray:
        """The labels of these points, each predicted on its own from the sample."""
        if self._fitted is None:
            raise ValueError("the learner has no sample yet: call fit first")
        asked = check_points(points, self.hypotheses.n_points)
        return self.hypotheses.labels[self._predict(*self._fitted, asked)]

    def leave_one_out(self, points: ArrayLike, labels: ArrayLike) -> np.ndarray:
        """The transductive learner: predict each example's label from all the other examples.

        On distinct points, the number of mistakes is the out-degree of the row `labels` in
        `hypotheses.restrict(sorted(points)).orientation()`. `delta` plays no part.
        """
        seen, target = self._read_sample(points, labels)
        if not seen.size:
            return self.hypotheses.labels[:0]
        columns, column_of, counts = np.unique(seen, return_inverse=True, return_counts=True)
        answers = self._head_labels(columns, target)
        answers = np.where(counts > 1, self._codes[target, columns], answers)
        return self.hypotheses.labels[answers[column_of]]

    def sample_size(self, epsilon: float, *, time_limit: float = TIME_LIMIT) -> int:
        """A number of independent examples that is enough for any target and distribution.

        Without `delta` the expected error is then at most `epsilon`. With it, the error is at most
        `epsilon` with probability 1 − `delta`.
        """
        epsilon = fraction("epsilon", epsilon)
        # No restriction needs an out-degree above the DS dimension d, so by symmetry m examples
        # give an expected error of at most d / (m + 1).
        d = self.hypotheses.ds_dimension(time_limit=time_limit).high
        if self.delta is None:
            return max(math.ceil(d / epsilon) - 1, 0)
        # Markov: each part errs by more than ε/2 with probability at most 1/2, so all of them do
        # with at most δ/2. Chernoff: with 1 − δ/2, validation puts a good part below 3ε/4 and
        # every part that errs by more than ε above it.
        n_parts = _n_parts(self.delta)
        training = n_parts * math.ceil(4 * d / epsilon)
        validation = math.ceil(32 * math.log(2 * n_parts / self.delta) / epsilon)
        return 2 * max(training, validation)

    def _read_sample(self, points: ArrayLike, labels: ArrayLike) -> tuple[np.ndarray, int]:
        """The sample's points, and a row that stands for its labels: only they are read from it."""
        seen = check_points(points, self.hypotheses.n_points)
        given = np.asarray(labels, dtype=object)
        if given.shape != seen.shape:
            raise ValueError(f"{len(seen)} points need as many labels, not shape {given.shape}")
        rows = np.arange(len(self._codes))
        for point, label in dict.fromkeys(zip(seen.tolist(), given.tolist(), strict=True)):
            rows = rows[self.hypotheses.table[rows, point] == label]
            if not rows.size:
                raise ValueError(
                    f"no hypothesis fits the sample: none gives the label {label!r} to point "
                    f"{point} and agrees with the examples before it"
                )
        return seen, int(rows[0])

    def _predict(self, seen: np.ndarray, target: int, asked: np.ndarray) -> np.ndarray:
        seen = np.unique(seen)
        fitting = self._codes[(self._codes[:, seen] == self._codes[target, seen]).all(axis=1)]
        answers = fitting[0].copy()
        for point in np.intersect1d(asked, np.flatnonzero((fitting != answers).any(axis=0))):
            columns = np.union1d(seen, [point])
            answers[point] = self._head_labels(columns, target)[np.searchsorted(columns, point)]
        return answers[asked]

    def _head_labels(self, columns: np.ndarray, target: int) -> np.ndarray:
        """At each of these points, the label of the head of the edge through `target`."""
        key = columns.tobytes()
        if key not in self._heads:
            if len(self._heads) * self._codes.size > _MOST_REMEMBERED:
                self._heads.clear()
            projection = self._codes[:, columns]
            restricted = projection[distinct_rows(projection)]
            heads = restricted[orient(restricted).heads, np.arange(len(columns))]
            self._heads[key] = np.stack([restricted, heads])
        restricted, heads = self._heads[key]
        return heads[(restricted == self._codes[target, columns]).all(axis=1).argmax()]


def _n_parts(delta: float) -> int:
    return math.ceil(math.log2(2 / delta))
