"""A trained model, apart from any interface to it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from linmc._models.certificate import Certificate
from linmc._models.labelled import Labelled
from linmc._models.options import Options
from linmc._models.predictor import Predictor
from linmc._models.reserve import Reserve, leads
from linmc._schema.features import Attributes, Columns, Positions
from linmc._schema.schema import Schema

if TYPE_CHECKING:
    from linmc._base.arrays import Matrix
    from linmc._features import Encoder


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
    backend: str  # the engine that trained, on which the audit replays
    reserve: Reserve | None = None  # with one, all else here is about the rows trained on

    # The training data, for the audit.
    shares: tuple[tuple[int, str], ...]  # the number of examples and the digest of each file
    is_sparse: bool
    example_weight: np.ndarray | None = None  # class weight × sample weight
    class_weight: np.ndarray | None = None

    # What the features are, where they have more than a position.
    feature_names: tuple[str, ...] | None = None  # the columns of a DataFrame
    vocabulary: tuple[str, ...] | None = None  # the names in feature dicts
    schema: Schema | None = None  # of the training file
    reading: dict[str, object] = field(default_factory=dict)  # the options it was read with
    encoder: "Encoder | None" = None  # from that file's columns to the features

    cross_validation: dict[float, float] = field(default_factory=dict)  # by C; not stored

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.options, self.n_features, len(self.classes), self.weights)

    @property
    def margin(self) -> float:
        """1/‖v‖: the distance from the origin to the hull of the atoms, for a hard margin."""
        norm = float(np.linalg.norm(self.weights))
        return 1 / norm if norm else 0.0

    @cached_property
    def names(self) -> tuple[str, ...] | None:
        """A name for each feature, if they have names."""
        source = self.encoder or self.schema
        names = source.feature_names if source else None
        return self.vocabulary or self.feature_names or (tuple(names) if names else None)

    @property
    def proof(self) -> Certificate | Reserve:
        """What the model's risk bound rests on."""
        return self.reserve or self.certificate

    @property
    def abstains(self) -> bool:
        return self.reserve is not None and self.reserve.threshold is not None

    def answers(self, X: "Matrix") -> np.ndarray:
        """For each row, whether the model answers it. The rest are "don't know"."""
        if self.reserve is None or self.reserve.threshold is None:
            return np.ones(X.shape[0], bool)
        return leads(self.predictor.scores(X)) > self.reserve.threshold

    def encode(self, X: object) -> "Matrix":
        """The features of examples as `read` gives them."""
        return self.encoder.transform(X) if self.encoder else X

    def after_picks(self, reserve: Reserve) -> Self:
        """This model, whose own certificate is void if it was trained on picked examples."""
        if reserve.n_fits == 1:
            return self
        void = "its training examples were picked for being wrong, and so are not independent"
        return replace(self, certificate=replace(self.certificate, void=void))

    def digest_of(self, sample: Labelled) -> str:
        """That of encoded examples. The labels that the model lacks all count as one."""
        k, y = len(self.classes), sample.y
        y = [word.clip(max=k) for word in y] if sample.sequential else y.clip(max=k)
        return replace(sample, y=y).stored(as_sparse=self.is_sparse).digest

    def was_trained_on(self, sample: Labelled) -> bool:
        """Whether these encoded examples are those of a training file."""
        if (reserve := self.reserve) and reserve.n_examples == len(sample):
            sample = sample.take(reserve.training_rows())
        digests = [digest for size, digest in self.shares if size == len(sample)]
        return bool(digests) and self.digest_of(sample) in digests

    def file_schema(self) -> Schema:
        """How to read files for this model. One fitted in Python takes columns as they come."""
        if self.schema:
            return self.schema
        spellings = tuple(map(str, self.classes.tolist()))
        if self.vocabulary is not None:  # CRFsuite's files name their features as dicts do
            return Schema(spellings, Attributes(self.vocabulary))
        if self.feature_names is None:
            return Schema(spellings, Positions(self.n_features, self.options.sequential))
        n = self.n_features
        return Schema(spellings, Columns(n + 1, (*self.feature_names, "label"), n, ()))
