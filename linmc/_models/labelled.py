"""Training data as the learners take them, and their digest."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from linmc._base.arrays import Matrix, stack
from linmc._base.sequences import Sequences


@dataclass(frozen=True, eq=False)
class Labelled:
    """Examples with labels numbered from 0: all of them, or one process's share."""

    X: Any  # an array or a CSR matrix; for sequences, `Sequences` or what that is made of
    y: Any  # positions in `classes`; for sequences, a list of arrays of them
    classes: np.ndarray
    weight: np.ndarray | None = None  # multiplies C for each example

    def __post_init__(self) -> None:
        if self.sequential and not isinstance(self.X, Sequences):
            object.__setattr__(self, "X", Sequences.of(self.X))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def sequential(self) -> bool:
        return isinstance(self.y, list)

    @property
    def rows(self) -> Matrix:
        """The features of every row, or of every position of every sequence."""
        return self.X.rows if self.sequential else self.X

    @cached_property
    def labels(self) -> np.ndarray:
        """The label of each of those."""
        return np.concatenate([np.empty(0, int), *self.y]) if self.sequential else self.y

    @property
    def starts(self) -> np.ndarray:
        """Where each example starts among those, and where the last one ends."""
        return self.X.starts if self.sequential else np.arange(len(self) + 1)

    @property
    def n_features(self) -> int:
        return self.rows.shape[1]

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.rows)

    def take(self, rows: np.ndarray | slice) -> Self:
        weight = None if self.weight is None else self.weight[rows]
        if not self.sequential:
            return replace(self, X=self.X[rows], y=self.y[rows], weight=weight)
        y = self.y[rows] if isinstance(rows, slice) else [self.y[row] for row in rows]
        return replace(self, X=self.X.take(rows), y=y, weight=weight)

    def stored(self, *, as_sparse: bool) -> Self:
        """The same examples in sparse or dense form."""
        if as_sparse == self.is_sparse:
            return self
        matrix = sparse.csr_matrix(self.rows)
        rows = matrix if as_sparse else matrix.toarray()
        return replace(self, X=replace(self.X, rows=rows) if self.sequential else rows)

    def errors(self, predicted: np.ndarray | list[np.ndarray]) -> np.ndarray:
        """How many labels of each example differ from those predicted."""
        if not self.sequential:
            return (predicted != self.y).astype(int)
        wrong = np.concatenate(predicted) != self.labels
        return np.add.reduceat(wrong.astype(int), self.X.starts[:-1])

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the labels and values, whatever their type, memory order or file format.

        Model files hold it, so its definition is fixed. Pieces are hashed apart, in parallel.
        """
        if self.sequential or self.is_sparse:
            step = 256 if self.sequential else 4096
        else:
            step = max(1, 2**19 // self.n_features)

        def hash_piece(start: int) -> bytes:
            piece = self.X[start : start + step]
            return _hash_rows(piece.rows if self.sequential else piece, self.is_sparse)

        lengths = self.X.lengths.tolist() if self.sequential else []
        total = hashlib.sha256(np.array([len(self), self.n_features, *lengths], "<i8").data)
        total.update(np.ascontiguousarray(self.labels, "<i8").data)
        with ThreadPoolExecutor(min(16, os.cpu_count() or 1)) as pool:
            total.update(b"".join(pool.map(hash_piece, range(0, len(self), step))))
        return total.hexdigest()


def join(samples: list[Labelled]) -> Labelled:
    """One sample with the examples of all these, in order."""
    first = samples[0]
    weights = [sample.weight for sample in samples if sample.weight is not None]
    weight = np.concatenate(weights) if weights else None
    if first.sequential:
        X = Sequences.join([sample.X for sample in samples])
        return Labelled(X, [word for sample in samples for word in sample.y], first.classes, weight)
    y = np.concatenate([sample.y for sample in samples])
    return Labelled(stack([sample.X for sample in samples]), y, first.classes, weight)


def _hash_rows(X: Matrix, as_sparse: bool) -> bytes:
    if not as_sparse:
        return hashlib.sha256(np.ascontiguousarray(X, "<f8").data).digest()
    X = sparse.csr_matrix(X, dtype=float, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    parts = X.indptr.astype("<i8"), X.indices.astype("<i8"), X.data.astype("<f8")
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()
