"""All that is known of a trained model, apart from any interface to it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linmc._base.labelled import Labelled, LabelledSequences
from linmc._certificates import Count, Proof, Reserve, Share, Size, Stored
from linmc._features import Embedding, Encoder, Vocabulary
from linmc._learners import Learner, Options, Solution, learner_of
from linmc._model.predictor import Predictor, predictor_of
from linmc._schema.features import Attributes
from linmc._schema.schema import Schema

_FEWEST_ROUNDED = 10_000  # weights. Fewer take little room as they are

Reading = dict[str, str | bool | list[str]]
"""The options of `linmc.datasets.read` that were given."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Provenance:
    """What a model holds of its training data, for the audit and for `evaluate`. No example."""

    shares: tuple[tuple[int, str], ...]  # the number and digest of each file's training examples
    is_sparse: bool
    reserved_digest: str | None = None
    example_weight: np.ndarray | None = None  # class weight × sample weight
    class_weight: np.ndarray | None = None
    sketch: np.ndarray | None = None
    coarse: bool = False
    independent: bool = False  # on the user's word
    group: str | None = None  # the column
    group_guessed: bool = False
    groups: np.ndarray | None = None  # of each example, where no column holds them

    @property
    def is_grouped(self) -> bool:
        return self.group is not None or self.groups is not None


class Counts(NamedTuple):
    """Of one class, or of one type of entity."""

    true: Count
    predicted: Count
    right: Count

    @property
    def errors(self) -> int:
        return self.true - self.right

    def scores(self) -> dict[str, float]:
        """Precision, recall and F1. A share of nothing is 0, as in scikit-learn and conlleval."""
        return {
            "precision": self.right / max(self.predicted, 1),
            "recall": self.right / max(self.true, 1),
            "f1": 2 * self.right / max(self.true + self.predicted, 1),
        }


class Summary(Stored, frozen=True):
    """What `train` measured for its report."""

    n_labels: Size  # of the examples trained on, like the errors
    wrong_labels: Count
    wrong_examples: Count
    commonest: Count  # the class of the baseline, which gives it to every row or position
    baseline_error: Share  # of whole examples
    baseline_share: Share  # of an example's labels, on average
    by_class: tuple[Counts, ...]  # on the reserve if it is a test set, else on the training rows


@dataclass(frozen=True)
class Run:
    """How training went. It is not stored."""

    device: str | None = None
    seconds: float | None = None
    cross_validation: dict[float, float] = field(default_factory=dict)  # the error, by C


@dataclass(frozen=True, eq=False, kw_only=True)
class Record:
    """With a reserve, the solution is about the rows of the last fit, and numbers them so."""

    options: Options
    classes: np.ndarray
    schema: Schema
    reading: Reading | None  # None if an estimator was fitted, which takes features as they come
    encoder: Encoder | None
    solution: Solution
    provenance: Provenance
    proof: Proof
    reserve: Reserve | None = None
    delta: float = 0.05  # of the report
    summary: Summary | None = None
    run: Run = field(default_factory=Run)
    old_rules: bool = False  # it was certified in format 1 or 2, with no regard to groups or copies
    old_file: bool = False  # and it was read from a file of that format

    @cached_property
    def learner(self) -> Learner:
        return learner_of(self.options)

    @cached_property
    def predictor(self) -> Predictor:
        shape = self.n_features, len(self.classes)
        return predictor_of(self.options, *shape, self.solution.weights, self.proof.guarantee)

    @cached_property
    def vocabulary(self) -> Vocabulary | None:
        """That of feature dicts, if the model takes them."""
        features = self.schema.features
        return Vocabulary(features.vocabulary) if isinstance(features, Attributes) else None

    @property
    def kind(self) -> type[Labelled]:
        return LabelledSequences if self.options.sequential else Labelled

    @cached_property
    def n_features(self) -> int:
        return (self.encoder or self.schema).n_features

    @cached_property
    def is_rounded(self) -> bool:
        """Whether the weights went through the shrinking.

        Zeros do not count, since the features that only the reserve has would add some.
        """
        if self.options.max_size is not None or self.options.exact:
            return self.options.max_size is not None
        return int(np.count_nonzero(self.solution.weights.values)) >= _FEWEST_ROUNDED

    @property
    def embedding(self) -> Embedding | None:
        return self.encoder.embedding if self.encoder else None

    @property
    def n_trained(self) -> int:
        return sum(size for size, _ in self.provenance.shares)

    @property
    def n_examples(self) -> int:
        return self.reserve.n_examples if self.reserve else self.n_trained

    @cached_property
    def feature_names(self) -> list[str] | None:
        return (self.encoder or self.schema).feature_names

    def spelt(self, classes: np.ndarray | None = None) -> list[str]:
        """Its classes, or these, as the training data wrote them."""
        labels = (self.classes if classes is None else classes).tolist()
        spellings = self.schema.spell(labels)
        return [
            own if isinstance(own, str) else s for own, s in zip(labels, spellings, strict=True)
        ]

    def __getstate__(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in self.__dataclass_fields__}
