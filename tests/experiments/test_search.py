"""The search for the worst case, on the library's learners and through `sample_complexity`."""

from functools import partial
from itertools import product

import numpy as np
import pytest

from linmc import MinNorm
from linmc.cantor import Circle, Margin, WordEmbedding, bad_erm, good_erm, random_erm
from linmc.experiments import _complexity, _exact, sample_complexity
from linmc.experiments._cases import Goal, Layout, as_flags, layouts
from linmc.experiments._plans import Settings, gaps
from linmc.experiments._search import worst_case
from linmc.experiments._trials import TrialLearner
from linmc.maps import Multivector
from tests.experiments.definitions import learner_need, need

QUICK = Settings(quick=True)


def search(learner, n, copies=1, cases=None):
    return worst_case(learner, cases or layouts(n, copies, 2), n * copies, Goal(), seed=0)


@pytest.mark.parametrize(
    ("n", "bad", "bad_r", "random", "random_r"),
    [(4, 33, 1, 26, 1), (8, 52, 3, 36, 2), (12, 69, 5, 46, 3), (16, 87, 6, 55, 4)],
)
def test_the_search_finds_the_reference_needs(n, bad, bad_r, random, random_r):
    found = {name: search(gaps.erm(name, n, QUICK), n) for name in gaps.ERMS}
    assert found["bad-erm"].need == (bad, bad, bad) and found["good-erm"].need == (22, 22, 22)
    assert found["random-erm"].need.low <= random <= found["random-erm"].need.high
    for name, r in ("bad-erm", bad_r), ("random-erm", random_r):
        target, masses = found[name].case
        # A neighbouring r may have the same need.
        assert target == 0 and abs(0.1001 / masses.min() - r) < 1.01


def test_the_minimum_norm_needs_32_in_the_reference_case():
    psi, masses = Circle(6), np.array([0.05005, 0, 0.05005, 0.05005, 0.7998, 0.05005])
    assert learner_need(lambda *sample: MinNorm().compress(*sample).weights, psi, 36, masses) == 32
    cases = [layout for layout in layouts(6, 1, 0) if layout.target == 36]
    assert Layout(36, (0, 2, 3, 5), (4,)) in cases
    assert search(gaps.learner("min-norm", psi, QUICK), 6, cases=cases).need == (32, 32, 32)


@pytest.mark.parametrize("seed", range(3))
def test_on_few_points_the_search_is_exact_for_any_learner_of_sets(seed):
    """Its errors are a random table, and every case is worked out from the definition."""
    n, goal = 4, Goal()
    table = np.random.default_rng(seed).random((2**n, 2**n, n)) < 0.3

    def errors(target, sets, rng=None):
        return table[target, sets @ 2 ** np.arange(n)] & ~sets

    def exactly(target, masses):
        def failure(points):
            return errors(target, np.isin(np.arange(n), list(points))) @ masses > 0.1 + 1e-12

        return need(masses, failure)

    cases = [a.case(m, n) for a in layouts(n, 1, 0) for m in goal.light_masses(len(a.light))]
    (value, low, high), case = search(TrialLearner(errors, exact_up_to=n), n)
    assert value == low == high == exactly(*case) == max(exactly(*case) for case in cases)


def test_the_cases_on_few_points_are_all_that_there_are():
    expected = set()
    for roles, target in product(product("lr-", repeat=4), range(16)):
        light, rest = (tuple(i for i, role in enumerate(roles) if role == r) for r in "lr")
        evenly = "-" not in roles
        within = not np.delete(as_flags(target, 4), light).any() if light else 0
        if within and rest and (len(rest) == 1 or evenly):
            expected.add((target, light, rest))
    assert sorted(layouts(4, 1, 0)) == sorted(expected)


@pytest.mark.parametrize("name", gaps.ERMS)
def test_the_search_over_copies_reaches_the_formula(name):
    exact = {
        "bad-erm": _exact.bad_erm_need(20, Goal()),
        "random-erm": _exact.random_erm_need(20, Goal()),
        "good-erm": _exact.good_erm_need(5, Goal()),
    }[name]
    _, low, high = search(gaps.erm(name, 4, QUICK), 4, copies=5).need
    assert low <= exact <= high < 1.12 * exact


@pytest.fixture
def brief(monkeypatch):
    """A quarter of the trials."""
    monkeypatch.setattr(
        _complexity, "TrialLearner", partial(TrialLearner, doublings=3, screening=512)
    )


@pytest.mark.parametrize(
    ("learner", "psi", "exact"),
    [(bad_erm, Margin(2, copies=2), 33), (good_erm, WordEmbedding(3), 22)],
)
def test_a_users_learner_has_its_exact_need_in_the_case_returned(brief, learner, psi, exact):
    found = sample_complexity(learner, psi)
    assert found.low <= exact <= found.high < 1.4 * exact
    assert learner_need(learner, psi, found.target, found.masses) == exact


def test_a_random_learner_is_called_afresh_and_seeded(brief):
    psi = Margin(2)
    first, again = (sample_complexity(random_erm, psi, delta=0.2) for _ in range(2))
    assert first.low <= _exact.random_erm_need(2, Goal(delta=0.2)) <= first.high
    assert (first.value, first.low, first.high) == (again.value, again.low, again.high)


def test_a_learner_may_count_its_examples(brief):
    """It trusts a label only when it has seen it twice: 38 examples show a light point so often."""
    psi = Margin(2)
    weights = [psi.weights(target) for target in range(4)]

    def wary(psi, X, y):
        named = y[y != psi.star]
        return weights[named[0] if len(named) > 1 else 0]

    found = sample_complexity(wary, psi)
    assert found.low <= 38 <= found.high < 48


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda psi, X, y: np.zeros(4), r"psi.dim = 5 finite numbers, not shape \(4,\)"),
        (lambda psi, X, y: np.zeros((5, 1)), r"not shape \(5, 1\)"),
        (lambda psi, X, y: None, "not NoneType"),
        (lambda psi, X, y: np.full(5, np.nan), "NaN"),
        (MinNorm().compress, "not Compression. Return its .weights"),
        (lambda psi, X, y: np.zeros(5), "still fails with .* A tie counts as an error"),
        (MinNorm(), "learner must be a function"),
    ],
)
def test_a_learner_that_gives_no_good_weights_is_told_why(answer, reason):
    with pytest.raises(ValueError, match=reason):
        sample_complexity(answer, Margin(2))


@pytest.mark.parametrize(
    ("psi", "options", "reason"),
    [
        (Multivector(2, 2), {}, "embedding from linmc.cantor"),
        (Margin(1), {}, "2 to 64 shattered points"),
        (Margin(4, copies=17), {}, "2 to 64 shattered points"),
        (Margin(2), {"epsilon": 0.5}, "epsilon"),
        (Margin(2), {"delta": "0.1"}, "delta"),
        (Margin(2), {"random_state": -1}, "random_state"),
    ],
)
def test_bad_arguments_are_refused(psi, options, reason):
    with pytest.raises(ValueError, match=reason):
        sample_complexity(good_erm, psi, **options)
