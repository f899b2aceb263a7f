"""`linmc.Model` and `linmc.load`."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, repeat
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from linmc._base.arguments import integer
from linmc._base.labels import flat_labels
from linmc._base.sequences import Sequences
from linmc._certificates import Cause, Guarantee, Label, NoBound, Proof, Reserve
from linmc._engine import Decoder
from linmc._model.attributes import FittedAttributes, input_names
from linmc._model.file import read_record
from linmc._model.inputs import features_of, positions_of, rows_of
from linmc._model.predictor import SequencePredictor, log_softmax, sets_in
from linmc._model.record import Record
from linmc._model.report import Report

if TYPE_CHECKING:
    from sklearn.utils import Tags

T = TypeVar("T")


class Model(FittedAttributes):
    """A trained model, as `linmc.train` and `linmc.load` return it.

    It takes examples in the form in which it was trained: a table with the same columns, a list
    of texts, an array, a sparse matrix, or a list of sequences. It also takes a file's path. Its
    fitted attributes are those of the estimator with the same learner.
    """

    def __init__(self, record: Record) -> None:
        self._record = record

    @property
    def record(self) -> Record:
        return self._record

    @property
    def report(self) -> Report:
        """What `linmc train` prints: the error, the bound, and how the model came about."""
        return Report(self._record)

    def predict(self, X: object) -> np.ndarray | list[list[Label]]:
        """The label of each row, or None for "don't know". For sequences, a list of lists."""
        record = self._record
        if record.options.sequential:
            rows, starts = positions_of(record, X)
            return _split(self._labels[self._decoder.decode(rows, starts)].tolist(), starts)
        X, guarantee = rows_of(record, X), record.proof.guarantee
        if guarantee is None or not guarantee.abstains:
            return record.classes[record.predictor.labels(X)]
        answered = record.predictor.from_tables(X, guarantee.answered)
        return np.array([*self._labels, None], object)[answered]

    def answers(self, X: object) -> np.ndarray:
        """With `max_error`: False for each row whose answer is "don't know"."""
        guarantee = self._record.proof.guarantee
        if guarantee is None or not guarantee.abstains:
            raise ValueError('This model answers every row. For "don\'t know", set max_error.')
        return self._record.predictor.from_tables(rows_of(self._record, X), guarantee.answers)

    def predict_sets(self, X: object) -> list[list[Label]]:
        """With `max_miss`: for each row the labels that may be right, best first."""
        record, guarantee = self._record, self._record.proof.guarantee
        if guarantee is None or not guarantee.gives_sets:
            raise ValueError("This model gives one label for a row. For sets, set max_miss.")
        found = sets_in(
            guarantee, (table for _, table in record.predictor.tables(rows_of(record, X)))
        )
        return [self._labels[labels].tolist() for labels in found]

    def decision_function(self, X: object) -> np.ndarray | list[np.ndarray]:
        """The score of each class for each row; with two classes, the second's less the first's.

        For each sequence, the scores of its positions, before the transitions are added.
        """
        features, predictor = features_of(self._record, X), self._record.predictor
        if isinstance(features, Sequences):
            return features.split(predictor.scores(features.rows))
        return predictor.scores(features)

    @property
    def predict_proba(self) -> Callable[[object], np.ndarray]:
        """Of the logistic learner: the probability of each class for each row."""
        logarithms = self.predict_log_proba

        def predict_proba(X: object) -> np.ndarray:
            return np.exp(logarithms(X))

        return predict_proba

    @property
    def predict_log_proba(self) -> Callable[[object], np.ndarray]:
        """Their logarithms, which stay finite where they would round to zero."""
        record = self._record
        if record.options.sequential or not record.learner.has_probabilities:
            raise AttributeError("Only the logistic learner on rows has predict_proba.")

        def predict_log_proba(X: object) -> np.ndarray:
            return record.predictor.from_tables(rows_of(record, X), log_softmax)

        return predict_log_proba

    def predict_best(self, X: object, n: int) -> list[list[tuple[list[Label], float]]]:
        """For each sequence its n best lists of labels, with their scores; or all, if fewer."""
        decoder, (rows, starts) = self._decoder, positions_of(self._record, X)
        best, scores = decoder.n_best(rows, starts, integer("n", n))
        ranked = zip(*(_split(row, starts) for row in self._labels[best].tolist()), strict=True)
        return [
            [choice for choice in zip(*own, strict=True) if choice[1] > -np.inf]
            for own in zip(ranked, scores.tolist(), strict=True)
        ]

    def predict_marginals(self, X: object) -> list[list[dict[Label, float]]]:
        """For each position of each sequence, the probability of each label."""
        if not self._record.learner.has_probabilities:
            raise ValueError("Only a model fitted with learner='logistic' has probabilities.")
        decoder, (rows, starts) = self._decoder, positions_of(self._record, X)
        table = decoder.marginals(rows, starts)[0].tolist()
        return _split([*map(dict, map(zip, repeat(self._labels.tolist()), table))], starts)

    def score(self, X: object, y: object, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows or positions whose label is right, answered or not."""
        record = self._record
        X = features_of(record, X)
        best = self._labels[record.predictor.labels(X)]
        if not len(best):
            raise ValueError("X has no examples, or only empty ones.")
        true = flat_labels(y, X).astype(object)
        for label in set(true.tolist()):
            if isinstance(label, str) != isinstance(best[0], str):
                raise ValueError(
                    f"y has the label {label!r}, and the model's are like {best[0]!r}. Their types "
                    "must agree: text is never equal to a number."
                )
        weight = None if sample_weight is None else np.asarray(sample_weight, float)
        return float(np.average(best == true, weights=weight))

    def position_bound(self, delta: float = 0.05) -> float:
        """As `risk_bound`, for the expected share of wrong labels in a sequence.

        Each sequence counts alike, so this is not the error over all positions.
        """
        return position_bound(self._record.proof, self._record.options.sequential, delta)

    @property
    def n_features_in_(self) -> int:
        return self._record.schema.n_features

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns that the model reads from a table."""
        if not (names := input_names(self._record)):
            raise AttributeError("This model takes its columns by position.")
        return np.array(names, dtype=object)

    @property
    def reserved_(self) -> np.ndarray:
        """The row numbers of the reserve, sorted."""
        return self._reserve.rows.copy()

    @property
    def picked_(self) -> np.ndarray:
        """Those of them that some round got wrong."""
        return self._reserve.picked.copy()

    @property
    def coverage_(self) -> float:
        """With `max_error`, the share of the reserve that is answered."""
        return coverage(self._record.proof.guarantee)

    @property
    def estimator_(self) -> "Model":
        """With a reserve: the same weights without it, and so with no bound and no guarantee."""
        cause = Cause.PICKED if self._reserve.n_fits > 1 else Cause.RESERVED
        bare = Proof(NoBound.because(cause))
        return Model(replace(self._record, reserve=None, proof=bare, summary=None))

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        if self._record.options.sequential:
            return Tags(None, TargetTags(required=True))
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def __reduce__(self) -> tuple[type, tuple]:
        return type(self), (self._record,)

    def __repr__(self) -> str:
        record = self._record
        sizes = f"{len(record.classes):,} classes, {record.n_features:,} features"
        return f"<linmc.Model: {record.learner.title(record.solution)}; {sizes}>"

    @property
    def _reserve(self) -> Reserve:
        if self._record.reserve is None:
            raise AttributeError("This model was trained without a reserve.")
        return self._record.reserve

    @cached_property
    def _labels(self) -> np.ndarray:
        return self._record.classes.astype(object)

    @cached_property
    def _decoder(self) -> Decoder:
        if not isinstance(predictor := self._record.predictor, SequencePredictor):
            raise ValueError("That is for a model of sequences, and this is one of rows.")
        return predictor.decoder


def load(path: str | os.PathLike[str]) -> Model:
    """The model in a file that `save` or `linmc train` wrote, in this or any earlier release.

    The file holds only numbers and text, so loading runs no code. A ValueError says what is wrong
    with one that is damaged, of another kind or of a later format.
    """
    return Model(read_record(path))


def position_bound(proof: Proof, sequential: bool, delta: float) -> float:
    if not sequential:
        raise ValueError("position_bound is for sequences. For rows, use risk_bound.")
    proof.certificate.bound(delta)  # which raises where it is void
    if (bound := proof.certificate.share_bound(delta)) is None:
        raise ValueError("The bound on the share of wrong labels needs a reserve, and rounds=0.")
    return bound


def coverage(guarantee: Guarantee | None) -> float:
    if guarantee is None or not guarantee.abstains or guarantee.price is None:
        raise AttributeError("Only a model with max_error has a coverage_.")
    return guarantee.price


def _split(values: list[T], starts: np.ndarray) -> list[list[T]]:
    return [values] if len(starts) == 2 else [values[a:b] for a, b in pairwise(starts.tolist())]
