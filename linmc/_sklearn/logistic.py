"""The estimator for rows of features that gives probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linmc._learners import Options
from linmc._sklearn.flat import ClassWeight, RegularisedClassifier, Rows


class LogisticClassifier(RegularisedClassifier):
    """Multinomial logistic regression, with a true gap to the optimum.

    It minimises ½‖w‖² + C × the sum of −log P(y | x), with a row of weights for each class, also
    when there are two. It keeps no subset of the examples: for a bound on its error, wrap it in
    `CertifiedClassifier`.

    Parameters
    ----------
    C : float, list of floats or "auto"
        The cost of a loss. From several, validation on held-out rows chooses one, by its errors.
    tol : float
        Stop when the duality gap, ½‖gradient‖², is at most `tol` × the objective.
    max_iter, fit_intercept, class_weight, warm_start, n_devices, backend, verbose
        As in `MinNormClassifier`.

    Attributes
    ----------
    classes_, coef_, intercept_, n_features_in_, feature_names_in_, n_iter_
        As in scikit-learn. `coef_` and `intercept_` are read-only.
    converged_, backend_, C_, objective_, duality_gap_
        As in `MinNormClassifier`.
    """

    def __init__(
        self,
        *,
        C: float | Sequence[float] | str = 1.0,
        tol: float = 1e-4,
        max_iter: int = 1000,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        warm_start: bool = False,
        n_devices: int | None = None,
        backend: str = "auto",
        verbose: bool | int = False,
    ) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.n_devices = n_devices
        self.backend = backend
        self.verbose = verbose

    def predict_proba(self, X: Rows) -> np.ndarray:
        """The probability of each class for each row."""
        return self._fitted.predict_proba(self._rows(X))

    def predict_log_proba(self, X: Rows) -> np.ndarray:
        """Their logarithms, which stay finite where they would round to zero."""
        return self._fitted.predict_log_proba(self._rows(X))

    def _learner(self, options: Options) -> Options:
        return replace(options, learner="logistic")
