"""Estimates of the logistic objective's inverse Hessian.

The Hessian is I + Σ cost × (the covariance of the labels) ⊗ x xᵀ. Give every example the same
covariance, and it follows from the features' moments. That costs little, but near the optimum
only the few examples at a class's border count, and a block for each class knows which they are.
"""

from types import ModuleType
from typing import NamedTuple, Protocol

import numpy as np

from linmc._engine import Examples, Float, MapKind, Processes, Vector, some_rows, spectrum

_MOST_IN_BLOCKS = 2**24  # numbers
_MOST_SCORES = 2**21
_TILE = 2**18  # inputs and scores
_ROWS_PER_FEATURE = 8  # that are drawn for a block


class Preconditioner(Protocol):
    def times(self, xp: ModuleType, v: Vector) -> Vector: ...


class Rotated(NamedTuple):
    """Diagonal in the features' eigenbasis."""

    basis: Vector | None  # None for the standard one
    rows: Vector  # for the weights that it turns, label by label
    others: Vector

    def times(self, xp: ModuleType, v: Vector) -> Vector:
        if self.basis is None:
            return v * self.others
        rows = v[: self.rows.size].reshape(self.rows.shape) @ self.basis * self.rows
        return xp.append(rows @ self.basis.T, v[self.rows.size :] * self.others)


class Moments:
    def __init__(self, examples: Examples, processes: Processes) -> None:
        self.basis, *self.values = spectrum(examples, processes)
        self.n_labels = examples.n_labels
        self.greatest = max(own.max(initial=0) for own in self.values) / self.n_labels

    def at(self, variance: float, dtype: Float) -> Rotated:
        """Where Σ cost × p(1 − p), over the positions and labels, is this."""
        scales = (1 / (1 + variance / self.n_labels * values) for values in self.values)
        basis = None if self.basis is None else self.basis.astype(dtype)
        return Rotated(basis, *(own.astype(dtype) for own in scales))


class Blocks(NamedTuple):
    """A matrix for each class's weights."""

    inverses: Vector
    places: Vector  # of the weights in a vector, class by class
    order: Vector  # the way back

    def times(self, xp: ModuleType, v: Vector) -> Vector:
        """No probability changes if all classes move alike, so the optimum's weights sum to 0."""
        rows = v[self.places]
        rows = (self.inverses @ (rows - rows.mean(axis=0))[..., None])[..., 0]
        return (rows - rows.mean(axis=0)).ravel()[self.order]


def size_of_blocks(examples: Examples) -> int:
    """In numbers, or 0 where there are to be none."""
    size = examples.psi.dim**2 // examples.n_labels
    return size if examples.psi.map_kind is MapKind.CLASSES and size <= _MOST_IN_BLOCKS else 0


def work_of_blocks(examples: Examples, m: float) -> float:
    """The products that it takes to make them from so many rows."""
    width, size = examples.psi.dim // examples.n_labels, size_of_blocks(examples) or np.inf
    return size * (min(m, _ROWS_PER_FEATURE * width) / 2 + 3 * width) + 1e6 * examples.n_labels


def blocks(
    examples: Examples, costs: np.ndarray, processes: Processes, w: np.ndarray, dtype: Float
) -> Blocks | None:
    """At these weights. None if rounding leaves one that is not positive definite."""
    from scipy.linalg import lapack  # a tenth of a second, which predicting need not pay

    k, n, width = examples.n_labels, examples.X.shape[1], examples.psi.dim // examples.n_labels
    places = examples.to_map(np.arange(len(w))).reshape(k, width)
    X, rows = examples.X, some_rows(len(costs), _MOST_SCORES // k)
    weights = _variances(examples, rows, w[places])
    weights *= costs[rows] * len(costs) / max(len(rows), 1) * k / (k - 1)
    random, inverses = np.random.default_rng(0), np.empty((k, width, width), dtype)
    for label, weight in enumerate(weights):
        least = weight.sum() / (_ROWS_PER_FEATURE * width)  # lighter rows are drawn by chance
        drawn = np.flatnonzero(weight > least * random.random(len(weight)))
        x = np.ones((len(drawn), width), dtype)
        x[:, :n] = X[rows[drawn]] if isinstance(X, np.ndarray) else X[rows[drawn]].toarray()
        x *= np.sqrt(np.maximum(weight[drawn], least)).astype(dtype)[:, None]
        block = processes.add(x.T @ x)
        block.flat[:: width + 1] = 1 + block.diagonal() * (1 + 16 * np.finfo(dtype).eps)
        factor, failed = lapack.dpotrf(block.T, overwrite_a=True)
        if processes.agree(bool(failed) or not np.isfinite(factor).all()):
            return None
        half = lapack.dpotri(factor, overwrite_c=True)[0]
        inverses[label] = half + np.triu(half, 1).T
    return Blocks(inverses, places, places.ravel().argsort())


def _variances(examples: Examples, rows: np.ndarray, W: np.ndarray) -> np.ndarray:
    """p(1 − p) for each class, in each of these rows."""
    found, n, step = np.empty((len(W), len(rows))), examples.X.shape[1], _TILE // sum(W.shape) + 1
    for at in range(0, len(rows), step):
        scores = examples.X[rows[at : at + step]] @ W[:, :n].T + W[:, n:].sum(axis=1)
        p = np.exp(scores - scores.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        found[:, at : at + step] = (p * (1 - p)).T
    return found
