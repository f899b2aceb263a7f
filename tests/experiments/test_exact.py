from itertools import combinations, product

import numpy as np
import pytest

from linmc._experiments import exact
from linmc._experiments.plans import Settings


def test_the_needs_are_those_computed_independently():
    settings = Settings()
    assert [exact.bad_erm_need(n, settings) for n in (4, 8, 16, 32, 64)] == [23, 43, 79, 144, 269]
    assert [exact.good_erm_need(copies, settings) for copies in (1, 4, 8, 16)] == [22, 22, 41, 77]
    proper = [exact.proper_need(n, 0.4, settings) for n in (8, 16, 32, 64, 128)]
    assert proper == [23, 39, 68, 121, 221]


def enumerated_need(mass, failure, delta):
    """By listing every sample. `failure` takes the set of points seen."""
    for m in range(1, 9):
        samples = product(range(len(mass)), repeat=m)
        if sum(np.prod(mass[list(s)]) * failure(set(s)) for s in samples) <= delta:
            return m
    raise AssertionError("too many samples to list")


@pytest.mark.parametrize(("epsilon", "delta"), [(0.45, 0.1), (0.3, 0.25), (0.24, 0.5)])
def test_the_bad_erms_need_by_enumeration(epsilon, delta):
    def need(rare):
        mass = np.array([1 - rare, rare / 2, rare / 2])
        return enumerated_need(mass, lambda s: 1 - mass[list(s)].sum() > epsilon + 1e-9, delta)

    expected = max(need(1.01 * epsilon), need(2 * epsilon))
    assert exact.bad_erm_need(3, Settings(epsilon=epsilon, delta=delta)) == expected


@pytest.mark.parametrize(("epsilon", "delta"), [(0.24, 0.2), (0.2, 0.3), (0.15, 0.4)])
def test_the_proper_learners_need_by_enumeration(epsilon, delta):
    mass = np.array([1 - 4 * epsilon, 2 * epsilon, 2 * epsilon, 0, 0, 0])

    def failure(seen):
        guesses = combinations(set(range(6)) - seen, 3)
        return np.mean([mass[list(guess)].sum() > epsilon + 1e-9 for guess in guesses])

    expected = enumerated_need(mass[:3], failure, delta)
    assert exact.proper_need(6, 4 * epsilon, Settings(epsilon=epsilon, delta=delta)) == expected
