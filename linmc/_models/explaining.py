"""Why a model gives its answer, and which labels it doubts. A row is a sequence of length 1."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linmc._base.arrays import Matrix
from linmc._base.sequences import Sequences, offsets
from linmc._models.labelled import Labelled
from linmc._models.model import Model


class Contribution(NamedTuple):
    feature: str
    value: float
    contribution: float  # the value × (its weight for the label − its weight for the rival)


class Explanation(NamedTuple):
    label: np.ndarray
    rival: np.ndarray
    lead: float
    contributions: list[Contribution]  # largest in size first; they sum to the lead


def explain(model: Model, rows: Matrix, classes: list[str]) -> Explanation:
    """For one row, or the rows of one sequence. `classes` spells the labels."""
    sequential = model.options.sequential
    ranking = model.predictor.rank(
        Sequences(rows, offsets(rows.shape[:1])) if sequential else rows, 2
    )
    (label, rival), (best, second) = ranking.labels, ranking.scores[0].tolist()
    if second == -np.inf:
        raise ValueError("The constraints allow only one reading of this sequence.")
    terms = [*_features(model, sparse.csr_matrix(rows), label, rival)]
    terms += _transitions(model, label, rival, classes)
    terms.sort(key=lambda term: -abs(term.contribution))
    return Explanation(label, rival, best - second, terms)


def margins(model: Model, sample: Labelled) -> tuple[np.ndarray, np.ndarray]:
    """Each example's lead over its best rival, and the rivals' labels, all in one array.

    The lead is −inf where the model does not know the label.
    """
    predictor, starts = model.predictor, sample.starts
    known = sample.labels < len(model.classes)
    labels = sample.labels * known
    own = np.add.reduceat(
        np.where(known, predictor.scores_of(sample.rows, labels), -np.inf), starts[:-1]
    )
    if predictor.transitions is not None:
        owners, pairs = _pairs(model, labels, starts)
        own += np.bincount(owners, predictor.transitions.flat[pairs], len(own))
    words, scores, _ = predictor.rank(sample.X, 2)
    best, second = words[0], words[1]
    is_best = np.logical_and.reduceat(best == sample.labels, starts[:-1])
    rivals = np.where(np.repeat(is_best, np.diff(starts)), second, best)
    return own - np.where(is_best, scores[:, 1], scores[:, 0]), rivals


def _features(
    model: Model, rows: sparse.csr_matrix, label: np.ndarray, rival: np.ndarray
) -> Iterator[Contribution]:
    names, weights = model.names, model.predictor.by_class
    for position in np.flatnonzero(label != rival):
        prefix = f"position {position}: " if model.options.sequential else ""
        row, difference = rows[position], weights[label[position]] - weights[rival[position]]
        for column, value in zip(row.indices.tolist(), row.data.tolist(), strict=True):
            name = names[column] if names else f"x{column}"
            yield Contribution(prefix + name, value, value * float(difference[column]))
        if model.options.fit_intercept:
            yield Contribution(f"{prefix}(intercept)", 1.0, float(difference[-1]))


def _transitions(
    model: Model, label: np.ndarray, rival: np.ndarray, classes: list[str]
) -> Iterator[Contribution]:
    """A pair's value is how much more the label has of it than the rival."""
    if (weights := model.predictor.transitions) is None:
        return
    ours, theirs = (
        np.bincount(_pairs(model, word, offsets([len(word)]))[1], minlength=weights.size)
        for word in (label, rival)
    )
    surplus = (ours - theirs).reshape(weights.shape).astype(float)
    for before, after in np.argwhere(surplus):
        value, name = float(surplus[before, after]), f"{classes[before]} -> {classes[after]}"
        yield Contribution(name, value, value * float(weights[before, after]))


def _pairs(model: Model, labels: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of neighbouring labels that Ψ counts: the sequence of each, and its number."""
    k = len(model.classes)
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    keys = ((owners[1:] * k + labels[:-1]) * k + labels[1:])[owners[1:] == owners[:-1]]
    return np.divmod(np.unique(keys) if model.options.transitions == "presence" else keys, k * k)
