import math

import numpy as np
import pytest

from linmc.theory import FiniteClass
from tests.theory import definitions
from tests.theory.definitions import HEXAGON, grid, half_planes, random_table, thresholds


def checked_dimensions(hypotheses, **options):
    """The Natarajan, DS and graph dimensions, once each witness has met its definition."""
    found = (
        hypotheses.natarajan_dimension(**options),
        hypotheses.ds_dimension(**options),
        hypotheses.graph_dimension(**options),
    )
    natarajan, ds, graph = (hypotheses.table[np.ix_(d.witness, d.points)] for d in found)
    assert [len(set(d.points)) for d in found] == [d.low for d in found]
    assert ((natarajan == natarajan[0]) | (natarajan == natarajan[-1])).all()
    assert definitions.is_pseudo_cube(ds.tolist(), ds.shape[1])
    for labels in natarajan, graph:
        bits = (labels != labels[0]) @ 2 ** np.arange(labels.shape[1])
        assert bits.tolist() == list(range(2 ** labels.shape[1]))
    return tuple(dimension.value for dimension in found)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (HEXAGON, (1, 2, 2)),
        (FiniteClass.first_cantor(3).table, (1, 1, 3)),
        (grid(2, 3), (3, 3, 3)),
        (grid(3, 2), (2, 2, 2)),
        (["abc"], (0, 0, 0)),
        (["a", "b", "c"], (1, 1, 1)),
    ],
)
def test_known_classes(table, expected):
    assert checked_dimensions(FiniteClass(table)) == expected


@pytest.mark.parametrize("seed", range(60))
def test_small_tables_agree_with_the_definitions(seed):
    table = random_table(seed, most_rows=11)
    senses = definitions.n_shatters, definitions.ds_shatters, definitions.g_shatters
    expected = tuple(definitions.dimension(table, shatters) for shatters in senses)
    assert checked_dimensions(FiniteClass(table)) == expected


@pytest.mark.parametrize("seed", range(25))
def test_larger_tables_agree_with_the_definitions_and_are_ordered(seed):
    table = random_table(seed, most_rows=70, most_points=5)
    hypotheses = FiniteClass(table)
    natarajan, ds, graph = checked_dimensions(hypotheses)
    assert natarajan == definitions.dimension(table, definitions.n_shatters)
    assert graph == definitions.dimension(table, definitions.g_shatters)
    # The constant is that of Ben-David, Cesa-Bianchi, Haussler and Long.
    assert natarajan <= ds <= graph <= 4.67 * math.log2(len(hypotheses.labels)) * natarajan


def test_a_path_is_peeled_to_its_end_and_a_cycle_is_kept():
    path = [(step // 2, (step + 1) // 2) for step in range(39)]
    assert checked_dimensions(FiniteClass(path)) == (1, 1, 2)
    assert checked_dimensions(FiniteClass([*path, (19, 0)])) == (1, 2, 2)


def test_a_cube_is_found_among_many_points_with_many_labels():
    table = np.tile(np.arange(81)[:, None], (1, 30))
    table[:, [3, 11, 17, 29]] = grid(3, 4)
    hypotheses = FiniteClass(table)
    assert checked_dimensions(hypotheses) == (4, 4, 4)
    assert hypotheses.natarajan_dimension().points.tolist() == [3, 11, 17, 29]


@pytest.mark.parametrize("n", [1, 2, 6])
def test_first_cantor_class(n):
    assert checked_dimensions(FiniteClass.first_cantor(n)) == (1, 1, n)


@pytest.mark.parametrize("t", [1, 3, 5])
def test_second_cantor_class(t):
    assert checked_dimensions(FiniteClass.second_cantor(t)) == (1, 1, int(math.log2(t + 1)))


@pytest.mark.parametrize("t", [7, 20, 63])
def test_the_sets_of_names_with_one_bit_are_g_shattered(t):
    r = int(math.log2(t + 1))
    instances = [{y for y in range(1, t + 1) if y >> i & 1} for i in range(r)]
    assert checked_dimensions(FiniteClass.second_cantor(t, instances=instances)) == (1, 1, r)


def test_vc_dimensions_of_geometric_classes():
    points = np.random.default_rng(0).normal(size=(9, 2))
    rightwards = thresholds(points[:, 0])
    either_way = np.unique(np.vstack([rightwards, ~rightwards]), axis=0)
    balls = thresholds(-np.linalg.norm(points, axis=1))
    for table, expected in (rightwards, 1), (either_way, 2), (balls, 1), (half_planes(points), 3):
        found = FiniteClass(table).vc_dimension()
        assert found.value == expected
        assert len(definitions.project(table[found.witness], found.points)) == 2**expected


def test_without_time_the_answer_is_a_bound_that_more_time_settles():
    hypotheses = FiniteClass(HEXAGON)
    assert checked_dimensions(hypotheses, time_limit=0) == (None, None, None)
    bound = hypotheses.ds_dimension(time_limit=0)
    assert bound.low <= hypotheses.ds_dimension().value <= bound.high


def test_refusals():
    with pytest.raises(ValueError, match=r"2 rows on 257 points.*exponential.*256 points"):
        FiniteClass(["a" * 257, "b" * 257]).ds_dimension()
    with pytest.raises(ValueError, match="20,000 rows"):
        FiniteClass(np.arange(20_001)[:, None]).graph_dimension()
    with pytest.raises(ValueError, match="needs two labels, but the class has 6"):
        FiniteClass(HEXAGON).vc_dimension()
    with pytest.raises(ValueError, match="time limit"):
        FiniteClass(HEXAGON).ds_dimension(time_limit=float("nan"))
