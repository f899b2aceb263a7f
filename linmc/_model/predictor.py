"""Prediction from weights.

Rows take one product on the host: it compiles nothing, and moving X to a device would cost more
than the product. Only sequences, which need decoding, use an engine.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linmc._base.arrays import Matrix, row_out_of_range
from linmc._base.sequences import Sequences
from linmc._certificates import Guarantee
from linmc._engine import Decoder, SparseWeights, arranged, decoder
from linmc._learners import Options, Weights, learner_of
from linmc.maps import WordMap

_FEW = 8  # up to this many best classes are found sooner one by one than by sorting
_SCORES_AT_ONCE = 2**21


class Ranking(NamedTuple):
    """The n best answers for each of m examples, best first. A row is a sequence of length 1."""

    labels: np.ndarray  # n × positions
    scores: np.ndarray  # m × n; −inf where an example has no more answers
    probabilities: np.ndarray | None  # m × n, if the model has them


class Predictor:
    """Weights, arranged for prediction. With two classes `coef` has one row: w₁ − w₀."""

    def __init__(
        self,
        options: Options,
        n_features: int,
        n_classes: int,
        weights: Weights,
        guarantee: Guarantee | None,
    ) -> None:
        self.n_features, self.n_classes, self.guarantee = n_features, n_classes, guarantee
        self._options, self._weights = options, weights
        self._width = n_features + options.fit_intercept
        self._probabilistic = learner_of(options).has_probabilities

    def labels(self, X: Matrix | Sequences) -> np.ndarray:
        """The label of each row or position, whether or not it is answered. Ties give the first."""
        raise NotImplementedError

    def rank(self, X: Matrix | Sequences, n: int) -> Ranking:
        raise NotImplementedError

    @property
    def by_class(self) -> np.ndarray:
        """A row for each class. Any intercept comes last."""
        return self._weights.dense[: self.n_classes * self._width].reshape(self.n_classes, -1)

    def weights_at(self, label: int, columns: np.ndarray) -> np.ndarray:
        """`by_class[label, columns]`, without making sparse weights dense."""
        return self._weights.at(label * self._width + np.asarray(columns) % self._width)

    @property
    def transitions(self) -> np.ndarray | None:
        pairs = self._weights.dense[self.n_classes * self._width :]
        return pairs.reshape(self.n_classes, -1) if len(pairs) else None

    @cached_property
    def coef(self) -> np.ndarray:
        """By columns, which SciPy's sparse product would otherwise copy on every call."""
        if self._sparse is not None:
            return self._sparse.table.toarray().T
        return np.asfortranarray(self._differences(self.by_class)[:, : self.n_features])

    @cached_property
    def intercept(self) -> np.ndarray:
        if not self._options.fit_intercept:
            return self._differences(np.zeros(self.n_classes))
        if self._sparse is not None:
            return self._sparse.intercept
        return self._differences(self.by_class[:, -1]).copy()

    def scores(self, X: Matrix) -> np.ndarray:
        """The score of each class for each row; with two classes, their difference."""
        scores = self._collect(X, lambda scores: scores)
        return scores[:, 0] if self.n_classes == 2 else scores

    def tables(self, X: Matrix) -> Iterator[tuple[slice, np.ndarray]]:
        """The score of every class, some rows at a time, so that little memory is needed."""
        return ((rows, _of_each_class(scores)) for rows, scores in self._batches(X))

    def from_tables(self, X: Matrix, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """What a function makes of those, for all rows."""
        return self._collect(X, lambda scores: function(_of_each_class(scores)))

    def _collect(self, X: Matrix, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        result = None
        for rows, scores in self._batches(X):
            part = function(scores)
            if len(part) == X.shape[0]:
                return part
            if result is None:
                result = np.empty((X.shape[0], *part.shape[1:]), part.dtype)
            result[rows] = part
        assert result is not None
        return result

    def _batches(self, X: Matrix) -> Iterator[tuple[slice, np.ndarray]]:
        m, n = X.shape
        if (row := row_out_of_range(X)) is not None:
            raise ValueError(f"Row {row} of X has a column index outside its {n:,} columns.")
        step = max(1, _SCORES_AT_ONCE // self.n_classes)
        if isinstance(X, np.ndarray) and not (X.dtype == np.float64 and X.flags.forc):
            step = min(step, max(256, 2**19 // n))  # the product will make a copy of its rows
        elif not isinstance(X, np.ndarray):  # and so does a slice of sparse rows
            step = min(step, 2**16) if self._sparse is None else self._sparse.batch_size(X)
        for start in range(0, max(m, 1), step):
            rows = slice(start, start + step)
            with np.errstate(invalid="ignore", over="ignore"):
                scores = self._product(X if m <= step else X[rows])
            # NaN and infinity spread to the scores, which are fewer to look at than the features.
            if not np.isfinite(scores).all():
                row = start + int(np.isfinite(scores).all(axis=1).argmin())
                raise ValueError(f"Row {row} of X has NaN, infinity or a value too large to score.")
            scores += self.intercept
            yield rows, scores

    def _product(self, X: Matrix) -> np.ndarray:
        if self._sparse is None or isinstance(X, np.ndarray):
            return X @ self.coef.T
        return self._sparse.product(X)

    @cached_property
    def _sparse(self) -> SparseWeights | None:
        if self._weights.places is None or self.n_classes == 2:
            return None
        shape = self.n_features, self.n_classes
        return arranged(self._weights, *shape, self._options.fit_intercept)

    def _differences(self, rows: np.ndarray) -> np.ndarray:
        return rows[1:] - rows[:1] if self.n_classes == 2 else rows


class RowPredictor(Predictor):
    def labels(self, X: Matrix | Sequences) -> np.ndarray:
        assert not isinstance(X, Sequences)
        if self.guarantee:
            return self.from_tables(X, self.guarantee.labels)
        if self.n_classes == 2:
            return self._collect(X, lambda scores: (scores[:, 0] > 0).astype(np.intp))
        return self._collect(X, lambda scores: scores.argmax(axis=1))

    def rank(self, X: Matrix | Sequences, n: int) -> Ranking:
        assert not isinstance(X, Sequences)
        shape = X.shape[0], min(n, self.n_classes)
        labels, scores, shares = np.empty(shape, np.intp), np.empty(shape), np.empty(shape)
        for rows, table in self.tables(X):
            labels[rows] = best = _best_first(table, shape[1])
            scores[rows] = np.take_along_axis(table, best, axis=1)
            if self._probabilistic:
                shares[rows] = np.exp(np.take_along_axis(log_softmax(table), best, axis=1))
        return Ranking(labels.T, scores, shares if self._probabilistic else None)


class SequencePredictor(Predictor):
    @cached_property
    def decoder(self) -> Decoder:
        psi = self._options.feature_map(self.n_features, self.n_classes)
        assert isinstance(psi, WordMap)
        return decoder(psi, self._weights.dense)

    def labels(self, X: Matrix | Sequences) -> np.ndarray:
        X = self.checked(X)
        return self.decoder.decode(X.rows, X.starts)

    def rank(self, X: Matrix | Sequences, n: int) -> Ranking:
        X = self.checked(X)
        labels, scores = self.decoder.n_best(X.rows, X.starts, n)
        if not self._probabilistic:
            return Ranking(labels, scores, None)
        log_sums = self.decoder.marginals(X.rows, X.starts)[1]
        return Ranking(labels, scores, np.exp(np.minimum(scores - log_sums[:, None], 0)))

    def checked(self, X: object) -> Sequences:
        """X, for the decoder, which would take NaN for a score."""
        sequences = Sequences.of(X, self.n_features, allow_empty=True)
        if (row := _row_not_finite(sequences.rows)) is not None:
            raise ValueError(f"X contains NaN or infinity in {sequences.locate(row)}.")
        return sequences


def predictor_of(
    options: Options,
    n_features: int,
    n_classes: int,
    weights: Weights,
    guarantee: Guarantee | None = None,
) -> Predictor:
    kind = SequencePredictor if options.sequential else RowPredictor
    return kind(options, n_features, n_classes, weights, guarantee)


def sets_in(guarantee: Guarantee, tables: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Each row's set of labels, best first, from batches of scores."""
    for table in tables:
        rows, labels = np.nonzero(guarantee.sets(table))
        order = np.lexsort((-table[rows, labels], rows))
        yield from np.split(labels[order], np.bincount(rows).cumsum())[:-1]


def log_softmax(scores: np.ndarray) -> np.ndarray:
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))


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


def _best_first(scores: np.ndarray, n: int) -> np.ndarray:
    """The n best classes of each row. Among equals the first wins."""
    if n > _FEW:
        return np.argsort(-scores, axis=1, kind="stable")[:, :n]
    scores, best = scores.copy(), np.empty((len(scores), n), np.intp)
    for column in best.T:
        column[:] = scores.argmax(axis=1)
        scores[np.arange(len(scores)), column] = -np.inf
    return best
