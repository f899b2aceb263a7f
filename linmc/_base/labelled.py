"""Examples with numbered labels: rows, or sequences. The two answer the same questions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from linmc._base.arrays import Matrix, stack
from linmc._base.sequences import Sequences


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows with a label each: all of a sample, or one process's share."""

    unit: ClassVar[str] = "row"  # what an example is called
    position: ClassVar[str] = "row"  # and what has a label

    X: Matrix | Sequences
    labels: np.ndarray  # of each row or position, as a place in `classes`
    classes: np.ndarray
    weight: np.ndarray | None = None  # multiplies C for each example

    @staticmethod
    def of(
        X: Matrix | Sequences,
        labels: np.ndarray,
        classes: np.ndarray,
        weight: np.ndarray | None = None,
    ) -> "Labelled":
        kind = LabelledSequences if isinstance(X, Sequences) else Labelled
        return kind(X, labels, classes, weight)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def y(self) -> np.ndarray | list[np.ndarray]:
        """The labels as the solvers take them."""
        return self.labels

    @property
    def rows(self) -> Matrix:
        """The features of every row, or of every position of every sequence."""
        return self.X.rows if isinstance(self.X, Sequences) else self.X

    @property
    def starts(self) -> np.ndarray:
        """Where each example starts among those, and where the last one ends."""
        return np.arange(len(self) + 1)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def n_features(self) -> int:
        return self.rows.shape[1]

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.rows)

    @property
    def is_mapped(self) -> bool:
        return isinstance(self.rows, np.memmap)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """From a value for each row or position, their sum for each example."""
        return values

    def errors(self, predicted: np.ndarray) -> np.ndarray:
        """How many labels of each example differ from those predicted."""
        return self.sums((predicted != self.labels).astype(int))

    def take(self, examples: np.ndarray | slice) -> Self:
        X, labels = self._parts(examples)
        weight = None if self.weight is None else self.weight[examples]
        return replace(self, X=X, labels=labels, weight=weight)

    def stored(self, *, as_sparse: bool) -> Self:
        """The same examples in sparse or dense form."""
        if as_sparse == self.is_sparse:
            return self
        matrix = sparse.csr_matrix(self.rows)
        rows = matrix if as_sparse else matrix.toarray()
        return replace(
            self, X=replace(self.X, rows=rows) if isinstance(self.X, Sequences) else rows
        )

    def _parts(self, examples: np.ndarray | slice) -> tuple[Matrix | Sequences, np.ndarray]:
        return self.rows[examples], self.labels[examples]


class LabelledSequences(Labelled):
    """Sequences with a label at each position."""

    unit, position = "sequence", "position"

    X: Sequences

    def __len__(self) -> int:
        return len(self.X)

    @cached_property
    def y(self) -> list[np.ndarray]:
        return self.X.split(self.labels)

    @property
    def starts(self) -> np.ndarray:
        return self.X.starts

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.starts[:-1])

    def _parts(self, examples: np.ndarray | slice) -> tuple[Sequences, np.ndarray]:
        return self.X.take(examples), Sequences(self.labels, self.starts).take(examples).rows


def join(samples: Sequence[Labelled]) -> Labelled:
    """One sample with the examples of all these, in order."""
    if len(samples) == 1:
        return samples[0]
    parts = [sample.X for sample in samples if isinstance(sample.X, Sequences)]
    X = Sequences.join(parts) if parts else stack([sample.rows for sample in samples])
    weights = [sample.weight for sample in samples if sample.weight is not None]
    labels = np.concatenate([sample.labels for sample in samples])
    return Labelled.of(X, labels, samples[0].classes, np.concatenate(weights) if weights else None)
