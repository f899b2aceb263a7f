"""Needs in thousands of cases, from a learner's errors on sets of points.

One set serves every mass and sample size of a layout (see _occupancy.py). That is exact for a
learner that sees only the set. For any other it is a guide, since one sample stands for the set.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy.sparse as sp

from ._cases import WINDOW, Goal, Layout
from ._occupancy import Shape, laws
from ._trials import BATCH, TrialLearner

_NEGLIGIBLE = 0.01  # of δ: a stratum that is never this likely is not tried


class Screen:
    """Shows a learner sets of points. An ordered one gets each as a sample of `size` examples."""

    def __init__(
        self, learner: TrialLearner, n_points: int, size: int, goal: Goal, rng: np.random.Generator
    ) -> None:
        self.learner, self.n_points, self.goal, self.rng = learner, n_points, goal, rng
        self.size = max(size, n_points)

    def cost(self, shape: Shape) -> int:
        """The number of sets in one repeat of a layout."""
        return len(self._pattern(shape, 1))

    def failures(
        self, layouts: Sequence[Layout], *, repeats: int = 1, shared: bool = False
    ) -> list[np.ndarray]:
        """For each layout, the share of failures by light mass and stratum.

        With `shared`, layouts of one target share the learner's answer on each set.
        """
        patterns = {
            shape: self._pattern(shape, repeats) for shape in sorted({a.shape for a in layouts})
        }
        return self._run(layouts, patterns, shared)

    def exact_failures(self, layout: Layout) -> np.ndarray:
        """The same, from every set."""
        return self._run([layout], {layout.shape: _subsets(sum(layout.shape))}, shared=False)[0]

    def _pattern(self, shape: Shape, repeats: int) -> np.ndarray:
        """Sets, as flags for the light points and then the rest: all, or one of each stratum."""
        if sum(shape) <= WINDOW:
            sets = _subsets(sum(shape))
            if not self.learner.exact_up_to:
                sets = sets[np.isin(_strata(shape, sets), _likely(shape, self.goal))]
            return np.tile(sets, (repeats, 1))
        unseen = np.divmod(np.tile(_likely(shape, self.goal), repeats), shape[1] + 1)
        parts = [np.arange(n) >= count[:, None] for n, count in zip(shape, unseen, strict=True)]
        return np.hstack([self.rng.permuted(part, axis=1) for part in parts])

    def _run(
        self, layouts: Sequence[Layout], patterns: dict[Shape, np.ndarray], shared: bool
    ) -> list[np.ndarray]:
        by_target = defaultdict(list)
        wrong: dict[Layout, np.ndarray] = {}
        for layout in layouts:
            by_target[layout.target].append(layout)
        for target, group in by_target.items():
            weights = [self._weights(layout, patterns[layout.shape]) for layout in group]
            flags = self._errors(target, np.vstack(weights), shared)
            ends = np.cumsum([len(rows) for rows in weights])
            wrong.update(zip(group, np.split(flags, ends[:-1]), strict=True))
        means = {shape: _stratum_means(shape, pattern) for shape, pattern in patterns.items()}
        return [(means[a.shape] @ self._failed(a, wrong[a])).T for a in layouts]

    def _weights(self, layout: Layout, pattern: np.ndarray) -> np.ndarray:
        """A typical mass for each point of each set, and 0 for the other points."""
        j, h = layout.shape
        weights = np.zeros((len(pattern), self.n_points), np.float32)
        weights[:, layout.light + layout.rest] = pattern * np.repeat(
            [self.goal.epsilon / j, 1 / h], [j, h]
        )
        return weights

    def _errors(self, target: int, weights: np.ndarray, shared: bool) -> np.ndarray:
        which = np.arange(len(weights))
        if shared:
            packed = np.packbits(weights > 0, axis=1)
            keys = packed.view(f"V{packed.shape[1]}").ravel()
            _, first, which = np.unique(keys, return_index=True, return_inverse=True)
            weights = weights[first]
        found = []
        for batch in np.split(weights, range(BATCH, len(weights), BATCH)):
            rows = self._samples(batch) if self.learner.ordered else batch > 0
            found.append(self.learner.errors(target, rows, self.rng))
        return np.vstack(found)[which]

    def _samples(self, weights: np.ndarray) -> np.ndarray:
        """For each row, a sample in random order that holds just the points with weight."""
        present = weights > 0
        shares = weights / weights.sum(axis=1, keepdims=True, dtype=float)
        counts = present + self.rng.multinomial(self.size - present.sum(axis=1), shares) * present
        counts[np.arange(len(counts)), shares.argmax(axis=1)] += self.size - counts.sum(axis=1)
        points = np.tile(np.arange(self.n_points), len(counts)).repeat(counts.ravel())
        return self.rng.permuted(points.reshape(len(counts), self.size), axis=1)

    def _failed(self, layout: Layout, wrong: np.ndarray) -> np.ndarray:
        """Whether each set fails at each light mass."""
        (j, h), masses = layout.shape, self.goal.light_masses(len(layout.light))
        light, rest = (wrong[:, points].sum(axis=1)[:, None] for points in layout[1:])
        return self.goal.missed(light * masses + rest * (1 - j * masses) / h).astype(float)


@lru_cache(maxsize=128)
def _likely(shape: Shape, goal: Goal) -> np.ndarray:
    """The strata that matter once a sample is large enough to hold one light point."""
    sizes, strata = laws(shape, goal)
    chance = strata[:, :-1, sizes >= 0.8 * goal.wait].max(axis=(0, 2))
    return np.flatnonzero(chance >= _NEGLIGIBLE * goal.delta)


def _subsets(n_points: int) -> np.ndarray:
    return np.arange(1, 2**n_points)[:, None] >> np.arange(n_points) & 1 == 1


def _strata(shape: Shape, pattern: np.ndarray) -> np.ndarray:
    j, h = shape
    return (~pattern[:, :j]).sum(axis=1) * (h + 1) + (~pattern[:, j:]).sum(axis=1)


def _stratum_means(shape: Shape, pattern: np.ndarray) -> sp.csr_array:
    """The matrix that averages over the sets of each stratum."""
    (j, h), strata = shape, _strata(shape, pattern)
    entries = 1 / np.bincount(strata)[strata], (strata, np.arange(len(strata)))
    return sp.csr_array(entries, shape=((j + 1) * (h + 1), len(strata)))
