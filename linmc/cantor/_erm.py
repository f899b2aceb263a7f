"""Two ERMs for the Cantor embeddings. They differ only where a copy has shown nothing but stars."""

from collections.abc import Callable
from typing import Any

import numpy as np

from linmc._learners import MinNorm

from ._embedding import Embedding, Instances


def good_erm(psi: Embedding, X: Any, y: Any) -> np.ndarray:
    """Weights with no training error, which say "star" until some label names the target.

    With one copy, ln(1/δ)/ε examples are enough for it at any size. On a sample that no Cantor
    hypothesis fits, it returns the weights of least norm or raises `NotSeparableError`.
    """
    return _erm(psi, X, y, _constant_star)


def bad_erm(psi: Embedding, X: Any, y: Any) -> np.ndarray:
    """Weights with no training error, chosen to be wrong on every point not yet seen.

    It is built to be bad: until some label names the target, it is the star on just those
    shattered points that the sample has. On a sample that no Cantor hypothesis fits, it returns
    the weights of least norm or raises `NotSeparableError`.
    """
    return _erm(psi, X, y, _unseen_points)


def _constant_star(psi: Embedding, instances: Instances) -> np.ndarray:
    return np.zeros(psi.copies, np.int64)


def _unseen_points(psi: Embedding, instances: Instances) -> np.ndarray:
    target, seen = np.full(psi.copies, 2**psi.n_points - 1), instances.point >= 0
    np.bitwise_and.at(target, instances.copy[seen], ~(1 << instances.point[seen]))
    target[instances.copy[psi._answers(target, instances) > 0]] = 0  # another instance rules it out
    return target


def _erm(
    psi: Embedding, X: Any, y: Any, guess: Callable[[Embedding, Instances], np.ndarray]
) -> np.ndarray:
    if not isinstance(psi, Embedding):
        raise ValueError(f"psi must be an embedding from linmc.cantor, not {type(psi).__name__}")
    if y is None:
        raise ValueError("y is missing: learning needs labels")
    examples = psi._examples(X, y)
    instances, labels = psi._instances(examples), examples.y[:-1]
    if instances is not None:
        target, names = guess(psi, instances), psi._named(labels)
        target[instances.copy[names > 0]] = names[names > 0]
        if (psi._spell(psi._answers(target, instances), instances).ravel() == labels).all():
            return psi._embed(target).ravel()
    return MinNorm().compress(psi, X, y).weights
