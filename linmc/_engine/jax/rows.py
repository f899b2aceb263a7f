"""The multivector and word maps on a block: a row of weights for each label.

Dense inputs meet those rows in a matrix product. For sparse inputs the matrix is held transposed,
so that the weights of one feature lie together. A word map's transitions follow the matrix.
"""

import math
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from linmc._engine.examples import Examples
from linmc._engine.map_protocol import RowMap, SequenceMap
from linmc._engine.search_limits import BUDGET_SPENT

from .blocks import Block, Inputs, Sparse
from .listed import BatchedMap

M = TypeVar("M", bound=RowMap)


class _BatchedRows(BatchedMap[M]):
    stores_scores = True

    @property
    def width(self) -> int:
        return self.psi.n_features + self.psi.intercept

    @property
    def cells(self) -> int:
        return self.width * self.psi.n_labels

    def work(self, x: Inputs) -> int:
        if isinstance(x, Sparse):
            return self.psi.n_labels * math.prod(x.values.shape[1:])
        return math.prod(x.shape[1:-1]) * (self.psi.n_labels + self.width)

    def table(self, w: Array, x: Inputs) -> Array:
        """⟨row of w, x⟩ for each input and label, in a new last axis."""
        if not isinstance(x, Sparse):
            rows = w[: self.cells].reshape(self.psi.n_labels, -1)
            return _product("...n,kn->...k", x, rows)
        met = w.reshape(-1, self.psi.n_labels).at[x.indices].get(mode="promise_in_bounds")
        return jnp.einsum("...n,...nk->...k", x.values, met, precision="highest")

    def add_rows(self, w: Array, x: Inputs, amounts: Array) -> Array:
        """w, with each input added to every label's row by its amount."""
        k = self.psi.n_labels
        if isinstance(x, Sparse):
            terms = x.values[..., None] * amounts[..., None, :]
            return w.reshape(-1, k).at[x.indices].add(terms, mode="promise_in_bounds").ravel()
        amounts, x = amounts.reshape(-1, k), x.reshape(-1, self.width)
        rows = _product("bn,bk->kn", x, amounts)
        return w + jnp.pad(rows.ravel(), (0, self.dim - self.cells))

    def by_label(self, labels: Array, amounts: Array) -> Array:
        """The candidates' amounts, summed by label. A label of −1 has none."""
        owners, k = labels.shape[:-1], self.psi.n_labels
        starts = k * jnp.arange(math.prod(owners), dtype=jnp.int32).reshape(*owners, 1)
        cells = jnp.zeros(starts.size * k).at[starts + labels.clip(0)]
        sums = cells.add(jnp.where(labels >= 0, amounts, 0), mode="promise_in_bounds")
        return sums.reshape(*owners, k)

    def squares(self, x: Inputs) -> Array:
        return jnp.square(x.values if isinstance(x, Sparse) else x).sum(axis=-1)

    def entries(self, x: Inputs, labels: Array, amounts: Array) -> Sparse:
        """For each input, Σ amount × (the input in its label's row), over two labels."""
        merged = amounts.sum(axis=-1, keepdims=True) * jnp.array([1, 0])
        amounts = jnp.where(labels[..., :1] == labels[..., 1:], merged, amounts)[..., None]
        labels = labels.clip(0)[..., None]
        if isinstance(x, Sparse):
            indices, x = x.indices[..., None, :] * self.psi.n_labels + labels, x.values
        else:
            indices = labels * self.width + jnp.arange(self.width, dtype=jnp.int32)
        values, shape = amounts * x[..., None, :], (*x.shape[:-1], -1)
        return Sparse(indices.reshape(shape), values.reshape(shape))


class BatchedClasses(_BatchedRows[RowMap]):
    def add(self, w: Array, x: Inputs, labels: Array | None, amounts: Array) -> Array:
        return self.add_rows(w, x, amounts if labels is None else self.by_label(labels, amounts))

    def curvature(self, x: Inputs, labels: Array | None, amounts: Array) -> Array:
        return self.squares(x)

    def atoms(self, block: Block, rivals: Array) -> Sparse:
        labels = jnp.stack([block.y, rivals], axis=-1)
        return self.entries(block.x, labels, jnp.array([1.0, -1.0]))


class BatchedWords(_BatchedRows[SequenceMap]):
    """Words are too many to list, so `labels` is never None: example × position × candidate."""

    def work(self, x: Inputs) -> int:
        t = jax.tree.leaves(x)[0].shape[1]
        return max(super().work(x), t * t)  # presence and averages compare positions in pairs

    def best_rivals(
        self, w: Array, block: Block, against: Array, loss: Array | float
    ) -> tuple[Array, Array]:
        psi, table, real = self.psi, self.table(w, block.x), block.y >= 0
        bonus = loss * (jnp.arange(psi.n_letters) != block.y[..., None]) * real[..., None]
        pairs = w[self.cells :].reshape(-1, psi.n_letters)
        given = table, bonus.astype(w.dtype), jnp.where(real, against, -1)

        def decode(one: tuple[Array, Array, Array]) -> Array:
            return psi.best_word(one[0], pairs, *one[1:])

        def search(spent: Array, one: tuple[Array, Array, Array]) -> tuple[Array, Array]:
            word = jax.lax.cond(spent, lambda _: jnp.full_like(one[2], -1), decode, one)
            return word[0] < 0, word

        found = (
            jax.lax.scan(search, jnp.array(False), given)[1]
            if psi.needs_search()
            else jax.vmap(decode)(given)
        )
        lost = found[:, 0] < 0  # to a spent budget, which `check_results` will report
        if psi.forbidden:  # a decoder that has no allowed word to give gives another
            before = jnp.pad(found[:, :-1], ((0, 0), (1, 0)), constant_values=-1)
            broken = (jnp.asarray(psi.barriers() < 0)[before, found] & real).any(axis=1)
            lost |= broken | ((found == against) | ~real).all(axis=1)
        rival = jnp.where(real & ~lost[:, None], found, block.y)
        terms = self._terms(w, table, jnp.stack([rival, block.y], axis=-1))
        # Differences come before the sum, so that shared letters cancel without rounding.
        theirs, own = terms[..., 0], terms[..., 1]
        differ = theirs != own  # a fused multiply-add can leave a residue of equal terms
        value = jnp.where(differ, theirs - own, 0).sum(axis=1)
        # Two words may have one Ψ, with their terms in another order. Rounding is no lead.
        size = jnp.where(differ, abs(theirs) + abs(own), 0).sum(axis=1)
        value = jnp.where(abs(value) <= 4 * jnp.finfo(value.dtype).eps * size, 0, value)
        value += loss * (rival != block.y).sum(axis=1)
        return rival, jnp.where(found[:, 0] < 0, jnp.nan, jnp.where(lost, -jnp.inf, value))

    def check_results(self, examples: Examples, results: object) -> None:
        if self.psi.transitions == "presence" and any(
            np.isnan(array).any() for array in jax.tree.leaves(results)
        ):
            raise ValueError(BUDGET_SPENT)

    def scores(self, w: Array, x: Inputs, labels: Array | None) -> Array:
        assert labels is not None
        return self._terms(w, self.table(w, x), labels).sum(axis=1)

    def add(self, w: Array, x: Inputs, labels: Array | None, amounts: Array) -> Array:
        assert labels is not None
        amounts = amounts[:, None]
        w = self.add_rows(w, x, self.by_label(labels, amounts * self._shares(labels)))
        if not self.psi.transitions:
            return w
        indices, counts = self._pairs(labels)
        return w.at[indices].add(amounts * counts, mode="promise_in_bounds")

    def curvature(self, x: Inputs, labels: Array | None, amounts: Array) -> Array:
        """As if the images were orthogonal, and each changed letter changed two pairs."""
        assert labels is not None
        by_letter = self.by_label(labels, amounts[:, None] * self._shares(labels))
        squares = self.squares(x) + 2 * bool(self.psi.transitions)
        square = (jnp.square(by_letter).sum(axis=2) * squares).sum(axis=1)
        return square / (jnp.square(amounts).sum(axis=1) + 1e-30)

    def atoms(self, block: Block, rivals: Array) -> Sparse:
        words, signs = jnp.stack([block.y, rivals], axis=-1), jnp.array([1.0, -1.0])
        found = self.entries(block.x, words, self._shares(words) * signs)
        if self.psi.transitions:
            indices, counts = self._pairs(words)
            found = jax.tree.map(lambda *a: jnp.dstack(a), found, Sparse(indices, counts * signs))
        return jax.tree.map(lambda a: a.reshape(len(a), -1), found)

    def _terms(self, w: Array, table: Array, words: Array) -> Array:
        """What each position adds to each candidate's score."""
        terms = self._shares(words) * jnp.take_along_axis(table, words, 2, mode="clip")
        if not self.psi.transitions:
            return terms
        indices, counts = self._pairs(words)
        return terms + counts * w.at[indices].get(mode="promise_in_bounds")

    def _shares(self, words: Array) -> Array:
        return jax.vmap(jax.vmap(self.psi.image_shares, 1, 1))(words)

    def _pairs(self, words: Array) -> Sparse:
        pairs, counted = jax.vmap(jax.vmap(self.psi.counted_pairs, 1, 1))(words)
        return Sparse(self.cells + pairs, counted.astype(float))


def _product(subscripts: str, x: Array, other: Array) -> Array:
    """Taken in the type of x. At a lower precision, a GPU would round float32 to three digits."""
    return jnp.einsum(subscripts, x, other.astype(x.dtype), precision="highest").astype(other.dtype)
