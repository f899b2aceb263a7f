"""Maps on words: sequences of images, with a letter for each."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from linmc._arguments import integer

from . import _checks, _decoding, _search
from ._base import FeatureMap
from ._blocks import Block, Sparse
from ._examples import Examples, Sequences
from ._rowwise import RowWise


class WordMap(RowWise):
    """A map whose labels are words. `n_labels` counts the letters."""

    def __init__(self, n_features: int, n_letters: int, intercept: bool, pairs: bool) -> None:
        self.n_letters = integer("n_letters", n_letters, least=2)
        super().__init__(n_features, self.n_letters, intercept, pairs * self.n_letters**2)

    def scores(self, w: jax.Array, x: Any) -> jax.Array:
        raise TypeError("words are too many to list their scores: use w @ psi(x, y)")

    def _examples(self, X: Any, y: Any) -> Sequences:
        words = _checks.word_examples(X, y, self.n_features, self.n_letters, self.intercept)
        if self._searches():
            _search.check_limit(words.lengths, self.n_letters)
        return words

    def _n_listed(self, examples: Examples) -> int:
        return 0

    def _searches(self) -> bool:
        """Whether only a search can find the best word."""
        raise NotImplementedError

    def _best(self, w: jax.Array, table: jax.Array, bonus: jax.Array, against: jax.Array) -> Any:
        """The best word other than `against`, when each letter also earns its `bonus`."""
        raise NotImplementedError

    def _terms(self, w: jax.Array, table: jax.Array, words: jax.Array) -> jax.Array:
        """What each position adds to each candidate's score."""
        raise NotImplementedError

    def _rival(
        self, w: jax.Array, block: Block, against: jax.Array, loss: Any
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        table, real = self._table(w, block.x), block.y >= 0
        bonus = loss * (jnp.arange(self.n_letters) != block.y[..., None]) * real[..., None]
        against = jnp.where(real, against, -1)
        rival = jnp.where(real, self._best(w, table, bonus.astype(w.dtype), against), -1)
        words = jnp.stack([rival, against, block.y], axis=-1)
        terms = self._terms(w, table, words) + loss * (words != block.y[..., None])
        # Differences come before the sum, so that shared letters cancel without rounding.
        others, own = terms[..., :2], terms[..., 2:]
        differ = others != own  # a fused multiply-add can leave a residue of equal terms
        values = jnp.where(differ, others - own, 0).sum(axis=1)
        # Two words may have one Ψ, with their terms in another order. Rounding is no lead.
        sizes = jnp.where(differ, abs(others) + abs(own), 0).sum(axis=1)
        values = jnp.where(abs(values) <= 4 * jnp.finfo(values.dtype).eps * sizes, 0, values)
        return rival, values[:, 0], values[:, 1]

    def _scores(self, w: jax.Array, x: Any, labels: Any) -> jax.Array:
        return self._terms(w, self._table(w, x), labels).sum(axis=1)


class Words(WordMap):
    """Row j of Ψ₁ sums the images with letter j; Ψ₂ says which letter follows which.

    `transitions` is "counts" (how often), "presence" (whether at all) or None (no Ψ₂).
    With `intercept`, every image gains a last feature 1.
    """

    def __init__(
        self,
        n_features: int,
        n_letters: int,
        transitions: str | None = "counts",
        *,
        intercept: bool = False,
    ) -> None:
        if transitions not in ("counts", "presence", None):
            raise ValueError(f"transitions must be 'counts', 'presence' or None: {transitions!r}")
        self.transitions = transitions
        super().__init__(n_features, n_letters, intercept, pairs=transitions is not None)

    def _searches(self) -> bool:
        return self.transitions == "presence"

    def _looped(self) -> FeatureMap:
        return self if self._searches() else super()._looped()

    def _best(self, w: jax.Array, table: jax.Array, bonus: jax.Array, against: jax.Array) -> Any:
        if self.transitions is None:
            return _decoding.by_position(table + bonus, against)
        pairs = w[self._cells :].reshape(self.n_letters, self.n_letters)
        decode = _decoding.viterbi if self.transitions == "counts" else _search.with_presence
        return decode(table + bonus, pairs, against)

    def _terms(self, w: jax.Array, table: jax.Array, words: jax.Array) -> jax.Array:
        terms = jnp.where(words >= 0, jnp.take_along_axis(table, words, 2, mode="clip"), 0)
        if self.transitions is None:
            return terms
        index, counted = self._pairs(words)
        return terms + jnp.where(counted, w.at[index].get(mode="promise_in_bounds"), 0)

    def _add(self, w: jax.Array, x: Any, labels: Any, amounts: jax.Array) -> jax.Array:
        w = self._add_rows(w, x, labels, amounts[:, None])
        if self.transitions is None:
            return w
        index, counted = self._pairs(labels)
        return self._add_at(w, index, jnp.where(counted, amounts[:, None], 0))

    def _stiffness(self, x: Any, labels: Any, amounts: jax.Array) -> jax.Array:
        """As if the images were orthogonal, and each changed letter changed two pairs."""
        by_position = jnp.square(self._spread(labels, amounts[:, None])).sum(axis=2)
        square = (by_position * (self._squares(x) + 2 * bool(self.transitions))).sum(axis=1)
        return square / (jnp.square(amounts).sum(axis=1) + 1e-30)

    def _atoms(self, block: Block, rivals: jax.Array) -> Sparse:
        rows = super()._atoms(block, rivals)
        if self.transitions is None:
            return rows
        index, counted = self._pairs(jnp.stack([block.y, rivals], axis=-1))
        pairs = Sparse(index, counted * np.array([1.0, -1.0]))
        return jax.tree.map(lambda a, b: jnp.hstack([a, b.reshape(len(a), -1)]), rows, pairs)

    def _pairs(self, words: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The weight of the pair that ends at each position, and whether it counts."""
        before = jnp.pad(words[:, :-1], ((0, 0), (1, 0), (0, 0)), constant_values=-1)
        counted = (before >= 0) & (words >= 0)
        index = jnp.where(counted, self._cells + before * self.n_letters + words, 0)
        if self.transitions == "presence":
            earlier = np.tri(words.shape[1], k=-1, dtype=bool)[..., None]
            counted &= ~((index[:, :, None] == index[:, None]) & earlier).any(axis=2)
        return index, counted
