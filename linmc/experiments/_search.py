"""The search for a learner's worst case, which is the same for every learner.

1. Screen every layout once, and keep the hardest of each kind.
2. Screen those afresh, keep the harder third, and repeat (successive halving: Karnin, Koren and
   Somekh, ICML 2013).
3. Compute the winners' needs exactly if the learner allows it. Otherwise measure the first on
   trials that played no part in choosing it.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ._cases import WINDOW, Case, Goal, Layout
from ._occupancy import exact_need, rough_needs
from ._screen import Screen
from ._trials import Need, TrialLearner, Trials

_FINALISTS = 2
_PILOT, _SCREEN, _MEASURE, _CHALLENGE = range(4)  # each has a stream of random numbers


class Worst(NamedTuple):
    need: Need
    case: Case


class _Ranked(NamedTuple):
    need: float
    masses: np.ndarray  # of a light point, the hardest first
    layout: Layout


def worst_case(
    learner: TrialLearner, layouts: Sequence[Layout], n_points: int, goal: Goal, seed: int
) -> Worst:
    usual = _usual(layouts)
    masses = [goal.light_masses(len(layout.light)) for layout in usual]
    plain = [a.case(m[len(m) // 3], n_points) for a, m in zip(usual, masses, strict=True)]
    size = 0
    if learner.ordered:  # it may need more examples than points
        pilot = Trials(replace(learner, doublings=0), plain, goal, [seed, _PILOT])
        size = pilot.need(goal.wait).value
    screen = Screen(learner, n_points, size, goal, np.random.default_rng([seed, _SCREEN]))

    exact, others = [], []
    for ranked in _finalists(screen, layouts, usual):
        layout = ranked.layout
        if sum(layout.shape) <= learner.exact_up_to:
            m, mass = exact_need(layout.shape, screen.exact_failures(layout), goal)
            exact.append(Worst(Need(m, m, m), layout.case(mass, n_points)))
        else:
            others.append(ranked)
    if not others or any(worst.need.value >= others[0].need for worst in exact):
        return max(exact, key=_value)

    first, guess = others[0], math.ceil(min(others[0].need, 4 * size or math.inf))
    cases = [first.layout.case(mass, n_points) for mass in first.masses[:2]]
    cases += [ranked.layout.case(ranked.masses[0], n_points) for ranked in others[1:2]]
    measured = _measure(learner, cases + plain * learner.ordered, guess, goal, seed)
    return max([*exact, measured], key=_value)


def _measure(learner: TrialLearner, cases: list[Case], guess: int, goal: Goal, seed: int) -> Worst:
    """The need at the first case, unless another proves harder.

    The screen may have ranked them wrongly, so the interval's upper end holds for all of them.
    """
    worst = Worst(Trials(learner, cases[:1], goal, [seed, _MEASURE]).need(guess), cases[0])
    if len(cases) == 1:
        return worst
    rivals = Trials(learner, cases[1:], goal, [seed, _CHALLENGE])
    for i, case in enumerate(rivals.surely_failing(worst.need.high), start=1):
        need = Trials(learner, [case], goal, [seed, _MEASURE, i]).need(worst.need.high)
        worst = max(worst, Worst(need, case), key=_value)
    return Worst(worst.need._replace(high=rivals.ceiling(worst.need.high)), worst.case)


def _value(worst: Worst) -> int:
    return worst.need.value


def _usual(layouts: Sequence[Layout]) -> list[Layout]:
    """One light point that is not the star, and as many light points as possible."""
    one = max(layouts, key=lambda a: (a.shape == (1, 1), a.target >> a.light[0] & 1))
    return [one, max(layouts, key=lambda a: (len(a.light), -a.target))]


def _finalists(screen: Screen, layouts: Sequence[Layout], usual: list[Layout]) -> list[_Ranked]:
    """The hardest few, with the usual ones and the hardest small one, which luck cannot drop."""
    # A random learner is unlucky in some layouts of every kind, so no kind may crowd out another.
    hardest: dict[tuple[int, ...], Layout] = {}
    for *_, a in _rank(layouts, screen.failures(layouts, shared=True), screen.goal):
        hardest.setdefault((*a.shape, sum(a.target >> point & 1 for point in a.light)), a)
    field = list(hardest.values())
    safe = [*usual, next(layout for layout in field if sum(layout.shape) <= WINDOW)]
    sums: dict[Layout, np.ndarray] = {}
    done, kept = 0, len(field)
    while True:
        field = list(dict.fromkeys(field[:kept] + safe))
        budget = screen.learner.screening * (2 if kept <= _FINALISTS else 1)
        repeats = max(budget // sum(screen.cost(layout.shape) for layout in field), 1)
        for layout, failure in zip(field, screen.failures(field, repeats=repeats), strict=True):
            sums[layout] = sums.get(layout, 0) + repeats * failure
        done += repeats
        ranking = _rank(field, [sums[layout] / done for layout in field], screen.goal)
        if kept <= _FINALISTS:
            return ranking
        field, kept = [ranked.layout for ranked in ranking], max(kept // 3, _FINALISTS)


def _rank(layouts: Sequence[Layout], failures: Sequence[np.ndarray], goal: Goal) -> list[_Ranked]:
    """The layouts, hardest first, and among equals the smallest."""
    by_shape = defaultdict(list)
    ranked: list[_Ranked] = []
    for layout, failure in zip(layouts, failures, strict=True):
        by_shape[layout.shape].append((layout, failure))
    for shape, group in by_shape.items():
        needs = rough_needs(shape, np.stack([failure for _, failure in group]), goal).round(6)
        masses = goal.light_masses(shape[0])[np.argsort(-needs, axis=1, kind="stable")]
        ranked += map(_Ranked, needs.max(axis=1), masses, (layout for layout, _ in group))
    return sorted(ranked, key=lambda a: (-a.need, sum(a.layout.shape)))
