"""The estimator for sequences with a label at each position."""

from collections.abc import Iterable, Sequence
from typing import Self, TypeAlias

import numpy as np
from sklearn.utils import Tags

from linmc._base.arguments import flag
from linmc._certificates import Label
from linmc._learners import Constraints, Options, candidates
from linmc._sklearn.estimator import Estimator, RandomState, seed_of
from linmc._training import TrainingSet, labelled_sequences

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
        self._train(TrainingSet(*labelled_sequences(X, y)), options, self.n_devices)
        return self

    def predict(self, X: Inputs) -> list[list[Label]]:
        """The best list of labels for each sequence."""
        return self._fitted.predict(X)  # type: ignore[return-value]

    def predict_best(self, X: Inputs, n: int) -> list[list[tuple[list[Label], float]]]:
        """For each sequence its n best lists of labels, with their scores; or all, if fewer."""
        return self._fitted.predict_best(X, n)

    def predict_marginals(self, X: Inputs) -> list[list[dict[Label, float]]]:
        """For each position of each sequence, the probability of each label."""
        return self._fitted.predict_marginals(X)

    def decision_function(self, X: Inputs) -> list[np.ndarray]:
        """For each sequence, the scores of its positions, before the transitions are added."""
        return list(self._fitted.decision_function(X))

    def score(self, X: Inputs, y: Tagging) -> float:
        """The share of positions that are labelled correctly."""
        return self._fitted.score(X, y)

    def __sklearn_tags__(self) -> Tags:
        # Not tagged as a classifier, or model selection would try to stratify by lists of labels.
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.target_tags.required = True
        return tags
