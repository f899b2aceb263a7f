"""A risk bound for any classifier, from examples that it was not allowed to see."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    MetaEstimatorMixin,
    clone,
    is_classifier,
    is_regressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from linmc._base.arguments import flag, fraction, integer
from linmc._base.frontend import warn
from linmc._base.labels import flat_labels
from linmc._base.sequences import Sequences, offsets
from linmc._certificates import Label, Promise, Prover, ReservePlan, fit_around
from linmc._model import Model, Record, coverage, position_bound, sets_in, write_record
from linmc._schema.groups import Groups
from linmc._schema.schema import Schema
from linmc._sklearn.estimator import Estimator, RandomState, as_labels, seed_of
from linmc._sklearn.judged import Foreign, Given, Labels, fit_with_groups, own, tables, take
from linmc._solvers import NotSeparableError
from linmc._training import Trained, about_unseen, groups_of
from linmc.datasets import frame_groups, is_frame

_SHARED = ("classes_", "n_features_in_", "feature_names_in_", "backend_")


def _inner_has(method: str) -> Callable[["CertifiedClassifier"], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), method)


class CertifiedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Any classifier, with an exact bound on its error and, if asked, one guarantee.

    A share of the examples is set aside at random, and a copy of `estimator` is fitted on the
    rest. So put all that learns from data inside it: the scaler, the vocabulary, the search for C.

    Parameters
    ----------
    estimator
        A scikit-learn classifier, pipeline or search, or a `SequenceClassifier`.
    reserve : float
        The share of the examples to set aside. A `FrozenEstimator`, which must have seen none of
        them, needs 1.0.
    rounds : int
        The most refits of Pick-to-Learn. Each adds the reserved examples that the model got wrong
        to its training set. With 0, the reserve is only a test set.
    max_error : float, optional
        Answer only where the error is proved to be at most this: see `answers`.
    min_recall, min_precision : dict, optional
        Guarantee the recall or the precision of one class, as in ``{"fraud": 0.9}``. `predict`
        then gives that label by a threshold.
    max_miss : float, optional
        Guarantee that at most this share of `predict_sets` lacks the true label. Like the other
        guarantees it needs ``rounds=0``, and is not for sequences.
    delta : float
        The chance that the guarantee may fail.
    independent : bool
        Your word that the rows are independent draws, copies included. No group is guessed.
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
        min_recall: Mapping[Label, float] | None = None,
        min_precision: Mapping[Label, float] | None = None,
        max_miss: float | None = None,
        delta: float = 0.05,
        independent: bool = False,
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.reserve = reserve
        self.rounds = rounds
        self.max_error = max_error
        self.min_recall = min_recall
        self.min_precision = min_precision
        self.max_miss = max_miss
        self.delta = delta
        self.independent = independent
        self.random_state = random_state

    def fit(
        self, X: object, y: ArrayLike, groups: ArrayLike | None = None, **params: object
    ) -> Self:
        """Set the reserve aside, train, and count. X is whatever `estimator` takes.

        Examples with one value of `groups` belong together, and the bound is for new groups. By
        default a DataFrame's column that is named like an id is taken, if its values repeat.
        `params` go to the estimator's `fit`. Those with a value for each example are split with X.
        """
        plan, delta = self._plan(), fraction("delta", self.delta)
        for name in [
            name for name in vars(self) if name in ("_proof", "_record") or name.endswith("_")
        ]:
            delattr(self, name)
        given = self._given(X, y, groups)
        if plan.promise:
            if isinstance(given.labels, list):
                raise ValueError(
                    f"{plan.promise.kind} is for rows with one class each, not for sequences."
                )
            plan.promise.target_in(np.unique(given.labels).tolist())

        def fit(rows: np.ndarray) -> BaseEstimator:
            return self.estimator if plan.share == 1 else self._fit_copy(given, rows, params)

        def judge(rows: np.ndarray) -> Trained | Foreign:
            self.estimator_ = fitted = fit(rows)
            return (
                own(fitted, given, rows)
                if isinstance(fitted, Estimator)
                else Foreign(fitted, given, fit)
            )

        try:
            judged, reserve = fit_around(plan, len(given.labels), given.groups, judge)
            self._proof = Prover(judged, reserve, delta).prove()
        except BaseException:
            self.__dict__.pop("estimator_", None)
            raise
        if isinstance(judged, Trained):
            self._record = judged.completed(self._proof, reserve, delta)
        self._sequential = isinstance(given.labels, list)
        self.reserved_, self.picked_ = reserve.rows, reserve.picked
        for name in _SHARED:
            if (value := getattr(self.estimator_, name, None)) is not None:
                setattr(self, name, value)
        if isinstance(self.estimator_, Estimator) and (
            reserve.n_fits > 1 or given.groups.codes is not None
        ):
            self.estimator_._model = Model(self._record).estimator_  # its own bound does not hold
        for warning in about_unseen(given.lacking_in(getattr(self, "classes_", None))):
            warn(warning)
        return self

    def predict(self, X: object) -> Labels:
        """The label of each example, whether or not it is answered."""
        inner, guarantee = self._inner, self._proof.guarantee
        if guarantee is None or guarantee.target is None:
            return inner.predict(X)
        return self.classes_[np.concatenate([*map(guarantee.labels, tables(inner, X))])]

    def predict_sets(self, X: object) -> list[list[Label]]:
        """With `max_miss`: for each row the labels that may be right, best first."""
        inner, guarantee = self._inner, self._proof.guarantee
        if guarantee is None or not guarantee.gives_sets:
            raise ValueError("This model gives one label for a row. For sets, set max_miss.")
        return [self.classes_[labels].tolist() for labels in sets_in(guarantee, tables(inner, X))]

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
        inner, guarantee = self._inner, self._proof.guarantee
        if guarantee is None or not guarantee.abstains:
            raise ValueError('This model answers every row. For "don\'t know", set max_error.')
        return np.concatenate([*map(guarantee.answers, tables(inner, X))])

    def risk_bound(self, delta: float = 0.05) -> float:
        """The error on all new examples is at most this, with probability 1 - `delta`.

        They must be independent draws from the source of the training data. For sequences the
        error is the share with any wrong label.
        """
        check_is_fitted(self)
        return self._proof.certificate.bound(delta)

    def position_bound(self, delta: float = 0.05) -> float:
        """The same for the expected share of wrong labels in a sequence. It needs ``rounds=0``.

        Each sequence counts alike, so this is not the error over all positions.
        """
        check_is_fitted(self)
        return position_bound(self._proof, self._sequential, delta)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file for `linmc.load` and the `linmc` command."""
        write_record(self.record, path)

    @property
    def record(self) -> Record:
        if not isinstance(inner := self._inner, Estimator):
            raise _ForeignError(
                f"A model file holds linmc's own estimators only, not a {type(inner).__name__}. "
                "Use pickle or joblib for this one."
            )
        return self._record

    @property
    def schema(self) -> Schema:
        """For `linmc.datasets.read(path, like=self)`."""
        return self._inner.schema

    @property
    def coverage_(self) -> float:
        check_is_fitted(self)
        return coverage(self._proof.guarantee)

    @property
    def feature_names_(self) -> np.ndarray:
        return self._inner.feature_names_

    def __sklearn_is_fitted__(self) -> bool:
        return "_proof" in vars(self)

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

    def _plan(self) -> ReservePlan:
        frozen = isinstance(self.estimator, FrozenEstimator)
        parts = self.estimator.get_params().values()
        if not frozen and not any(
            isinstance(p, FrozenEstimator) and is_classifier(p) for p in parts
        ):
            share = fraction("reserve", self.reserve)
        elif (share := self.reserve) != 1 or self.rounds or not frozen:
            raise ValueError(
                "A frozen estimator may have been fitted on the very rows that would test it. If "
                "it has seen none of these, freeze all of it and say reserve=1.0, with no rounds."
            )
        promise = Promise.among(
            max_error=self.max_error,
            min_recall=self.min_recall,
            min_precision=self.min_precision,
            max_miss=self.max_miss,
        )
        return ReservePlan(
            float(share), integer("rounds", self.rounds, 0), promise, seed_of(self.random_state)
        )

    def _fit_copy(self, given: Given, rows: np.ndarray, params: dict[str, object]) -> BaseEstimator:
        copy = clone(self.estimator)
        params = {name: _part(value, rows, len(given.labels)) for name, value in params.items()}
        try:
            return fit_with_groups(
                copy, take(given.X, rows), take(given.labels, rows), given.groups_of(rows), params
            )
        except NotSeparableError as error:
            raise NotSeparableError(rows[error.witness]) from None
        except ValueError as error:
            error.add_note(f"That is of the {len(rows):,} examples outside the reserve.")
            raise

    def _given(self, X: object, y: ArrayLike, groups: ArrayLike | None) -> Given:
        X, labels = self._examples(X, y)
        independent = flag("independent", self.independent)
        if groups is not None:
            return Given(X, labels, groups_of(groups, len(labels)), independent)
        return Given(
            X, labels, frame_groups(X) if is_frame(X) and not independent else Groups(), independent
        )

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
            words = [
                word.tolist() if isinstance(word, np.ndarray) else list(word) for word in given
            ]
            if not all(words):  # it would be refused or not by the luck of the draw
                raise ValueError(f"Sequence {words.index([])} is empty.")
            flat_labels(
                words, Sequences(np.empty(0), offsets([*map(len, words)]))
            )  # which checks them
            return X, words
        labels = column_or_1d(as_labels(given), warn=True)
        check_classification_targets(labels)
        return X, labels


def _listed(values: object) -> object:
    """An iterator can be gone through only once."""
    return list(values) if isinstance(values, Iterator) else values


def _part(value: object, rows: np.ndarray, n_examples: int) -> object:
    each = isinstance(value, list | tuple | np.ndarray | pd.Series) and len(value) == n_examples
    return take(value, rows) if each else value


class _ForeignError(ValueError, AttributeError):
    """What looks for an estimator's attributes must find none."""
