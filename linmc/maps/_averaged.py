"""Averaged words, whose Ψ stays in the unit ball however long the word."""

from typing import Any

import jax
import jax.numpy as jnp

from . import _decoding, _search
from ._base import FeatureMap
from ._blocks import Block, Sparse
from ._examples import Examples, Shape
from ._words import WordMap


class AveragedWords(WordMap):
    """Row j of Ψ is the mean of the images with letter j, over the number of letters."""

    def __init__(self, n_features: int, n_letters: int) -> None:
        super().__init__(n_features, n_letters, intercept=False, pairs=False)

    def _searches(self) -> bool:
        return self.n_letters > 2

    def _looped(self) -> FeatureMap:
        return self  # its decoders sort

    def _work(self, examples: Examples, shape: Shape) -> int:
        return max(super()._work(examples, shape), shape[0] ** 2)

    def _best(self, w: jax.Array, table: jax.Array, bonus: jax.Array, against: jax.Array) -> Any:
        decode = _search.with_averages if self._searches() else _decoding.by_count
        return decode(table / self.n_letters, bonus, against)

    def _shares(self, words: jax.Array) -> jax.Array:
        """The factor by which each image enters its row."""
        chosen = words[..., None] == jnp.arange(self.n_letters)
        peers = (chosen * chosen.sum(axis=1, keepdims=True)).sum(axis=-1)
        return (words >= 0) / (self.n_letters * jnp.maximum(peers, 1.0))

    def _terms(self, w: jax.Array, table: jax.Array, words: jax.Array) -> jax.Array:
        shares = self._shares(words).astype(w.dtype)
        return shares * jnp.take_along_axis(table, words, 2, mode="clip")

    def _add(self, w: jax.Array, x: Any, labels: Any, amounts: jax.Array) -> jax.Array:
        shares = self._shares(labels).astype(w.dtype)
        return self._add_rows(w, x, labels, shares * amounts[:, None])

    def _atoms(self, block: Block, rivals: jax.Array) -> Sparse:
        words = jnp.stack([block.y, rivals], axis=-1)
        return self._entries(block.x, words, self._shares(words) * jnp.array([1, -1]))
