"""The estimator for sequences with a label at each position."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, repeat
from numbers import Number
from typing import Self, TypeAlias, TypeVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets

from linmc._base.arguments import flag, integer
from linmc._base.arrays import Matrix
from linmc._base.sequences import Sequences, as_list, locate
from linmc._features.feature_dicts import (
    Arrays,
    Vocabulary,
    are_feature_dicts,
    as_matrix,
    vectorise,
)
from linmc._models.estimator import Estimator, RandomState, read_only, require_labels, seed_of
from linmc._models.labelled import Labelled
from linmc._models.model import Model
from linmc._models.options import Constraints, Label, Options, candidates

T = TypeVar("T")
Inputs: TypeAlias = Iterable[object]
Tagging: TypeAlias = Iterable[Iterable[Label]]


class SequenceClassifier(Estimator):
    """Labels whole sequences, such as the letters of a word or the tags of a sentence.

    X is a list of sequences. Each is an array or sparse matrix with a row for each position, or a
    list of feature dicts as in sklearn-crfsuite. y is a list of lists of labels. At prediction a
    sequence may be empty.

    Parameters
    ----------
    learner : "min-norm", "perceptron" or "logistic"
        With a finite C, the min-norm learner is the structured support vector machine with the
        Hamming loss. The logistic learner is a conditional random field.
    transitions : "counts", "presence" or None
        The features of pairs of neighbouring labels: how often each pair occurs, whether it
        occurs, or none. "presence" needs a search, which gives up on a sequence when its budget
        of work is spent, and is not for the logistic learner.
    constraints : "bio" or list of pairs, optional
        With "bio", I-X follows only B-X or I-X, and never comes first. A list names the pairs
        (before, after) that are forbidden. They hold in training and in every decoding.
    C, tol, agnostic, n_devices
        As in `MinNormClassifier`.
    average, shuffle, random_state
        As in `PerceptronClassifier`.
    max_iter, fit_intercept, backend, verbose
        As in both.

    Attributes
    ----------
    transitions_ : array
        Row i and column j hold the weight of class j after class i.
    support_ : array
        The numbers of the sequences kept.

    The other attributes are those of the flat estimator with the same learner.
    """

    def __init__(
        self,
        *,
        learner: str = "min-norm",
        transitions: str | None = "counts",
        constraints: Constraints = None,
        C: float | Sequence[float] | str = 1.0,
        tol: float = 1e-3,
        max_iter: int = 1000,
        agnostic: bool = False,
        average: bool = False,
        shuffle: bool = False,
        random_state: RandomState = None,
        fit_intercept: bool = True,
        n_devices: int | None = None,
        backend: str = "auto",
        verbose: bool | int = False,
    ) -> None:
        self.learner = learner
        self.transitions = transitions
        self.constraints = constraints
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.agnostic = agnostic
        self.average = average
        self.shuffle = shuffle
        self.random_state = random_state
        self.fit_intercept = fit_intercept
        self.n_devices = n_devices
        self.backend = backend
        self.verbose = verbose

    def fit(self, X: Inputs, y: Tagging) -> Self:
        """Train on sequences and their lists of labels."""
        perceptron = self.learner == "perceptron"
        shuffled = flag("shuffle", self.shuffle) and perceptron
        options = Options(
            learner=self.learner,
            C=candidates(1.0 if perceptron else self.C),
            tol=self.tol,
            max_iter=self.max_iter,
            agnostic=self.agnostic,
            average=flag("average", self.average) and perceptron,
            seed=seed_of(self.random_state) if shuffled else None,
            fit_intercept=self.fit_intercept,
            sequential=True,
            transitions=self.transitions,
            constraints=self.constraints,
            backend=self.backend,
        )
        self._forget()
        X, vocabulary = _whole_or_list(X), None
        if not len(X):
            raise ValueError("X has no sequences.")
        if _has_feature_dicts(X):
            X, vocabulary = vectorise(as_list(X))
        sequences = Sequences.of(X)
        classes, codes = _numbered(_labels(y, sequences.starts))
        sample = Labelled(sequences, sequences.split(codes), classes)
        self._train(sample, options, n_devices=self.n_devices, vocabulary=vocabulary)
        return self

    def predict(self, X: Inputs) -> list[list[Label]]:
        """The best list of labels for each sequence."""
        return _split(*self._decode(X))

    def predict_best(self, X: Inputs, n: int) -> list[list[tuple[list[Label], float]]]:
        """For each sequence its n best readings as (labels, score), or all if there are fewer."""
        rows, starts = self._rows(X)
        best, scores = self._fitted.predictor.decoder.n_best(rows, starts, integer("n", n))
        readings = zip(*(_split(row, starts) for row in self._labels[best].tolist()), strict=True)
        return [
            [reading for reading in zip(*own, strict=True) if reading[1] > -np.inf]
            for own in zip(readings, scores.tolist(), strict=True)
        ]

    def predict_marginals(self, X: Inputs) -> list[list[dict[Label, float]]]:
        """For each position of each sequence, the probability of each label."""
        model = self._fitted
        if not model.options.logistic:
            raise ValueError("Only a model fitted with learner='logistic' has probabilities.")
        rows, starts = self._rows(X)
        table = model.predictor.decoder.marginals(rows, starts)[0].tolist()
        return _split([*map(dict, map(zip, repeat(self._labels.tolist()), table))], starts)

    def decision_function(self, X: Inputs) -> list[np.ndarray]:
        """For each sequence, the scores of its positions, before the transitions are added."""
        model, (rows, starts) = self._fitted, self._rows(X)
        matrix = as_matrix(rows, model.n_features) if isinstance(rows, tuple) else rows
        return Sequences(matrix, starts).split(model.predictor.scores(matrix))

    def score(self, X: Inputs, y: Tagging) -> float:
        """The share of positions that are labelled correctly."""
        predicted, starts = self._decode(X)
        if not predicted:
            raise ValueError("X has no sequences, or only empty ones.")
        labels, known = _labels(y, starts), predicted[0]
        for label in set(labels):
            if isinstance(label, str) != isinstance(known, str):
                raise ValueError(
                    f"y has the label {label!r}, and the model's are like {known!r}. Their types "
                    "must agree: text is never equal to a number."
                )
        return sum(a == b for a, b in zip(labels, predicted, strict=True)) / len(labels)

    @property
    def transitions_(self) -> np.ndarray:
        """The weight of each class (column) after each class (row); zero without transitions."""
        model = self._fitted
        weights, k = model.predictor.transitions, len(model.classes)
        return read_only(np.zeros((k, k)) if weights is None else weights)

    def __sklearn_tags__(self) -> Tags:
        # Not tagged as a classifier, or model selection would try to stratify by lists of labels.
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        return tags

    def _adopt(self, model: Model) -> Self:
        self._vocabulary = None if model.vocabulary is None else Vocabulary(model.vocabulary)
        self._labels = model.classes.astype(object)
        return super()._adopt(model)

    def _decode(self, X: Inputs) -> tuple[list[Label], np.ndarray]:
        """The best labels of all positions, and where the sequences start."""
        rows, starts = self._rows(X)
        return self._labels[self._model.predictor.decoder.decode(rows, starts)].tolist(), starts

    def _rows(self, X: Inputs) -> tuple[Matrix | Arrays, np.ndarray]:
        """The features of all positions, and where the sequences start."""
        model = self._fitted
        if self._vocabulary is not None:
            return self._vocabulary.encode(X if type(X) is list else as_list(X))
        X = _whole_or_list(X)
        if _has_feature_dicts(X):
            raise ValueError(
                "X has feature dicts or words, and this model was fitted on arrays. If it was "
                "trained on a file, read the new one with linmc.datasets.read(path, like=model)."
            )
        sequences = model.predictor.sequences(X)
        return sequences.rows, sequences.starts


def _whole_or_list(X: Inputs) -> np.ndarray | Sequences | list:
    """What is in one piece stays so, as it may be on disk."""
    return X if isinstance(X, np.ndarray | Sequences) else as_list(X)


def _has_feature_dicts(X: np.ndarray | Sequences | list) -> bool:
    if isinstance(X, Sequences) or (isinstance(X, np.ndarray) and X.dtype != object):
        return False
    return any(map(are_feature_dicts, X))


def _split(values: list[T], starts: np.ndarray) -> list[list[T]]:
    return [values] if len(starts) == 2 else [values[a:b] for a, b in pairwise(starts.tolist())]


def _labels(y: Tagging, starts: np.ndarray) -> list[Label]:
    """The labels of all positions, one sequence after another."""
    if not np.iterable(y):
        raise ValueError(f"y must be a list of lists of labels, not {y!r:.40}.")
    words, lengths = list(y), np.diff(starts).tolist()
    if len(lengths) != len(words):
        raise ValueError(f"X has {len(lengths):,} sequences, and y has {len(words):,}.")
    labels: list[Label] = []
    for number, (length, word) in enumerate(zip(lengths, words, strict=True)):
        if not np.iterable(word):
            raise ValueError(f"Sequence {number} needs a list of labels, not {word!r}.")
        own = word.tolist() if isinstance(word, np.ndarray) else list(word)
        if len(own) != length:
            raise ValueError(f"Sequence {number} has {length:,} positions and {len(own):,} labels.")
        labels += own
    if kinds := set(map(type, labels)) - {str, int}:
        require_labels(np.fromiter(labels, object, len(labels)), lambda row: locate(starts, row))
    for kind in kinds:
        if not issubclass(kind, str | Number | np.bool_):
            place = locate(starts, [*map(type, labels)].index(kind))
            raise ValueError(f"The label of {place} is a {kind.__name__}, not a text or a number.")
    return labels


def _numbered(labels: list[Label]) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and the number of each label among them."""
    distinct = list(dict.fromkeys(labels))
    if len({isinstance(label, str) for label in distinct}) > 1:
        raise ValueError("The labels mix text and numbers. Use one or the other.")
    if not isinstance(distinct[0], str):
        check_classification_targets(labels)
    classes, numbers = np.unique(distinct, return_inverse=True)
    number = dict(zip(distinct, numbers.tolist(), strict=True))
    return classes, np.fromiter(map(number.__getitem__, labels), np.intp, len(labels))
