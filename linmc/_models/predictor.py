"""Prediction from weights.

Flat classes take one product on the host: it compiles nothing, and moving X to a device would
cost more than the product. Only sequences, which need decoding, use an engine.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from linmc._base.arrays import Matrix, row_out_of_range
from linmc._base.sequences import Sequences
from linmc._models.options import Options
from linmc.maps._words import WordMap

if TYPE_CHECKING:
    from linmc._engine import Decoder

_FEW = 8  # up to this many best classes are found sooner one by one than by sorting


class Ranking(NamedTuple):
    """The n best answers for each of m examples, best first. A row is a sequence of length 1."""

    labels: np.ndarray  # n × positions
    scores: np.ndarray  # m × n; −inf where an example has no more answers
    probabilities: np.ndarray | None  # m × n, if the model has them


class Predictor:
    """Weights, arranged for prediction. With two classes `coef` has one row: w₁ − w₀."""

    def __init__(
        self, options: Options, n_features: int, n_classes: int, weights: np.ndarray
    ) -> None:
        self._options, self._shape, self._weights = options, (n_features, n_classes), weights
        size = n_classes * (n_features + options.fit_intercept)
        self.by_class = weights[:size].reshape(n_classes, -1)  # any intercept comes last
        rows = self.by_class[1:] - self.by_class[:1] if n_classes == 2 else self.by_class
        # By columns, which SciPy's sparse product would otherwise copy on every call.
        self.coef = np.asfortranarray(rows[:, :n_features])
        self.intercept = rows[:, -1].copy() if options.fit_intercept else np.zeros(len(rows))
        self.transitions = weights[size:].reshape(n_classes, -1) if len(weights) > size else None

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self._options, *self._shape, self._weights)

    @cached_property
    def decoder(self) -> "Decoder":
        from linmc._engine import decoder

        psi = self._options.feature_map(*self._shape)
        assert isinstance(psi, WordMap)
        return decoder(psi, self._weights)

    def predict(self, X: Matrix | Sequences) -> np.ndarray | list[np.ndarray]:
        """The first best class of each row, or the first best word of each sequence."""
        if not self._options.sequential:
            return self.labels(X)
        X = self.sequences(X)
        return X.split(self.labels(X))

    def labels(self, X: Matrix | Sequences) -> np.ndarray:
        """The same in one array, with a label for each row or position."""
        if self._options.sequential or isinstance(X, Sequences):
            X = self.sequences(X)
            return self.decoder.decode(X.rows, X.starts)
        best = np.empty(X.shape[0], dtype=np.intp)
        for rows, scores in self._chunks(X):
            best[rows] = scores[:, 0] > 0 if len(self.coef) == 1 else scores.argmax(axis=1)
        return best

    def scores(self, X: Matrix) -> np.ndarray:
        """The score of each class for each row; with two classes, their difference."""
        result = np.empty((X.shape[0], len(self.coef)))
        for rows, scores in self._chunks(X):
            if len(scores) == len(result):
                result = scores
            else:
                result[rows] = scores
        return result[:, 0] if len(self.coef) == 1 else result

    def probabilities(self, X: Matrix) -> np.ndarray:
        """Of each class for each row, under the logistic model."""
        scores = self.scores(X)
        return _softmax(_of_each_class(scores[:, None] if scores.ndim == 1 else scores))

    def rank(self, X: Matrix | Sequences, n: int) -> Ranking:
        """The n best classes of each row, or readings of each sequence."""
        logistic = self._options.logistic
        if self._options.sequential or isinstance(X, Sequences):
            X = self.sequences(X)
            labels, scores = self.decoder.n_best(X.rows, X.starts, n)
            if not logistic:
                return Ranking(labels, scores, None)
            log_sums = self.decoder.marginals(X.rows, X.starts)[1]
            return Ranking(labels, scores, np.exp(np.minimum(scores - log_sums[:, None], 0)))
        shape = X.shape[0], min(n, len(self.by_class))
        labels, scores, shares = np.empty(shape, np.intp), np.empty(shape), np.empty(shape)
        for rows, table in self._chunks(X):
            table = _of_each_class(table)
            labels[rows] = best = _best_first(table, shape[1])
            scores[rows] = np.take_along_axis(table, best, axis=1)
            if logistic:
                shares[rows] = np.take_along_axis(_softmax(table), best, axis=1)
        return Ranking(labels.T, scores, shares if logistic else None)

    def scores_of(self, X: Matrix, labels: np.ndarray) -> np.ndarray:
        """The score of one class for each row."""
        result = np.empty(len(labels))
        for rows, table in self._chunks(X):
            result[rows] = _of_each_class(table)[np.arange(len(table)), labels[rows]]
        return result

    def sequences(self, X: object) -> Sequences:
        """X, checked for the decoder, which would take NaN for a score."""
        sequences = Sequences.of(X, self._shape[0], allow_empty=True)
        if (row := _row_not_finite(sequences.rows)) is not None:
            raise ValueError(f"X contains NaN or infinity in {sequences.locate(row)}.")
        return sequences

    def _chunks(self, X: Matrix) -> Iterator[tuple[slice, np.ndarray]]:
        """The scores, some rows at a time, so that little memory is needed."""
        m, n = X.shape
        if (row := row_out_of_range(X)) is not None:
            raise ValueError(f"Row {row} of X has a column index outside its {n:,} columns.")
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
                row = start + int(np.isfinite(scores).all(axis=1).argmin())
                raise ValueError(f"Row {row} of X has NaN, infinity or a value too large to score.")
            scores += self.intercept
            yield rows, scores


def _row_not_finite(X: Matrix) -> int | None:
    values = X if isinstance(X, np.ndarray) else X.data
    if values.dtype.kind != "f" or np.isfinite(np.vdot(values, values)):  # one pass, and no copy
        return None
    if not (places := np.argwhere(~np.isfinite(values))).size:
        return None
    first = places[0, 0]
    return int(first if isinstance(X, np.ndarray) else X.indptr.searchsorted(first, "right") - 1)


def _of_each_class(scores: np.ndarray) -> np.ndarray:
    """Every learner's rows of weights sum to zero, so two classes share their difference."""
    return scores * [-0.5, 0.5] if scores.shape[1] == 1 else scores


def _softmax(scores: np.ndarray) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def _best_first(scores: np.ndarray, n: int) -> np.ndarray:
    """The n best classes of each row. Among equals the first wins."""
    if n > _FEW:
        return np.argsort(-scores, axis=1, kind="stable")[:, :n]
    scores, best = scores.copy(), np.empty((len(scores), n), np.intp)
    for column in best.T:
        column[:] = scores.argmax(axis=1)
        scores[np.arange(len(scores)), column] = -np.inf
    return best
