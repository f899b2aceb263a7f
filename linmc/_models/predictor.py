"""Prediction from weights.

Flat classes take one product on the host: it compiles nothing, and moving X to a device would
cost more than the product. Only sequences, which need decoding, import JAX.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from linmc._models.options import Options


class Predictor:
    """Weights, arranged for prediction. With two classes there is one row: w₁ − w₀."""

    def __init__(
        self, options: Options, n_features: int, n_classes: int, weights: np.ndarray
    ) -> None:
        self._options, self._shape, self._weights = options, (n_features, n_classes), weights
        size = n_classes * (n_features + options.fit_intercept)
        rows = weights[:size].reshape(n_classes, -1)
        if n_classes == 2:
            rows = rows[1:] - rows[:1]
        # By columns, which SciPy's sparse product would otherwise copy on every call.
        self.coef = np.asfortranarray(rows[:, :n_features])
        self.intercept = rows[:, -1].copy() if options.fit_intercept else np.zeros(len(rows))
        self.transitions = weights[size:].reshape(n_classes, -1) if len(weights) > size else None

    def predict(self, X: Any) -> Any:
        """The first best class of each row, or the first best word of each sequence."""
        if self._options.sequential:
            return self._options.feature_map(*self._shape)._decode(self._weights, X)
        best = np.empty(X.shape[0], dtype=np.intp)
        for rows, scores in self._chunks(X):
            best[rows] = scores[:, 0] > 0 if len(self.coef) == 1 else scores.argmax(axis=1)
        return best

    def scores(self, X: Any) -> np.ndarray:
        """The score of each class for each row; with two classes, their difference."""
        result = np.empty((X.shape[0], len(self.coef)))
        for rows, scores in self._chunks(X):
            if len(scores) == len(result):
                result = scores
            else:
                result[rows] = scores
        return result[:, 0] if len(self.coef) == 1 else result

    def _chunks(self, X: Any) -> Iterator[tuple[slice, np.ndarray]]:
        """The scores, some rows at a time, so that little memory is needed."""
        m, n = X.shape
        step = max(1, 2**21 // len(self.coef))
        if not sparse.issparse(X) and not (X.dtype == np.float64 and X.flags.forc):
            step = min(step, max(256, 2**19 // n))  # the product will make a copy of its rows
        for start in range(0, m, step):
            rows = slice(start, start + step)
            chunk = X if m <= step else X[rows]
            with np.errstate(invalid="ignore", over="ignore"):
                scores = chunk @ self.coef.T
            # NaN and infinity spread to the scores, which are fewer to look at than the features.
            if not np.isfinite(scores).all():
                row = start + np.isfinite(scores).all(axis=1).argmin()
                raise ValueError(f"Row {row} of X has NaN, infinity or a value too large to score.")
            scores += self.intercept
            yield rows, scores
