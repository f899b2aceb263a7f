"""The estimator for sequences with a label at each position."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets

from linmc._models.estimator import Estimator, read_only
from linmc._models.feature_dicts import are_feature_dicts, vectorise
from linmc._models.labelled import Labelled
from linmc._models.model import Model
from linmc._models.options import Options, flag
from linmc.maps._checks import numbers


class SequenceClassifier(Estimator):
    """Labels whole sequences, such as the letters of a word or the tags of a sentence.

    X is a list of sequences. Each is an array or sparse matrix with a row for each position, or a
    list of feature dicts as in sklearn-crfsuite. y is a list of lists of labels.

    Parameters
    ----------
    learner : "min-norm" or "perceptron"
        With a finite C, the min-norm learner is the structured support vector machine with the
        Hamming loss.
    transitions : "counts", "presence" or None
        The features of pairs of neighbouring labels: how often each pair occurs, whether it
        occurs (short sequences only), or none.
    C, tol, n_devices
        As in `MinNormClassifier`.
    average
        As in `PerceptronClassifier`.
    max_iter, fit_intercept, verbose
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
        C: float | Sequence[float] = 1.0,
        tol: float = 1e-3,
        max_iter: int = 1000,
        average: bool = False,
        fit_intercept: bool = True,
        n_devices: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.learner = learner
        self.transitions = transitions
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.average = average
        self.fit_intercept = fit_intercept
        self.n_devices = n_devices
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
        """Train on sequences and their lists of labels."""
        perceptron = self.learner == "perceptron"
        options = Options(
            learner=self.learner,
            C=1.0 if perceptron else self.C,
            tol=self.tol,
            max_iter=self.max_iter,
            average=flag("average", self.average) and perceptron,
            fit_intercept=self.fit_intercept,
            sequential=True,
            transitions=self.transitions,
        )
        self._forget()
        X, vocabulary = _sequences(X), None
        if not len(X):
            raise ValueError("X has no sequences.")
        if any(map(are_feature_dicts, X)):
            X, columns = vectorise(X)
            vocabulary = tuple(columns)
        X = _matrices(X)
        labels = _labels(X, y)
        if len({isinstance(label, str) for label in labels}) > 1:
            raise ValueError("The labels mix text and numbers. Use one or the other.")
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        words = np.split(codes, np.cumsum([x.shape[0] for x in X[:-1]], dtype=int))
        sample = Labelled(X, words, classes)
        self._train(sample, options, n_devices=self.n_devices, vocabulary=vocabulary)
        return self

    def predict(self, X: Any) -> list[list[Any]]:
        """The best list of labels for each sequence."""
        return self._predict(self._inputs(X))

    def decision_function(self, X: Any) -> list[np.ndarray]:
        """For each sequence, the scores of its positions, before the transitions are added."""
        return [self._fitted.predictor.scores(x) for x in self._inputs(X)]

    def score(self, X: Any, y: Any) -> float:
        """The share of positions that are labelled correctly."""
        X = self._inputs(X)
        if not len(X):
            raise ValueError("X has no sequences.")
        predicted = (label for word in self._predict(X) for label in word)
        return float(np.mean([a == b for a, b in zip(_labels(X, y), predicted, strict=True)]))

    @property
    def transitions_(self) -> np.ndarray:
        """The weight of each class (column) after each class (row); zero without transitions."""
        model = self._fitted
        weights, k = model.predictor.transitions, len(model.classes)
        return read_only(np.zeros((k, k)) if weights is None else weights)

    def __sklearn_tags__(self) -> Any:
        # Not tagged as a classifier, or model selection would try to stratify by lists of labels.
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        return tags

    def _adopt(self, model: Model) -> Self:
        self._columns = {name: column for column, name in enumerate(model.vocabulary or ())}
        return super()._adopt(model)

    def _inputs(self, X: Any) -> Any:
        model, X = self._fitted, _sequences(X)
        if model.vocabulary is not None:
            X = vectorise(X, self._columns)[0]
        elif any(map(are_feature_dicts, X)):
            raise ValueError("X has feature dicts, and this model was fitted on arrays.")
        return _matrices(X, model.n_features)

    def _predict(self, X: Any) -> list[list[Any]]:
        model = self._fitted
        words = model.predictor.predict(X)
        labels = model.classes[np.concatenate([np.zeros(0, int), *words])].tolist()
        return [labels[a:b] for a, b in pairwise(accumulate(map(len, words), initial=0))]


def _sequences(X: Any) -> Any:
    if sparse.issparse(X) or hasattr(X, "columns") or not np.iterable(X):
        raise ValueError(f"X must be a list of sequences, not a {type(X).__name__}.")
    return X if isinstance(X, np.ndarray) else list(X)


def _matrices(X: Any, n_features: int | None = None) -> Any:
    """Each sequence as an array or a CSR matrix, all of one width."""
    if isinstance(X, np.ndarray) and X.ndim == 3:  # stays in one piece, as it may be on disk
        _matrices(list(X[:1]), n_features)
        return numbers(X)
    matrices = [numbers(x, f"Sequence {number}") for number, x in enumerate(X)]
    for number, x in enumerate(matrices):
        if x.shape[:1] == (0,):
            raise ValueError(f"Sequence {number} is empty.")
        if x.ndim != 2:
            raise ValueError(
                f"Sequence {number} has shape {x.shape}. X must be a list of sequences, each with "
                "a row of features for each position."
            )
        n_features = x.shape[1] if n_features is None else n_features
        if x.shape[1] != n_features:
            raise ValueError(f"Sequence {number} has {x.shape[1]:,} features, not {n_features:,}.")
    return matrices


def _labels(X: Any, y: Any) -> list[Any]:
    """The labels of all positions, one sequence after another."""
    if not np.iterable(y):
        raise ValueError(f"y must be a list of lists of labels, not {y!r:.40}.")
    y = list(y)
    if len(X) != len(y):
        raise ValueError(f"X has {len(X):,} sequences, and y has {len(y):,}.")
    labels: list[Any] = []
    for number, (x, word) in enumerate(zip(X, y, strict=True)):
        if not np.iterable(word):
            raise ValueError(f"Sequence {number} needs a list of labels, not {word!r}.")
        word = word.tolist() if isinstance(word, np.ndarray) else list(word)
        if len(word) != x.shape[0]:
            raise ValueError(
                f"Sequence {number} has {x.shape[0]:,} positions and {len(word):,} labels."
            )
        labels += word
    return labels
