"""The n best readings of a sequence, in NumPy, for both engines.

After Lawler (Management Science, 1972): the words not given yet are split by where they first
leave one that was, and a heap holds the best of each part.
"""

from collections.abc import Iterator
from functools import cached_property
from heapq import heappop, heappush
from itertools import islice, pairwise
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp

from linmc._base.arrays import Matrix

from .examples import transposed
from .map_protocol import SequenceMap
from .protocol import Csr

Reading: TypeAlias = tuple[float, list[int]]  # a score and its word


class WordDecoder:
    """What the engines' decoders share."""

    def __init__(self, psi: SequenceMap, weights: np.ndarray) -> None:
        self.psi, self.weights = psi, np.array(weights, np.float64)
        self.by_feature = transposed(self.weights, psi.n_letters, psi.n_features + psi.intercept)

    def for_map(self, psi: SequenceMap, weights: np.ndarray) -> "WordDecoder":
        """Another decoder on the same engine."""
        raise NotImplementedError

    def decode(self, rows: Matrix | Csr, starts: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def matrix(self, rows: Matrix | Csr) -> Matrix:
        if isinstance(rows, tuple):
            return sp.csr_array(rows[::-1], shape=(len(rows[0]) - 1, self.psi.n_features))
        return rows

    def n_best(
        self, rows: Matrix | Csr, starts: np.ndarray, n: int
    ) -> tuple[np.ndarray, np.ndarray]:
        psi, X, spans = self.psi, self.matrix(rows), list(pairwise(starts.tolist()))
        if psi.averaged:
            raise TypeError(f"{type(psi).__name__} has no list of best readings")
        psi.check_lengths(np.diff(starts))
        W, found = self.by_feature.reshape(-1, psi.n_letters), []
        table = X @ W[: psi.n_features] + (W[psi.n_features] if psi.intercept else 0)
        if not np.isfinite(table).all():
            raise ValueError("a score is not a number: scale the features down")
        readings = self._with_presence if psi.needs_search() else self._along_chain
        for a, b in spans:
            found.append([*islice(readings(table[a:b]), min(n, 2**62))] if b > a else [(0.0, [])])
        width = max([min(n, 2), *map(len, found)])
        labels, scores = (
            np.zeros((width, len(table)), np.int32),
            np.full((len(found), width), -np.inf),
        )
        for (a, b), own, row in zip(spans, found, scores, strict=True):
            row[: len(own)], labels[: len(own), a:b] = zip(*own, strict=True)
        return labels, np.minimum.accumulate(scores, axis=1)  # or rounding could unsort ties

    @cached_property
    def _transitions(self) -> np.ndarray:
        """The score of each letter (column) after each letter, and in the last row at the start."""
        steps, q = self.psi.barriers(), self.psi.n_letters
        steps[:q] += self.weights[-q * q :].reshape(q, q) if self.psi.transitions else 0
        return steps

    def _along_chain(self, table: np.ndarray) -> Iterator[Reading]:
        """The best word of a part changes one letter, and ends as Viterbi's table says."""
        steps, (t, q), endings = self._transitions, table.shape, table.copy()
        onward, letters = np.zeros((t, q), np.intp), np.arange(q)
        for s in range(t - 1, 0, -1):
            options = steps[:q] + endings[s]
            onward[s] = options.argmax(axis=1)
            endings[s - 1] += options[letters, onward[s]]

        def completed(word: list[int]) -> list[int]:
            for s in range(len(word), t):
                word.append(onward.item(s, word[-1]))
            return word

        def changes(score: float, word: list[int], first: int) -> Iterator[Reading]:
            """The parts that leave this word from `first` on, best first: score and beginning."""
            options = steps[[-1, *word][first:t]] + endings[first:]
            own = np.arange(t - first), word[first:]
            scores = score + (options - options[own][:, None])
            scores[own] = -np.inf
            while scores.size and scores.item(at := int(scores.argmax())) > -np.inf:
                yield scores.item(at), [*word[: first + at // q], at % q]
                scores.flat[at] = -np.inf

        heap: list[tuple[float, list[int], Iterator[Reading]]] = []
        siblings: Iterator[Reading] = iter(())
        firsts, first = steps[-1] + endings[0], 0
        cost, word = -firsts.max(), [int(firsts.argmax())]
        while True:
            yield -cost, completed(word)
            for parts in (siblings, changes(-cost, word, first)):
                for score, beginning in islice(parts, 1):
                    heappush(heap, (-score, beginning, parts))
            if not heap:
                return
            cost, word, siblings = heappop(heap)
            first = len(word)

    @cached_property
    def _searcher(self) -> "WordDecoder":
        """A decoder whose images are tables of scores."""
        q = self.psi.n_letters
        return self.for_map(self.psi.on_scores(), np.append(np.eye(q), self.weights[-q * q :]))

    def _with_presence(self, table: np.ndarray) -> Iterator[Reading]:
        """A part is a mask of the letters that it bars, and its best word takes a search."""
        (t, q), steps = table.shape, self._transitions
        heap: list[tuple[float, list[int], np.ndarray]] = []
        position, masks = np.arange(t), np.zeros((1, t, q), bool)
        fine = 1 + 4 * t * (abs(table).max() + abs(self.weights[-q * q :]).max())
        while True:
            tables = np.where(masks, -fine, table).reshape(-1, q)
            words = self._searcher.decode(tables, t * np.arange(len(masks) + 1)).reshape(-1, t)
            for mask, word in zip(masks, words.tolist(), strict=True):
                if not mask[position, word].any():
                    pairs = sum(steps[pair] for pair in sorted(set(pairwise(word))))
                    heappush(heap, (-table[position, word].sum() - pairs, word, mask))
            if not heap:
                return
            cost, word, mask = heappop(heap)
            yield -cost, word
            own = (np.arange(q) == np.array(word)[:, None])[None]
            before, at = np.tri(t, k=-1, dtype=bool)[..., None], np.eye(t, dtype=bool)[..., None]
            masks = mask | (before & ~own) | (at & own)
            masks = masks[~masks.all(axis=2).any(axis=1)]
