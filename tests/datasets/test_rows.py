"""Which rows and lines are examples."""

import pandas as pd
import pytest

from linmc.datasets import from_frame, read_joined
from linmc.datasets._tables import delimited


@pytest.fixture(scope="module")
def texts(load):
    return load("__label__a lost card\n__label__b send money\n")


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('text\nlost card\n""\ntotal\n', "t.csv"),
        ("text\nlost card\n\ntotal\n\n \n", "t.csv"),
        ("lost card\n \ntotal\n", "t.txt"),
        ('{"text": "lost card"}\n{}\n{"text": "total"}\n', "t.jsonl"),
    ],
)
def test_a_blank_among_texts_is_a_row(load, texts, content, name):
    assert load(content, name, like=texts).X["text"].tolist() == ["lost card", "", "total"]


def test_so_is_the_first_or_a_quoted_last(load, texts):
    assert load('text\n\nhi\n""\n', like=texts).X["text"].tolist() == ["", "hi", ""]
    assert load("\nhi\n", like=texts).X["text"].tolist() == ["", "hi"]


@pytest.mark.parametrize("bulk_from", [0, 2**18])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_later_row_of_blank_cells_keeps_its_place(load, monkeypatch, delimiter, bulk_from):
    monkeypatch.setattr(delimited, "_BULK_FROM", bulk_from)
    like = load("u,v,label\n1,2,a\n,,\n3,,b\n")
    later = load("u,v\n,\n1,2\n\n,\n3,4\n,\n\n".replace(",", delimiter), "t.csv", like=like)
    assert later.X["u"].fillna(0).tolist() == [0, 1, 0, 3]
    assert later.lines.tolist() == [2, 3, 5, 6]
    labelled = load("u,v,label\n1,2,a\n,,\n3,4,b\n".replace(",", delimiter), like=like)
    assert labelled.y.tolist() == like.y.tolist() == ["a", "b"]


def test_so_does_one_in_a_workbook(load, tmp_path):
    like = load("u,v,label\n1,2,a\n3,,b\n")
    pd.DataFrame({"u": [1, None, 3], "v": [2, None, 4]}).to_excel(tmp_path / "t.xlsx", index=False)
    assert read_joined(tmp_path / "t.xlsx", like).X["u"].fillna(0).tolist() == [1, 0, 3]


def test_rows_without_a_label_are_left_out_except_to_predict(load, write):
    path = write("u,label\n1,a\n2,\n3,b\n")
    data = read_joined(path)
    frame = from_frame(pd.read_csv(path))
    for found in data, read_joined(path, data), frame, from_frame(pd.read_csv(path), like=data):
        assert (found.X.tolist(), found.y.tolist()) == ([[1], [3]], ["a", "b"])
        assert found.rows.tolist() == [0, 2]
    assert "1 row without a label, from line 3" in data.notes[-1]
    every = read_joined(path, data, every_row=True)
    assert every.X.tolist() == [[1], [2], [3]] and every.y is None
    with pytest.raises(ValueError, match=r"line 3.* empty, as 2 of 3 are"):
        load("u,label\n1,a\n2,\n3,\n")


def test_a_total_is_left_out(load):
    rows = "".join(f"{town},3,7,{i}.5,{i % 2}\n" for i, town in enumerate(["x", "y"] * 12))
    for last in "Total,,,27436.82,12", ",TOTAL:,,1,12":
        data = load(f"town,a,b,sum,label\n{rows}{last}\n")
        assert data.schema.spellings == ("0", "1") and "like a total" in data.notes[-1]
        assert not data.X.isna().any(axis=None)
    assert load("op,u,label\nsum,1,a\nmax,2,b\nsum,3,a\n").n_examples == 3


def test_lists_are_no_labels(load):
    with pytest.raises(ValueError, match="multilabel"):
        load('{"u": 1, "label": ["a"]}\n{"u": 2, "label": ["a", "b"]}\n')
