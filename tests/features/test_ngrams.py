"""Many texts at once must get just the n-grams that each gets alone."""

import sys

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from linmc._features.ngrams import Ngrams

SPACES = [chr(point) for point in range(sys.maxunicode) if chr(point).isspace()]
LETTERS = st.sampled_from([*"abAΣßİ<>=’¨ﬁ日ｶﾞ\u0301\u200b\u1100\u1161\ufdfa", *SPACES])


def named(found):
    texts = np.split(found.entries, found.sizes.cumsum())[:-1]
    return [sorted(found.names[at] for at in entries) for entries in texts]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(LETTERS, max_size=30) | st.text() | st.text("ab"), min_size=1))
def test_together_as_alone(texts):
    alone = [named(Ngrams.of([text]))[0] for text in texts]
    assert named(Ngrams.of(texts * 101)) == alone * 101


def test_rows_are_sorted_and_count_what_is_unseen():
    columns = {"word=b": 0, "pair=a b": 1, "word=a": 2}
    rows = Ngrams.of(["a b", "", "c", "b c a"] * 700).rows(columns)
    assert rows.indices.tolist() == [0, 1, 2, 0, 2] * 700
    expected = [[3**-0.5] * 3, [0] * 3, [0] * 3, [5**-0.5, 0, 5**-0.5]]
    np.testing.assert_allclose(rows.toarray(), expected * 700)
