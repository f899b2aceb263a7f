"""A user's own structure, judged by listing its labels."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linmc import MinNorm, NotSeparableError, Perceptron
from linmc._engine.structured.rivals import Rivals
from linmc._solvers import assess
from linmc._solvers.fitting import fit_min_norm
from linmc._solvers.records import Job
from linmc.maps import Words
from tests import problems
from tests.problems import choose
from tests.structures import (
    STRUCTURES,
    Chain,
    Matching,
    atoms,
    least_hinge,
    sample,
    vectors,
)

every_structure = pytest.mark.parametrize("psi", STRUCTURES.values(), ids=STRUCTURES)
both_kinds = pytest.mark.parametrize("psi", [STRUCTURES["matchings"], STRUCTURES["subsets"]])


def leads(psi, X, Y, w, loss=0):
    Z, distances, rows = atoms(psi, X, Y)
    found = np.full(len(X), np.inf)
    np.minimum.at(found, rows, Z @ w - loss * distances)
    return found


def decompressed(scheme, psi, X, Y, rows):
    return scheme.decompress(psi, choose(X, rows), choose(Y, rows))


@every_structure
def test_the_hard_margin_is_cvxpys_and_rests_on_d_examples(psi):
    X, Y = sample(psi, 0)
    result = MinNorm().compress(psi, X, Y)
    assert 2 * result.objective == pytest.approx(problems.least_norm(atoms(psi, X, Y)[0]), 1e-7)
    assert result.converged and len(result.kept) <= psi.dim
    assert decompressed(MinNorm(), psi, X, Y, result.kept) == pytest.approx(result.weights, 1e-6)
    assert all(map(np.array_equal, psi.predict(result.weights, X), Y))


@every_structure
def test_the_soft_margin_is_cvxpys(psi):
    (X, Y), scheme = sample(psi, 1, noise=0.3), MinNorm(C=2, tol=1e-6)
    result = scheme.compress(psi, X, Y)
    assert result.objective == pytest.approx(least_hinge(psi, X, Y, 2), 2e-6)
    assert len(result.kept) < len(X)
    assert decompressed(scheme, psi, X, Y, result.kept) == pytest.approx(result.weights, abs=0.02)


@pytest.mark.parametrize("C", [0.02, 50])
def test_so_it_is_with_more_dimensions_than_examples(C):
    psi = Matching(30, 4)
    X, Y = sample(psi, 1, noise=0.5)
    result = MinNorm(C=C, tol=1e-6).compress(psi, X, Y)
    assert result.converged and result.objective == pytest.approx(least_hinge(psi, X, Y, C), 2e-6)


def test_the_soft_margin_leaves_rows_out_and_resumes():
    psi, weights = STRUCTURES["matchings"], np.arange(24) % 3 > 0
    X, Y = sample(psi, 1, noise=0.3)
    fit = partial(fit_min_norm, psi, X, Y, C=2, tol=1e-6, sample_weight=weights)
    first, rows = fit(), np.flatnonzero(weights)
    assert first.objective == pytest.approx(
        least_hinge(psi, choose(X, rows), choose(Y, rows), 2), 2e-6
    )
    again = fit(job=Job(start=first.state))
    assert again.n_iter <= 1 < first.n_iter and again.objective == pytest.approx(first.objective)


@every_structure
def test_the_perceptron_separates_and_replays(psi):
    X, Y = sample(psi, 2)
    result = Perceptron().compress(psi, X, Y)
    assert result.converged and (leads(psi, X, Y, result.weights) > 0).all()
    for rows in result.kept, result.mistakes:
        assert np.array_equal(decompressed(Perceptron(), psi, X, Y, rows), result.weights)


@every_structure
def test_the_agnostic_scheme_keeps_d_examples_of_noisy_data(psi):
    (X, Y), scheme = sample(psi, 1, noise=0.3), MinNorm(C=2, agnostic=True)
    result = scheme.compress(psi, X, Y)
    assert len(result.kept) <= psi.dim
    assert 0 < result.n_errors == np.count_nonzero(leads(psi, X, Y, result.weights) <= 0)
    assert decompressed(scheme, psi, X, Y, result.kept) == pytest.approx(result.weights, 1e-6)


@every_structure
def test_noisy_data_have_a_witness(psi):
    X, Y = sample(psi, 1, noise=0.5)
    with pytest.raises(NotSeparableError) as raised:
        MinNorm().compress(psi, X, Y)
    rows = raised.value.witness
    assert len(rows) <= psi.dim + 1
    assert not problems.is_separable(atoms(psi, choose(X, rows), choose(Y, rows))[0])


@pytest.mark.parametrize("C", [np.inf, 1.0])
def test_a_users_chain_reaches_the_optimum_of_words(C):
    words, chain, rng = Words(2, 3), Chain(2, 3), np.random.default_rng(0)
    X = [rng.normal(size=(1 + i % 8, 2)) for i in range(24)]
    Y = words.predict(rng.normal(size=words.dim), X)
    ours, theirs = (MinNorm(C=C, tol=1e-6).compress(psi, X, Y) for psi in (chain, words))
    assert ours.objective == pytest.approx(theirs.objective, 2e-6)
    assert chain(X[5], Y[5]) == pytest.approx(words(X[5], Y[5]))


@given(st.integers(0, 2**32), st.integers(2, 5), st.sampled_from([0, 1]), st.booleans())
def test_the_search_finds_the_best_rival_whatever_it_remembers(seed, size, loss, with_ties):
    rng, psi = np.random.default_rng(seed), Matching(3, 5)
    x, w = rng.normal(size=(size, size, 3)), rng.normal(size=3)
    x, y = x.round() if with_ties else x, psi.decode(w, x, np.zeros((size, 5)))
    rivals = Rivals(psi, x, y.astype(np.int32), 0)
    for scale in 1, 1, 30, 1e-9, 1e9, 0:
        v = w + 0.3 * rng.normal(size=3)
        v = scale * ((2 * v).round() if with_ties else v)
        atom, value = rivals.best(v, loss)
        assert -value == pytest.approx(leads(psi, [x], [y], v, loss)[0], abs=1e-12 * scale)
        distance = (atom.label != y).sum()
        score = v @ (psi.features(x, atom.label) - psi.features(x, y)) + loss * distance
        assert distance and score == pytest.approx(value, abs=1e-12 * scale)
        assert (rivals.mistake(v) is None) == (leads(psi, [x], [y], v)[0] > 1e-12 * scale)


@both_kinds
def test_margins_and_ties_are_those_of_the_listed_labels(psi):
    X, Y = sample(psi, 3, noise=0.3)
    X, w = [x.round() for x in X], np.array([1.0, -1, 0, 1])
    found, hinge = assess(psi, w, X, Y)
    assert found == pytest.approx(leads(psi, X, Y, w))
    assert hinge == pytest.approx(np.maximum(-leads(psi, X, Y, w, 1), 0))
    n_ties = 0
    for x, label in zip(X, psi.predict(w, X), strict=True):
        scores = vectors(psi, x) @ w
        tied = (scores == scores.max()).sum() > 1
        assert (label == (-1 if tied else psi.labels(x)[scores.argmax()])).all()
        n_ties += tied
    assert n_ties
