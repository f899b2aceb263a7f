"""A model's answers, spelt as its training file spelt them."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from linmc._base.arrays import Matrix
from linmc._base.sequences import Sequences
from linmc._models.model import Model

Answer: TypeAlias = str | list[str]  # for a row, or for a sequence

DONT_KNOW = "?"


class Choice(NamedTuple):
    label: Answer
    score: float
    probability: float | None


def class_names(model: Model, classes: np.ndarray | None = None) -> list[str]:
    """Of the model's classes, or of those of a sample that has more."""
    return model.file_schema().spell((model.classes if classes is None else classes).tolist())


def spelt(names: list[str], labels: np.ndarray, X: Matrix | Sequences) -> list[Answer]:
    """An answer for each example of X, from the labels of all its rows or positions."""
    texts = np.array(names, object)[labels].tolist()
    if not isinstance(X, Sequences):
        return texts
    return [texts[a:b] for a, b in pairwise(X.starts.tolist())]


def best_answers(
    model: Model, X: Matrix | Sequences, top: int | None
) -> tuple[Sequence[Answer | None], list[list[Choice]]]:
    """Each example's answer, or None for "don't know"; and its `top` choices, if any."""
    names, ranked = class_names(model), []
    X = Sequences.of(X) if model.options.sequential else X
    if top is None:
        best = spelt(names, model.predictor.labels(X), X)
    else:
        labels, scores, shares = model.predictor.rank(X, top)
        by_example = zip(*(spelt(names, row, X) for row in labels), strict=True)
        probabilities = np.full(scores.shape, None) if shares is None else shares
        ranked = [
            [choice for choice in map(Choice, *row) if choice.score > -np.inf]
            for row in zip(by_example, scores.tolist(), probabilities.tolist(), strict=True)
        ]
        best = [row[0].label for row in ranked]
    if not model.abstains:
        return best, ranked
    return [b if sure else None for b, sure in zip(best, model.answers(X), strict=True)], ranked


def lines(
    model: Model, best: Sequence[Answer | None], ranked: list[list[Choice]]
) -> Iterator[Sequence[str]]:
    """The cells of each line that `predict` prints."""
    if not ranked:
        for answer in best:
            yield from zip([*answer, ""]) if isinstance(answer, list) else [_cells(answer)]
    elif model.options.sequential:
        for readings in ranked:
            yield from map(_scored, readings)
            yield ()
    else:
        for answer, choices in zip(best, ranked, strict=True):
            verdict = _cells(answer) if model.abstains else []
            yield verdict + [cell for choice in choices for cell in _scored(choice)]


def _cells(answer: Answer | None) -> list[str]:
    return answer if isinstance(answer, list) else [DONT_KNOW if answer is None else answer]


def _scored(choice: Choice) -> list[str]:
    number = choice.score if choice.probability is None else choice.probability
    return [*_cells(choice.label), f"{number + 0.0:.6g}"]
