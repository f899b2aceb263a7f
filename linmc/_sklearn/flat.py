"""The estimators for rows of features with one class each."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from linmc._base.arguments import flag
from linmc._base.arrays import Matrix
from linmc._base.labelled import Labelled
from linmc._learners import Options, candidates
from linmc._model import plain_schema
from linmc._schema.groups import Groups
from linmc._sklearn.estimator import Estimator, RandomState, as_labels, seed_of
from linmc._training import TrainingSet
from linmc.datasets import frame_groups, is_frame

Rows: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix
ClassWeight = Mapping[Hashable, float] | str | None

# The maps and the predictor find NaN in the course of their work, and name its row.
_ACCEPTED = {"accept_sparse": "csr", "ensure_all_finite": False}


class _FlatClassifier(ClassifierMixin, Estimator):
    def predict(self, X: Rows) -> np.ndarray:
        """The class of each row. Among equal scores the first class wins."""
        record = self.record
        return record.classes[record.predictor.labels(self._rows(X))]

    def decision_function(self, X: Rows) -> np.ndarray:
        """The score of each class for each row; with two classes, the second's less the first's."""
        return self.record.predictor.scores(self._rows(X))

    def score(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows whose class is predicted."""
        return super().score(X, as_labels(y), sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _examples(self, X: Rows, y: ArrayLike) -> TrainingSet:
        self._forget()
        try:
            checked, y = validate_data(self, X, as_labels(y), **_ACCEPTED)
            if checked.dtype == object:  # pandas' categories pass the validation
                checked = checked.astype(float)
        except ValueError:
            if _has_words(X):
                message = "X has words, not numbers. For tables and texts, use linmc.train."
                raise ValueError(message) from None
            raise
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        sample = Labelled(X if isinstance(X, np.memmap) else checked, codes, classes)
        names = tuple(self.feature_names_in_) if hasattr(self, "feature_names_in_") else None
        schema = plain_schema(classes, sample.n_features, False, names)
        return TrainingSet(sample, schema, groups=frame_groups(X) if is_frame(X) else Groups())

    def _rows(self, X: Rows) -> Matrix:
        n_features = self.record.n_features
        # scikit-learn's validation takes far longer than scoring a row, so plain input skips it.
        if (
            (type(X) is np.ndarray or isinstance(X, sparse.csr_matrix | sparse.csr_array))
            and X.dtype.kind in "fiub"
            and X.shape[1:] == (n_features,)
            and X.shape[0] > 0
            and "feature_names_in_" not in vars(self)
        ):
            return X
        return validate_data(self, X, reset=False, **_ACCEPTED)


class RegularisedClassifier(_FlatClassifier):
    """What minimises ½‖w‖² + C × a weighted sum of losses."""

    C: float | Sequence[float] | str
    tol: float
    max_iter: int
    fit_intercept: bool
    class_weight: ClassWeight
    warm_start: bool
    n_devices: int | None
    backend: str

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on an array, a memory-mapped array, a sparse matrix or a DataFrame.

        `sample_weight` multiplies C for each example.
        """
        options = Options(
            C=candidates(self.C),
            tol=self.tol,
            max_iter=self.max_iter,
            fit_intercept=self.fit_intercept,
            balanced=isinstance(self.class_weight, str),
            backend=self.backend,
        )
        options = self._learner(options)
        data = self._examples(X, y)
        y, classes = data.sample.labels, data.sample.classes
        labels, state = getattr(self, "_last", (None, None))
        # Multipliers belong to rivals, so they mean nothing under other labels. And
        # cross-validation must not start from a fit that has seen the rows that it holds out.
        warm = flag("warm_start", self.warm_start) and len(options.C) == 1
        start = state if warm and labels is not None and np.array_equal(labels, y) else None
        weight = _sample_weight(sample_weight, len(y))
        by_class = _class_weight(self.class_weight, classes)
        if by_class is not None:
            weight = by_class[y] * (1.0 if weight is None else weight)
        if weight is not None and not weight.any():
            raise ValueError("Every example has a weight of zero.")
        data = replace(data, sample=replace(data.sample, weight=weight), class_weight=by_class)
        self._last = y, self._train(data, options, self.n_devices, start)
        return self

    def _learner(self, options: Options) -> Options:
        """These options, with those that name the loss."""
        raise NotImplementedError


class MinNormClassifier(RegularisedClassifier):
    """The multiclass support vector machine, with the examples it rests on and a risk bound.

    It minimises ½‖w‖² + C × the sum of Crammer and Singer's hinge losses.

    Parameters
    ----------
    C : float, list of floats or "auto"
        The cost of a loss. ``float("inf")`` asks for the hard margin, which is solved exactly and
        raises `NotSeparableError` if no weights fit the data. From a list, validation on held-out
        rows chooses one, and the risk bound pays for the choice. "auto" searches the values
        10^(j/2). It leaves a start that suits the scale of the data only for a clear gain.
    tol : float
        With a finite C, stop when the duality gap is at most `tol` × the objective.
    max_iter : int
        The most passes over the data.
    fit_intercept : bool
        Add a constant feature 1, whose weights are regularised like the others.
    class_weight : dict or "balanced", optional
        Multiplies C for the examples of each class.
    warm_start : bool
        Start from the last fit. That saves time on the same examples with another C.
    agnostic : bool
        Compress the examples that the soft margin gets right by the hard margin. At most as many
        are kept as there are weights, and the risk bound is exact on noisy data too.
    n_devices : int, optional
        Split the examples among this many devices. By default a large job takes every GPU.
    backend : "auto", "jax" or "numba"
        The engine. "auto" picks the quickest, and "jax" runs jitted on JAX's default device.
    verbose : bool
        Print a line to standard error after each pass.

    Attributes
    ----------
    classes_, coef_, intercept_, n_features_in_, feature_names_in_, n_iter_
        As in scikit-learn. `coef_` and `intercept_` are read-only.
    support_ : array
        The row numbers of the examples kept. Alone they give the same model.
    converged_ : bool
    backend_ : "jax", "numba" or "host"
        The engine that ran.
    C_ : float
        The C that was used.
    objective_, duality_gap_ : float
        The objective, over every class's row of weights, exceeds its optimum by at most the gap.
    margin_ : float
        1/‖w‖, for the hard margin and the agnostic scheme only.
    """

    def __init__(
        self,
        *,
        C: float | Sequence[float] | str = 1.0,
        tol: float = 1e-3,
        max_iter: int = 1000,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        warm_start: bool = False,
        agnostic: bool = False,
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
        self.agnostic = agnostic
        self.n_devices = n_devices
        self.backend = backend
        self.verbose = verbose

    def _learner(self, options: Options) -> Options:
        return replace(options, agnostic=self.agnostic)


class PerceptronClassifier(_FlatClassifier):
    """The multiclass perceptron, which keeps the examples that it got wrong.

    Parameters
    ----------
    max_iter : int
        The most passes over the data. Training stops after a pass without a mistake.
    average : bool
        Use the average of the weights over the run. That predicts better on noisy data, and has
        no risk bound. It is usual to stop it at a small `max_iter`, and that brings no warning.
    shuffle : bool
        Permute the rows once before training. The model remembers how.
    random_state : int or RandomState, optional
        Seeds that permutation.
    fit_intercept : bool
        Add a constant feature 1.
    backend : "auto", "jax" or "numba"
        The engine, as in `MinNormClassifier`.
    verbose : bool
        Print a line to standard error after each pass.

    Attributes
    ----------
    classes_, coef_, intercept_, n_features_in_, feature_names_in_, n_iter_
        As in scikit-learn. `coef_` and `intercept_` are read-only.
    support_ : array
        The row numbers of the examples kept. Alone, and in the same order, they give the same
        model.
    converged_ : bool
        Whether the last pass made no mistake.
    """

    def __init__(
        self,
        *,
        max_iter: int = 1000,
        average: bool = False,
        shuffle: bool = False,
        random_state: RandomState = None,
        fit_intercept: bool = True,
        backend: str = "auto",
        verbose: bool | int = False,
    ) -> None:
        self.max_iter = max_iter
        self.average = average
        self.shuffle = shuffle
        self.random_state = random_state
        self.fit_intercept = fit_intercept
        self.backend = backend
        self.verbose = verbose

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        """Train on an array, a memory-mapped array, a sparse matrix or a DataFrame."""
        options = Options(
            learner="perceptron",
            max_iter=self.max_iter,
            average=self.average,
            seed=seed_of(self.random_state) if flag("shuffle", self.shuffle) else None,
            fit_intercept=self.fit_intercept,
            backend=self.backend,
        )
        self._train(self._examples(X, y), options)
        return self


def _sample_weight(given: ArrayLike | None, n_examples: int) -> np.ndarray | None:
    if given is None:
        return None
    given = np.full(n_examples, given) if np.isscalar(given) else given
    weight = check_array(given, ensure_2d=False, dtype=float, copy=True, input_name="sample_weight")
    if weight.shape != (n_examples,):
        raise ValueError(f"sample_weight has shape {weight.shape}, and X has {n_examples:,} rows.")
    if (weight < 0).any():
        raise ValueError(f"sample_weight is negative in row {(weight < 0).argmax()}.")
    return weight


def _class_weight(given: ClassWeight, classes: np.ndarray) -> np.ndarray | None:
    """Those of a dict. Balanced weights are fitted in training, like a table's scaling."""
    if given is None or (isinstance(given, str) and given == "balanced"):
        return None
    if not isinstance(given, Mapping):
        raise ValueError(f"class_weight must be a dict, 'balanced' or None, not {given!r}.")
    labels = classes.tolist()
    if (lacking := [label for label in labels if label not in given]) and given.keys() - set(
        labels
    ):
        raise ValueError(f"The classes {lacking} are not in class_weight, which names others.")
    weight = np.array([given.get(label, 1) for label in labels], float)
    if not (np.isfinite(weight) & (weight >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative, unlike {given!r}.")
    return weight


def _has_words(X: Rows) -> bool:
    return not sparse.issparse(X) and any(
        isinstance(cell, str) for cell in np.asarray(X, object).flat
    )
