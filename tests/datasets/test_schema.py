import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import linmc
from linmc._schema.schema import Schema
from linmc.datasets import read

# Model files hold these descriptions, so they must load for ever.
STORED = [
    {"kind": "indices", "labels": ["+1", "2"], "runs": [[1, 2], [9, 9]], "compact": False},
    {"kind": "positions", "labels": ["a"], "n_features": 9, "sequential": True},
    {"kind": "columns", "labels": ["a"], "width": 11, "names": None, "label": 0, "ignored": [3]},
    {"kind": "tokens", "labels": ["a"], "templates": "window-1", "vocabulary": list("abcdefghi")},
    {"kind": "attributes", "labels": ["a"], "vocabulary": list("abcdefghi")},
    {
        **{"kind": "chosen tokens", "labels": ["a"], "templates": "window-1"},
        **{"vocabulary": list("abcdefghi"), "token": "2", "tag": ""},
    },
    {
        **{"kind": "table", "labels": ["a"], "width": 10, "names": None, "label": 0, "ignored": []},
        "holds": ["category", "text", "date %d.%m.%Y", *["number"] * 6],
    },
]

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 12)
    | st.integers()
    | st.floats()
    | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("a"), inner),
    max_leaves=6,
)


@pytest.mark.parametrize("stored", STORED)
def test_stored_descriptions_load(stored):
    schema = Schema.from_json(stored)
    assert schema.n_features == 9
    assert json.loads(json.dumps(schema.to_json())) == stored


@settings(max_examples=120)
@given(st.sampled_from(STORED), st.data(), JSON)
def test_a_damaged_description_is_valid_or_refused(stored, data, value):
    damaged = stored | {data.draw(st.sampled_from(sorted(stored))): value}
    try:
        schema = Schema.from_json(damaged)
    except ValueError as error:
        assert "invalid" in str(error) or "unknown to this version" in str(error)
    else:
        assert schema.to_json() == damaged
        assert schema.n_features > 0 and len(schema.classes) > 0


@pytest.mark.parametrize(
    ("header", "parts"),
    [
        ("", ["+1 1:1\n", "1.0 0:1 7:2\n2 3:1\n"]),
        ("", ["1 1:1\n1.0 2:1\n", "cat 3000000000:1\n"]),
        ("", ["a 2000:1\n", "b " + " ".join(f"{i}:1" for i in range(1, 900)) + "\n"]),
        ("u,v,label\n", ["1,2,b\n", "3,4,a\n5,6,c\n"]),
        ("u,v,label\n", ["1,2,b\n3,4,b\n", "3,,a\n5,6,c\n"]),
        ("u,v,label\n", ["1,2,b\n", "x,4,a\nx,6,c\n"]),
        ("", ["A\tw=b\tp=1\n\n", "B\tw=a\tp=1\n\n"]),
        ("", ["The DT\ncat NN\n\n", "It PRP\nran VBD\n\n"]),
    ],
)
def test_merging_gives_the_schema_of_the_joined_files(load, header, parts):
    whole = load(header + "".join(parts))
    merged = Schema.merge([load(header + part).schema for part in parts])
    assert merged == whole.schema
    stored = Schema.from_json(json.loads(json.dumps(merged.to_json())))
    for like in merged, stored:
        labels = [y.tolist() for part in parts for y in load(header + part, like=like).y]
        assert labels == [y.tolist() for y in whole.y]


@pytest.mark.parametrize(
    ("other", "message"), [("u,w,label\n1,2,a\n", "'v', 'w'"), ("a 1:1\n", "same format")]
)
def test_files_that_do_not_go_together(load, other, message):
    with pytest.raises(ValueError, match=message):
        Schema.merge([load("u,v,label\n1,2,a\n").schema, load(other).schema])


def test_a_file_is_read_like_a_stored_model():
    folder = Path(__file__).parents[1] / "fixtures" / "format-2"
    model = linmc.load(folder / "unscaled.linmc")
    assert read(folder / "table.csv", like=model).schema.to_json()["kind"] == "table"
