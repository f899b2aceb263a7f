"""Three ERMs for the Cantor embeddings, which differ only where a copy has shown only stars."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from linmc._engine import examples_of
from linmc._solvers import MinNorm

from ._embedding import Embedding, Instances, require_embedding


def good_erm(psi: Embedding, X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Weights with no training error, which say "star" until some label names the target.

    With one copy, ln(1/δ)/ε examples are enough for it at any size. On a sample that no Cantor
    hypothesis fits, it returns the weights of least norm or raises `NotSeparableError`.
    """
    return _erm(psi, X, y, _constant_star)


def bad_erm(psi: Embedding, X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Weights with no training error, chosen to be wrong on every point not yet seen.

    It is built to be bad: until some label names the target, it is the star on just those
    shattered points that the sample has. On a sample that no Cantor hypothesis fits, it returns
    the weights of least norm or raises `NotSeparableError`.
    """
    return _erm(psi, X, y, _unseen_points)


def random_erm(
    psi: Embedding,
    X: ArrayLike,
    y: ArrayLike,
    *,
    random_state: int | np.random.Generator | None = None,
) -> np.ndarray:
    """The weights of a Cantor hypothesis, drawn uniformly from those that fit the sample.

    Nobody built it to be bad, and still its need grows with the logarithm of the number of labels.
    On a sample that no Cantor hypothesis fits, it returns the weights of least norm or raises
    `NotSeparableError`.
    """
    rng = np.random.default_rng(random_state)
    return _erm(psi, X, y, lambda psi, instances: psi._draw(instances, rng))


def _constant_star(psi: Embedding, instances: Instances) -> np.ndarray:
    return np.zeros(psi.copies, np.int64)


def _unseen_points(psi: Embedding, instances: Instances) -> np.ndarray:
    target, seen = np.full(psi.copies, 2**psi.n_points - 1), instances.point >= 0
    np.bitwise_and.at(target, instances.copy[seen], ~(1 << instances.point[seen]))
    target[instances.copy[psi._answers(target, instances) > 0]] = 0  # another instance rules it out
    return target


def _erm(
    psi: Embedding, X: ArrayLike, y: ArrayLike, guess: Callable[[Embedding, Instances], np.ndarray]
) -> np.ndarray:
    require_embedding(psi)
    if y is None:
        raise ValueError("y is missing: learning needs labels")
    examples = examples_of(psi, X, y)
    instances, labels = psi._instances(examples), examples.y[:-1]
    if instances is not None:
        target, names = guess(psi, instances), psi._named(labels)
        target[instances.copy[names > 0]] = names[names > 0]
        if (psi._spell(psi._answers(target, instances), instances).ravel() == labels).all():
            return psi._embed(target).ravel()
    return MinNorm().compress(psi, X, y).weights
