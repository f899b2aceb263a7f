"""Sample complexity by simulation: the least m with P(error > ε) ≤ δ in every case given.

Each case is graded at each m that a search asks about, by trials that double in number until
the grade is clear. A trial at a larger m extends the same sample. The interval is exact
(Clopper and Pearson's) provided that more examples never make failure likelier.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc

from ._cases import Case, Goal, seen

Errors = Callable[[int, np.ndarray, np.random.Generator], np.ndarray]
"""From a target and a row for each trial, to flags for the points that each then gets wrong."""

BATCH = 1024
_TAIL = 0.025  # the chance that the truth lies beyond one end of the interval
_EARLY = 0.25  # the share of that chance which is spent on stopping early
_HOPELESS = 200  # times the wait for the lightest point


@dataclass(frozen=True)
class TrialLearner:
    """A learner, run on many trials at once, with what is known of it and what it can afford."""

    errors: Errors
    ordered: bool = False  # whether a trial's row is its sample, or flags for the points in it
    exact_up_to: int = 0  # points, on whose every subset it can run; 0 if ordered or random
    doublings: int = 5  # a grade takes 6.4/δ trials, at least 64, doubled at most this often
    screening: int = 1536  # the sets that it is shown in a round of the search


class Need(NamedTuple):
    value: int
    low: int
    high: int


class _Grade(IntEnum):
    SURELY_FAILS = 0
    FAILS = 1
    PASSES = 2
    SURELY_PASSES = 3


class Trials:
    """A learner's trials on some cases. No two objects with different `seed`s share a trial."""

    def __init__(
        self, learner: TrialLearner, cases: Sequence[Case], goal: Goal, seed: Sequence[int]
    ) -> None:
        self.learner, self.cases, self.goal, self.seed = learner, cases, goal, seed
        self.order = list(range(len(cases)))
        self.limit = _HOPELESS / min(case.masses[case.masses > 0].min() for case in cases)
        self.grades: dict[tuple[int, int], _Grade] = {}

    def need(self, guess: int) -> Need:
        """The need at the worst of the cases. A near `guess` saves trials."""
        value = self._least(_Grade.PASSES, guess)
        low, high = self._least(_Grade.FAILS, value), self._least(_Grade.SURELY_PASSES, value)
        return Need(value, min(low, value), max(high, value))

    def surely_failing(self, m: int) -> list[Case]:
        return [case for c, case in enumerate(self.cases) if self._grade(c, m) < _Grade.FAILS]

    def ceiling(self, m: int) -> int:
        """The least size, from m on, at which every case surely passes."""
        return self._least(_Grade.SURELY_PASSES, m, floor=m)

    def _least(self, wanted: _Grade, start: int, floor: int = 1) -> int:
        def enough(m: int) -> bool:
            worst = next((c for c in self.order if self._grade(c, m) < wanted), None)
            if worst is None:
                return True
            if m > self.limit:
                masses = np.array2string(self.cases[worst].masses, precision=4, separator=", ")
                raise ValueError(
                    f"the learner still fails with {m:,} examples, at target "
                    f"{self.cases[worst].target} and masses {masses}. A tie counts as an error."
                )
            self.order.sort(key=lambda c: c != worst)  # it is the likeliest to fail next time
            return False

        low, high, stride = start, start, start // 32 + 1
        while not enough(high):
            low, high, stride = high, high + stride, 2 * stride
        while low >= floor and enough(low):
            low, high, stride = max(low - stride, floor - 1), low, 2 * stride
        return bisect_left(range(high), True, lo=low + 1, key=enough)

    def _grade(self, c: int, m: int) -> _Grade:
        if (c, m) not in self.grades:
            self.grades[c, m] = self._test(c, m)
        return self.grades[c, m]

    def _test(self, c: int, m: int) -> _Grade:
        delta, doublings, failed = self.goal.delta, self.learner.doublings, 0
        looks = [max(math.ceil(6.4 / delta), 64) * 2**i for i in range(doublings + 1)]
        for done, trials in zip([0, *looks], looks, strict=False):
            for start in range(done, trials, BATCH):
                failed += self._failures(c, m, start, min(start + BATCH, trials))
            level = _TAIL * (1 - _EARLY if trials == looks[-1] else _EARLY / doublings)
            if bdtr(failed, trials, delta) <= level:
                return _Grade.SURELY_PASSES
            # Any one case can raise the lower end by chance, so they share its level.
            if failed and bdtrc(failed - 1, trials, delta) <= level / len(self.cases):
                return _Grade.SURELY_FAILS
        return _Grade.PASSES if failed <= delta * trials else _Grade.FAILS

    def _failures(self, c: int, m: int, start: int, stop: int) -> int:
        target, masses = self.cases[c]
        rng = np.random.default_rng([*self.seed, len(masses), c, start])
        [coins] = rng.spawn(1)
        samples = rng.choice(len(masses), (m, stop - start), p=masses).T
        rows = samples if self.learner.ordered else seen(samples, len(masses))
        return int(self.goal.missed(self.learner.errors(target, rows, coins) @ masses).sum())
