"""The two compression schemes, for people who work with Ψ."""

import math
import warnings
from dataclasses import dataclass

import numpy as np

from linmc._base.arguments import BACKENDS, choice, flag, integer
from linmc.maps import FeatureMap

from .agnostic import fit_agnostic, fit_separable
from .fitting import check_min_norm, fit_min_norm, fit_perceptron
from .records import Fit, Job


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
    n_errors: int = 0  # examples whose label does not lead strictly


class _Scheme:
    def compress(self, psi: FeatureMap, X: object, y: object) -> Compression:
        """Learn weights, and find the examples that they rest on."""
        fit = self._checked(self._fit(psi, X, y))
        return Compression(
            fit.weights.dense,
            fit.kept,
            fit.converged,
            fit.n_iter,
            fit.mistakes,
            fit.objective,
            fit.gap,
            fit.n_errors,
        )

    def decompress(self, psi: FeatureMap, X: object, y: object) -> np.ndarray:
        """The weights, from the kept examples alone."""
        return self._checked(self._refit(psi, X, y)).weights.dense

    def _fit(self, psi: FeatureMap, X: object, y: object) -> Fit:
        raise NotImplementedError

    def _refit(self, psi: FeatureMap, X: object, y: object) -> Fit:
        return self._fit(psi, X, y)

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
    With `agnostic`, the examples that it gets right are then compressed by the hard margin: at
    most d are kept on noisy data too, and `decompress` is the hard margin.
    """

    C: float = math.inf
    tol: float = 1e-3
    max_iter: int = 1000
    agnostic: bool = False
    backend: str = "auto"

    def __post_init__(self) -> None:
        check_min_norm(self.C, self.tol, self.max_iter)
        choice("backend", self.backend, *BACKENDS)
        if flag("agnostic", self.agnostic) and math.isinf(self.C):
            raise ValueError("The agnostic scheme begins with a soft margin: give it a finite C.")

    def _fit(self, psi: FeatureMap, X: object, y: object) -> Fit:
        learn, job = fit_agnostic if self.agnostic else fit_min_norm, Job(backend=self.backend)
        return learn(psi, X, y, C=self.C, tol=self.tol, max_iter=self.max_iter, job=job)

    def _refit(self, psi: FeatureMap, X: object, y: object) -> Fit:
        if not self.agnostic:
            return self._fit(psi, X, y)
        return fit_separable(psi, X, y, None, self.max_iter, Job(backend=self.backend))


@dataclass(frozen=True, kw_only=True)
class Perceptron(_Scheme):
    """The perceptron, which rests on its mistakes: at most 4R of them at margin 1/√R."""

    max_iter: int = 1000
    backend: str = "auto"

    def __post_init__(self) -> None:
        integer("max_iter", self.max_iter)
        choice("backend", self.backend, *BACKENDS)

    def _fit(self, psi: FeatureMap, X: object, y: object) -> Fit:
        return fit_perceptron(psi, X, y, max_iter=self.max_iter, job=Job(backend=self.backend))
