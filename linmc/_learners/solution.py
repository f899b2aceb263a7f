"""What a learner found."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from linmc._engine import Weights
from linmc._solvers import Fit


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
            weights=fit.weights,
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
