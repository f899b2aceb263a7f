"""One table, from CSV, JSON Lines, Parquet, xlsx, pandas, Polars and Arrow."""

import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from linmc._base import limits
from linmc.datasets import frame_groups, from_frame, is_frame, read
from tests.encoders import fit_encoder, fit_transform

ROWS = np.arange(240)
TABLE = pd.DataFrame(
    {
        "user_id": 3 * (ROWS % 120),
        "size": np.where(ROWS % 9, ROWS % 13 / 8, np.nan),
        "paid": ROWS % 3 == 0,
        "town": np.array(["Oslo", "Köln", None])[ROWS % 3],
        "zip": np.array(["01002", "94110"])[ROWS % 2],
        "note": [f'the "parcel", number {i}\nis late' for i in ROWS],
        "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS * 37 % 241 * 5, "h"),
        "place": [[i / 4, -1.0] for i in ROWS.tolist()],
        "label": ROWS % 2,
    }
)
HOLDS = "number", "number", "category", "category", "text", "date local ISO8601", "vector 2"
FILES = "csv", "jsonl", "parquet", "xlsx"
FRAMES = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "arrow": pa.table}


def saved(frame, format):
    file = io.BytesIO()
    if format == "csv":
        frame.to_csv(file, index=False)
    elif format == "jsonl":
        frame.to_json(file, orient="records", lines=True, date_format="iso")
    elif format == "parquet":
        frame.to_parquet(file)
    else:
        frame.to_excel(file, index=False)
    return file.getvalue()


def workbook(*sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for cells in sheets:
            sheet = book.add_worksheet()
            for place, row in cells.items():
                sheet.write_row(place, row)
    return file.getvalue()


@pytest.fixture(scope="module")
def expected():
    data = from_frame(TABLE)
    return data.schema, *fit_transform(data.X, data.schema)


@pytest.mark.parametrize("source", [*FILES, *FRAMES])
def test_every_source_trains_alike(load, expected, source):
    data = load(saved(TABLE, source)) if source in FILES else from_frame(FRAMES[source](TABLE))
    encoder, X = fit_transform(data.X, data.schema)
    assert data.schema.features.holds == HOLDS and data.y.tolist() == TABLE["label"].tolist()
    assert (data.schema, encoder) == expected[:2] and (expected[2] != X).nnz == 0
    assert data.groups.codes.tolist() == (ROWS % 120).tolist()
    assert encoder.feature_names[-2:] == ["place[0]", "place[1]"]
    assert X[5, -2:].toarray().tolist() == [[1.25, -1]]


@pytest.mark.parametrize("n", [3, 240])
@pytest.mark.parametrize("source", [*FILES, *FRAMES])
def test_every_source_is_served_by_name(load, expected, source, n):
    schema, encoder, X = expected
    later = TABLE.iloc[:n, -2::-1]
    rows = load(saved(later, source), like=schema).X if source in FILES else FRAMES[source](later)
    assert is_frame(rows) and (encoder.transform(rows) != X[:n]).nnz == 0


def test_the_types_of_polars(load):
    frame = pl.DataFrame(
        {
            "grade": pl.Series(["1", "2", None], dtype=pl.Categorical),
            "day": pl.Series(["2024-01-31", None, "2024-01-01"]).str.to_date(),
            "who": [2**60, None, 2**60 + 1],
            "of": [{"n": 1}, {"n": None}, {"n": 3}],
            "e": pl.Series([[1, 2], None, [3, 4]], dtype=pl.Array(pl.Float32, 2)),
        }
    )
    data = from_frame(frame, pl.Series([True, False, True]), group="who")
    assert data.schema.feature_names == ["grade", "day", "of.n", "e"]
    assert data.schema.features.holds == ("category", "date local ISO8601", "number", "vector 2")
    assert data.groups.codes.tolist() == frame_groups(frame, "who").codes.tolist() == [0, 1, 2]
    encoder, X = fit_transform(data.X, data.schema)
    assert X[:, -2:].toarray().tolist() == [[1, 2], [0, 0], [3, 4]]
    for rows in frame, frame.to_dicts():
        assert (encoder.transform(rows) != X).nnz == 0
    assert (encoder.transform(frame.row(0, named=True)) != X[0]).nnz == 0
    assert not is_frame(frame["who"]) and not is_frame(pd.Series([1]))


def test_vectors_alone_are_an_array_as_it_is():
    E = np.array([[10.0, 2], [3, -4]])
    data = from_frame(pd.DataFrame({"e": list(E)}), [0, 1])
    encoder, X = fit_transform(data.X, data.schema)
    assert X.tolist() == encoder.transform(E).tolist() == E.tolist() and encoder.fitted is None
    assert encoder.transform({"e": [1, 2]}).tolist() == [[1, 2]]
    with pytest.raises(ValueError, match="for 'e', not a list of 2 numbers, but of 3"):
        encoder.transform([[1, 2, 3]])


@pytest.mark.parametrize("format", FILES)
def test_ragged_vectors_are_refused(load, format):
    content = saved(pd.DataFrame({"e": [[1, 2], [3]], "u": 0.5, "label": [0, 1]}), format)
    with pytest.raises(ValueError, match=r"column 1 \('e'\): .* a list of 2 numbers, but of 1"):
        load(content)
    assert load(content, ignore="e").X.tolist() == [[0.5], [0.5]]


def test_jsonl_has_dotted_names_and_blanks(load):
    records = [{"by": {"age": 30, "job": "cook"}, "y": "a"}, {"by": {"age": np.nan}, "y": "b"}]
    data = load("\n\n".join(map(json.dumps, records)))
    assert data.X.isna().to_dict("list") == {"by.age": [False, True], "by.job": [False, True]}
    assert data.lines.tolist() == [1, 3]
    later = load('{"by": {"age": 7}}', like=data)
    assert later.X["by.age"].tolist() == [7] and "No line has 'by.job'" in later.notes[-1]
    with pytest.raises(ValueError, match="lacks"):
        load('{"other": 7}', like=data)


def test_digits_that_are_stored_as_text_are_codes_with_a_note(load):
    data = load('{"zip": "94110", "y": 0}\n{"zip": "10001", "y": 1}\n')
    assert data.schema.features.holds == ("category",) and "stored as text" in data.notes[-1]


@pytest.mark.parametrize("line", ['{"u": 2, "y"', "[2]", '{"u": "\\ud800"}', "[" * 10**5])
def test_bad_jsonl_names_its_line(load, line):
    with pytest.raises(ValueError, match=r"line 2: .* Each line needs a whole object"):
        load(f'{{"u": 1, "y": "a"}}\n{line}\n')


def test_a_sheet_may_have_titles_margins_and_empty_neighbours(load):
    cells = {"B2": ["Survey"], "B4": ["u", "v", "kind"], "B5": [0.1, 2, "a"], "B7": [3, 4, "b"]}
    data = load(workbook({}, cells))
    assert (data.X.tolist(), data.lines.tolist()) == ([[0.1, 2], [3, 4]], [5, 7])
    data = load(workbook({"A1": ["Read me"], "A2": ["Exported today"]}, cells))
    assert data.y.tolist() == ["a", "b"] and "Left out the sheet 'Sheet1'" in data.notes[0]
    with pytest.raises(ValueError, match="sheets 'Sheet1', 'Sheet2' all hold data"):
        load(workbook(cells, cells))
    with pytest.raises(ValueError, match="as far out as row 1,048,576"):
        load(workbook(cells | {"E1048576": [1]}))
    with pytest.raises(ValueError, match="limit exceeded"):
        load(workbook(cells | {"XFD1048576": [1]}))
    with pytest.raises(ValueError, match="empty"):
        load(workbook({}))


def test_an_index_of_pandas_is_a_column_only_if_it_has_a_name(load):
    frame = pd.DataFrame({"u": [0.5, 1], "label": [0, 1]}, index=[7, 3])
    assert load(saved(frame, "parquet")).schema.feature_names == ["u"]
    assert load(saved(frame.rename_axis("v"), "parquet")).schema.feature_names == ["u", "v"]


@pytest.mark.parametrize("format", ["parquet", "xlsx"])
def test_a_damaged_file_is_refused(load, format):
    content = saved(TABLE, format)
    for damaged in content[:-30], content[:2000], b"u,label\n1,a\n":
        with pytest.raises(ValueError, match=r"t\.\w+: not \w+, or damaged or cut short"):
            load(damaged, f"t.{format}")


def test_files_that_unpack_past_the_limit_are_refused(load, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_APPLIES_FROM", 2**20)
    parquet, xlsx = io.BytesIO(), io.BytesIO(workbook({"A1": ["u"]}))
    pq.write_table(pa.table({"u": np.zeros(2**20)}), parquet)
    with zipfile.ZipFile(xlsx, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings2.xml", bytes(2**24))
    for file in parquet, xlsx:
        with pytest.raises(ValueError, match="500 times the packed size"):
            load(file.getvalue())


def test_libraries_wait_for_their_files(write):
    path = write("1,a\n2,b\n")
    code = f"import sys, linmc.datasets as d; d.read({str(path)!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "pyarrow", "python_calamine", "polars"} & set(modules)
    assert read(path).y.tolist() == ["a", "b"]


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    ("labels", "type", "spelt"),
    [
        ([True, False], "boolean", ["False", "True"]),
        ([0.1, 0.7], "float32", ["0.1", "0.7"]),
    ],
)
def test_a_blank_changes_no_other_label(tmp_path, format, labels, type, spelt):
    if (format, type) == ("jsonl", "float32"):
        type = "float64"  # pandas would write the float32's idle digits
    frame = pd.DataFrame({"x": ROWS % 7, "label": pd.Series([None, *labels] * 80, dtype=type)})
    (path := tmp_path / f"rows.{format}").write_bytes(saved(frame, format))
    assert sorted(set(map(str, read(path).y))) == spelt


@pytest.mark.parametrize("source", ["parquet", "pandas"])
def test_stated_types_and_a_named_index_survive_parquet(tmp_path, source):
    frame = pd.DataFrame(
        {
            "store": pd.Categorical(ROWS % 12),
            "wait": pd.to_timedelta(ROWS * 37 % 101, "min"),
            "label": ROWS % 2,
            "user_id": ROWS % 120,
            "age": ROWS % 17,
        }
    ).set_index(["user_id", "age"])
    frame.to_parquet(path := tmp_path / "rows.parquet")
    data = read(path) if source == "parquet" else from_frame(frame)
    assert data.schema.features.holds == ("category", "number", "number")
    assert data.X["wait"].max() == 6000 and len(set(data.groups.codes)) == 120
    encoder = fit_encoder(data.X, data.schema)
    assert (encoder.transform(frame) != encoder.transform(data.X)).nnz == 0


@pytest.mark.parametrize("kind", ["polars", "arrow in pandas"])
def test_lists_of_words_can_be_ignored(kind):
    frame = pl.DataFrame({"x": ROWS % 7, "tags": [["a", "b"]] * len(ROWS), "label": ROWS % 2})
    frame = frame if kind == "polars" else frame.to_pandas(use_pyarrow_extension_array=True)
    assert from_frame(frame, ignore="tags").X.shape == (len(ROWS), 1)


def test_a_hidden_sheet_is_left_out(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "rows.xlsx", engine="xlsxwriter") as writer:
        for name in "rows", "lookup":
            TABLE[["size", "label"]].to_excel(writer, sheet_name=name, index=False)
        writer.sheets["lookup"].hide()
    assert len(read(path).y) == len(ROWS)


def test_a_nested_field_may_not_hide_a_dotted_one(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text('{"a.b": 1, "a": {"b": 2}, "label": 0}')
    with pytest.raises(ValueError, match=r"both named 'a\.b'"):
        read(path)
