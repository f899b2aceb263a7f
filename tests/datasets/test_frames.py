"""A DataFrame is read as its file is."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from linmc.datasets import from_frame, read
from tests.encoders import fit_encoder, fit_transform


def encoded(data):
    return sparse.csr_matrix(fit_transform(data.X, data.schema)[1])


@pytest.mark.parametrize(
    ("name", "options", "reading"),
    [
        ("penguins/penguins.csv", {"label": "species"}, {}),
        ("banking77/banking77.test.csv.gz", {}, {}),
        ("adult/adult.train.csv.gz", {}, {"header": None}),
        ("adult/adult.train.csv.gz", {}, {"header": None, "skipinitialspace": True}),
    ],
)
def test_public_tables_give_the_same_as_their_files(data_dir, name, options, reading):
    frame = pd.read_csv(data_dir / name, **reading)
    ours, file = from_frame(frame, **options), read(data_dir / name, **options)
    assert ours.schema == file.schema and ours.notes == file.notes
    assert (encoded(ours) != encoded(file)).nnz == 0
    assert (fit_encoder(file.X, file.schema).transform(frame) != encoded(file)).nnz == 0


@pytest.mark.parametrize("y", [[True, False, True], [3, 1, 3], [" a", "b", " a"], ["1", "2", "1"]])
def test_labels_keep_their_values(y):
    frame = pd.DataFrame({"label": [0.1, 0.2, 1 / 3]})
    for data in from_frame(frame, y), from_frame(frame.assign(kind=y), label="kind"):
        assert [(type(v), v) for v in data.y.tolist()] == [(type(v), v) for v in y]
        assert data.schema.spellings == tuple(str(label).strip() for label in y[:2])
        assert data.X.tolist() == [[0.1], [0.2], [1 / 3]]
    assert from_frame(frame, y).schema.features.names == ("label", "label_")


def test_an_integer_is_a_name_before_it_is_a_number():
    frame = pd.DataFrame([[0.5, 1, 2], [1.5, 0, 4]])
    assert from_frame(frame, label=1).y.tolist() == [1, 0]
    assert from_frame(frame, label=3).y.tolist() == [2, 4]
    assert from_frame(frame).schema.features.names is None
    texts = from_frame(pd.DataFrame(["lost", "send"]), ["a", "b"], text=0)
    assert texts.schema.features.holds == ("text",)


def test_types_are_believed():
    columns = {
        "on": pd.array([True, None, False]),
        "n": pd.array([1, None, 3]),
        "grade": pd.Categorical([1, 2, 1]),
        "at": pd.to_datetime(["2024-03-02T00:30+01:00", None, "2024-03-01T00:00+01:00"]),
    }
    data = from_frame(pd.DataFrame(columns), [*"aba"])
    assert data.schema.features.holds == ("number", "number", "category", "date local ISO8601")
    assert data.X.iloc[0].tolist() == [1, 1, "1", pd.Timestamp("2024-03-02T00:30")]


@pytest.mark.parametrize(
    "cells",
    [
        ["1,234.5", "\N{MINUS SIGN}2", " 7 ", "n/a"],
        pd.Categorical(np.array([0.1, 0.7, 0.1, 2], np.float32)),
        pd.Categorical(pd.to_datetime(["2024-01-31", "2024-02-01"] * 2)),
        pd.to_timedelta([1, 2, None, 2], "min"),
    ],
)
@pytest.mark.parametrize("n", [1, 20])
def test_a_frame_is_served_as_it_was_trained_on(cells, n):
    frame = pd.concat([pd.DataFrame({"u": cells})] * n)
    data = from_frame(frame, [*"abab"] * n)
    encoder, X = fit_transform(data.X, data.schema)
    assert (sparse.csr_matrix(encoder.transform(frame)) != sparse.csr_matrix(X)).nnz == 0


@pytest.mark.parametrize("unit", ["m", "s", "ns"])
@pytest.mark.parametrize("given", [np.asarray, list])
def test_numpy_s_durations_are_seconds(unit, given):
    durations = np.array([1, 2, "NaT"], "m8[m]").astype(f"m8[{unit}]")
    data = from_frame(pd.DataFrame({"u": [60, 120, None]}), [*"aba"])
    encoder, X = fit_transform(data.X, data.schema)
    served = encoder.transform({"u": given(durations)})
    assert (sparse.csr_matrix(served) != sparse.csr_matrix(X)).nnz == 0


@pytest.mark.parametrize("names", [["u", "v", "u"], ["U", "v", " u"]])
def test_a_served_name_that_repeats_is_refused(names):
    data = from_frame(pd.DataFrame({"u": [1, 2], "v": [3, None]}), [*"ab"])
    with pytest.raises(ValueError, match="Names of columns repeat"):
        fit_encoder(data.X, data.schema).transform(pd.DataFrame([[1, 3, 2]], columns=names))


def test_a_served_comma_is_not_guessed_at():
    data = from_frame(pd.DataFrame({"u": [1.5, None]}), [*"ab"])
    with pytest.raises(ValueError, match="'1,234' for 'u', not a number whose comma"):
        fit_encoder(data.X, data.schema).transform({"u": "1,234"})


@pytest.mark.parametrize(
    ("frame", "y", "message"),
    [
        (pd.DataFrame({"u": [1, np.inf]}), [0, 1], r"row 1, column 1 \('u'\): 'inf'"),
        (pd.DataFrame({"u": [1, 2]}), [0], "2 rows and y has shape"),
        (pd.DataFrame({"u": []}), None, "empty"),
    ],
)
def test_bad_frames(frame, y, message):
    with pytest.raises(ValueError, match=message):
        from_frame(frame, y)
