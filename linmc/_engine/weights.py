"""Weights as they leave a solver: in the map's order, and perhaps without their zeros."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_FEWEST_SPARSE = 10_000
_MOST_FILLED = 1 / 3
_PIECE = 2**18


@dataclass(frozen=True, eq=False)
class Weights:
    """A vector in the order of the feature map. With `places`, all other entries are zero."""

    size: int
    values: np.ndarray
    places: np.ndarray | None = None  # rising

    @classmethod
    def of(cls, dense: np.ndarray) -> "Weights":
        return cls(len(dense), np.asarray(dense, np.float64))

    @cached_property
    def dense(self) -> np.ndarray:
        if self.places is None:
            return self.values
        dense = np.zeros(self.size)
        dense[self.places] = self.values
        return dense

    @property
    def norm(self) -> float:
        return float(np.linalg.norm(self.values))

    def at(self, places: np.ndarray) -> np.ndarray:
        """`dense[places]`, without making them dense."""
        if self.places is None:
            return self.values[places]
        if not len(self.places):
            return np.zeros(len(places))
        found = self.places[:-1].searchsorted(places.astype(self.places.dtype))
        return np.where(self.places[found] == places, self.values[found], 0.0)

    def distance(self, other: "Weights") -> float:
        """How far apart they are, relative to the larger norm."""
        if self.size != other.size:
            return np.inf
        square = 0.0
        for places, values in self._pieces():
            square += float(np.sum((values - other.at(places))[values != 0] ** 2))
        for places, values in other._pieces():
            square += float(np.sum(values[self.at(places) == 0] ** 2))
        return square**0.5 / (max(self.norm, other.norm) or 1)

    def shrunk(self) -> "Weights":
        """Without their zeros, if they are many and mostly zero."""
        if self.places is not None or self.size < _FEWEST_SPARSE:
            return self
        filled = self.values != 0
        if np.count_nonzero(filled) > _MOST_FILLED * self.size:
            return self
        return Weights(self.size, self.values[filled], np.flatnonzero(filled).astype(np.int32))

    def _pieces(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The places and values, a few at a time."""
        for start in range(0, len(self.values), _PIECE):
            values = np.asarray(self.values[start : start + _PIECE], np.float64)
            if self.places is None:
                yield np.arange(start, start + len(values)), values
            else:
                yield self.places[start : start + _PIECE], values

    def __reduce__(self) -> tuple[type, tuple]:
        return Weights, (self.size, self.values, self.places)
