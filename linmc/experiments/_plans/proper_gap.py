"""A learner that must answer inside its class can be far from optimal (Theorem 2.1).

The class is the first Cantor class with only the subsets of n/2 points. No feature map is
involved: a learner answers with a subset, as a row of flags.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .. import _exact
from .._cases import Layout, as_target, wide
from .._search import worst_case
from .._trials import TrialLearner, Trials
from . import gaps
from .panels import THEORY, Panel, Plan, Point, Results, Settings

_RARE = 4  # the mass of the rare points in the theorem's case, in units of ε


def plan(settings: Settings) -> Plan:
    if _RARE * settings.goal.epsilon >= 1:
        raise ValueError(
            f"epsilon must be below {1 / _RARE} for proper-gap, not {settings.goal.epsilon}: "
            f"its hard case puts a mass of {_RARE}ε on the rare points."
        )
    sizes, x_name = (8, 16, 32, 64, 128, 256, 512), "number of points n"
    panels = [
        Panel(
            "main",
            "Subsets of half the points, in the theorem's case",
            x_name,
            sizes[:5] if settings.quick else sizes,
            partial(_in_the_theorem, settings),
        ),
        Panel(
            "worst",
            "In the worst case found",
            x_name,
            sizes[:3] if settings.quick else sizes[:5],
            partial(_searched, settings),
        ),
    ]
    return Plan("No proper learner is optimal", gaps.y_name(settings), panels, _conclude)


def random_half(seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The best proper guess: any half of the points that are not yet ruled out, at random."""
    keys = rng.random(seen.shape) + seen
    return keys < np.median(keys, axis=-1, keepdims=True)


def _learners(n: int, settings: Settings) -> dict[str, TrialLearner]:
    return {
        "proper": gaps.on_the_class(random_half, n, settings, random=True),
        "good-erm": gaps.erm("good-erm", n, settings),
    }


def _rare_target(n: int) -> Layout:
    """The target is the even points. One of them is light, and a star has the rest."""
    return Layout(as_target(range(0, n, 2)), (0,), (1,))


def _in_the_theorem(settings: Settings, n: int) -> Iterator[Point]:
    """The theorem's case, where every example is a star, or the good ERM's worst if harder."""
    goal, one, rare = settings.goal, _rare_target(n), _RARE * settings.goal.epsilon
    stars = Layout(one.target, tuple(range(3, n, 2)), (1,))
    cases = [stars.case(rare / len(stars.light), n), one.case(goal.light_masses(1)[0], n)]
    for name, learner in _learners(n, settings).items():
        yield Point(name, n, *Trials(learner, cases, goal, [settings.seed]).need(goal.wait))
    yield Point.exact(THEORY + "proper", n, _exact.proper_need(n, goal, rare))
    yield Point.exact(THEORY + "good-erm", n, _exact.good_erm_need(1, goal))


def _searched(settings: Settings, n: int) -> Iterator[Point]:
    goal, one = settings.goal, _rare_target(n)
    layouts = [one, *wide(one.target, range(1, n, 2))]
    for name, learner in _learners(n, settings).items():
        yield Point(name, n, *worst_case(learner, layouts, n, goal, settings.seed).need)
    yield Point.exact(THEORY + "proper", n, _exact.proper_need(n, goal))
    yield Point.exact(THEORY + "good-erm", n, _exact.good_erm_need(1, goal))


def _conclude(results: Results) -> str:
    main = results["main"]
    return f"From {main[0].x} to {main[-1].x} points, {gaps.compare(main, 'proper', 'good-erm')}."
