import math
from itertools import combinations, product

import jax
import numpy as np
import pytest

from linmc.theory import FiniteClass, sauer_bound
from tests.theory.definitions import HEXAGON, grid, half_planes, project, random_table, thresholds


def complexity(vectors):
    signs = np.array(list(product([-1, 1], repeat=vectors.shape[1])))
    return (signs @ vectors.T).max(axis=1).mean() / vectors.shape[1]


def binary_table(seed):
    return random_table(seed, most_rows=30, most_points=7, most_labels=2)


@pytest.mark.parametrize("seed", range(20))
def test_growth_counts_labellings_and_obeys_sauer(seed):
    table = binary_table(seed)
    hypotheses = FiniteClass(table)
    vc = hypotheses.vc_dimension().value
    for m in range(table.shape[1] + 1):
        most = max(len(project(table, points)) for points in combinations(range(table.shape[1]), m))
        assert hypotheses.growth(m) == most <= sauer_bound(m, vc)
        assert (most == 2**m) == (m <= vc)
        assert not 1 <= vc <= m or sauer_bound(m, vc) <= (math.e * m / vc) ** vc


def test_sauer_is_attained_by_the_sets_of_few_points():
    hypotheses = FiniteClass([row for row in grid(2, 7) if sum(row) <= 3])
    assert [hypotheses.growth(m) for m in range(8)] == [sauer_bound(m, 3) for m in range(8)]


def test_half_planes_follow_covers_count():
    hypotheses = FiniteClass(half_planes(np.random.default_rng(0).normal(size=(9, 2))))
    for m in range(1, 10):
        assert hypotheses.growth(m) == 2 * sum(math.comb(m - 1, i) for i in range(3))


def test_growth_with_many_labels_and_beyond_the_points():
    assert [FiniteClass(HEXAGON).growth(m) for m in range(4)] == [1, 3, 6, 6]


@pytest.mark.parametrize("seed", range(20))
def test_exact_complexity_is_the_average_over_signs_and_obeys_massart(seed):
    table = binary_table(seed)
    hypotheses = FiniteClass(np.where(table, "yes", "no"))
    found = hypotheses.rademacher()
    assert found.low == found.value == found.high == pytest.approx(complexity(2 * table - 1))
    assert found.value <= hypotheses.massart_bound()


def test_the_interval_of_a_sample_of_signs_holds_the_exact_value():
    hypotheses = FiniteClass(thresholds(np.arange(14)))
    exact = hypotheses.rademacher().value
    draws = [hypotheses.rademacher(n_draws=1000, random_state=seed) for seed in range(10)]
    assert all(draw.low <= exact <= draw.high < draw.low + 0.05 for draw in draws)
    assert len({draw.value for draw in draws}) > 5
    assert draws[3] == hypotheses.rademacher(n_draws=1000, random_state=3)
    assert not jax.config.jax_enable_x64


def test_many_points_are_sampled():
    m = 100
    found = FiniteClass([[0] * m, [1] * m]).rademacher()
    assert found.low < math.comb(m, m // 2) / 2**m < found.high  # E|sum of m signs| / m


def test_the_chain_from_excess_risk_to_sauer_over_all_samples():
    hypotheses, m = FiniteClass(thresholds(np.arange(3))), 4
    chance_of_one = np.array([0.2, 0.7, 0.9])
    risks = np.where(hypotheses.table, 1 - chance_of_one, chance_of_one).mean(axis=1)
    excess = of_losses = of_labels = massart = 0
    for points in map(list, product(range(3), repeat=m)):
        sample = hypotheses.restrict(points)
        of_labels += sample.rademacher().value / 3**m
        massart += sample.massart_bound() / 3**m
        for labels in grid(2, m):
            chance = (
                np.where(labels, chance_of_one[points], 1 - chance_of_one[points]).prod() / 3**m
            )
            losses = (hypotheses.table[:, points] != labels).astype(int)
            errors = losses.sum(axis=1)
            excess += chance * (risks[errors == errors.min()].max() - risks.min())
            of_losses += chance * complexity(losses)
    assert 2 * of_losses == pytest.approx(of_labels)
    assert 0 < excess <= of_labels <= massart <= hypotheses.excess_risk_bound(m) < 1


def test_the_excess_risk_bound_counts_by_sauer_or_by_rows():
    hypotheses = FiniteClass(thresholds(np.arange(30)))
    assert hypotheses.excess_risk_bound(1) == 1
    assert hypotheses.excess_risk_bound(20) == pytest.approx(math.sqrt(2 * math.log(21) / 20))
    assert hypotheses.excess_risk_bound(99) == pytest.approx(math.sqrt(2 * math.log(31) / 99))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FiniteClass(HEXAGON).rademacher(), "needs two labels"),
        (lambda: FiniteClass(HEXAGON).massart_bound(), "needs two labels"),
        (lambda: FiniteClass(HEXAGON).excess_risk_bound(5), "needs two labels"),
        (lambda: FiniteClass(["01"]).rademacher(n_draws=0), "n_draws"),
        (lambda: FiniteClass(["01"]).growth(1.5), "n_points must be an integer"),
        (lambda: FiniteClass(["01" * 30]).growth(30), "200,000 sets of points"),
        (lambda: sauer_bound(5, -1), "vc_dimension"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
