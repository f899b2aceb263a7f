"""A sample, checked against its map: what every engine starts from."""

import itertools
import threading
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from linmc._base import limits
from linmc._base.arrays import Matrix, numbers, row_out_of_range
from linmc._base.sequences import Sequences, offsets

from .map_protocol import (
    DecodedMap,
    Map,
    MapKind,
    SequenceMap,
    has_decoder,
    has_rows,
    has_sequences,
)
from .structured.rivals import Rivals

_NUMBERS = itertools.count()
_HELD_BYTES = 16  # for each number of a sample in memory: an engine keeps copies


@dataclass(frozen=True, eq=False)
class Examples:
    """Inputs and labels, with a row of `X` and an entry of `y` for each position.

    A flat example is one position. Any labels, true or rival, are held as `y` is: in one array,
    whose extra last entry, −1, stands for padding.
    """

    psi: Map
    X: Matrix
    y: np.ndarray
    starts: np.ndarray | None = None  # where each sequence starts, and the last one ends
    page: int = 2**21  # how many numbers are read at once, where the sample is streamed

    def __len__(self) -> int:
        return len(self.y if self.starts is None else self.starts) - 1

    @property
    def sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @property
    def mapped(self) -> bool:
        return isinstance(self.X, np.memmap)

    @property
    def n_numbers(self) -> int:
        return int(self.X.size)

    @property
    def row_wise(self) -> bool:
        """Whether Ψ puts the rows of X in the rows of a matrix, one for each label."""
        return has_rows(self.psi)

    @property
    def constant(self) -> bool:
        """Whether the engine must append the feature 1 to each row."""
        return has_rows(self.psi) and self.psi.intercept

    @property
    def n_labels(self) -> int:
        """The number of labels of a position."""
        return self.psi.count_labels(self.X.shape[1:])

    @property
    def offsets(self) -> np.ndarray:
        """Where each example starts, and the last one ends."""
        return np.arange(len(self.y)) if self.starts is None else self.starts

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def within(self, memory: float | None) -> Self:
        """For a fit in which the sample may take so many bytes: by default a quarter of all.

        A mapped file that fits is then an array like any other. A larger one is streamed.
        """
        if not self.mapped:
            return self
        if memory is None:
            memory = total / 4 if np.isfinite(total := limits.memory()) else 2**30
        if _HELD_BYTES * self.n_numbers <= memory:
            return replace(self, X=np.asarray(self.X))
        return replace(self, page=max(min(self.page, int(memory) // _HELD_BYTES), 1))

    def labelled(self, labels: np.ndarray) -> Self:
        return replace(self, y=np.append(labels.astype(np.int32), np.int32(-1)))

    def positions(self, rows: np.ndarray) -> np.ndarray:
        """The rows of X that these examples have."""
        return rows if self.starts is None else spans(self.starts[rows], self.lengths[rows])

    def take(self, rows: np.ndarray) -> Self:
        places = self.positions(rows)
        starts = None if self.starts is None else offsets(self.lengths[rows])
        return replace(self, X=self.X[places], starts=starts).labelled(self.y[places])

    def to_engine(self, w: np.ndarray) -> np.ndarray:
        """Weights in the engines' order: by feature if X is sparse, so that those lie together."""
        return transposed(w, self.n_labels, self.X.shape[1] + self.constant) if self.sparse else w

    def to_map(self, w: np.ndarray) -> np.ndarray:
        return transposed(w, self.X.shape[1] + self.constant, self.n_labels) if self.sparse else w

    def weights(self, given: ArrayLike) -> np.ndarray:
        """A copy of a user's weights, checked, in the engines' order."""
        w = np.array(numbers(given, "weights"), np.float64, copy=None if self.sparse else True)
        if w.shape != (self.psi.dim,):
            raise ValueError(f"weights must be a vector of length {self.psi.dim}, not {w.shape}")
        if not np.isfinite(w).all():
            raise ValueError("weights contain NaN or infinity")
        return self.to_engine(w)

    def check_finite(self, places: np.ndarray) -> None:
        """Refuse NaN and infinity in these rows of X."""
        for place in places:
            row = self.X[[place]]
            values = (row if isinstance(row, np.ndarray) else row.toarray()).ravel()
            for column in np.flatnonzero(~np.isfinite(values))[:1]:
                what = "NaN" if np.isnan(values[column]) else "infinity"
                raise ValueError(f"X contains {what} in {self.locate(place)}, column {column}")

    def locate(self, place: int) -> str:
        if self.starts is None:
            return f"row {place}"
        return Sequences(self.X, self.starts).locate(place)


@dataclass(frozen=True, eq=False)
class StructuredExamples(Examples):
    """Those of a user's structured map: `X` is a vector of objects, an array for each example.

    They also hold what the host learns while kernels run: rivals, and errors still to be raised.
    """

    psi: DecodedMap
    X: np.ndarray
    has_labels: bool = False
    number: int = field(init=False, default_factory=_NUMBERS.__next__)
    errors: list[BaseException] = field(init=False, default_factory=list)
    lock: threading.Lock = field(init=False, default_factory=threading.Lock)
    _known: dict[int, Rivals] = field(init=False, default_factory=dict)

    @property
    def n_numbers(self) -> int:
        return sum(x.size for x in self.X)

    def labelled(self, labels: np.ndarray) -> Self:
        return replace(super().labelled(labels), has_labels=True)

    def take(self, rows: np.ndarray) -> Self:
        taken = replace(self, X=self.X[rows], starts=offsets(self.lengths[rows]))
        return taken.labelled(self.y[self.positions(rows)])

    def label(self, row: int) -> np.ndarray:
        return self.y[self.offsets[row] : self.offsets[row + 1]]

    def by_shape(self, rows: ArrayLike) -> dict[tuple[int, ...], list[int]]:
        groups: dict[tuple[int, ...], list[int]] = {}
        for row in np.asarray(rows).tolist():
            groups.setdefault(self.X[row].shape, []).append(row)
        return groups

    def rivals(self, row: int) -> Rivals:
        if row not in self._known:
            self._known[row] = Rivals(self.psi, self.X[row], self.label(row), row)
        return self._known[row]

    def locate(self, place: int) -> str:
        return super().locate(place).replace("sequence", "example")


def transposed(w: np.ndarray, n_rows: int, n_columns: int) -> np.ndarray:
    """w, with the matrix at its beginning transposed."""
    cells, out = n_rows * n_columns, np.empty_like(w)
    out[:cells].reshape(n_columns, n_rows)[:] = w[:cells].reshape(n_rows, n_columns).T
    out[cells:] = w[cells:]
    return out


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The ranges with these starts and lengths, one after another."""
    if (lengths == 1).all():
        return starts
    ends = np.cumsum(lengths)
    return np.arange(ends[-1]) + np.repeat(starts + lengths - ends, lengths)


def examples_of(psi: Map, X: object, y: object = None) -> Examples:
    """The sample, checked but for NaN, which the engines meet anyway. Without `y`, labels are 0."""
    if not isinstance(getattr(psi, "map_kind", None), MapKind):
        raise TypeError(f"psi must be a linmc.maps.FeatureMap, not {type(psi).__name__}")
    if has_decoder(psi):
        examples = _structured(psi, X)
    else:
        examples = _sequences(psi, X) if has_sequences(psi) else _flat(psi, numbers(X))
    return examples if y is None else examples.labelled(_labels(examples, y))


def _flat(psi: Map, X: Matrix) -> Examples:
    psi.check_inputs(X)
    if psi.map_kind is not MapKind.CLASSES and not isinstance(X, np.ndarray):
        X = X.toarray()
    if (row := row_out_of_range(X)) is not None:
        raise ValueError(f"X has a column index out of range in row {row}")
    return Examples(psi, X, _zeros(X.shape[0]))


def _sequences(psi: SequenceMap, X: object) -> Examples:
    psi.check_decoder()
    sequences = Sequences.of(X, psi.n_features)
    psi.check_lengths(sequences.lengths)
    return Examples(psi, numbers(sequences.rows), _zeros(sequences.rows.shape[0]), sequences.starts)


def _structured(psi: DecodedMap, X: object) -> Examples:
    if not np.iterable(X) or sp.issparse(X) or hasattr(X, "columns"):
        raise ValueError(f"X must be an array or a list of arrays, not a {type(X).__name__}")
    inputs = [_input(psi, x, f"example {row}") for row, x in enumerate(X)]
    if psi.jittable and len(types := {x.dtype for x in inputs}) > 1:
        inputs = [x.astype(np.result_type(*types), copy=False) for x in inputs]
    starts = offsets([len(x) for x in inputs])
    return StructuredExamples(psi, np.fromiter(inputs, object), _zeros(starts[-1]), starts)


def _input(psi: DecodedMap, given: object, name: str) -> np.ndarray:
    """Integers stay as they are, to serve as indices. So does text, for a map in NumPy."""
    if sp.issparse(given):
        raise ValueError(f"{name} is sparse, but a structured map needs dense arrays")
    try:
        x = np.asarray(numbers(given, name) if psi.jittable else given)
    except ValueError as error:
        raise ValueError(f"{name} is not an array that the map can take: {error}") from None
    if x.ndim == 0 or len(x) == 0:
        raise ValueError(f"{name} has shape {x.shape}, but needs a first axis of positions")
    if x.dtype.kind == "f" and not np.isfinite(x).all():
        raise ValueError(f"X contains {'NaN' if np.isnan(x).any() else 'infinity'} in {name}")
    return x.astype(np.float64, copy=False) if x.dtype.kind == "f" else x


def _zeros(n: int) -> np.ndarray:
    return np.append(np.zeros(n, np.int32), np.int32(-1))


def _labels(examples: Examples, given: object) -> np.ndarray:
    y = np.asarray(given) if examples.starts is None else _joined(given, examples)
    if y.ndim != 1:
        raise ValueError(f"y must hold one label for each example, but its shape is {y.shape}")
    if len(y) != len(examples.y) - 1:
        raise ValueError(f"X has {len(examples)} examples but y has {len(y)} labels")
    allowed = f"integers from 0 to {examples.n_labels - 1}"
    if y.dtype.kind not in "biuf":
        raise ValueError(f"labels must be {allowed}, not {y.dtype}")
    valid = (y >= 0) & (y < examples.n_labels)
    if y.dtype.kind == "f":
        valid &= y == np.floor(y)
    if not valid.all():
        place = int(valid.argmin())
        raise ValueError(
            f"label {y[place]} in {examples.locate(place)} is out of range: labels are {allowed}"
        )
    return y


def _joined(y: object, examples: Examples) -> np.ndarray:
    lengths, noun = examples.lengths, "sequence" if examples.row_wise else "example"
    sequences = [np.asarray(labels) for labels in y] if np.iterable(y) else []
    if len(sequences) != len(lengths):
        raise ValueError(f"X has {len(lengths)} {noun}s but y has {len(sequences)}")
    for i, (labels, length) in enumerate(zip(sequences, lengths.tolist(), strict=True)):
        if labels.ndim != 1:
            raise ValueError(f"{noun} {i} needs a list of labels, one for each position")
        if len(labels) != length:
            raise ValueError(f"{noun} {i} has {length} positions but {len(labels)} labels")
    return np.concatenate(sequences) if sequences else np.empty(0, np.int32)
