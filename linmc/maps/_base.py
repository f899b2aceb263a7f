"""The feature map, as a user defines it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from linmc._base.arguments import integer
from linmc._base.arrays import Matrix
from linmc._engine import MapKind, features, predict

if TYPE_CHECKING:
    from jax import Array
    from numpy.typing import ArrayLike

MOST_LABELS = 2**26  # the scores of one example then take 0.5 GB


class FeatureMap:
    """A map Ψ(x, y) into `dim` dimensions, for labels y from 0 to `n_labels` − 1.

    Subclasses define `features`, and may define a faster `scores`. A map never changes once
    it is made, since compiled code is kept for it.
    """

    def __init__(self, dim: int, n_labels: int) -> None:
        self.dim = integer("dim", dim)
        self.n_labels = integer("n_labels", n_labels, least=2)

    def features(self, x: Array, y: Array) -> Array:
        """Ψ(x, y) for one input and one label, in pure JAX."""
        raise NotImplementedError(f"{type(self).__name__} must define features(self, x, y)")

    def scores(self, w: Array, x: Array) -> Array:
        """⟨w, Ψ(x, y)⟩ for one input and every label, in pure JAX."""
        import jax
        import jax.numpy as jnp

        labels = jnp.arange(self.count_labels(x.shape), dtype=jnp.int32)
        return jax.vmap(lambda y: jnp.dot(self.checked_features(x, y), w, precision="highest"))(
            labels
        )

    def __call__(self, x: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Ψ(x, y) as a flat vector."""
        return features(self, x, y)

    def predict(self, weights: ArrayLike, X: ArrayLike) -> np.ndarray | list[np.ndarray]:
        """The best label for each input, or −1 ("don't know") where two are best."""
        return predict(self, weights, X)

    @property
    def map_kind(self) -> MapKind:
        """For the engines: the structure of Ψ on which they may rely."""
        return MapKind.LISTED

    def checked_features(self, x: Array, y: Array) -> Array:
        """For the engines: `features`, as `dim` floats."""
        import jax.numpy as jnp

        found = jnp.asarray(self.features(x, y), float)
        if found.shape != (self.dim,):
            raise ValueError(f"features must return {self.dim} numbers, not shape {found.shape}")
        return found

    def has_own_scores(self) -> bool:
        """For the engines: whether it can score the labels without building Ψ for each."""
        return type(self).scores is not FeatureMap.scores

    def check_inputs(self, X: Matrix) -> None:
        """For the engines: raise a ValueError unless this is a batch of the map's inputs."""
        if not isinstance(X, np.ndarray) or X.ndim == 0:
            raise ValueError(f"{type(self).__name__} needs a dense array of inputs")
        if self.n_labels > MOST_LABELS:
            raise ValueError(
                f"{self.n_labels:,} labels are too many to list: the limit is {MOST_LABELS:,}. "
                "Subclass linmc.maps.StructuredMap, which needs only a decoder."
            )

    def count_labels(self, shape: tuple[int, ...]) -> int:
        """For the engines: how many labels an input of this shape has."""
        return self.n_labels


class BuiltIn(FeatureMap):
    """A map that its arguments describe, so that equal maps share their compiled code."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and _identity(self) == _identity(other)

    def __hash__(self) -> int:
        return hash(_identity(self))


class OneHot(FeatureMap):
    """A map whose Ψ has at most one entry that is not zero."""

    one_hot = True  # a class may have instances that are not, and gives those other `features`

    @property
    def map_kind(self) -> MapKind:
        return MapKind.ONE_HOT if self.one_hot else MapKind.LISTED

    def entry(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The index of that entry, and its value."""
        raise NotImplementedError

    def features(self, x: Array, y: Array) -> Array:
        import jax.numpy as jnp

        index, value = self.entry(x, y)
        return jnp.zeros(self.dim).at[index].set(value)


def is_exactly(psi: FeatureMap, kind: type[FeatureMap]) -> bool:
    """Whether this is a map of that kind, and no subclass has changed its mathematics."""
    own = type(psi)
    return isinstance(psi, kind) and (own.features, own.scores) == (kind.features, kind.scores)


def _identity(psi: object) -> tuple[object, ...]:
    plain = (int, float, str, frozenset, type(None))
    return tuple(value if isinstance(value, plain) else id(value) for value in vars(psi).values())
