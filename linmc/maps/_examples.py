"""A sample on the host: checked once, then packed into blocks on demand."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from ._blocks import Block, Ragged, Sparse, aligned, round_up

Shape = tuple[int, ...]

_NARROWEST = 8  # the least padded length of a word or a sparse row
_FEWEST = 2**12  # entries of a ragged block, so that small samples share their compiled code
_SPARE_PADDING = 0.1  # the share of the data's size that is worth one compilation less
_COPY_BYTES = 2**19  # rows are converted and checked in pieces that stay in the cache


class Examples:
    """Inputs with one label each, as a dense array or a CSR matrix.

    Labels of any kind, true or rival, are kept as `y` is: in one flat array whose extra last
    entry stands for padding. `places` says where the labels of a block are in such an array.
    """

    def __init__(self, X: Any, constant: bool = False) -> None:
        self.X = X
        self.y = np.append(np.zeros(X.shape[0], np.int32), np.int32(-1))
        self.constant = constant  # whether packing appends the feature 1
        self.sparse = sp.issparse(X)
        self.ragged = False  # whether sparse rows are packed without padding
        self.n_numbers = int(X.nnz if self.sparse else X.size)
        self.mapped = isinstance(X, np.memmap)

    def __len__(self) -> int:
        return len(self.y) - 1

    def extents(self) -> np.ndarray:
        """For each example, its length along each axis that needs padding."""
        if self.sparse and not self.ragged:
            return np.diff(self.X.indptr)[:, None] + self.constant
        return np.empty((len(self), 0), np.int64)

    def size(self, shape: Shape) -> int:
        """How many numbers a padded input holds; a ragged one, on average."""
        if self.sparse and not self.ragged:
            return int(np.prod(shape))
        in_a_row = -(-self.n_numbers // max(self.X.shape[0], 1)) + self.constant
        return int(np.prod(shape)) * in_a_row

    def places(self, rows: np.ndarray, shape: Shape) -> np.ndarray:
        return rows

    def buckets(self, rows: np.ndarray, rigid: bool = False) -> list[tuple[Shape, np.ndarray]]:
        """`rows` grouped by padded shape, so that one long example does not pad the others.

        A rigid shape depends on its example alone, and then so does the rounding of its scores.
        """
        extents = self.extents()
        if extents.shape[1] == 0 or len(rows) == 0:
            return [((), rows)] if len(rows) else []
        padded = round_up(np.maximum(extents[rows], _NARROWEST), steps=1 if rigid else 4)
        keys = np.ravel_multi_index(tuple(padded.T), tuple(padded.max(axis=0) + 1))
        _, first, group, counts = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        shapes, merged = padded[first], group
        if not rigid:
            shapes, merged = _merge(shapes, counts, group, self._worth_a_kernel())
        return [(tuple(map(int, shapes[g])), rows[merged == g]) for g in np.unique(merged)]

    def _worth_a_kernel(self) -> int:
        """The padding that costs about as much as compiling for one more shape."""
        return 2**12

    def pack(self, rows: np.ndarray, shape: Shape) -> Block:
        """The examples `rows` as a block; a row of −1 is padding."""
        places = self.places(rows, shape)
        x = self._pack_sparse(places, shape) if self.sparse else self._pack_dense(places)
        return Block(x, self.y[places])

    def _pack_dense(self, places: np.ndarray) -> np.ndarray:
        flat = np.where(places >= 0, places, max(places.max(), 0)).ravel()  # Ψ may fail at x = 0
        n = int(np.prod(self.X.shape[1:]))
        out = aligned((len(flat), n + self.constant))
        for piece in _pieces(len(flat), 8 * n):
            at = flat[piece]
            contiguous = (np.diff(at) == 1).all()
            values = self.X[at[0] : at[-1] + 1] if contiguous else self.X[at]
            out[piece, :n] = values.reshape(len(at), n)
            out[piece, n:] = 1
            if self.X.dtype.kind == "f" and not np.isfinite(out[piece]).all():
                i, column = np.argwhere(~np.isfinite(out[piece]))[0]
                raise self.not_finite(at[i], column, out[piece][i, column])
        return out.reshape(places.shape + ((-1,) if self.constant else self.X.shape[1:]))

    def _pack_sparse(self, places: np.ndarray, shape: Shape) -> Sparse | Ragged:
        flat = places.ravel()
        real = np.flatnonzero(flat >= 0)
        chosen = self.X[flat[real]]
        if not np.isfinite(chosen.data).all():
            at = np.argmin(np.isfinite(chosen.data))
            place = flat[real[np.searchsorted(chosen.indptr, at, side="right") - 1]]
            raise self.not_finite(place, chosen.indices[at], chosen.data[at])
        counts = np.zeros(len(flat), np.int64)
        counts[real] = np.diff(chosen.indptr) + self.constant
        if self.ragged:
            starts, size = counts.cumsum() - counts, round_up(max(counts.sum(), _FEWEST), steps=2)
        else:
            starts, size = np.arange(len(flat)) * shape[-1], len(flat) * shape[-1]
        ends, entries = starts + counts, Sparse(np.zeros(size, np.int32), np.zeros(size))
        shifts = starts[real] - chosen.indptr[:-1]
        slots = np.arange(chosen.nnz) + np.repeat(shifts, np.diff(chosen.indptr))
        entries.indices[slots], entries.values[slots] = chosen.indices, chosen.data
        if self.constant:
            entries.indices[ends[real] - 1], entries.values[ends[real] - 1] = self.X.shape[1], 1
        if not self.ragged:
            return Sparse(*(array.reshape(*places.shape, -1) for array in entries))
        squares, filled = np.zeros(len(flat)), counts > 0
        squares[filled] = np.add.reduceat(np.square(entries.values), starts[filled])
        spans = np.column_stack([starts, ends]).astype(np.int32)
        return Ragged(spans.reshape(*places.shape, 2), squares.reshape(places.shape), entries)

    def not_finite(self, place: int, column: int, value: float) -> ValueError:
        what = "NaN" if np.isnan(value) else "infinity"
        return ValueError(f"X contains {what} in {self.locate(place)}, column {column}")

    def locate(self, place: int) -> str:
        return f"row {place}"

    def unflatten(self, labels: np.ndarray) -> Any:
        """Flat labels in the form in which `y` was given."""
        return labels[:-1].astype(np.int64)


class Sequences(Examples):
    """Words. `X` holds the images of all of them, one after another."""

    def __init__(self, X: Any, lengths: np.ndarray, constant: bool, listed: bool) -> None:
        super().__init__(X, constant)
        self.lengths = lengths
        self.starts = np.cumsum(lengths) - lengths
        self.listed = listed  # whether the words came as a list, rather than as one array

    def __len__(self) -> int:
        return len(self.lengths)

    def extents(self) -> np.ndarray:
        if self.sparse and not self.ragged and len(self):
            widths = np.maximum.reduceat(super().extents()[:, 0], self.starts)
            return np.stack([self.lengths, widths], axis=1)
        return self.lengths[:, None]

    def _worth_a_kernel(self) -> int:
        return 2**19 if self.sparse and not self.ragged else 2**14

    def places(self, rows: np.ndarray, shape: Shape) -> np.ndarray:
        position = np.arange(shape[0])
        real = (position < self.lengths[rows, None]) & (rows[:, None] >= 0)
        return np.where(real, self.starts[rows, None] + position, -1)

    def locate(self, place: int) -> str:
        row = np.searchsorted(self.starts, place, side="right") - 1
        return f"sequence {row}, position {place - self.starts[row]}"

    def unflatten(self, labels: np.ndarray) -> Any:
        flat = super().unflatten(labels)
        if not self.listed:
            return flat.reshape(len(self), self.lengths.max(initial=0))
        ends = np.cumsum(self.lengths)
        return [flat[a:b] for a, b in zip(self.starts.tolist(), ends.tolist(), strict=True)]


def _pieces(n_rows: int, row_bytes: int) -> Iterator[slice]:
    step = max(_COPY_BYTES // max(row_bytes, 1), 1)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def _merge(
    shapes: np.ndarray, counts: np.ndarray, group: np.ndarray, allowance: int
) -> tuple[np.ndarray, np.ndarray]:
    """Join groups, cheapest pair first, for as long as that adds little padding."""
    shapes, counts, owner = shapes.copy(), counts.copy(), np.arange(len(shapes))
    spare = _SPARE_PADDING * (counts @ shapes.prod(axis=1)) + allowance
    while len(live := np.flatnonzero(counts)) > 1:
        joint = np.maximum(shapes[live, None], shapes[live])
        used = counts[live] * shapes[live].prod(axis=1)
        extra = (counts[live, None] + counts[live]) * joint.prod(axis=2) - used[:, None] - used
        extra = np.where(np.eye(len(live), dtype=bool), np.inf, extra)
        i, j = np.unravel_index(extra.argmin(), extra.shape)
        if extra[i, j] > spare:
            break
        shapes[live[i]] = joint[i, j]
        counts[live[i]], counts[live[j]] = counts[live[i]] + counts[live[j]], 0
        owner[owner == live[j]] = live[i]
    return shapes, owner[group]
