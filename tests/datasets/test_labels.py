import numpy as np
import pytest

from linmc._schema import labels as _labels
from linmc._schema.schema import Schema


@pytest.fixture
def labelled(load):
    return lambda *labels, **options: load("".join(f"{y}\t1:1\n" for y in labels), **options)


@pytest.mark.parametrize(
    "labels",
    [
        ["0", "5", "22"],
        ["-1", "+1"],
        ["é", "名詞", "NA", "None", "[red]", "$x$"],
        [str(2**40), str(2**40 + 1)],
        [str(2**63 - 1), str(2**63 - 2)],
        [str(2**70), str(2**70 + 1)],
        ["1", "1.0", "one"],
        ["nan", "cat"],
    ],
)
def test_distinct_labels_stay_distinct_and_keep_their_spelling(labelled, labels):
    data = labelled(*labels)
    assert data.schema.classes.tolist() == sorted(data.y.tolist())
    assert len(data.schema.classes) == len(labels)
    assert data.schema.spell(data.y) == labels


def test_a_table_keeps_such_labels_too(load):
    for labels in ["grey soil", "名詞", "NA"], [str(2**40), str(2**40 + 1)], ["-1", "+1"]:
        data = load("u,label\n" + "".join(f"1,{label}\n" for label in labels))
        assert data.schema.spell(data.y) == labels


def test_equal_numbers_are_one_class_with_its_first_spelling(labelled):
    data = labelled("+1", "1", "1.0", "10e-1", "-0", "0")
    assert data.y.dtype == np.int64
    assert data.y.tolist() == [1, 1, 1, 1, 0, 0]
    assert data.schema.spell([0, 1, 7]) == ["-0", "+1", "7"]


def test_an_accent_is_the_same_however_it_is_composed(labelled):
    assert labelled("e\u0301", "\u00e9").y.tolist() == ["e\u0301"] * 2


def test_later_labels_join_the_known_classes(labelled):
    numbers, texts = labelled("+1", "2"), labelled("1", "cat")
    assert labelled("1.0", "9", like=numbers).y.tolist() == [1, 9]
    assert labelled("1", like=texts).y.tolist() == ["1"]
    mixed = labelled("1.0", "cat", "0.137", like=numbers).y
    assert mixed.tolist() == ["1", "cat", "0.137"]
    assert numbers.schema.spell(mixed) == ["+1", "cat", "0.137"]


def test_grades_are_classes_and_measurements_are_not(labelled):
    grades = labelled(*["1", "1.5", "+1.5"] * 5)
    assert grades.schema.classes.tolist() == ["1", "1.5"]
    assert "as classes" in grades.notes[0]
    for labels in ["0.137", "2.5"], ["0", "1"] * 50 + ["0.137"], [*np.arange(50) + 0.137, "NA"]:
        with pytest.raises(ValueError, match=r"'0\.137' looks like a regression target"):
            labelled(*labels)


def test_suspect_labels_get_a_note(labelled):
    assert "ids or measurements" in labelled(*range(100)).notes[0]
    assert "but not '?'" in labelled(1, 2, "?").notes[0]
    assert "'grey' and 'Grey.' are different" in labelled("grey", "a", "A", "Grey.").notes[0]


def test_labels_that_look_the_same_get_a_note(load):
    data = load("1,red soil\n2,red\N{NO-BREAK SPACE}soil\n")
    assert r"'red soil' and 'red\xa0soil' are different" in data.notes[-1]


def test_nan_among_numbers_is_refused(labelled):
    with pytest.raises(ValueError, match="line 3, column 1: the label is 'nan'"):
        labelled(0, 1, "nan")


def test_limits_on_labels(labelled, monkeypatch):
    with pytest.raises(ValueError, match="1,001 characters: the limit is 1,000"):
        labelled("x" * 1001)
    monkeypatch.setattr(_labels, "MAX_LABELS", 3)
    with pytest.raises(ValueError, match="4 labels; the limit is 3"):
        labelled(*"abcd")


def test_a_later_label_is_matched_where_only_one_class_looks_like_it(labelled):
    train = labelled("rich", "poor", "Grey", "grey", "a")
    test = labelled("rich.", "POOR", "grey.", "A", "new", like=train)
    assert test.y.tolist() == ["rich", "poor", "grey.", "A", "new"]
    assert "'rich.' as 'rich', 'POOR' as 'poor'" in test.notes[-1]


def test_final_zeros_tell_fractions_apart(labelled):
    data = labelled(*["1.1", "1.10", "1.2", "2", "2.0", "+1.1"] * 5)
    assert data.y[:6].tolist() == ["1.1", "1.10", "1.2", "2", "2", "1.1"]
    assert "1.1, 1.10, 1.2, 2 as classes" in data.notes[0]
    stored = data.schema.to_json()
    assert Schema.from_json(stored) == data.schema
    del stored["by_digits"]  # as earlier releases stored it
    assert Schema.from_json(stored).classes.tolist() == ["1.1", "1.2", "2"]


def test_zero_beside_plus_and_minus_one_gets_a_note(labelled):
    assert "unlabelled" in labelled("+1", "-1", "0").notes[0]
