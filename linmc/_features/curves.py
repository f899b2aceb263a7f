"""Curves: hat functions beside a column of numbers, so that its effect can bend at each knot.

A hat is 1 at its knot and falls to 0 at the next on either side. So a value lights at most two, and
the effect of a column is still one number. Beyond the outer knots the effect stays level: the
slope of the straight line is arbitrary beside hats that span it, so it must not run on.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from linmc._base.arrays import Matrix
from linmc._schema.features import is_count, require

_FEWEST_KNOTS = 3  # two make a straight line


@dataclass(frozen=True)
class Curves:
    quantiles: int = 0  # how many of a column's values are knots, and how many of its distinct ones
    columns: tuple[int, ...] = ()  # that have a curve
    knots: tuple[tuple[float, ...], ...] = ()  # of each of those, in its own units

    @classmethod
    def fit(cls, X: Matrix, chosen: np.ndarray, quantiles: int, skip: Collection[int]) -> Self:
        """From the chosen rows. NaN is a blank."""
        found = {}
        for column in range(X.shape[1] if quantiles else 0):
            values = np.sort(X[chosen, column])
            values = values[~np.isnan(values)]
            if column not in skip and len(values):
                knots = np.union1d(*(_spaced(v, quantiles) for v in (values, np.unique(values))))
                if len(knots) >= _FEWEST_KNOTS:
                    found[column] = tuple(knots.tolist())
        return cls(quantiles, tuple(found), tuple(found.values())) if found else cls()

    @classmethod
    def from_json(cls, data: object, n_columns: int) -> Self:
        stored = data if isinstance(data, dict) else {}
        quantiles, columns, knots = (stored.get(k) for k in ("quantiles", "columns", "knots"))
        require(is_count(quantiles, 1000) and type(columns) is type(knots) is list, "curves")
        assert isinstance(quantiles, int) and isinstance(columns, list) and isinstance(knots, list)
        require(all(is_count(c, n_columns) for c in columns) and _rises(columns), "curves")
        require(len(columns) == len(knots), "knots")
        for own in knots:
            require(type(own) is list and len(own) >= _FEWEST_KNOTS, "knots")
            require(all(type(x) is float and math.isfinite(x) for x in own), "knots")
            require(_rises(own), "knots")
        return cls(quantiles, tuple(columns), tuple(map(tuple, knots)))

    def to_json(self) -> dict[str, object]:
        knots = list(map(list, self.knots))
        return {"quantiles": self.quantiles, "columns": list(self.columns), "knots": knots}

    @cached_property
    def owners(self) -> np.ndarray:
        """The column of each hat."""
        return np.repeat(np.array(self.columns, int), [len(own) for own in self.knots])

    def within(self, X: np.ndarray) -> np.ndarray:
        """The columns that have a curve, each held between its outer knots."""
        return X[:, self.columns].clip(*self._ends)

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.array([(own[0], own[-1]) for own in self.knots]).T

    def hats(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the numbers of two hats of each curve, and their heights."""
        knots, firsts, inner = self._arrays
        values = X[:, self.columns]
        left = firsts + (values[:, :, None] >= inner).sum(axis=2)
        low, high = knots[left], knots[left + 1]
        # Halves cannot overflow when they are subtracted.
        share = (values.clip(low, high) / 2 - low / 2) / np.maximum(high / 2 - low / 2, 5e-324)
        places, heights = left.repeat(2, axis=1), share.repeat(2, axis=1)
        places[:, 1::2] += 1
        heights[:, ::2] = 1 - share
        heights[np.isnan(heights)] = 0
        return places, heights

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All knots; where each curve's start; and a row of each curve's inner ones."""
        sizes = np.array([len(own) for own in self.knots])
        inner = np.full((len(sizes), sizes.max() - 2), np.inf)
        for row, own in zip(inner, self.knots, strict=True):
            row[: len(own) - 2] = own[1:-1]
        return np.concatenate(self.knots), sizes.cumsum() - sizes, inner


def _spaced(values: np.ndarray, n: int) -> np.ndarray:
    """So many of these sorted values, from the first to the last. No rounding enters."""
    return values[np.arange(n) * (len(values) - 1) // max(n - 1, 1)]


def _rises(values: list[float]) -> bool:
    return all(a < b for a, b in pairwise(values))
