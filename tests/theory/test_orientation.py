import math

import numpy as np
import pytest

from linmc.theory import FiniteClass
from tests.theory import definitions
from tests.theory.definitions import HEXAGON, grid, random_table


def checked_out_degree(hypotheses, method="optimal"):
    """The maximal out-degree, once the heads have proved to be an orientation."""
    orientation = hypotheses.orientation(method=method)
    rows, head_of = hypotheses.table.tolist(), {}
    for (number, point), head in np.ndenumerate(orientation.heads):
        edge = definitions.edge_of(rows[number], point)
        assert definitions.edge_of(rows[head], point) == edge
        assert head_of.setdefault(edge, head) == head
    headed = np.bincount(list(head_of.values()), minlength=len(rows))
    assert np.array_equal(orientation.out_degrees, hypotheses.n_points - headed)
    if method == "optimal":
        dense = hypotheses.table[orientation.witness].tolist()
        assert math.ceil(definitions.average_out_degree(dense)) == orientation.max_out_degree
    return orientation.max_out_degree


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (HEXAGON, 1),
        (FiniteClass.first_cantor(3).table, 1),
        (grid(2, 3), 2),
        (grid(3, 2), 2),
        (["abc"], 0),
    ],
)
def test_known_classes(table, expected):
    assert checked_out_degree(FiniteClass(table)) == expected


@pytest.mark.parametrize("seed", range(30))
def test_no_choice_of_heads_does_better(seed):
    table = random_table(seed, most_rows=9, most_points=3, most_labels=3)
    assert checked_out_degree(FiniteClass(table)) == definitions.least_max_out_degree(table)


@pytest.mark.parametrize("seed", range(40))
def test_out_degrees_lie_between_the_densities_and_within_the_ds_dimension(seed):
    hypotheses = FiniteClass(random_table(seed, most_rows=40))
    optimal, peeling = checked_out_degree(hypotheses), checked_out_degree(hypotheses, "peeling")
    density = hypotheses.density()
    assert density.value / 2 <= optimal <= peeling <= density.value
    assert optimal == math.ceil(density.rho)
    assert optimal <= hypotheses.ds_dimension().value


def test_rows_too_long_for_one_integer():
    short = np.array(grid(3, 3))
    assert checked_out_degree(FiniteClass(np.hstack([short, np.tile(short[:, :1], 90)]))) == 2


def test_a_large_class():
    table = np.random.default_rng(0).permutation(grid(3, 8))[:3000]
    assert checked_out_degree(FiniteClass(table)) <= FiniteClass(table).density().high


@pytest.mark.parametrize("method", ["optimal", "peeling"])
@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_rows_does_not_matter(seed, method):
    table = random_table(seed, most_rows=40)
    order = np.random.default_rng(seed).permutation(len(table))
    heads = FiniteClass(table).orientation(method=method).heads
    shuffled = FiniteClass(table[order]).orientation(method=method).heads
    assert np.array_equal(order[shuffled], heads[order])


def test_an_unknown_method_is_refused():
    with pytest.raises(ValueError, match="'optimal' or 'peeling'"):
        FiniteClass(HEXAGON).orientation(method="best")
