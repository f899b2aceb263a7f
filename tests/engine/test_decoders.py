"""Forbidden transitions, n-best lists and the search, judged by enumeration."""

import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest
import scipy.sparse as sp

from linmc._engine import decoder, sequential_engine
from linmc._engine.examples import examples_of
from linmc._engine.protocol import PerceptronWeights
from linmc._solvers import assess, fit_min_norm, fit_perceptron
from linmc._solvers.records import Job
from linmc.maps import AveragedWords, Words
from linmc.maps._words import ConstrainedWords
from tests import problems
from tests.problems import all_vectors, atoms_of, by_definition, labels_of

both_engines = pytest.mark.parametrize("backend", ["numba", "jax"])
every_kind = pytest.mark.parametrize("transitions", ["counts", "presence", None])
FORBIDDEN = {(-1, 1), (-1, 2), (0, 2), (2, 2)}  # a word of one letter has no rival


def constrained(transitions, forbidden=FORBIDDEN):
    return ConstrainedWords(2, 3, transitions, forbidden, intercept=True)


def drawn(psi, seed, lengths):
    """Odd seeds draw whole numbers, so that ties abound."""
    rng = np.random.default_rng(seed)
    draw = (lambda *s: rng.integers(-1, 2, s) * 1.0) if seed % 2 else lambda *s: rng.normal(size=s)
    return [draw(t, psi.n_features) for t in lengths], draw(psi.dim), np.cumsum([0, *lengths])


def check_oracle(psi, backend, seed, lengths):
    X, w, starts = drawn(psi, seed, lengths)
    words, scores = [labels_of(psi, x) for x in X], [all_vectors(psi, x) @ w for x in X]
    best = [own[row.argmax()] for own, row in zip(words, scores, strict=True)]
    found = decoder(psi, w, backend).decode(np.vstack(X), starts)
    np.testing.assert_array_equal(found, np.hstack(best))
    y = [own[-i % len(own)] if i % 2 else best[i] for i, own in enumerate(words)]
    examples, atoms = examples_of(psi, X, y), [atoms_of(psi, *e) for e in zip(X, y, strict=True)]
    for loss in (0.0, 1.0):
        expected = [(Z @ w - loss * distances).min(initial=np.inf) for Z, distances in atoms]
        found = sequential_engine(psi, backend).margins(examples, w, loss)
        np.testing.assert_allclose(found, expected, atol=1e-12)


@both_engines
@every_kind
def test_the_oracle_keeps_to_the_allowed_words(transitions, backend):
    for seed in range(6):
        check_oracle(constrained(transitions), backend, seed, [1, 2, 3, 4, 5, 6] * 2)


@every_kind
def test_any_pairs_may_be_forbidden(transitions):
    for seed in range(30):
        barred = np.argwhere(np.random.default_rng(seed).random((4, 3)) < 0.45) - [1, 0]
        psi = constrained(transitions, map(tuple, barred.tolist()))
        if lengths := [t for t in range(1, 6) if labels_of(psi, range(t))]:
            check_oracle(psi, "numba", seed, lengths)
        assert psi.longest == (None if len(lengths) == 5 else len(lengths))


@both_engines
def test_the_search_is_exact_where_pairs_repeat(backend):
    for seed in range(8):
        check_oracle(Words(2, 2, "presence"), backend, seed, [7, 8, 8])


def test_two_averaged_letters_need_no_search():
    for seed in (0, 2, 4):
        check_oracle(AveragedWords(2, 2), "numba", seed, [8, 9])
    X, w, starts = drawn(psi := AveragedWords(2, 2), 0, [300])
    found = [decoder(psi, w, backend).decode(X[0], starts) for backend in ("numba", "jax")]
    np.testing.assert_array_equal(*found)


@both_engines
def test_every_learner_sees_only_the_allowed_rivals(backend):
    psi, job = constrained("counts"), Job(backend=backend)
    X, w, _ = drawn(psi, 0, [1, 2, 3, 4] * 4)
    y = problems.teach(psi, X, w)
    atoms = problems.all_atoms(psi, X, y)
    assert (atoms @ fit_perceptron(psi, X, y, job=job).weights.dense > 0).all()
    w = fit_min_norm(psi, X, y, C=1.0, tol=1e-6, job=job).weights.dense
    least = problems.least_hinge(psi, X, y, np.ones(len(X)))
    assert problems.hinge_objective(psi, X, y, w, 1.0) == pytest.approx(least, rel=1e-5)
    leads, losses = assess(psi, w, X, y, backend)
    assert (leads[0], losses[0]) == (np.inf, 0)
    if backend == "jax":
        w = fit_min_norm(psi, X, y, C=np.inf).weights.dense
        assert w @ w == pytest.approx(problems.least_norm(atoms), rel=1e-6)


@both_engines
def test_a_length_with_no_allowed_word_is_refused(backend):
    psi = ConstrainedWords(2, 2, None, [(-1, 1), (0, 0), (1, 0), (1, 1)])
    reader, given = decoder(psi, np.ones(4), backend), (np.ones((5, 2)), np.array([0, 2, 5]))
    for read in (reader.decode, reader.marginals, lambda *given: reader.n_best(*given, 2)):
        with pytest.raises(ValueError, match=r"sequence 1 has 3 positions.* more than 2"):
            read(*given)


@pytest.mark.parametrize("forbidden", [(), FORBIDDEN])
@pytest.mark.parametrize(
    ("transitions", "backend"),
    [("counts", "numba"), (None, "numba"), ("presence", "numba"), ("presence", "jax")],
)
def test_the_n_best_are_those_of_enumeration(transitions, backend, forbidden):
    psi = constrained(transitions, forbidden)
    for seed, n in (0, 10**30), (1, 10**30), (2, 7), (3, 1):
        X, w, starts = drawn(psi, seed, [3, 0, 1, 4, 0])
        reader, csr = decoder(psi, w, backend), sp.csr_array(np.vstack(X))
        rows = [csr.toarray(), csr, (csr.indptr.astype(np.int64), csr.indices, csr.data)][seed % 3]
        labels, scores = reader.n_best(rows, starts, n)
        assert labels.shape == (min(n, len(labels_of(psi, X[3]))), 8)
        if transitions != "presence":
            np.testing.assert_array_equal(labels[0], reader.decode(rows, starts))
        for x, (a, b), found in zip(X, pairwise(starts), scores, strict=True):
            expected = np.sort(all_vectors(psi, x) @ w)[::-1][: len(found)] if len(x) else [0]
            np.testing.assert_allclose(found[: len(expected)], expected, atol=1e-12)
            assert (found[len(expected) :] == -np.inf).all()
            if len(x):
                words = labels[: len(expected), a:b]
                own = [by_definition(psi, x, word) @ w for word in words]
                np.testing.assert_allclose(own, expected, atol=1e-12)
                allowed = {*map(tuple, labels_of(psi, x))}
                assert len({*map(tuple, words)} & allowed) == len(words)


def test_the_n_best_of_no_sequences_and_of_a_very_long_one():
    X, w, starts = drawn(psi := constrained("counts"), 0, [10_000])
    reader = decoder(psi, w)
    assert [a.shape for a in reader.n_best(X[0][:0], starts[:1], 5)] == [(2, 0), (0, 2)]
    labels, [scores] = reader.n_best(X[0], starts, 3)
    np.testing.assert_array_equal(labels[0], reader.decode(X[0], starts))
    np.testing.assert_allclose(scores, [by_definition(psi, X[0], y) @ w for y in labels])
    assert scores[0] > scores[1] > scores[2]
    assert not any(FORBIDDEN & set(pairwise([-1, *word])) for word in labels.tolist())


def test_both_engines_read_fourteen_of_twenty_six_letters_alike():
    """Half of the letters have no weights, as early in training, and tie in every order."""
    psi, rng = Words(26, 26, "presence"), np.random.default_rng(0)
    known = np.arange(26) % 2
    w = np.r_[np.diag(known).ravel(), 0.2 * rng.normal(size=676) * np.outer(known, known).ravel()]
    X, starts = rng.normal(-1.3, size=(140, 26)), 14 * np.arange(11)
    found = [decoder(psi, w, backend).decode(X, starts) for backend in ("numba", "jax")]
    np.testing.assert_array_equal(*found)
    chains = decoder(Words(26, 26), w).n_best(X, starts, 50)[0]
    for a, b in pairwise(starts):
        scores = [by_definition(psi, X[a:b], y[a:b]) @ w for y in (found[0], *chains)]
        assert scores[0] >= max(scores) - 1e-12


@both_engines
def test_a_search_that_spends_its_budget_is_refused(backend):
    """With blank images, the best word is a heaviest trail among the letters."""
    psi, X, y = Words(2, 8, "presence"), [np.zeros((50, 2))] * 3, [[0] * 50] * 3
    w = np.random.default_rng(0).random(psi.dim)
    passes = sequential_engine(psi, backend).passes(examples_of(psi, X, y), np.arange(3))
    with pytest.raises(ValueError, match=r"budget.*transitions='counts'"):
        decoder(psi, w, backend).decode(np.vstack(X), 50 * np.arange(4))
    with pytest.raises(ValueError, match="budget"):
        passes.run(PerceptronWeights(w, np.zeros(0)), time=0, learn=False)


def test_the_n_best_need_no_jax():
    code = """
import sys, numpy as np
from linmc._engine import decoder
from linmc.maps import Words
for psi in Words(2, 3), Words(2, 3, "presence"):
    decoder(psi, np.arange(15.0)).n_best(np.ones((3, 2)), np.array([0, 3]), 2)
assert "jax" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
