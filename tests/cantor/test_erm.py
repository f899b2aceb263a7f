from collections import Counter
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linmc import NotSeparableError
from linmc._solvers.fitting import assess
from linmc.cantor import (
    AveragedWordEmbedding,
    Circle,
    Margin,
    WordEmbedding,
    bad_erm,
    good_erm,
    random_erm,
)
from linmc.maps import Multivector
from tests.cantor.classes import SMALL, inputs, name, targets, truth

NORMS = {Margin: 5, AveragedWordEmbedding: 40}


@pytest.mark.parametrize("psi", SMALL, ids=name)
@given(data=st.data())
def test_all_are_consistent_and_in_the_class_on_any_realisable_sample(psi, data):
    X, y = inputs(psi), truth(psi, data.draw(st.sampled_from(targets(psi))))
    rows = data.draw(st.lists(st.integers(0, len(X) - 1), min_size=1, max_size=10))
    for erm in bad_erm, good_erm, partial(random_erm, random_state=0):
        w = erm(psi, X[rows], y[rows])
        assert np.array_equal(psi.predict(w, X)[rows], y[rows])
        assert any(np.array_equal(w, psi.weights(target)) for target in targets(psi))
        if type(psi) in NORMS:
            assert (
                w @ w
                <= (25 if getattr(psi, "compact", False) else NORMS[type(psi)]) * psi.copies + 1e-9
            )
            assert assess(psi, w, X[rows], y[rows])[0].min() >= 1 - 1e-9


@pytest.mark.parametrize("psi", SMALL, ids=name)
@given(data=st.data())
def test_on_stars_the_bad_erm_errs_on_all_unseen_points_and_the_good_one_on_none(psi, data):
    X = psi.shattered()
    y = psi.labels(0, X)
    seen = np.array(data.draw(st.lists(st.booleans(), min_size=len(X), max_size=len(X))))

    def right(erm):
        return (psi.predict(erm(psi, X[seen], y[seen]), X) == y).reshape(len(X), -1).all(axis=1)

    assert np.array_equal(right(bad_erm), seen)
    assert right(good_erm).all()


@pytest.mark.parametrize("psi", [Circle(5), Margin(4), WordEmbedding(5)], ids=name)
def test_one_label_that_is_not_the_star_names_the_target(psi):
    X = psi.shattered()[:1]
    for erm in bad_erm, good_erm, random_erm:
        assert np.array_equal(erm(psi, X, psi.labels(5, X)), psi.weights(5))


@pytest.mark.parametrize("psi", [Circle(2, copies=2), Margin(4), WordEmbedding(5)], ids=name)
def test_the_random_erm_is_uniform_on_the_hypotheses_that_fit(psi):
    X, rng = inputs(psi)[1:3], np.random.default_rng(0)
    y = psi.labels(0, X)
    fitting = {
        psi.weights(t).tobytes() for t in targets(psi) if np.array_equal(psi.labels(t, X), y)
    }
    drawn = Counter(random_erm(psi, X, y, random_state=rng).tobytes() for _ in range(600))
    assert set(drawn) == fitting and len(fitting) == 4
    assert all(110 < count < 190 for count in drawn.values())
    assert np.array_equal(*(random_erm(psi, X, y, random_state=7) for _ in range(2)))


def test_labels_that_no_hypothesis_gives_get_consistent_weights_if_there_are_any():
    psi, X, y = Margin(4), [0, 1], [0b0001, 0b0010]
    assert psi.predict(bad_erm(psi, X, y), X).tolist() == y
    with pytest.raises(NotSeparableError):
        bad_erm(psi, [0, 0], [1, 3])


def test_words_that_are_not_instances_get_consistent_weights():
    psi, rng = WordEmbedding(5), np.random.default_rng(0)
    X = [rng.standard_normal((length, 5)) for length in (5, 5, 3)]
    for words in X, X[:2]:
        y = psi.predict(rng.standard_normal(psi.dim), words)
        assert all(map(np.array_equal, psi.predict(bad_erm(psi, words, y), words), y))


def test_words_may_come_as_a_list_or_in_float32():
    psi = WordEmbedding(7)
    X = psi.shattered()[:1]
    y = psi.labels(0, X)
    assert np.array_equal(bad_erm(psi, list(X.astype(np.float32)), list(y)), psi.weights(0b110))


@pytest.mark.parametrize(
    ("psi", "y", "reason"),
    [
        (Multivector(1, 2), [0], "embedding"),
        (Circle(2), None, "missing"),
        (Circle(2), [5], "out of range"),
        (Circle(2), [4, 4], "2 labels"),
    ],
)
def test_bad_input_is_refused(psi, y, reason):
    with pytest.raises(ValueError, match=reason):
        bad_erm(psi, [0], y)
