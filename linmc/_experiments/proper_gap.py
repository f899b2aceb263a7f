"""A learner that must answer inside its class can be far from optimal (Theorem 2.1).

The class is the first Cantor class with only the subsets of n/2 points. No feature map is
involved: a learner answers with a subset, as a row of flags.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from . import exact, gaps
from .cases import Case, alternating, seen, six_cases, spread
from .complexity import sample_complexity
from .plans import THEORY, Panel, Plan, Point, Results, Settings

_RARE = 4  # the mass of the rare points in the hardest case, in units of ε

Guess = Callable[[np.ndarray, np.random.Generator], np.ndarray]
"""From the points seen in each trial, all of them stars, to a subset for each."""


def plan(settings: Settings) -> Plan:
    if _RARE * settings.epsilon >= 1:
        raise ValueError(
            f"epsilon must be below {1 / _RARE} for proper-gap, not {settings.epsilon}: "
            f"its hard case puts a mass of {_RARE}ε on the rare points."
        )
    main = Panel(
        "main",
        "The Cantor class, with subsets of half the points",
        "number of points n",
        (8, 16, 32, 64, 128) if settings.quick else (8, 16, 32, 64, 128, 256, 512),
        partial(_measure, settings),
    )
    return Plan("No proper learner is optimal", gaps.y_name(settings), [main], _conclude)


def random_half(seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The best proper guess: any half of the points that are not yet ruled out, at random."""
    keys = rng.random(seen.shape) + seen
    return keys < np.median(keys, axis=1, keepdims=True)


def constant_star(seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The good ERM's guess: the empty set, which is not in the class."""
    return np.zeros_like(seen)


def wrong_points(
    guess: Guess, target: np.ndarray, samples: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Where a learner errs that answers with its `guess` until a label names the `target`."""
    points = seen(samples, len(target))
    answers = np.where((points & target).any(axis=1, keepdims=True), target, guess(points, rng))
    # Two hypotheses agree only where both are the star, since each answers with its own name.
    return (answers | target) & (answers != target).any(axis=1, keepdims=True)


def _measure(settings: Settings, n: int) -> Iterator[Point]:
    target, inside = alternating(n), np.arange(n) % 2 == 0
    mass, hardest = _RARE * settings.epsilon, np.zeros(n)
    hardest[~inside] = spread(np.arange(n // 2) > 0, mass)
    cases = [case for case in six_cases(n, 1, settings.epsilon) if case.target == target]
    cases.append(Case(target, hardest))
    for name, guess in ("proper", random_half), ("good-erm", constant_star):
        learner = {target: partial(wrong_points, guess, inside)}
        need = sample_complexity(learner, cases, settings, doublings=4 if settings.quick else 8)
        yield Point(name, n, *need)
    yield Point.exact(THEORY + "proper", n, exact.proper_need(n, mass, settings))
    yield Point.exact(THEORY + "good-erm", n, exact.good_erm_need(1, settings))


def _conclude(results: Results) -> str:
    main = results["main"]
    went = gaps.compare(main, ("proper", "the best proper learner"), ("good-erm", "the good ERM"))
    return f"From {main[0].x} to {main[-1].x} points, {went}."
