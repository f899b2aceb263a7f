"""Feature dicts are read as CRFsuite reads them, on every path through the encoder."""

from types import MappingProxyType

import numpy as np
import pycrfsuite
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linmc._features import feature_dicts
from linmc._features.feature_dicts import Vocabulary, as_matrix, vectorise

WORDS = st.sampled_from(["a", "b", "a:b", "é", b"a", "é".encode()])
NUMBERS = st.sampled_from([True, False, 1, 1.0, 2.5, -3])
FLAT = st.dictionaries(WORDS, WORDS | NUMBERS)
NESTED = st.dictionaries(WORDS, WORDS | NUMBERS | st.lists(WORDS) | FLAT)


def named(X, names):
    return [{names[j]: row[j] for j in np.flatnonzero(row)} for row in X.toarray()]


def as_crfsuite_has(position):
    """Its `items` keeps only the last of two features with one name, where training adds them."""
    if isinstance(position, list):
        parts = [[name] for name in position]
    else:
        parts = []
        for key, value in position.items():
            if isinstance(value, dict):
                parts += [{key: dict([item])} for item in value.items()]
            else:
                parts += [{key: v} for v in (value if isinstance(value, list) else [value])]
    total = {}
    for item in pycrfsuite.ItemSequence(parts).items():
        ((name, value),) = item.items()
        total[name] = total.get(name, 0) + value
    return {name: value for name, value in total.items() if value}


@pytest.mark.parametrize("positions", [FLAT, st.lists(WORDS), NESTED | st.lists(WORDS)])
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_the_features_are_those_of_crfsuite(positions, data):
    old, new = (data.draw(st.lists(st.lists(positions, max_size=3), max_size=3)) for _ in "ab")
    old.append([{"bias": 1}])
    X, names = vectorise(old)
    assert list(names) == sorted(names) and X.lengths.tolist() == list(map(len, old))
    assert named(X.rows, names) == [as_crfsuite_has(p) for sentence in old for p in sentence]
    expected = [as_crfsuite_has(p) for sentence in new for p in sentence]
    vocabulary = Vocabulary(names)
    for _ in "first time", "from memory":
        found = named(as_matrix(vocabulary.encode(new)[0], len(names)), names)
        assert found == [{k: v for k, v in row.items() if k in names} for row in expected]


def test_other_mappings_keys_and_numbers():
    first = {1: "x", "on": np.True_, "size": np.float32(2)}
    X, names = vectorise([(first, {True: "x"}), np.array([MappingProxyType({"s": {"a"}})])])
    assert named(X.rows, names) == [{"1:x": 1, "on": 1, "size": 2}, {"True:x": 1}, {"s:a": 1}]


def test_a_released_model_keeps_its_spelling_of_bytes():
    (_, indices, data), _ = Vocabulary(["a", "b'w':x"]).encode([[{b"w": "x"}]])
    assert (indices.tolist(), data.tolist()) == ([1], [1])


def test_memory_levels_off_on_endless_new_words(monkeypatch):
    monkeypatch.setattr(feature_dicts, "_SPARE", 10)
    vocabulary = Vocabulary(["w:7", "w:4999"])
    (_, indices, data), _ = vocabulary.encode([[{"w": str(i)} for i in range(5000)]])
    assert len(vocabulary) <= 15
    assert np.flatnonzero(data).tolist() == [7, 4999] and indices[-1] == 1


@pytest.mark.parametrize("value", [None, np.nan, np.inf, [1], np.ones(2), ("a", 1)], ids=repr)
def test_a_bad_value_is_named_with_its_place(value):
    with pytest.raises(ValueError, match="Sequence 1, position 2: the feature 'b' is"):
        Vocabulary(["a"]).encode([[{"a": 1}], [{}, {"a": 1}, {"b": value}]])
