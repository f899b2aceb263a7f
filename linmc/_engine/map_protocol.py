"""What an engine asks of a map. `linmc.maps` has the maps, and says what each member means."""

from __future__ import annotations

from enum import Enum, auto
from typing import TYPE_CHECKING, Protocol, TypeGuard

import numpy as np

from linmc._base.arrays import Matrix

if TYPE_CHECKING:
    from jax import Array


class MapKind(Enum):
    """The structure of Ψ on which an engine may rely."""

    LISTED = auto()  # none, but that its labels can be listed
    ONE_HOT = auto()  # at most one entry is not zero: a `OneHotMap`
    TABLE = auto()  # row y of x
    CLASSES = auto()  # a matrix with x in row y: a `RowMap`
    SEQUENCES = auto()  # a `SequenceMap`
    DECODED = auto()  # a user's decoder: a `DecodedMap`


class Map(Protocol):
    dim: int

    @property
    def map_kind(self) -> MapKind: ...

    def check_inputs(self, X: Matrix) -> None: ...

    def count_labels(self, shape: tuple[int, ...]) -> int: ...

    def checked_features(self, x: Array, y: Array) -> Array: ...

    def scores(self, w: Array, x: Array) -> Array: ...

    def has_own_scores(self) -> bool: ...


class OneHotMap(Map, Protocol):
    def entry(self, x: Array, y: Array) -> tuple[Array, Array]: ...


class RowMap(Map, Protocol):
    n_features: int
    n_labels: int
    intercept: bool


class SequenceMap(RowMap, Protocol):
    n_letters: int
    transitions: str | None
    averaged: bool
    forbidden: frozenset[tuple[int, int]]
    longest: int | None

    def check_decoder(self) -> None: ...

    def check_lengths(self, lengths: np.ndarray) -> None: ...

    def needs_search(self) -> bool: ...

    def barriers(self) -> np.ndarray: ...

    def image_shares(self, word: Array) -> Array: ...

    def counted_pairs(self, word: Array) -> tuple[Array, Array]: ...

    def best_word(self, table: Array, pairs: Array, bonus: Array, against: Array) -> Array: ...

    def on_scores(self) -> SequenceMap: ...


class DecodedMap(Map, Protocol):
    n_letters: int
    jittable: bool

    def features(self, x: Array | np.ndarray, y: Array | np.ndarray) -> Array | np.ndarray: ...

    def decode(
        self, w: Array | np.ndarray, x: Array | np.ndarray, bonus: Array | np.ndarray
    ) -> Array | np.ndarray: ...


def is_one_hot(psi: Map) -> TypeGuard[OneHotMap]:
    return psi.map_kind is MapKind.ONE_HOT


def has_rows(psi: Map) -> TypeGuard[RowMap]:
    return psi.map_kind in (MapKind.CLASSES, MapKind.SEQUENCES)


def has_sequences(psi: Map) -> TypeGuard[SequenceMap]:
    return psi.map_kind is MapKind.SEQUENCES


def has_decoder(psi: Map) -> TypeGuard[DecodedMap]:
    return psi.map_kind is MapKind.DECODED


def is_in_numpy(psi: Map) -> bool:
    return has_decoder(psi) and not psi.jittable
