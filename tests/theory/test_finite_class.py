import numpy as np
import pandas as pd
import pytest

from linmc.theory import FiniteClass


@pytest.mark.parametrize(
    "rows",
    [
        [["é", "名詞"], ["grey soil", "NA"], ["", "é"]],
        [[1, "1"], ["1", 1], [1, 1]],
        [[2**70, 0.5], [2**70 + 1, 0.5]],
        [[2**53, 0.5], [2**53 + 1, 0.5]],
        [[-1, True], [2, False]],
    ],
)
def test_labels_stay_as_they_were_given(rows):
    assert FiniteClass(rows).table.tolist() == rows


def test_tables_come_in_any_container():
    rows = [["a", "b"], ["b", "b"]]
    for table in np.array(rows), pd.DataFrame(rows), map(tuple, rows), ["ab", "bb"]:
        assert FiniteClass(table).table.tolist() == rows


def test_repeated_rows_are_merged_with_a_warning():
    with pytest.warns(UserWarning, match="3 of the 5 are distinct"):
        hypotheses = FiniteClass(["ba", "ab", "ba", "aa", "ab"])
    assert hypotheses.table.tolist() == [["b", "a"], ["a", "b"], ["a", "a"]]
    assert hypotheses.source_rows.tolist() == [0, 1, 3]
    assert repr(hypotheses) == "<FiniteClass: 3 rows, 2 points, 2 labels>"


@pytest.mark.filterwarnings("error")
def test_restriction_keeps_the_order_of_points_and_merges_quietly():
    restricted = FiniteClass(["abc", "axc", "bbb"]).restrict([2, 0, 2])
    assert restricted.table.tolist() == [list("cac"), list("bbb")]
    assert restricted.source_rows.tolist() == [0, 2]
    assert restricted.labels.tolist() == list("abc")


def test_cantor_tables():
    first = [["*", "*"], ["{0}", "*"], ["*", "{1}"], ["{0,1}", "{0,1}"]]
    assert FiniteClass.first_cantor(2).table.tolist() == first
    assert FiniteClass.second_cantor(2).table.tolist() == [list("****"), list("*1*1"), list("**22")]
    on_one_set = FiniteClass.second_cantor(3, instances=[{1, 3}])
    assert on_one_set.table.tolist() == [["*"], ["1"], ["3"]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: FiniteClass([]), "empty"),
        (lambda: FiniteClass([[], []]), "empty"),
        (lambda: FiniteClass([[1, 2], [1]]), "row 1 has 1 labels, but row 0 has 2"),
        (lambda: FiniteClass([1, 2]), "list of rows"),
        (lambda: FiniteClass("class.csv"), "name of a file"),
        (lambda: FiniteClass(np.zeros((2, 2, 2))), "two axes"),
        (lambda: FiniteClass(np.array([[0, 1], [1, np.nan]])), "row 1, point 1.*nan"),
        (lambda: FiniteClass([["a", None]]), "row 0, point 1.*None"),
        (lambda: FiniteClass([[[1], [2]]]), "text or a number"),
        (lambda: FiniteClass(np.zeros((100_001, 1))), "100,001 rows.*limits are 100,000 rows"),
        (lambda: FiniteClass.first_cantor(17), "from 1 to 16"),
        (lambda: FiniteClass.second_cantor(14), "without instances.*from 1 to 13"),
        (lambda: FiniteClass.second_cantor(3, instances=[{0}]), "a name.*from 1 to 3"),
        (lambda: FiniteClass.second_cantor(3, instances=[1]), "set of names"),
        (lambda: FiniteClass(["ab"]).restrict([2]), "no point 2"),
        (lambda: FiniteClass(["ab"]).restrict([]), "empty"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()
