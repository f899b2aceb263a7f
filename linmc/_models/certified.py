"""A risk bound for any classifier, from examples that it was not allowed to see."""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_regressor
from sklearn.utils import Tags, _safe_indexing, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from linmc._base.sequences import locate, offsets
from linmc._models.doubts import COPIES, about_copies, about_unseen, copies
from linmc._models.estimator import Estimator, RandomState, as_labels, require_labels, seed_of
from linmc._models.labelled import Labelled
from linmc._models.model_file import write_model
from linmc._models.reserve import Marks, Plan, Reserve, fit_with_reserve, leads
from linmc._schema.schema import Schema
from linmc._solvers.records import NotSeparableError

Labels = np.ndarray | list[list[object]]

_SHARED = ("classes_", "n_features_in_", "feature_names_in_", "backend_")


def _inner_has(method: str) -> Callable[["CertifiedClassifier"], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class CertifiedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Any classifier, with an exact bound on its error and, if asked, a safe "don't know".

    A share of the examples is set aside at random, and a copy of `estimator` is fitted on the
    rest. So put all that learns from data inside it: the scaler, the vocabulary, the search for C.

    Parameters
    ----------
    estimator
        A scikit-learn classifier, pipeline or search, or a `SequenceClassifier`.
    reserve : float
        The share of the examples to set aside.
    rounds : int
        The most refits of Pick-to-Learn. Each adds the reserved examples that the model got wrong
        to its training set. With 0, the reserve is only a test set.
    max_error : float, optional
        Answer only where the error is proved to be at most this: see `answers`. It needs
        ``rounds=0``, and is not for sequences.
    delta : float
        The chance that the guarantee of `max_error` may fail.
    random_state : int or RandomState, optional
        Seeds the draw of the reserve. Trying several for a better bound voids it.

    Attributes
    ----------
    estimator_
        The fitted copy.
    reserved_, picked_ : array
        The row numbers of the reserve, and of those in it that some round got wrong. Sorted.
    coverage_ : float
        With `max_error`, the share of the reserve that is answered.
    classes_, n_features_in_, feature_names_in_, feature_names_, backend_
        Those of `estimator_`, where it has them.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        reserve: float = 0.2,
        rounds: int = 0,
        max_error: float | None = None,
        delta: float = 0.05,
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.reserve = reserve
        self.rounds = rounds
        self.max_error = max_error
        self.delta = delta
        self.random_state = random_state

    def fit(self, X: object, y: ArrayLike, **params: object) -> Self:
        """Set the reserve aside, train, and count. X is whatever `estimator` takes.

        `params` go to its `fit`. Those with a value for each example are split with X.
        """
        plan = Plan(
            share=self.reserve,
            rounds=self.rounds,
            max_error=self.max_error,
            delta=self.delta,
            seed=seed_of(self.random_state),
        )
        for name in [name for name in vars(self) if name == "_reserve" or name.endswith("_")]:
            delattr(self, name)
        X, labels = self._examples(X, y)

        def fit(rows: np.ndarray) -> BaseEstimator:
            own = {name: _part(value, rows, len(labels)) for name, value in params.items()}
            try:
                return clone(self.estimator).fit(*(_take(v, rows) for v in (X, labels)), **own)
            except NotSeparableError as error:
                raise NotSeparableError(rows[error.witness]) from None
            except ValueError as error:
                error.add_note(f"That is of the {len(rows):,} examples outside the reserve.")
                raise

        def mark(fitted: BaseEstimator, rows: np.ndarray) -> Marks:
            X_reserved = _take(X, rows)
            wrong = _wrong(fitted.predict(X_reserved), _take(labels, rows))
            return Marks(wrong, _confidence(fitted, X_reserved) if plan.max_error else None)

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", COPIES)  # they are counted below, in all examples
            fitted, reserve = fit_with_reserve(plan, len(labels), fit, mark)
        y_reserved = _take(labels, reserve.rows)
        if isinstance(fitted, Estimator):
            reserved = fitted._encoded(_take(X, reserve.rows), y_reserved)
            reserve = replace(reserve, digest=fitted._fitted.digest_of(reserved))
            fitted._adopt(fitted._fitted.after_picks(reserve))
        self._adopt(fitted, reserve, sequential=isinstance(labels, list))
        for doubt in reserve.shortfall(), _unseen(fitted, y_reserved), _copies(fitted, X, labels):
            if doubt:
                warnings.warn(doubt, stacklevel=2)
        return self

    def predict(self, X: object) -> Labels:
        """The best label of each example, whether or not it is answered."""
        return self._inner.predict(X)

    @available_if(_inner_has("decision_function"))
    def decision_function(self, X: object) -> np.ndarray:
        return self._inner.decision_function(X)

    @available_if(_inner_has("predict_proba"))
    def predict_proba(self, X: object) -> np.ndarray:
        return self._inner.predict_proba(X)

    @available_if(_inner_has("predict_marginals"))
    def predict_marginals(self, X: object) -> list[list[dict[object, float]]]:
        return self._inner.predict_marginals(X)

    @available_if(_inner_has("predict_best"))
    def predict_best(self, X: object, n: int) -> list[list[tuple[list[object], float]]]:
        return self._inner.predict_best(X, n)

    def score(self, X: object, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of labels that are right, whether or not they are answered."""
        inner = self._inner
        if self._sequential and sample_weight is None:
            return inner.score(X, y)
        return super().score(X, as_labels(y), sample_weight)

    def answers(self, X: object) -> np.ndarray:
        """False for each row whose answer is "don't know".

        With probability 1 - `delta`, at most `max_error` of the new rows answered are wrong.
        """
        inner, threshold = self._inner, self._reserve.threshold
        if threshold is None:
            raise ValueError('This model answers every row. For "don\'t know", set max_error.')
        return _confidence(inner, X) > threshold

    def risk_bound(self, delta: float = 0.05) -> float:
        """The error on all new examples is at most this, with probability 1 - `delta`.

        They must be independent draws from the source of the training data. For sequences the
        error is the share with any wrong label.
        """
        check_is_fitted(self)
        return self._reserve.bound(delta)

    def position_bound(self, delta: float = 0.05) -> float:
        """The same for the expected share of wrong labels in a sequence. It needs ``rounds=0``.

        Each sequence counts alike, so this is not the error over all positions.
        """
        check_is_fitted(self)
        if not self._sequential:
            raise ValueError("position_bound is for sequences. For rows, use risk_bound.")
        return self._reserve.position_bound(delta)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file for `linmc.load` and the `linmc` command."""
        if not isinstance(inner := self._inner, Estimator):
            raise ValueError(
                f"A model file holds linmc's own estimators only, not a {type(inner).__name__}. "
                "Use pickle or joblib for this one."
            )
        write_model(replace(inner._fitted, reserve=self._reserve), path)

    @property
    def feature_names_(self) -> np.ndarray:
        return self._inner.feature_names_

    def __sklearn_is_fitted__(self) -> bool:
        return "_reserve" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags = inner.input_tags
        tags.estimator_type, tags.classifier_tags = inner.estimator_type, inner.classifier_tags
        if tags.classifier_tags:
            tags.classifier_tags = replace(tags.classifier_tags, multi_label=False)
        return tags

    @property
    def _inner(self) -> BaseEstimator:
        if "estimator_" not in vars(self):
            check_is_fitted(self)
        return self.estimator_

    @property
    def _schema(self) -> Schema | None:
        """For `linmc.datasets.read(path, like=self)`."""
        return getattr(self._inner, "_schema", None)

    def _adopt(self, fitted: BaseEstimator, reserve: Reserve, *, sequential: bool) -> Self:
        self.estimator_, self._reserve, self._sequential = fitted, reserve, sequential
        self.reserved_, self.picked_ = reserve.rows.copy(), reserve.picked.copy()
        if reserve.coverage is not None:
            self.coverage_ = reserve.coverage
        for name in _SHARED:
            if (value := getattr(fitted, name, None)) is not None:
                setattr(self, name, value)
        return self

    def _examples(self, X: object, y: ArrayLike) -> tuple[object, Labels]:
        """X in a form whose rows can be taken, and an array of labels or a list of lists."""
        tags = get_tags(self.estimator)
        if is_regressor(self.estimator) or not hasattr(self.estimator, "predict"):
            raise ValueError(f"estimator must be a classifier, not {self.estimator!r:.80}.")
        if tags.input_tags.pairwise:
            raise ValueError("A precomputed kernel holds the reserved rows too. Give the features.")
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None.")
        X, given = indexable(_listed(X), _listed(y))
        if tags.estimator_type != "classifier" and all(map(np.iterable, given)):
            if self.max_error is not None:
                raise ValueError("max_error is for rows with one class each, not for sequences.")
            words = [
                word.tolist() if isinstance(word, np.ndarray) else list(word) for word in given
            ]
            if not all(words):  # it would be refused or not by the luck of the draw
                raise ValueError(f"Sequence {words.index([])} is empty.")
            starts = offsets([*map(len, words)])
            require_labels([*chain.from_iterable(words)], partial(locate, starts))
            return X, words
        labels = column_or_1d(as_labels(given), warn=True)
        check_classification_targets(labels)
        return X, labels


def _listed(values: object) -> object:
    """An iterator can be gone through only once."""
    return list(values) if isinstance(values, Iterator) else values


def _take(values: object, rows: np.ndarray) -> Labels:
    if isinstance(values, list | tuple):
        return [values[row] for row in rows.tolist()]
    return _safe_indexing(values, rows)


def _part(value: object, rows: np.ndarray, n_examples: int) -> object:
    each = isinstance(value, list | tuple | np.ndarray | pd.Series) and len(value) == n_examples
    return _take(value, rows) if each else value


def _wrong(predicted: Labels, true: Labels) -> np.ndarray:
    """The share of each example's labels that are wrong."""
    if isinstance(true, np.ndarray):
        return np.asarray(predicted).ravel() != true
    pairs = zip(predicted, true, strict=True)
    return np.array([sum(a != b for a, b in zip(p, t, strict=True)) / len(t) for p, t in pairs])


def _confidence(fitted: BaseEstimator, X: object) -> np.ndarray:
    for method in "decision_function", "predict_proba":
        if hasattr(fitted, method):
            return leads(np.asarray(getattr(fitted, method)(X), float))
    raise ValueError("max_error needs an estimator with decision_function or predict_proba.")


def _unseen(fitted: BaseEstimator, reserved: Labels) -> str | None:
    if not hasattr(fitted, "classes_"):
        return None
    flat = reserved.tolist() if isinstance(reserved, np.ndarray) else chain.from_iterable(reserved)
    return about_unseen(sorted(set(flat) - set(np.asarray(fitted.classes_).tolist()), key=str))


def _copies(fitted: BaseEstimator, X: object, labels: Labels) -> str | None:
    """The warning on copies, for the kinds of X whose examples can be compared."""
    if isinstance(labels, list):
        return copies(fitted._encoded(X, labels)) if isinstance(fitted, Estimator) else None
    if sparse.issparse(X) or (isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf"):
        codes, classes = pd.factorize(labels)
        return copies(Labelled(X, codes, classes))
    try:
        table = pd.DataFrame(X).reset_index(drop=True)
        repeats = pd.concat([table, pd.Series(labels)], axis=1, ignore_index=True).duplicated()
    except (TypeError, ValueError):  # images, or cells that cannot be hashed
        return None
    return about_copies(len(labels) - int(repeats.sum()), len(labels))
