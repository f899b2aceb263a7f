"""A map on a whole block of examples, in pure JAX.

`labels` has a last axis of candidates. The methods here need only the map's `features`; those of
`rows.py` use the built-in maps' structure.
"""

from dataclasses import dataclass
from typing import Generic, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from linmc._engine.examples import Examples
from linmc._engine.map_protocol import Map, OneHotMap

from .blocks import Block, Inputs, Sparse, first_max, pick

M = TypeVar("M", bound=Map)

WORK = 2**19  # numbers in the temporaries of one tile of examples
GPU_SCALE = 64  # a GPU needs this much more work at a time to be kept busy


@dataclass(frozen=True)
class BatchedMap(Generic[M]):
    """Any map whose labels can be listed. Equal ones share their compiled code."""

    psi: M
    on_cpu: bool = True
    stores_scores = False  # see `first_max`
    atoms_by_position = True  # see `atoms`
    suits_sweeps = True  # whether the soft margin should try them before Newton's method

    @property
    def dim(self) -> int:
        return self.psi.dim

    def work(self, x: Inputs) -> int:
        """How many numbers the oracle holds at once for one example of this block."""
        return self._n_labels(x) * (1 if self.psi.has_own_scores() else self.dim)

    def tile(self, x: Inputs) -> int:
        """How many examples of this block a kernel should take at once."""
        return max(WORK * (1 if self.on_cpu else GPU_SCALE) // self.work(x), 1)

    def check_sample(self, examples: Examples) -> None:
        """Before any kernel: raise an error if the map is seen to be wrong on these examples."""

    def check_results(self, examples: Examples, results: object) -> None:
        """After kernels: raise the error that the map met in them, if it did."""

    def best_rivals(
        self, w: Array, block: Block, against: Array, loss: Array | float
    ) -> tuple[Array, Array]:
        """The oracle: each example's best label other than `against`, the lowest among equals.

        Also its value: its score less the true label's, plus `loss` times their distance.
        """
        scores = self.scores(w, block.x, None)
        label = jnp.arange(scores.shape[1], dtype=jnp.int32)
        values = scores + loss * (label != block.y[:, None])
        others = jnp.where(label == against[:, None], -jnp.inf, values)
        rival, best = first_max(others, stored=self.stores_scores)
        return rival, best - pick(scores, block.y)

    def mistakes(self, w: Array, block: Block) -> tuple[Array, Array]:
        """As `best_rivals` of the true labels, but of a negative value only the sign counts."""
        return self.best_rivals(w, block, block.y, 0)

    def table(self, w: Array, x: Inputs) -> Array:
        """⟨w, Ψ(x, label)⟩ for each example and every label."""
        assert not isinstance(x, Sparse)
        table = jax.vmap(self.psi.scores, (None, 0))(w, x)
        if table.shape[1:] != (self._n_labels(x),):
            raise ValueError(f"scores must return a number for each label, not {table.shape[1:]}")
        return table.astype(w.dtype)

    def scores(self, w: Array, x: Inputs, labels: Array | None) -> Array:
        """⟨w, Ψ(x, label)⟩ for each example and candidate; None stands for all labels."""
        table = self.table(w, x)
        return table if labels is None else jnp.take_along_axis(table, labels, 1, mode="clip")

    def add(self, w: Array, x: Inputs, labels: Array | None, amounts: Array) -> Array:
        """w + Σ amount × Ψ(x, label): the transpose of `scores`."""
        if labels is None:
            return w + jax.vjp(lambda v: self.table(v, x), w)[1](amounts)[0]
        vectors = jax.vmap(self._vectors, (None, 1), 1)(x, labels)
        return w + jnp.einsum("br,brd->d", amounts, vectors, precision="highest")

    def curvature(self, x: Inputs, labels: Array | None, amounts: Array) -> Array:
        """‖Σ amount × Ψ(x, label)‖² / ‖amounts‖² for each example, or an estimate of it."""

        def square(*example: Inputs | None) -> Array:
            alone = jax.tree.map(lambda a: a[None], example)
            return jnp.square(self.add(jnp.zeros(self.dim), *alone)).sum()

        return jax.vmap(square)(x, labels, amounts) / (jnp.square(amounts).sum(axis=1) + 1e-30)

    def atoms(self, block: Block, rivals: Array) -> Sparse:
        """Ψ(x, y) − Ψ(x, rival) for each example. An index may repeat.

        A word's entries go position by position, and within one they can be added in any order.
        """
        values = self._vectors(block.x, block.y) - self._vectors(block.x, rivals)
        return Sparse(jnp.broadcast_to(jnp.arange(self.dim, dtype=jnp.int32), values.shape), values)

    def _vectors(self, x: Inputs, labels: Array) -> Array:
        assert not isinstance(x, Sparse)
        return jax.vmap(self.psi.checked_features)(x, labels)

    def _n_labels(self, x: Inputs) -> int:
        return self.psi.count_labels(jax.tree.leaves(x)[0].shape[1:])


class BatchedOneHot(BatchedMap[OneHotMap]):
    def add(self, w: Array, x: Inputs, labels: Array | None, amounts: Array) -> Array:
        if labels is None:
            return super().add(w, x, labels, amounts)
        indices, values = self._entries(x, labels)
        return w.at[indices].add(amounts * values, mode="promise_in_bounds")

    def atoms(self, block: Block, rivals: Array) -> Sparse:
        indices, values = self._entries(block.x, jnp.stack([block.y, rivals], axis=-1))
        return Sparse(indices, values * jnp.array([1.0, -1.0]))

    def _entries(self, x: Inputs, labels: Array) -> Sparse:
        assert not isinstance(x, Sparse)
        return Sparse(*jax.vmap(jax.vmap(self.psi.entry, (None, 0)))(x, jnp.maximum(labels, 0)))
