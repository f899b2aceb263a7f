import numpy as np
import pytest

from linmc.theory import FiniteClass
from tests.theory.definitions import (
    HEXAGON,
    average_degree,
    average_out_degree,
    greatest,
    grid,
    random_table,
)


def checked_density(table, **options):
    hypotheses = FiniteClass(table)
    found = hypotheses.density(**options)
    assert float(average_degree(hypotheses.table[found.witness].tolist())) == found.low
    assert found.rho <= found.low <= found.high <= 2 * found.rho
    return found


@pytest.mark.parametrize(
    ("table", "mu", "rho"),
    [
        (["00", "01", "02", "22"], 4 / 3, 3 / 4),
        (HEXAGON, 2, 1),
        (FiniteClass.first_cantor(3).table, 1.5, 3 / 4),
        (grid(2, 3), 3, 3 / 2),
        (grid(3, 2), 2, 4 / 3),
        (["ab", "cd"], 0, 0),
    ],
)
def test_known_classes(table, mu, rho):
    found = checked_density(table)
    assert (found.value, found.rho) == (mu, rho)


def test_values_and_bounds_agree_with_every_subset_of_rows():
    needed_the_program = 0
    for seed in range(60):
        table = random_table(seed, most_rows=10, most_points=3)
        mu = float(greatest(average_degree, table))
        found, bounds = checked_density(table), checked_density(table, time_limit=0)
        assert found.value == mu
        assert found.rho == float(greatest(average_out_degree, table))
        assert bounds.low <= mu <= bounds.high
        needed_the_program += bounds.value is None
    assert needed_the_program


def test_the_program_finds_what_flows_and_peeling_miss():
    improved = 0
    for seed in range(12):
        table = np.random.default_rng(seed).permutation(grid(3, 3))[:14]
        found, bounds = checked_density(table), checked_density(table, time_limit=0)
        if found.value > bounds.low:
            improved += 1
            assert found.value == float(greatest(average_degree, table))
    assert improved


def test_a_large_binary_class_is_exact_and_another_is_bounded():
    rng = np.random.default_rng(0)
    binary = checked_density(rng.permutation(grid(2, 12))[:2000], time_limit=0)
    assert binary.value == 2 * binary.rho
    assert checked_density(rng.permutation(grid(3, 8))[:2500]).value is None
