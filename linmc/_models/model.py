"""A trained model, apart from any interface to it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from linmc._models.certificate import Certificate
from linmc._models.options import Options
from linmc._models.predictor import Predictor
from linmc.datasets._features import Columns, Positions
from linmc.datasets._schema import Schema


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """All that a model file holds."""

    options: Options
    classes: np.ndarray
    n_features: int

    weights: np.ndarray  # in the order of the feature map
    kept: np.ndarray
    converged: bool
    n_iter: int
    C: float  # the one of `options.C` that was chosen
    objective: float | None  # minimum norm only, like the gap
    gap: float | None
    certificate: Certificate

    # The training data, for the audit.
    shares: tuple[tuple[int, str], ...]  # the number of examples and the digest of each file
    is_sparse: bool
    example_weight: np.ndarray | None = None  # class weight × sample weight
    class_weight: np.ndarray | None = None

    # What the features are, where they have more than a position.
    feature_names: tuple[str, ...] | None = None  # the columns of a DataFrame
    vocabulary: tuple[str, ...] | None = None  # the names in feature dicts
    schema: Schema | None = None  # of the training file
    reading: dict[str, Any] = field(default_factory=dict)  # the options it was read with

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.options, self.n_features, len(self.classes), self.weights)

    @property
    def margin(self) -> float:
        """1/‖v‖: the distance from the origin to the hull of the atoms, for a hard margin."""
        norm = float(np.linalg.norm(self.weights))
        return 1 / norm if norm else 0.0

    def file_schema(self) -> Schema:
        """How to read files for this model. One fitted in Python takes columns as they come."""
        if self.schema:
            return self.schema
        if self.vocabulary is not None:
            raise ValueError(
                "This model was fitted on feature dicts, which no file can supply. "
                "Use it from Python, with linmc.load."
            )
        spellings = tuple(map(str, self.classes.tolist()))
        if self.feature_names is None:
            return Schema(spellings, Positions(self.n_features, self.options.sequential))
        n = self.n_features
        return Schema(spellings, Columns(n + 1, (*self.feature_names, "label"), n, ()))
