"""Maps whose labels can be listed."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from linmc._base.arguments import integer
from linmc._base.arrays import Matrix, numbers
from linmc._engine import MapKind

from ._base import BuiltIn, is_exactly

if TYPE_CHECKING:
    from jax import Array
    from numpy.typing import ArrayLike


class RowWise(BuiltIn):
    """A map with a row of weights for each label, followed by `extra` others."""

    def __init__(self, n_features: int, n_labels: int, intercept: bool, extra: int = 0) -> None:
        self.n_features = integer("n_features", n_features)
        self.intercept = bool(intercept)
        super().__init__((self.n_features + self.intercept) * n_labels + extra, n_labels)
        if self.dim >= 2**31:
            raise ValueError(f"{self.dim:,} weights are too many: the limit is {2**31 - 1:,}")


class Multivector(RowWise):
    """The usual multiclass map: Ψ(x, y) is a matrix with x in row y, and zero elsewhere.

    With `intercept`, every x gains a last feature 1.
    """

    def __init__(self, n_features: int, n_labels: int, *, intercept: bool = False) -> None:
        super().__init__(n_features, integer("n_labels", n_labels, least=2), intercept)

    def features(self, x: Array, y: Array) -> Array:
        import jax.numpy as jnp

        row = jnp.append(x, jnp.ones(int(self.intercept)))
        return jnp.outer(jnp.arange(self.n_labels) == y, row).ravel()

    def __call__(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Ψ(x, y) as a flat vector. x may be a matrix of one row, as a sparse one must be."""
        one = numbers(x, "x")
        one = one if isinstance(one, np.ndarray) else one.toarray()
        return super().__call__(one[0] if one.shape == (1, self.n_features) else one, y)

    @property
    def map_kind(self) -> MapKind:
        return MapKind.CLASSES if is_exactly(self, Multivector) else MapKind.LISTED

    def check_inputs(self, X: Matrix) -> None:
        if X.ndim != 2 or X.shape[1] != self.n_features:
            raise ValueError(f"X must have rows of {self.n_features} features, not shape {X.shape}")


class Explicit(BuiltIn):
    """Any Ψ with few labels, written out: x is a table whose row y is Ψ(x, y).

    The number of labels is the number of rows, so it is the sample's and not the map's.
    """

    def __init__(self, dim: int) -> None:
        self.dim = integer("dim", dim)

    def features(self, x: Array, y: Array) -> Array:
        import jax.numpy as jnp

        return jnp.asarray(x)[y]

    @property
    def map_kind(self) -> MapKind:
        return MapKind.TABLE if is_exactly(self, Explicit) else MapKind.LISTED

    def check_inputs(self, X: Matrix) -> None:
        if X.ndim != 3 or X.shape[1] < 2 or X.shape[2] != self.dim:
            raise ValueError(f"X must be m×k×{self.dim}, with k ≥ 2 labels, not shape {X.shape}")

    def count_labels(self, shape: tuple[int, ...]) -> int:
        return shape[0]
