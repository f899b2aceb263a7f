"""Maps on words: sequences of images, with a letter for each.

A word may be padded with −1. A `table` holds ⟨row of w, image⟩ for each position and letter.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from linmc._base.arguments import integer
from linmc._engine import SURE_BITS, MapKind

from ._base import is_exactly
from ._flat import RowWise

if TYPE_CHECKING:
    from jax import Array


class WordMap(RowWise):
    """Ψ₁ adds a share of each image to its letter's row. Ψ₂, if any, counts pairs of letters.

    `n_labels` is the number of letters.
    """

    averaged = False  # see `AveragedWords`
    forbidden: frozenset[tuple[int, int]] = frozenset()  # see `ConstrainedWords`
    longest: int | None = None  # the greatest length that can be decoded, if there is one

    def __init__(
        self, n_features: int, n_letters: int, transitions: str | None, intercept: bool
    ) -> None:
        self.n_letters = integer("n_letters", n_letters, least=2)
        self.transitions = transitions
        n_pairs = self.n_letters**2 if transitions else 0
        super().__init__(n_features, self.n_letters, intercept, n_pairs)

    def features(self, x: Array, y: Array) -> Array:
        import jax.numpy as jnp

        x, y, q = jnp.asarray(x), jnp.asarray(y), self.n_letters
        images = jnp.hstack([x, jnp.ones((len(x), int(self.intercept)))])
        shares = (jnp.arange(q)[:, None] == y) * self.image_shares(y)
        rows = jnp.dot(shares, images, precision="highest").ravel()
        if not self.transitions:
            return rows
        pairs, counted = self.counted_pairs(y)
        return jnp.append(rows, jnp.zeros(q * q).at[pairs].add(counted))

    def scores(self, w: Array, x: Array) -> Array:
        raise TypeError("words are too many to list their scores: use w @ psi(x, y)")

    @property
    def map_kind(self) -> MapKind:
        return MapKind.SEQUENCES

    def image_shares(self, word: Array) -> Array:
        """For the engines: the factor by which each image enters its row."""
        return (word >= 0).astype(float)

    def counted_pairs(self, word: Array) -> tuple[Array, Array]:
        """For the engines: the index in Ψ₂ of the pair that ends at each position; if it counts."""
        import jax.numpy as jnp

        before = jnp.append(-1, word[:-1])
        counted = (before >= 0) & (word >= 0)
        pairs = jnp.where(counted, before * self.n_letters + word, -1)
        if self.transitions == "presence":
            counted &= ~((pairs[:, None] == pairs) & np.tri(len(word), k=-1, dtype=bool)).any(1)
        return jnp.maximum(pairs, 0), counted

    def barriers(self) -> np.ndarray:
        """For the engines: by (before, after), −inf if forbidden, else 0. Row −1 is the start."""
        found = np.zeros((self.n_letters + 1, self.n_letters))
        found[tuple(np.array([*self.forbidden], int).reshape(-1, 2).T)] = -np.inf
        return found

    def best_word(self, table: Array, pairs: Array, bonus: Array, against: Array) -> Array:
        """For the engines: the best word but `against`, when each letter also earns its bonus.

        All its letters are −1 if a search spent its budget.
        """
        raise NotImplementedError

    def needs_search(self) -> bool:
        """For the engines: whether only branch and bound can find the best word."""
        raise NotImplementedError

    def on_scores(self) -> WordMap:
        """For the engines: `Words` with the same pairs, whose images are the letters' scores."""
        return ConstrainedWords(self.n_letters, self.n_letters, self.transitions, self.forbidden)

    def check_decoder(self) -> None:
        """For the engines: refuse a subclass whose Ψ is not the one that is decoded."""
        if not is_exactly(self, WordMap):
            raise TypeError(
                f"{type(self).__name__} overrides the features of a word map, whose decoder would "
                "then be wrong. Subclass linmc.maps.StructuredMap, with a decoder of your own."
            )

    def check_lengths(self, lengths: np.ndarray) -> None:
        """For the engines: refuse words of a length that cannot be decoded."""
        if self.longest is None or (lengths <= self.longest).all():
            return
        i = int(np.argmax(lengths > self.longest))
        if self.forbidden:
            raise ValueError(
                f"sequence {i} has {lengths[i]:,} positions, and the constraints allow no "
                f"labelling of more than {self.longest:,}."
            )
        raise ValueError(
            f"sequence {i} has {lengths[i]} positions, and so {self.n_letters}^{lengths[i]} "
            f"labellings. This map needs a search, which is limited to 2^{SURE_BITS} of them: "
            f"{self.longest} positions with {self.n_letters} letters. "
            "Words with transitions='counts' decode exactly at any length."
        )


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
        super().__init__(n_features, n_letters, transitions, intercept)

    def needs_search(self) -> bool:
        return self.transitions == "presence"

    def best_word(self, table: Array, pairs: Array, bonus: Array, against: Array) -> Array:
        import jax.numpy as jnp

        from . import _decoding, _search

        table += bonus
        if self.forbidden:
            barriers = self.barriers()
            table = table.at[0].add(barriers[-1])
            pairs = jnp.add(pairs if self.transitions else 0, barriers[:-1])
        elif self.transitions is None:
            return _decoding.by_position(table, against)
        decode = _search.with_presence if self.needs_search() else _decoding.viterbi
        return decode(table, pairs, against)


class ConstrainedWords(Words):
    """Only the words without a `forbidden` pair (before, after) are labels; −1 is the start.

    An example whose own word is the only one of its length has no rival: the oracle gives that
    word, with the value −inf.
    """

    def __init__(
        self,
        n_features: int,
        n_letters: int,
        transitions: str | None,
        forbidden: Iterable[tuple[int, int]],
        *,
        intercept: bool = False,
    ) -> None:
        super().__init__(n_features, n_letters, transitions, intercept=intercept)
        self.forbidden = frozenset(forbidden)
        allowed, length = self.barriers() == 0, 0
        last = allowed[-1]  # the letters that can end a word of one more than `length`
        while last.any() and length <= n_letters:
            last, length = allowed[:-1][last].any(axis=0), length + 1
        self.longest = length if length <= n_letters else None  # a longer word has a cycle


class AveragedWords(WordMap):
    """Row j of Ψ is the mean of the images with letter j, over the number of letters.

    So Ψ stays in the unit ball however long the word.
    """

    averaged = True

    def __init__(self, n_features: int, n_letters: int) -> None:
        super().__init__(n_features, n_letters, transitions=None, intercept=False)
        if self.needs_search():
            self.longest = int(SURE_BITS / np.log2(self.n_letters) + 1e-9)

    def image_shares(self, word: Array) -> Array:
        import jax.numpy as jnp

        chosen = word[:, None] == jnp.arange(self.n_letters)
        peers = (chosen * chosen.sum(axis=0)).sum(axis=1)
        return (word >= 0) / (self.n_letters * jnp.maximum(peers, 1.0))

    def needs_search(self) -> bool:
        return self.n_letters > 2

    def best_word(self, table: Array, pairs: Array, bonus: Array, against: Array) -> Array:
        from . import _decoding, _search

        decode = _search.with_averages if self.needs_search() else _decoding.by_count
        return decode(table / self.n_letters, bonus, against)
