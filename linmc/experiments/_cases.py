"""The targets and distributions that every learner faces, on the shattered points.

A target is an integer whose bit i says that it is not the star on point i, counting through all
copies.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from linmc._base.arguments import fraction

WINDOW = 6  # points, whose every subset is tried
_EXCESS = 1.001  # r light points together weigh this many ε
_ROUNDING = 1e-12  # an error can equal ε exactly
_LEAST = 0.001  # the work grows as 1/ε and as 1/δ
_EVERY_COUNT = 16  # light points


@dataclass(frozen=True)
class Goal:
    """An error of at most ε, with probability at least 1 − δ."""

    epsilon: float = 0.1
    delta: float = 0.1

    def __post_init__(self) -> None:
        for name, value, limit, reason in (
            ("epsilon", self.epsilon, 0.5, "the hard cases put a mass of 2ε on their rare points"),
            ("delta", self.delta, 1, "it is the probability of failure"),
        ):
            if isinstance(value, float | int) and not 0 < value < limit:
                raise ValueError(f"{name} must lie between 0 and {limit}, not {value}: {reason}.")
            if fraction(name, value) < _LEAST:
                raise ValueError(
                    f"{name} must be at least {_LEAST}, not {value}: "
                    f"the time that the trials take grows as 1/{name}."
                )

    @property
    def wait(self) -> int:
        """The examples that it takes to see one light point."""
        return math.ceil(math.log(self.delta) / math.log1p(-_EXCESS * self.epsilon))

    def missed(self, error: np.ndarray) -> np.ndarray:
        return error > self.epsilon + _ROUNDING

    def light_masses(self, n_light: int) -> np.ndarray:
        """The masses that each light point may have, so that r = 1, 2, … of them exceed ε."""
        masses = _EXCESS * self.epsilon / np.arange(1, n_light + 1)
        return masses[n_light * masses < 1]


class Case(NamedTuple):
    target: int
    masses: np.ndarray  # of each shattered point


class Layout(NamedTuple):
    """The cases that differ only in the mass of a light point. The `rest` share what is left."""

    target: int
    light: tuple[int, ...]
    rest: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.light), len(self.rest)

    def case(self, mass: float, n_points: int) -> Case:
        masses = np.zeros(n_points)
        masses[list(self.light)] = mass
        masses[list(self.rest)] = (1 - mass * len(self.light)) / len(self.rest)
        return Case(self.target, masses)


def layouts(n: int, copies: int, windows: int) -> list[Layout]:
    """The layouts of the search, on `copies` copies of n points.

    On up to six points that is all of them. On more, it is all those of one target on each of
    several `windows` of six points, and the `wide` ones.
    """
    size = n * copies
    if size <= WINDOW:
        return [layout for target in range(2**size) for layout in _within(range(size), target)]
    # The same windows for every learner and seed. This generator's stream is frozen.
    rng = np.random.RandomState(0)
    found: list[Layout] = []
    for _ in range(windows):
        window = rng.permutation(size)[:WINDOW].tolist()
        found += _within(sorted(window), as_target(window[: rng.randint(1, WINDOW - 1)]))
    points = sorted(range(size), key=lambda point: point % n)  # one of each copy in turn
    even, odd = ([p for p in points if p % n % 2 == parity] for parity in (0, 1))
    for target, order in (0, points), (as_target(even), even + odd), (as_target(even), odd + even):
        found += wide(target, order)
    return found


def wide(target: int, points: Sequence[int]) -> Iterator[Layout]:
    """The first j points are light, and the rest lies on the last one or on all the others."""
    for j in light_counts(len(points) - 1):
        for rest in sorted({(points[-1],), tuple(points[j:])}):
            yield Layout(target, tuple(points[:j]), rest)


def light_counts(most: int) -> list[int]:
    """The numbers of light points to try: all, or if they are many 1, 2, 3, 4, 6, 8, 12, …"""
    some = {most, *(factor << i for i in range(most.bit_length()) for factor in (1, 3))}
    return [j for j in range(1, most + 1) if most <= _EVERY_COUNT or j in some]


def _within(window: Sequence[int], target: int) -> Iterator[Layout]:
    for j in range(1, len(window)):
        for light in combinations(window, j):
            if not target & ~as_target(light):
                others = tuple(point for point in window if point not in light)
                for rest in sorted({others, *((point,) for point in others)}):
                    yield Layout(target, light, rest)


def as_target(points: Sequence[int]) -> int:
    return sum(1 << point for point in points)


def as_flags(target: int, n_points: int) -> np.ndarray:
    return np.array([target >> point & 1 for point in range(n_points)], bool)


def by_copy(target: int, n: int, copies: int) -> list[int]:
    return [target >> n * copy & 2**n - 1 for copy in range(copies)]


def seen(samples: np.ndarray, n_points: int) -> np.ndarray:
    """For each sample, flags for the points that it holds."""
    flags = np.zeros((len(samples), n_points), bool)
    np.put_along_axis(flags, samples, True, axis=1)
    return flags
