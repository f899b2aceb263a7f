"""The two compression schemes, for people who work with Ψ."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from linmc._arguments import integer
from linmc.maps import FeatureMap

from .fitting import check_min_norm, fit_min_norm, fit_perceptron
from .records import Fit


@dataclass(frozen=True, eq=False)
class Compression:
    """Weights, and the examples from which they can be rebuilt."""

    weights: np.ndarray
    kept: np.ndarray  # sorted, distinct row numbers
    converged: bool
    n_iter: int
    mistakes: np.ndarray | None = None  # the perceptron's: the row of each, in order
    objective: float | None = None  # the minimum norm's, as is the gap
    duality_gap: float | None = None


class _Scheme:
    def compress(self, psi: FeatureMap, X: Any, y: Any) -> Compression:
        """Learn weights, and find the examples that they rest on."""
        fit = self._checked(self._fit(psi, X, y))
        return Compression(
            fit.weights, fit.kept, fit.converged, fit.n_iter, fit.mistakes, fit.objective, fit.gap
        )

    def decompress(self, psi: FeatureMap, X: Any, y: Any) -> np.ndarray:
        """The weights, from the kept examples alone."""
        return self._checked(self._fit(psi, X, y)).weights

    def _fit(self, psi: FeatureMap, X: Any, y: Any) -> Fit:
        raise NotImplementedError

    def _checked(self, fit: Fit) -> Fit:
        if not fit.converged:
            from sklearn.exceptions import ConvergenceWarning

            warnings.warn(
                f"{self} stopped after {fit.n_iter} passes without converging, so its kept "
                "examples prove nothing. Raise max_iter, scale the features, or for data that "
                "are not separable use MinNorm with a finite C.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return fit


@dataclass(frozen=True, kw_only=True)
class MinNorm(_Scheme):
    """The weights of least norm with margin 1, which rest on at most d examples.

    A finite `C` is the soft margin, solved until the duality gap is `tol` × the objective.
    """

    C: float = math.inf
    tol: float = 1e-3
    max_iter: int = 1000

    def __post_init__(self) -> None:
        check_min_norm(self.C, self.tol, self.max_iter)

    def _fit(self, psi: FeatureMap, X: Any, y: Any) -> Fit:
        return fit_min_norm(psi, X, y, C=self.C, tol=self.tol, max_iter=self.max_iter)


@dataclass(frozen=True, kw_only=True)
class Perceptron(_Scheme):
    """The perceptron, which rests on its mistakes: at most 4R of them at margin 1/√R."""

    max_iter: int = 1000

    def __post_init__(self) -> None:
        integer("max_iter", self.max_iter)

    def _fit(self, psi: FeatureMap, X: Any, y: Any) -> Fit:
        return fit_perceptron(psi, X, y, max_iter=self.max_iter)
