"""What a learner found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from linmc._solvers import Fit

_FEWEST_SPARSE = 10_000
_MOST_FILLED = 1 / 3


@dataclass(frozen=True, eq=False)
class Weights:
    """A vector in the order of the feature map. With `places`, all other entries are zero."""

    size: int
    values: np.ndarray
    places: np.ndarray | None = None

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

    def shrunk(self) -> "Weights":
        """Without their zeros, if they are many and mostly zero."""
        if self.places is not None or self.size < _FEWEST_SPARSE:
            return self
        filled = self.values != 0
        if np.count_nonzero(filled) > _MOST_FILLED * self.size:
            return self
        return Weights(self.size, self.values[filled], np.flatnonzero(filled).astype(np.int32))

    def __reduce__(self) -> tuple[type, tuple]:
        return Weights, (self.size, self.values, self.places)


@dataclass(frozen=True, eq=False, kw_only=True)
class Solution:
    weights: Weights
    kept: np.ndarray
    converged: bool
    n_iter: int
    C: float  # the one of the options' that was chosen
    objective: float | None  # not the perceptron's, like the gap
    gap: float | None
    backend: str  # the engine that trained, on which the audit replays

    @classmethod
    def of(cls, fit: Fit, C: float) -> Self:
        return cls(
            weights=Weights(len(fit.weights), np.asarray(fit.weights, np.float64)),
            kept=np.asarray(fit.kept, np.int64),
            converged=bool(fit.converged),
            n_iter=int(fit.n_iter),
            C=C,
            objective=None if fit.objective is None else float(fit.objective),
            gap=None if fit.gap is None else float(fit.gap),
            backend=fit.backend,
        )

    @property
    def margin(self) -> float:
        """1/‖v‖: the distance from the origin to the hull of the atoms, for a hard margin."""
        return 1 / norm if (norm := self.weights.norm) else 0.0
