"""Sample complexity by simulation: the least m with P(error > ε) ≤ δ in every case.

Each case is graded at each m that a search asks about, by trials that double in number until
the grade is clear. A trial at a larger m extends the same sample. The interval is exact
(Clopper and Pearson's) provided that more examples never make failure likelier.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import bdtr, bdtrc

from .cases import Case, exceeds
from .plans import Settings

Learner = Callable[[np.ndarray, np.random.Generator], np.ndarray]
"""From a row of points for each trial, to a row of flags for the points that it then gets wrong."""

_TAIL = 0.025  # the chance that the truth lies beyond one end of the interval
_EARLY = 0.25  # the share of that chance which is spent on stopping early
_BATCH = 1024
_HOPELESS = 1000  # times the examples that it takes to see every point


class Estimate(NamedTuple):
    value: int
    low: int
    high: int


class _Grade(IntEnum):
    SURELY_FAILS = 0
    FAILS = 1
    PASSES = 2
    SURELY_PASSES = 3


def sample_complexity(
    learners: Mapping[int, Learner], cases: Sequence[Case], settings: Settings, *, doublings: int
) -> Estimate:
    """The need of a learner, given for each target, at its worst case.

    A grade takes 6.4/δ trials, at least 64, and at most that number doubled `doublings` times.
    """
    first = max(math.ceil(6.4 / settings.delta), 64)
    looks = [first * 2**i for i in range(doublings + 1)]
    order = list(range(len(cases)))
    limit = _HOPELESS / min(case.mass[case.mass > 0].min() for case in cases)

    def failures(c: int, m: int, start: int, stop: int) -> int:
        target, mass = cases[c]
        rng = np.random.default_rng([settings.seed, len(mass), c, start])
        [coins] = rng.spawn(1)
        samples = rng.choice(len(mass), (m, stop - start), p=mass).T
        return int(exceeds(learners[target](samples, coins) @ mass, settings.epsilon).sum())

    @cache
    def grade(c: int, m: int) -> _Grade:
        failed = 0
        for done, trials in zip([0, *looks], looks, strict=False):
            for start in range(done, trials, _BATCH):
                failed += failures(c, m, start, min(start + _BATCH, trials))
            level = _TAIL * (1 - _EARLY if trials == looks[-1] else _EARLY / doublings)
            if bdtr(failed, trials, settings.delta) <= level:
                return _Grade.SURELY_PASSES
            # Any one case can raise the lower end by chance, so they share its level.
            if failed and bdtrc(failed - 1, trials, settings.delta) <= level / len(cases):
                return _Grade.SURELY_FAILS
        return _Grade.PASSES if failed <= settings.delta * trials else _Grade.FAILS

    def least(wanted: _Grade, start: int) -> int:
        def enough(m: int) -> bool:
            if m > limit:
                raise ValueError(f"the learner still fails with {m:,} examples")
            worst = next((c for c in order if grade(c, m) < wanted), None)
            if worst is not None:
                order.sort(key=lambda c: c != worst)  # it is the likeliest to fail next time
            return worst is None

        return _least(enough, start)

    value = least(_Grade.PASSES, math.ceil(-math.log(settings.delta) / settings.epsilon))
    low, high = least(_Grade.FAILS, value), least(_Grade.SURELY_PASSES, value)
    return Estimate(value, min(low, value), max(high, value))


def _least(enough: Callable[[int], bool], start: int) -> int:
    """The least positive m that is enough, by strides that double from `start`, then bisection."""
    low, high, stride = start, start, start // 8 + 1
    while not enough(high):
        low, high, stride = high, high + stride, 2 * stride
    while low > 0 and enough(low):
        low, high, stride = max(low - stride, 0), low, 2 * stride
    return bisect_left(range(high), True, lo=low + 1, key=enough)
