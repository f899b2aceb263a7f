"""Maps whose labels can be listed."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from linmc._arguments import integer

from . import _checks, _loops
from ._base import BuiltIn
from ._blocks import Ragged
from ._examples import Examples, Shape
from ._rowwise import RowWise


class Multivector(RowWise):
    """The usual multiclass map: Ψ(x, y) is a matrix with x in row y, and zero elsewhere.

    With `intercept`, every x gains a last feature 1.
    """

    def __init__(self, n_features: int, n_labels: int, *, intercept: bool = False) -> None:
        super().__init__(n_features, integer("n_labels", n_labels, least=2), intercept)

    def _examples(self, X: Any, y: Any) -> Examples:
        X = _checks.numbers(X)
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise ValueError(f"X must have rows of {self.n_features} features, not shape {X.shape}")
        return _checks.flat_examples(X, y, self.n_labels, self.intercept)

    def _batch_of(self, x: np.ndarray) -> Any:
        return x if x.shape == (1, self.n_features) else x[None]

    def _scores(self, w: jax.Array, x: Any, labels: jax.Array | None) -> jax.Array:
        if self._in_loops and labels is not None and not isinstance(x, Ragged):
            return _loops.dense_scores(w, x, labels)
        return super()._scores(w, x, labels)

    def _add(self, w: jax.Array, x: Any, labels: jax.Array | None, amounts: jax.Array) -> jax.Array:
        if self._in_loops and not isinstance(x, Ragged):
            return _loops.dense_add(w, x, labels, amounts)
        return self._add_rows(w, x, labels, amounts)

    def _stiffness(self, x: Any, labels: jax.Array | None, amounts: jax.Array) -> jax.Array:
        return self._squares(x)


class Explicit(BuiltIn):
    """Any Ψ with few labels, written out: x is a table whose row y is Ψ(x, y).

    The number of labels is the number of rows, so it is the sample's and not the map's.
    """

    def __init__(self, dim: int) -> None:
        self.dim = integer("dim", dim)

    def features(self, x: Any, y: Any) -> jax.Array:
        return jnp.asarray(x)[y]

    def scores(self, w: jax.Array, x: Any) -> jax.Array:
        return jnp.dot(x, w, precision="highest")

    def _examples(self, X: Any, y: Any) -> Examples:
        X = _checks.numbers(X)
        if X.ndim != 3 or X.shape[1] < 2 or X.shape[2] != self.dim:
            raise ValueError(f"X must be m×k×{self.dim}, with k ≥ 2 labels, not shape {X.shape}")
        return _checks.flat_examples(X, y, X.shape[1])

    def _work(self, examples: Examples, shape: Shape) -> int:
        return self._n_listed(examples)

    def _n_listed(self, examples: Examples) -> int:
        return examples.X.shape[1]

    def _n_choices(self, x: Any) -> int:
        return len(x)
