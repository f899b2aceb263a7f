"""Sentences of feature dicts, as sklearn-crfsuite takes them, as the arrays of a sparse matrix."""

import math
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, repeat
from numbers import Real
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from linmc._base.sequences import Sequences

Feature: TypeAlias = tuple[object, object]  # an item of a dict
Arrays: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices and data

_LISTS = (list, tuple, set, frozenset)
_TEXTS = (str, bytes)
_NUMBERS = (float, int, np.bool_, Real)
_SCALARS = _TEXTS + _NUMBERS
_ENTRY = np.dtype([("value", np.float64), ("column", np.int32)])
_entry = struct.Struct("=di").pack
_NOTHING = _entry(0.0, 0)
_POSITIONS_AT_ONCE = 2048
_SPARE = 2**16  # entries remembered beyond two for each column, such as those of unknown words


def are_feature_dicts(sentence: object) -> bool:
    """Whether the positions of a sequence are dicts or lists of names, rather than numbers."""
    if isinstance(sentence, np.ndarray):
        return sentence.dtype == object and are_feature_dicts(sentence.tolist())
    if not isinstance(sentence, list | tuple):
        return isinstance(sentence, Mapping)  # a mistake, which `encode` explains
    return any(
        isinstance(item, Mapping | str)  # a bare word is a mistake too
        or (isinstance(item, _LISTS) and isinstance(next(iter(item), None), _TEXTS))
        for item in sentence
    )


def vectorise(sentences: list) -> tuple[Sequences, tuple[str, ...]]:
    """Training sentences with a column for each feature that occurs, and the columns' names."""
    vocabulary = Vocabulary((), grows=True)
    (indptr, indices, data), starts = vocabulary.encode(sentences)
    if not (columns := vocabulary.columns):
        raise ValueError("The feature dicts are all empty.")
    names = tuple(sorted(columns))
    rank = np.empty(len(names), np.int32)
    rank[[columns[name] for name in names]] = np.arange(len(names))
    return Sequences(as_matrix((indptr, rank[indices], data), len(names)), starts), names


def as_matrix(arrays: Arrays, width: int) -> sparse.csr_matrix:
    indptr, indices, data = arrays
    X = sparse.csr_matrix((data, indices, indptr), shape=(len(indptr) - 1, width))
    X.eliminate_zeros()
    X.sum_duplicates()
    return X


class Vocabulary(dict[Feature, bytes]):
    """The columns of named features. Those that it does not know count as nothing.

    As a dict it remembers the matrix entry, packed, of each `(key, value)` that it has met. So a
    feature costs one look-up from C, and Python builds its name only the first time.
    """

    def __init__(self, names: Sequence[str], grows: bool = False) -> None:
        self.columns = dict(zip(names, range(len(names)), strict=True))
        self._grows = grows

    def __reduce__(self) -> tuple[type[Self], tuple[list[str], bool]]:
        return type(self), (list(self.columns), self._grows)

    def encode(self, sentences: list) -> tuple[Arrays, np.ndarray]:
        """A row for each position, and where the sentences start. A column may repeat in a row."""
        sentences = [s if type(s) is list else _positions(s, n) for n, s in enumerate(sentences)]
        positions = sentences[0] if len(sentences) == 1 else [*chain.from_iterable(sentences)]
        sizes, pieces = [0], []
        try:
            for start in range(0, len(positions), _POSITIONS_AT_ONCE):
                counts, piece = self._pack(positions[start : start + _POSITIONS_AT_ONCE])
                sizes += counts
                pieces.append(piece)
        except TypeError:
            self._name_fault(sentences)
            raise
        entries = np.frombuffer(b"".join(pieces), _ENTRY)
        indptr = np.fromiter(accumulate(sizes), np.int64, len(sizes))
        starts = np.array([0, *accumulate(map(len, sentences))], np.int64)
        return (indptr, entries["column"].copy(), entries["value"].copy()), starts

    def _pack(self, positions: list) -> tuple[Iterable[int], bytes]:
        """The number of entries of each position, and all the entries."""
        features: Iterable[Feature]
        if type(positions[0]) is dict:
            features = chain.from_iterable(map(dict.items, positions))
        elif _are_names(positions):
            features = zip(chain.from_iterable(positions), repeat(True))
        else:
            return self._pack_nested(positions)
        try:
            return map(len, positions), b"".join(map(self.__getitem__, features))
        except TypeError:
            return self._pack_nested(positions)

    def _pack_nested(self, positions: list) -> tuple[Iterable[int], bytes]:
        flat = [[*_flattened(position)] for position in positions]
        return map(len, flat), b"".join(map(self.__getitem__, chain.from_iterable(flat)))

    def __missing__(self, feature: Feature) -> bytes:
        key, value = feature
        name = key if type(key) is str else _text(key)
        if isinstance(value, _TEXTS):
            name, number = f"{name}:{value if type(value) is str else _text(value)}", 1.0
        elif isinstance(value, _NUMBERS) and math.isfinite(value):
            number = float(value)
        else:
            raise _refusal(name, value)
        columns = self.columns
        column = columns.setdefault(name, len(columns)) if self._grows else columns.get(name)
        if column is None and isinstance(key, bytes):  # version 0.1.0 stored such a key's repr
            return self[repr(key), value]
        entry = _NOTHING if column is None else _entry(number, column)
        if isinstance(key, _TEXTS):  # 1 and True are equal as keys, and differ as names
            if len(self) > 2 * len(columns) + _SPARE:
                self.clear()
            self[feature] = entry
        return entry

    def _name_fault(self, sentences: list[list]) -> None:
        for number, sentence in enumerate(sentences):
            for place, position in enumerate(sentence):
                try:
                    self._pack_nested([position])
                except TypeError as error:
                    raise ValueError(f"Sequence {number}, position {place}: {error}") from None


def _positions(sentence: object, number: int) -> list:
    if isinstance(sentence, Mapping | str) or not isinstance(sentence, Iterable):
        raise ValueError(
            "X is a list of sentences, each a list with a dict of features for each position, "
            f"and X[{number}] is a {type(sentence).__name__}. For one sentence, pass [sentence]."
        )
    return list(sentence)


def _are_names(positions: list) -> bool:
    lists = set(map(type, positions)).issubset(_LISTS)
    return lists and set(map(type, chain.from_iterable(positions))).issubset(_TEXTS)


def _flattened(position: object, prefix: str = "") -> Iterator[Feature]:
    """The features of a position, with nested dicts and lists of names spelt out."""
    if isinstance(position, dict | Mapping):
        for key, value in position.items():
            key = prefix + _text(key) if prefix else key
            if isinstance(value, _SCALARS):
                yield key, value
            else:
                yield from _flattened(value, f"{_text(key)}:")
    elif isinstance(position, _LISTS) and all(isinstance(name, _TEXTS) for name in position):
        for name in position:
            yield prefix + _text(name), True
    elif prefix:
        raise _refusal(prefix[:-1], position)
    else:
        raise TypeError(
            f"expected a dict of features or a list of their names, not {position!r:.40}."
        )


def _refusal(name: str, value: object) -> TypeError:
    return TypeError(
        f"the feature {name!r} is {value!r:.40}, not a finite number, a text, a list of "
        "texts or a dict."
    )


def _text(name: object) -> str:
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else f"{name}"
