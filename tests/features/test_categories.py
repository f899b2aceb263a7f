"""Categories that are spelt otherwise when a model is served."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import linmc
from linmc._schema.schema import Schema
from tests.encoders import fit_encoder


@pytest.fixture
def fitted(load):
    def fit(cells, kind="lenient table"):
        data = load("u,label\n" + "".join(f"{cell},a\n" for cell in cells * 4), "t.csv")
        return fit_encoder(data.X, Schema.from_json(data.schema.to_json() | {"kind": kind}))

    return fit


def names(encoder, cells):
    rows = encoder.transform(pd.DataFrame({"u": cells}))
    return [encoder.feature_names[row.indices[0]][2:] if row.nnz else None for row in rows]


@pytest.mark.parametrize(
    ("trained", "later", "expected"),
    [
        (["true", "false", "unknown"], ["TRUE", "False"], ["true", "false"]),
        (["true", "false", "unknown"], [True, False], ["true", "false"]),
        (["1", "2", "many"], ["1.0", "+2", "10"], ["1", "2", None]),
        (["01", "00", "10"], [1, 0, 10], ["01", "00", "10"]),
        (["00", "many"], ["0" * 10**6, "0" * 10**6 + "x"], ["00", None]),
        (["male", "Male", "New York"], ["MALE", "Male", "new  york"], [None, "Male", "New York"]),
    ],
)
def test_a_cell_is_matched_where_only_one_category_fits(fitted, trained, later, expected):
    assert names(fitted(trained), later) == expected


def test_the_tables_of_earlier_releases_match_exactly(fitted):
    assert names(fitted(["yes", "no"], "table"), ["yes", "YES"]) == ["yes", None]


def test_many_unseen_cells_get_a_warning(fitted):
    encoder, warnings = fitted(["yes", "no"]), []
    encoder.transform(["yes"] * 10 + ["", "maybe"] * 3 + [""] * 9, warnings.append)
    assert not warnings
    encoder.transform(["ja", "nein", "no"] * 10, warnings.append)
    assert "20 of 30 cells of 'u' count as nothing" in warnings[0] and "'ja', 'nein'" in warnings[0]


def test_categories_of_float32_are_found_however_they_were_widened():
    values = np.tile(np.float32([0.1, 0.2, 0.7]), 20)
    labels, frame = (
        np.where(values > 0.15, "high", "low"),
        pd.DataFrame({"c": pd.Categorical(values)}),
    )
    model = linmc.train(frame, labels)
    for served in frame, frame.astype("float32"), {"c": values}, {"c": [0.1, 0.2, 0.7] * 20}:
        assert model.predict(served).tolist() == labels.tolist()


def test_intervals_in_an_arrow_table_get_a_clear_error():
    table = pa.Table.from_pandas(pd.DataFrame({"c": pd.cut([0.1, 0.7], 2)}))
    with pytest.raises(ValueError, match="Convert it to text"):
        linmc.train(table, ["low", "high"])
