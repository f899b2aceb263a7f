"""A map with a decoder of the user's own."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from linmc._base.arguments import integer
from linmc._engine import MapKind

from ._base import FeatureMap

if TYPE_CHECKING:
    import jax

    Array: TypeAlias = jax.Array | np.ndarray


class StructuredMap(FeatureMap):
    """A map Ψ(x, y) into `dim` dimensions, whose labels are too many to list.

    A label has a letter, from 0 to `n_letters` − 1, for each of the `len(x)` positions. Subclasses
    define `features` and `decode`: in pure JAX, or in plain NumPy if `jittable` is False.
    """

    jittable = True

    def __init__(self, dim: int, n_letters: int) -> None:
        self.n_letters = integer("n_letters", n_letters, least=2)
        super().__init__(dim, self.n_letters)

    def features(self, x: Array, y: Array) -> Array:  # type: ignore[override]
        """Ψ(x, y) for one input and one valid label."""
        raise NotImplementedError(f"{type(self).__name__} must define features(self, x, y)")

    def decode(self, w: Array, x: Array, bonus: Array) -> Array:
        """The valid y with the greatest ⟨w, Ψ(x, y)⟩ + Σᵢ bonus[i, y[i]], exactly.

        `bonus` is `len(x)` × `n_letters`, and −inf bans a letter. If the bans leave nothing, any
        y will do.
        """
        raise NotImplementedError(f"{type(self).__name__} must define decode(self, w, x, bonus)")

    def scores(self, w: Array, x: Array) -> jax.Array:
        raise TypeError("a structured map cannot list its labels' scores: use w @ psi(x, y)")

    @property
    def map_kind(self) -> MapKind:
        return MapKind.DECODED
