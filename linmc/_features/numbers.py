"""The numbers of a table: their scaling, what stands for a blank, and their range."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import compress
from typing import Self

import numpy as np
from scipy import sparse

from linmc._base.arrays import Matrix
from linmc._base.messages import counted, listed, quoted
from linmc._schema.features import is_count, require


@dataclass(frozen=True)
class Numbers:
    """What training showed of each column of numbers. NaN is a blank."""

    lows: tuple[float, ...]
    highs: tuple[float, ...]
    means: tuple[float, ...] | None  # None without scaling
    deviations: tuple[float, ...] | None
    flagged: tuple[int, ...]  # the columns that have an indicator of their blanks

    def __post_init__(self) -> None:
        scaling = () if self.means is self.deviations is None else (self.means, self.deviations)
        for values in self.lows, self.highs, *scaling:
            require(type(values) is tuple and len(values) == len(self.lows), "numbers")
            assert values is not None
            require(
                set(map(type, values)) <= {float} and all(map(math.isfinite, values)), "numbers"
            )
        require(all(deviation > 0 for deviation in self.deviations or ()), "deviations")
        require(type(self.flagged) is tuple, "flagged")
        require(all(is_count(column, len(self.lows)) for column in self.flagged), "flagged")

    @classmethod
    def fit(cls, X: Matrix, chosen: np.ndarray, scale: bool) -> Self:
        """From the chosen rows.

        A blank in any row earns its column an indicator, so that every row can be encoded. If the
        chosen rows have none its weight stays 0, and the model is the same as without it.
        """
        flagged = np.flatnonzero(np.isnan(X).any(axis=0)) if isinstance(X, np.ndarray) else ()
        X = X if chosen.all() else X[chosen]
        if isinstance(X, np.ndarray):
            lows, highs = (np.nan_to_num(end.reduce(X, axis=0)) for end in (np.fmin, np.fmax))
        else:
            lows, highs = (end.toarray().ravel() for end in (X.min(axis=0), X.max(axis=0)))
        scaling = map(_floats, _moments(X, lows, highs)) if scale else (None, None)
        means, deviations = scaling
        return cls(_floats(lows), _floats(highs), means, deviations, tuple(map(int, flagged)))

    @classmethod
    def from_json(cls, data: object) -> Self:
        names = [field.name for field in fields(cls)]
        require(isinstance(data, dict) and set(data) == set(names), "numbers")
        assert isinstance(data, dict)
        return cls(**{k: tuple(v) if isinstance(v, list) else v for k, v in data.items()})

    def to_json(self) -> dict[str, list[float] | None]:
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: None if values is None else list(values) for name, values in stored.items()}

    def only(self, chosen: np.ndarray) -> "Numbers":
        """For some of its columns, none of which has blanks."""

        def some(values: tuple[float, ...]) -> tuple[float, ...]:
            return tuple(compress(values, chosen))

        means, deviations = (values and some(values) for values in (self.means, self.deviations))
        return Numbers(some(self.lows), some(self.highs), means, deviations, ())

    @cached_property
    def _arrays(self) -> np.ndarray:
        """The means, the deviations, and the limits beyond which a number is far out."""
        lows, highs = np.array(self.lows), np.array(self.highs)
        with np.errstate(over="ignore"):
            reach = np.where(lows < highs, highs - lows, np.inf)  # a constant says nothing
            limits = lows - 2 * reach, highs + 2 * reach
        n = len(lows)
        return np.array([self.means or np.zeros(n), self.deviations or np.ones(n), *limits])

    def transform(self, X: Matrix, names: Sequence[str]) -> Matrix:
        """The scaled numbers, with 0 for a blank, and then the indicators."""
        means, deviations = self._arrays[:2]
        if not isinstance(X, np.ndarray):
            if not means.any():
                scaled = X.data / deviations[X.indices]
                return sparse.csr_matrix((scaled, X.indices, X.indptr), shape=X.shape)
            X = X.toarray()
        blank, scaled = np.isnan(X), X - means
        scaled /= deviations
        if blank.any():
            scaled[blank] = 0
            unexpected = sorted(set(np.flatnonzero(blank.any(axis=0)).tolist()) - set(self.flagged))
            if unexpected and self.means is None:
                raise ValueError(
                    f"Row {blank[:, unexpected[0]].argmax()} has no value for "
                    f"{quoted(names[unexpected[0]])}, which had no blanks in training. Fill it in, "
                    "or train with --scale, which stores a mean for it."
                )
        return np.hstack([scaled, blank[:, self.flagged]]) if self.flagged else scaled

    def scaled(self, values: np.ndarray, column: int | list[int]) -> np.ndarray:
        mean, deviation = self._arrays[:2, column]
        return (values - mean) / deviation

    def far_out(self, X: Matrix, names: Sequence[str], dates: Sequence[int]) -> str | None:
        """A warning of the numbers that lie more than twice the range of training outside it."""
        lowest, highest = self._arrays[2:]
        if isinstance(X, np.ndarray):
            rows, columns = np.nonzero((lowest > X) | (highest < X))
        else:
            far = np.flatnonzero((X.data < lowest[X.indices]) | (X.data > highest[X.indices]))
            rows, columns = X.indptr.searchsorted(far, side="right") - 1, X.indices[far]
        if not len(rows):
            return None
        row, column = rows[0], columns[0]
        low, high = self.lows[column], self.highs[column]
        example = (
            f"{X[row, column]:.6g} for {quoted(names[column])}, against {low:.6g} to {high:.6g}"
        )
        return (
            f"Far outside the range of training: {counted(len(rows), 'value')} of "
            f"{listed([quoted(names[c]) for c in np.unique(columns)])}."
            + ("" if column in dates else f" Row {row} has {example}. Are the units the same?")
        )


def _moments(X: Matrix, lows: np.ndarray, highs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and standard deviations. Sparse columns are not centred, so as to stay sparse."""
    # Squares must not overflow, and dividing by a power of two is exact.
    peaks = np.ldexp(0.5, np.frexp(np.maximum(abs(lows), abs(highs)))[1])
    if isinstance(X, np.ndarray):
        known, shrunk = ~np.isnan(X), X / peaks
        counts = np.maximum(known.sum(axis=0), 1)
        means = shrunk.sum(axis=0, where=known) / counts
        shrunk -= means
        variances = np.square(shrunk, out=shrunk).sum(axis=0, where=known) / counts
        means = np.where(lows < highs, means * peaks, lows)
    else:
        shrunk, (m, n) = X.data / peaks[X.indices], X.shape
        first, second = (np.bincount(X.indices, shrunk**power, n) / m for power in (1, 2))
        means, variances = np.zeros(n), np.maximum(second - first**2, 0)
    deviations = np.sqrt(variances) * peaks
    return means, np.where((lows < highs) & (deviations > 0), deviations, 1)


def _floats(values: np.ndarray) -> tuple[float, ...]:
    return tuple(values.astype(float).tolist())
