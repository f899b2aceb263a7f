"""What linmc's own estimators share."""

import sys
from collections.abc import Sized
from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import check_random_state

from linmc._base.arguments import integer
from linmc._base.frontend import NotConvergedWarning, warn
from linmc._learners import Options
from linmc._model import FittedAttributes, Model, Record
from linmc._schema.groups import Groups
from linmc._solvers import Job, Progress, State
from linmc._training import Setting, TrainingSet, diagnose, run

RandomState = int | np.random.RandomState | np.random.Generator | None


class Estimator(FittedAttributes, BaseEstimator):
    verbose: bool | int
    _groups: Groups  # of the next fit's examples, from `CertifiedClassifier`

    @property
    def record(self) -> Record:
        return self._fitted.record

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    @property
    def _fitted(self) -> Model:
        try:
            return self._model
        except AttributeError:
            message = f"This {type(self).__name__} is not fitted yet. Call 'fit' before using it."
            raise NotFittedError(message) from None

    def _forget(self) -> None:
        """Drop the last fit, so that one that fails cannot leave it looking like its result."""
        for name in [name for name in vars(self) if name == "_model" or name.endswith("_")]:
            delattr(self, name)

    def _train(
        self,
        data: TrainingSet,
        options: Options,
        n_devices: int | None = None,
        start: State | None = None,
    ) -> State:
        """Fit, and return the state for a warm start."""
        if n_devices is not None:
            n_devices = integer("n_devices", n_devices)
        data = replace(data, groups=self.__dict__.pop("_groups", data.groups))
        job = Job(n_devices=n_devices, start=start, report=_print if self.verbose else None)
        trained = run(data, options, None, 0.05, Setting(job))
        record = trained.record
        self._model: Model = Model(record)
        self.n_features_in_ = record.n_features
        if self.verbose:
            outcome = "converged" if self.converged_ else "stopped"
            kept = f": {len(record.solution.kept):,} kept" if record.learner.keeps else ""
            print(f"{outcome} at pass {self.n_iter_}{kept}", file=sys.stderr)
        for warning in diagnose(trained):
            warn(
                ConvergenceWarning(*warning.args)
                if isinstance(warning, NotConvergedWarning)
                else warning
            )
        return trained.fit.state if trained.fit else {}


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
    if (missing := np.flatnonzero(pd.isna(y if isinstance(y, Sized) else np.asarray(y)))).size:
        raise ValueError(
            f"The label of row {missing[0]} is missing (None or NaN). Fill it in, or remove the "
            "example."
        )
    dtype = getattr(getattr(y, "dtype", None), "numpy_dtype", None)
    return np.asarray(y, dtype) if dtype is not None and dtype.kind in "biu" else y


def _print(progress: Progress) -> None:
    print(f"pass {progress.n_iter}: {progress.summary}", file=sys.stderr)
