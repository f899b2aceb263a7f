"""Sample complexities on the abstract classes, from the law of how many points stay unseen."""

import math

import numpy as np

from .cases import RARE, exceeds
from .plans import Settings


def good_erm_need(copies: int, settings: Settings) -> int:
    """At the worst of the six cases. It is wrong on the copies that have shown only stars."""
    needs = []
    for share in RARE:
        for mass in (share * settings.epsilon, 1 - share * settings.epsilon):
            error = np.arange(copies + 1) * mass / copies
            needs.append(_need(exceeds(np.stack([error, error]), settings.epsilon), mass, settings))
    return max(needs)


def bad_erm_need(n_points: int, settings: Settings) -> int:
    """On the constant star, with `n_points` in all copies. It is wrong on the points not seen."""
    needs = []
    for share in RARE:
        mass = share * settings.epsilon
        error = np.arange(n_points) * mass / (n_points - 1) + np.array([[0], [1 - mass]])
        needs.append(_need(exceeds(error, settings.epsilon), mass, settings))
    return max(needs)


def proper_need(n: int, mass: float, settings: Settings) -> int:
    """Of the learner that picks n/2 unseen points, when all examples lie outside the target.

    One of those points is common, and the others share `mass`.
    """
    half = n // 2
    failure = np.zeros((2, half))
    for common, unseen in np.ndindex(failure.shape):
        for taken, rare in np.ndindex(common + 1, unseen + 1):
            if exceeds(np.array(taken * (1 - mass) + rare * mass / (half - 1)), settings.epsilon):
                ways = math.comb(unseen, rare) * math.comb(half, taken + rare)
                failure[common, unseen] += ways / math.comb(half + unseen + common, half)
    return _need(failure, mass, settings)


def _need(failure: np.ndarray, mass: float, settings: Settings) -> int:
    """The least m at which the mean of `failure[c, u]` is at most δ.

    Some cells share `mass` evenly, and u of them are unseen; c is 1 while no example has fallen
    outside them.
    """
    found = np.arange(failure.shape[1]) * mass / (failure.shape[1] - 1)  # the chance that u falls
    law, m = np.zeros(failure.shape), 0
    law[1, -1] = 1
    while m == 0 or (law * failure).sum() > settings.delta:
        outside = (1 - mass) * law.sum(axis=0)
        law, m = law * (mass - found) + np.roll(law * found, -1, axis=1), m + 1
        law[0] += outside
    return m
