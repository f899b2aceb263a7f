"""The n best labellings of a sequence, in NumPy, for both JAX and Numba.

After Lawler (Management Science, 1972): the paths not given yet are split by where they first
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

Scored: TypeAlias = tuple[float, list[int]]  # a score and its labels


class SequenceDecoder:
    """What the engines' decoders share."""

    def __init__(self, psi: SequenceMap, weights: np.ndarray) -> None:
        self.psi, self.weights = psi, np.array(weights, np.float64)
        self.by_feature = transposed(self.weights, psi.n_letters, psi.n_features + psi.intercept)

    def for_map(self, psi: SequenceMap, weights: np.ndarray) -> "SequenceDecoder":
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
            raise TypeError(f"{type(psi).__name__} has no n-best list")
        psi.check_lengths(np.diff(starts))
        W, found = self.by_feature.reshape(-1, psi.n_letters), []
        table = X @ W[: psi.n_features] + (W[psi.n_features] if psi.intercept else 0)
        if not np.isfinite(table).all():
            raise ValueError("a score is not a number: scale the features down")
        ranked = self._with_presence if psi.needs_search() else self._along_chain
        for a, b in spans:
            found.append([*islice(ranked(table[a:b]), min(n, 2**62))] if b > a else [(0.0, [])])
        width = max([min(n, 2), *map(len, found)])
        labels = np.zeros((width, len(table)), np.int32)
        scores = np.full((len(found), width), -np.inf)
        for (a, b), own, row in zip(spans, found, scores, strict=True):
            row[: len(own)], labels[: len(own), a:b] = zip(*own, strict=True)
        return labels, np.minimum.accumulate(scores, axis=1)  # or rounding could unsort ties

    @cached_property
    def _transitions(self) -> np.ndarray:
        """The score of each label (column) after each label, and in the last row at the start."""
        steps, q = self.psi.barriers(), self.psi.n_letters
        steps[:q] += self.weights[-q * q :].reshape(q, q) if self.psi.transitions else 0
        return steps

    def _along_chain(self, table: np.ndarray) -> Iterator[Scored]:
        """The best path of a part changes one label, and ends as Viterbi's table says."""
        steps, (t, q), endings = self._transitions, table.shape, table.copy()
        onward, states = np.zeros((t, q), np.intp), np.arange(q)
        for s in range(t - 1, 0, -1):
            options = steps[:q] + endings[s]
            onward[s] = options.argmax(axis=1)
            endings[s - 1] += options[states, onward[s]]

        def completed(path: list[int]) -> list[int]:
            for s in range(len(path), t):
                path.append(onward.item(s, path[-1]))
            return path

        def changes(score: float, path: list[int], first: int) -> Iterator[Scored]:
            """The parts that leave this path from `first` on, best first: score and beginning."""
            options = steps[[-1, *path][first:t]] + endings[first:]
            own = np.arange(t - first), path[first:]
            scores = score + (options - options[own][:, None])
            scores[own] = -np.inf
            while scores.size and scores.item(at := int(scores.argmax())) > -np.inf:
                yield scores.item(at), [*path[: first + at // q], at % q]
                scores.flat[at] = -np.inf

        heap: list[tuple[float, list[int], Iterator[Scored]]] = []
        siblings: Iterator[Scored] = iter(())
        firsts, first = steps[-1] + endings[0], 0
        cost, path = -firsts.max(), [int(firsts.argmax())]
        while True:
            yield -cost, completed(path)
            for parts in (siblings, changes(-cost, path, first)):
                for score, beginning in islice(parts, 1):
                    heappush(heap, (-score, beginning, parts))
            if not heap:
                return
            cost, path, siblings = heappop(heap)
            first = len(path)

    @cached_property
    def _searcher(self) -> "SequenceDecoder":
        """A decoder whose features are tables of scores."""
        q = self.psi.n_letters
        return self.for_map(self.psi.on_scores(), np.append(np.eye(q), self.weights[-q * q :]))

    def _with_presence(self, table: np.ndarray) -> Iterator[Scored]:
        """A part is a mask of the labels that it bars, and its best path takes a search."""
        (t, q), steps = table.shape, self._transitions
        heap: list[tuple[float, list[int], np.ndarray]] = []
        position, masks = np.arange(t), np.zeros((1, t, q), bool)
        fine = 1 + 4 * t * (abs(table).max() + abs(self.weights[-q * q :]).max())
        while True:
            tables = np.where(masks, -fine, table).reshape(-1, q)
            paths = self._searcher.decode(tables, t * np.arange(len(masks) + 1)).reshape(-1, t)
            for mask, path in zip(masks, paths.tolist(), strict=True):
                if not mask[position, path].any():
                    pairs = sum(steps[pair] for pair in sorted(set(pairwise(path))))
                    heappush(heap, (-table[position, path].sum() - pairs, path, mask))
            if not heap:
                return
            cost, path, mask = heappop(heap)
            yield -cost, path
            own = (np.arange(q) == np.array(path)[:, None])[None]
            before, at = np.tri(t, k=-1, dtype=bool)[..., None], np.eye(t, dtype=bool)[..., None]
            masks = mask | (before & ~own) | (at & own)
            masks = masks[~masks.all(axis=2).any(axis=1)]
