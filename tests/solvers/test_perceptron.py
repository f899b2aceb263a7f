import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from linmc import Perceptron
from linmc._solvers import fit_perceptron
from linmc._solvers.records import Job
from linmc.maps import Multivector, Words
from tests.problems import (
    ON_EVERY_ENGINE,
    all_atoms,
    atoms_of,
    choose,
    gaussian,
    given,
    least_norm,
    problem,
)

backends = pytest.mark.parametrize("backend", ["numba", "jax"])


def textbook(psi, X, y, passes):
    """The last weights, the mean of all weights, and the mistakes."""
    w, history, mistakes = np.zeros(psi.dim), [], []
    examples = [atoms_of(psi, *example)[0] for example in zip(X, y, strict=True)]
    for _ in range(passes):
        for i, atoms in enumerate(examples):
            if (atoms @ w).min() <= 0:
                w = w + atoms[(atoms @ w).argmin()]
                mistakes.append(i)
            history.append(w)
    return w, np.mean(history, axis=0), mistakes


@pytest.mark.parametrize(
    ("data", "counts"), [("digits", (103, 3677, 590)), ("dna", (85, 3205, 609))]
)
@backends
def test_reference_runs(request, data, counts, backend):
    psi, X, y = request.getfixturevalue(data)
    result = Perceptron(backend=backend).compress(psi, X, y)
    assert (result.n_iter, len(result.mistakes), len(result.kept)) == counts
    for rows in (result.kept, result.mistakes):
        assert np.array_equal(Perceptron().decompress(psi, X[rows], y[rows]), result.weights)


@pytest.mark.parametrize(("name", "backend"), ON_EVERY_ENGINE)
def test_decompression_is_identical(name, backend):
    scheme = Perceptron(max_iter=100_000, backend=backend)
    for seed in range(3):
        psi, X, y = problem(name, seed, m=12)
        result = scheme.compress(psi, given(name, X), y)
        kept = given(name, choose(X, result.kept)), choose(y, result.kept)
        assert np.array_equal(scheme.decompress(psi, *kept), result.weights)
        Z = all_atoms(psi, X, y)
        assert (Z @ result.weights).min() > 0
        assert len(result.mistakes) <= least_norm(Z) * (Z**2).sum(axis=1).max()


@pytest.mark.parametrize("name", ["multivector", "sparse", "explicit", "counts", "sparse-counts"])
@backends
def test_plain_and_averaged_runs_follow_the_textbook(name, backend):
    psi, X, y = problem(name, 0, noise=0.4)
    X = [np.round(4 * x) for x in X] if isinstance(X, list) else np.round(4 * X)
    last, mean, mistakes = textbook(psi, X, y, passes=5)
    for average, expected in [(False, last), (True, mean)]:
        fit = fit_perceptron(
            psi, given(name, X), y, max_iter=5, average=average, job=Job(backend=backend)
        )
        assert not fit.converged
        assert fit.mistakes.tolist() == mistakes
        np.testing.assert_allclose(fit.weights.dense, expected, atol=1e-12)


@backends
def test_words_of_very_different_lengths_keep_their_order(backend):
    rng, psi = np.random.default_rng(0), Words(3, 2)
    X = [rng.integers(-2, 3, (t, 3)) * 1.0 for t in (9, 1, 10, 3, 2, 9, 8)]
    y = [rng.integers(2, size=len(x)) for x in X]
    last, _, mistakes = textbook(psi, X, y, passes=3)
    fit = fit_perceptron(psi, X, y, max_iter=3, job=Job(backend=backend))
    assert fit.mistakes.tolist() == mistakes
    assert np.array_equal(fit.weights.dense, last)


@pytest.mark.parametrize("shape", [(700, 3, 2), (300, 37, 5), (100, 130, 26)])
@backends
def test_near_ties_are_decided_alike_in_both_directions(shape, backend):
    psi, X, y = gaussian(1, *shape)
    X = np.repeat(np.round(X, 1) + 0.1 * np.eye(psi.n_labels, psi.n_features)[y], 2, axis=0)
    y = np.repeat(y, 2)
    fit = fit_perceptron(psi, X, y, max_iter=50, job=Job(backend=backend))
    again = fit_perceptron(psi, X[fit.kept], y[fit.kept], max_iter=50, job=Job(backend=backend))
    assert np.array_equal(again.weights.dense, fit.weights.dense)


def test_data_that_are_not_separable_give_a_warning():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        result = Perceptron(max_iter=20).compress(Multivector(1, 2), [[1.0], [2.0]], [0, 1])
    assert not result.converged


@backends
def test_rounding_is_no_lead_between_words_with_the_same_psi(backend):
    for image in np.random.default_rng(0).normal(size=(30, 2)):
        X = [np.tile(image, (4, 1))]
        assert not fit_perceptron(
            Words(2, 2), X, [[0, 0, 1, 0]], max_iter=30, job=Job(backend=backend)
        ).converged
