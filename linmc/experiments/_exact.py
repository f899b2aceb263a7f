"""Sample complexities on the abstract classes, by formula: no learner is run.

One point is heavy, and j are light. A formula gives the chance of failing with a light points
unseen, by mass and by a, first with the heavy point seen and then without it.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np
from scipy.stats import binom, hypergeom

from ._cases import Goal, light_counts
from ._occupancy import exact_need, law

Formula = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From a, the light points that may be wrong, and those that may if the heavy one is wrong too."""


def bad_erm_need(n_points: int, goal: Goal) -> int:
    """On the constant star, with `n_points` in all copies. It is wrong on the points not seen."""
    return _worst(lambda a, most, less: (a > most, a > less), light_counts(n_points - 1), goal)


def random_erm_need(n_points: int, goal: Goal) -> int:
    """On the constant star. It is wrong on each point not seen with probability ½."""

    def formula(a: np.ndarray, most: np.ndarray, less: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        light = binom.sf(most, a, 0.5)
        return light, (light + binom.sf(less, a, 0.5)) / 2

    return _worst(formula, light_counts(n_points - 1), goal)


def good_erm_need(copies: int, goal: Goal) -> int:
    """With one light point in each copy that is not the star. It is wrong on those not seen."""
    return _worst(lambda a, most, less: (a > most, a > most), light_counts(copies), goal)


def proper_need(n: int, goal: Goal, rare: float | None = None) -> int:
    """Of the learner that picks n/2 unseen points, when all examples lie outside the target.

    One of those points is heavy. The others share the mass `rare`, or else have their worst one.
    """
    half = n // 2

    def formula(a: np.ndarray, most: np.ndarray, less: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        free, takes_heavy = half + a, half / (half + a + 1)
        light = hypergeom.sf(most, free, a, half)
        beside_heavy = hypergeom.sf(less, free, a, half - 1)
        return light, takes_heavy * beside_heavy + (1 - takes_heavy) * light

    if rare is None:
        return _worst(formula, [half - 1], goal)
    shape, masses, m = (half - 1, 1), np.array([rare / (half - 1)]), 1
    failure = _failure(formula, half - 1, masses, goal)
    for stride in (2**i for i in range(math.ceil(math.log2(n / rare / goal.delta)), -1, -1)):
        if (law(shape, masses, m + stride - 1) * failure).sum() > goal.delta:
            m += stride
    return m


def _worst(formula: Formula, counts: Iterable[int], goal: Goal) -> int:
    return max(
        exact_need((j, 1), _failure(formula, j, goal.light_masses(j), goal), goal)[0]
        for j in counts
    )


def _failure(formula: Formula, j: int, masses: np.ndarray, goal: Goal) -> np.ndarray:
    """By mass and stratum."""
    a, mass = np.arange(j + 1), masses[:, None]
    most, less = (
        (~goal.missed(a * mass + heavy)).sum(axis=1, keepdims=True) - 1
        for heavy in (0, 1 - j * mass)
    )
    return np.stack(formula(a, most, less), axis=-1).reshape(len(masses), -1).astype(float)
