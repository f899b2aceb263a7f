"""The fitted attributes that a `Model` and the estimators share: read-only views of a record."""

import os
from typing import TypeVar

import numpy as np

from linmc._model.file import write_record
from linmc._model.record import Record
from linmc._schema.features import Columns
from linmc._schema.schema import Schema

T = TypeVar("T")


class FittedAttributes:
    @property
    def record(self) -> Record:
        raise NotImplementedError

    @property
    def schema(self) -> Schema:
        """For `linmc.datasets.read(path, like=self)`."""
        return self.record.schema

    def risk_bound(self, delta: float = 0.05) -> float:
        """The error on new data is at most this, with probability 1 - `delta`.

        The examples, or their groups, must be independent draws from the source of the new data.
        For sequences the error is the share with any wrong label. A soft margin without a reserve
        gives 1, and warns, unless its duality gap proves less. Where the bound is void, a
        ValueError gives the reason.
        """
        return self.record.proof.certificate.bound(delta)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file for `linmc.load` and the `linmc` command."""
        write_record(self.record, path)

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in the order of the scores."""
        return self.record.classes

    @property
    def coef_(self) -> np.ndarray:
        """A row of weights for each class; with two classes, the one row w₁ − w₀."""
        return _read_only(self.record.predictor.coef)

    @property
    def intercept_(self) -> np.ndarray:
        """The weight of the constant feature for each row of `coef_`."""
        return _read_only(self.record.predictor.intercept)

    @property
    def transitions_(self) -> np.ndarray:
        """The weight of each class (column) after each class (row); zero without transitions."""
        record = self.record
        _require(record.options.sequential, "Only a model of sequences has transitions.")
        weights, k = record.predictor.transitions, len(record.classes)
        return _read_only(np.zeros((k, k)) if weights is None else weights)

    @property
    def feature_names_(self) -> np.ndarray:
        """A name for each column of `coef_`, where the features have names."""
        _require(self.record.feature_names, "The features of this model have no names.")
        return np.array(self.record.feature_names, dtype=object)

    @property
    def support_(self) -> np.ndarray:
        """The numbers of the examples kept, among those trained on; sorted and distinct."""
        _require(self.record.learner.keeps, "The logistic learner keeps no subset of the examples.")
        return _read_only(self.record.solution.kept)

    @property
    def n_iter_(self) -> int:
        """The passes over the data."""
        return self.record.solution.n_iter

    @property
    def converged_(self) -> bool:
        return self.record.solution.converged

    @property
    def backend_(self) -> str:
        """The engine that trained."""
        return self.record.solution.backend

    @property
    def C_(self) -> float:
        """The C that was used."""
        return self._optimised(self.record.solution.C)

    @property
    def objective_(self) -> float | None:
        """Over every class's row of weights. It exceeds its optimum by at most `duality_gap_`."""
        return self._optimised(self.record.solution.objective)

    @property
    def duality_gap_(self) -> float | None:
        return self._optimised(self.record.solution.gap)

    @property
    def margin_(self) -> float:
        """1/‖w‖, for the hard margin and the agnostic scheme."""
        _require(self.record.learner.has_margin, "Only a hard margin has a margin_.")
        return self.record.solution.margin

    def _optimised(self, value: T) -> T:
        _require(self.record.learner.optimises, "The perceptron has no C, objective or gap.")
        return value


def input_names(record: Record) -> list[str] | None:
    """The columns that the model reads from a table, if they have names."""
    if record.encoder:
        return record.encoder.columns
    return record.schema.feature_names if isinstance(record.schema.features, Columns) else None


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise AttributeError(reason)


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
