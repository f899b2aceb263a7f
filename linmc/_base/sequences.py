"""Many sequences in one matrix, so that no work is done for each of them in Python."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self, overload

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from linmc._base.arrays import Matrix, numbers, row_out_of_range, stack


@dataclass(frozen=True, eq=False, repr=False)
class Sequences(Sequence[Matrix]):
    """A read-only list of matrices: number i is `rows[starts[i]:starts[i + 1]]`."""

    rows: Matrix  # a row of features for each position; it may be on disk
    starts: np.ndarray  # int64, from 0 to the number of rows

    @classmethod
    def of(cls, X: object, n_features: int | None = None, *, allow_empty: bool = False) -> Self:
        """A user's list of matrices or m×t×n array, checked. NaN is left for others to find."""
        if isinstance(X, cls):
            found = X
        elif isinstance(X, np.ndarray) and X.ndim == 3:
            m, t, n = X.shape
            found = cls(numbers(X).reshape(m * t, n), t * np.arange(m + 1, dtype=np.int64))
        else:
            matrices = _matrices(as_list(X), n_features)
            rows = stack(matrices) if matrices else np.empty((0, n_features or 0))
            found = cls(rows, offsets([x.shape[0] for x in matrices]))
        if n_features not in (None, found.n_features):
            raise _other_width(0, found.n_features, n_features)
        if not allow_empty and not found.lengths.all():
            raise ValueError(f"Sequence {found.lengths.argmin()} is empty.")
        if (row := row_out_of_range(found.rows)) is not None:
            raise ValueError(f"X has a column index out of range in {found.locate(row)}.")
        return found

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(stack([part.rows for part in parts]), offsets(lengths))

    @property
    def n_features(self) -> int:
        return self.rows.shape[1]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def take(self, chosen: ArrayLike | slice) -> Self:
        """The sequences with these numbers. A slice of dense rows is a view."""
        if isinstance(chosen, slice) and chosen.step in (None, 1):
            first, last, _ = chosen.indices(len(self))
            starts = self.starts[first : max(first, last) + 1]
            return type(self)(self.rows[starts[0] : starts[-1]], starts - starts[0])
        chosen = chosen if isinstance(chosen, slice) else np.asarray(chosen, np.intp)
        lengths = self.lengths[chosen]
        starts = offsets(lengths)
        shifts = np.repeat(self.starts[:-1][chosen] - starts[:-1], lengths)
        return type(self)(self.rows[np.arange(starts[-1]) + shifts], starts)

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """From a value for each position, an array of them for each sequence."""
        return [values[a:b] for a, b in pairwise(self.starts.tolist())]

    def locate(self, row: int) -> str:
        return locate(self.starts, row)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @overload
    def __getitem__(self, index: int) -> Matrix: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Matrix | Self:
        if isinstance(index, slice):
            return self.take(index)
        number = range(len(self))[index]
        return self.rows[self.starts[number] : self.starts[number + 1]]

    def __iter__(self) -> Iterator[Matrix]:
        return (self.rows[a:b] for a, b in pairwise(self.starts.tolist()))

    def __repr__(self) -> str:
        return f"<{len(self):,} sequences of {self.n_features:,} features>"


def as_list(X: object) -> list:
    """The sequences of any collection of them. A table is not one, though it has items."""
    if sparse.issparse(X) or hasattr(X, "columns") or not isinstance(X, Iterable):
        raise ValueError(f"X must be a list of sequences, not a {type(X).__name__}.")
    return list(X)


def offsets(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each sequence starts, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    starts[1:] = lengths
    return starts.cumsum()


def locate(starts: np.ndarray, row: int) -> str:
    """The place of a row, in words."""
    number = np.searchsorted(starts, row, side="right") - 1
    return f"sequence {number}, position {row - starts[number]}"


def _matrices(X: list, n_features: int | None) -> list[Matrix]:
    """Each sequence as an array or a CSR matrix, all of one width."""
    kinds = {(x.shape[1:], x.dtype.kind) if type(x) is np.ndarray else ((), "") for x in X}
    if len(kinds) == 1 and all(len(row) == 1 and kind in "biuf" for row, kind in kinds):
        return X  # the usual case, in which no sequence needs a look of its own
    matrices = [numbers(x, f"Sequence {number}") for number, x in enumerate(X)]
    for number, x in enumerate(matrices):
        if x.shape[:1] == (0,):
            continue
        if x.ndim != 2:
            raise ValueError(
                f"Sequence {number} has shape {x.shape}. X must be a list of sequences, each with "
                "a row of features for each position."
            )
        n_features = x.shape[1] if n_features is None else n_features
        if x.shape[1] != n_features:
            raise _other_width(number, x.shape[1], n_features)
    return [x if x.shape[0] else np.empty((0, n_features or 0), bool) for x in matrices]


def _other_width(number: int, width: int, expected: int | None) -> ValueError:
    return ValueError(f"Sequence {number} has {width:,} features, not {expected:,}.")
