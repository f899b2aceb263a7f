"""What the three estimators share: a `Model` behind scikit-learn's conventions."""

import os
import sys
import warnings
from collections.abc import Callable, Sized
from dataclasses import replace
from itertools import chain
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_array, check_random_state

from linmc._base.arguments import integer
from linmc._base.sequences import Sequences, as_list
from linmc._features.feature_dicts import Vocabulary, as_matrix
from linmc._models.doubts import PYTHON, copies, doubts, shortfall
from linmc._models.labelled import Labelled
from linmc._models.model import Model
from linmc._models.model_file import write_model
from linmc._models.options import Options
from linmc._models.training import train
from linmc._schema.schema import Schema
from linmc._solvers.records import Job, Progress, State

RandomState = int | np.random.RandomState | np.random.Generator | None


class Estimator(BaseEstimator):
    """The fitted attributes are read-only views of the model, which its certificate describes."""

    verbose: bool | int

    def risk_bound(self, delta: float = 0.05) -> float:
        """The error on new data is at most this, with probability 1 - `delta`.

        The examples must be independent draws from the source of the new data, and the options
        and features must not have been chosen by looking at them. For sequences the error is the
        share with any wrong label. With a finite C the bound is approximate, since the fit stops
        at a tolerance. Where it is void, a ValueError gives the reason.
        """
        return self._fitted.certificate.bound(delta)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file for `linmc.load` and the `linmc` command."""
        write_model(self._fitted, path)

    @property
    def coef_(self) -> np.ndarray:
        """A row of weights for each class; with two classes, the one row w₁ − w₀."""
        return read_only(self._fitted.predictor.coef)

    @property
    def intercept_(self) -> np.ndarray:
        """The weight of the constant feature for each row of `coef_`."""
        return read_only(self._fitted.predictor.intercept)

    @property
    def support_(self) -> np.ndarray:
        """The row numbers of the examples kept, sorted and distinct."""
        if self._fitted.options.logistic:
            raise AttributeError("The logistic learner keeps no subset of the examples.")
        return read_only(self._fitted.kept)

    @property
    def feature_names_(self) -> np.ndarray:
        """A name for each column of `coef_`, where the features have names."""
        if (names := self._fitted.names) is None:
            raise AttributeError("The features of this model have no names.")
        return np.array(names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    @property
    def _fitted(self) -> Model:
        if "_model" not in vars(self):
            raise NotFittedError(
                f"This {type(self).__name__} is not fitted yet. Call 'fit' before using it."
            )
        return self._model

    @property
    def _schema(self) -> Schema:
        """For `linmc.datasets.read(path, like=self)`."""
        return self._fitted.file_schema()

    def _forget(self) -> None:
        """Drop the last fit, so that one that fails cannot leave it looking like its result."""
        for name in [name for name in vars(self) if name == "_model" or name.endswith("_")]:
            delattr(self, name)

    def _train(
        self,
        sample: Labelled,
        options: Options,
        *,
        n_devices: int | None = None,
        start: State | None = None,
        class_weight: np.ndarray | None = None,
        feature_names: tuple[str, ...] | None = None,
        vocabulary: tuple[str, ...] | None = None,
    ) -> State:
        """Fit, and return the state for a warm start. The last three are kept in the model."""
        if n_devices is not None:
            n_devices = integer("n_devices", n_devices)
        job = Job(n_devices=n_devices, start=start, report=_print if self.verbose else None)
        model, fit = train(sample, options, job)
        model = replace(
            model, class_weight=class_weight, feature_names=feature_names, vocabulary=vocabulary
        )
        self._adopt(model)
        if self.verbose:
            outcome = "converged" if model.converged else "stopped"
            kept = "" if options.logistic else f": {len(model.kept):,} kept"
            print(f"{outcome} at pass {model.n_iter}{kept}", file=sys.stderr)
        if reason := shortfall(model, fit, sample, PYTHON):
            warnings.warn(reason, ConvergenceWarning, stacklevel=3)
        for doubt in *doubts(model, sample, PYTHON), not model.certificate.void and copies(sample):
            if doubt:
                warnings.warn(doubt, stacklevel=3)
        return fit.state

    def _encoded(self, X: object, y: np.ndarray | list[list[object]]) -> Labelled:
        """Other examples as the model sees them. The labels that it lacks are one more class."""
        model = self._fitted
        known, classes = pd.Index(model.classes), np.array([*model.classes, None], object)
        if isinstance(y, np.ndarray):  # get_indexer gives −1 for a label that the model lacks
            rows = check_array(X, accept_sparse="csr", ensure_all_finite=False)
            return Labelled(rows, known.get_indexer(y) % len(classes), classes)
        if model.vocabulary is None:
            words = Sequences.of(X)
        else:
            arrays, starts = Vocabulary(model.vocabulary).encode(as_list(X))
            words = Sequences(as_matrix(arrays, model.n_features), starts)
        codes = known.get_indexer(list(chain.from_iterable(y))) % len(classes)
        return Labelled(words, words.split(codes), classes)

    def _adopt(self, model: Model) -> Self:
        self._model = model
        self.classes_ = model.classes
        self.n_features_in_ = len(model.encoder.columns) if model.encoder else model.n_features
        self.n_iter_ = model.n_iter
        self.converged_ = model.converged
        self.backend_ = model.backend
        if names := model.encoder.columns if model.encoder else model.feature_names:
            self.feature_names_in_ = np.array(names, dtype=object)
        if not model.options.perceptron:
            self.C_ = model.C
            self.objective_ = model.objective
            self.duality_gap_ = model.gap
        if model.options.hard or model.options.agnostic:
            self.margin_ = model.margin
        return self


def model_of(estimator: Estimator) -> Model:
    """What a fitted estimator would save."""
    return estimator._fitted


def seed_of(random_state: RandomState) -> int:
    """One integer that stands for a `random_state`, and can be stored."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def as_labels(y: ArrayLike) -> ArrayLike:
    """y, with no label missing. NumPy would turn pandas' own integers and booleans into floats."""
    if y is None or sparse.issparse(y):
        return y
    require_labels(y if isinstance(y, Sized) else np.asarray(y))
    dtype = getattr(getattr(y, "dtype", None), "numpy_dtype", None)
    return np.asarray(y, dtype) if dtype is not None and dtype.kind in "biu" else y


def require_labels(
    labels: ArrayLike | list[object], place: Callable[[int], str] = "row {}".format
) -> None:
    """Refuse None, NaN and pandas' NA, which NumPy would turn into a class or into an error."""
    if (missing := np.flatnonzero(pd.isna(labels))).size:
        raise ValueError(
            f"The label of {place(missing[0])} is missing (None or NaN). Fill it in, or remove the "
            "example."
        )


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def _print(progress: Progress) -> None:
    print(f"pass {progress.n_iter}: {progress.summary}", file=sys.stderr)
