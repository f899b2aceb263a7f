"""The targets and distributions that every learner faces, on the shattered points."""

from typing import NamedTuple

import numpy as np

RARE = (1.01, 2.0)  # the mass of the rare points, in units of ε: either all matter, or half
_ROUNDING = 1e-12  # an error can equal ε exactly


class Case(NamedTuple):
    target: int  # the same in every copy
    mass: np.ndarray  # of each shattered point


def six_cases(n_points: int, copies: int, epsilon: float) -> list[Case]:
    """The constant star with one common point; `alternating` with its stars rare, or common."""
    size, target = copies * n_points, alternating(n_points)
    is_star = np.arange(size) % n_points % 2 == 1
    choices = (0, np.arange(size) > 0), (target, ~is_star), (target, is_star)
    return [Case(t, spread(rare, share * epsilon)) for t, rare in choices for share in RARE]


def alternating(n_points: int) -> int:
    """The target that is not the star on points 0, 2, 4, …"""
    return sum(1 << point for point in range(0, n_points, 2))


def spread(rare: np.ndarray, mass: float) -> np.ndarray:
    """`mass` evenly on the rare points, and the rest evenly on the others."""
    return np.where(rare, mass / rare.sum(), (1 - mass) / (~rare).sum())


def seen(samples: np.ndarray, n_points: int) -> np.ndarray:
    """For each sample, flags for the points that it holds."""
    flags = np.zeros((len(samples), n_points), bool)
    np.put_along_axis(flags, samples, True, axis=1)
    return flags


def exceeds(error: np.ndarray, epsilon: float) -> np.ndarray:
    return error > epsilon + _ROUNDING
