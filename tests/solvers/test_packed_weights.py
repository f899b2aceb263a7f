"""The soft margin on sparse rows with many weights, of which it keeps only some."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.linalg import norm

from linmc._engine import Weights, examples_of, packed_size
from linmc._learners import Options
from linmc._model import predictor_of
from linmc._solvers import Job, assess, fit_min_norm, memory, slacks
from linmc._solvers.soft import DualSolver
from linmc.maps import Multivector


def texts(seed, m, n, k, length=12, intercept=True):
    """Rows with common and rare features, some of which tell the class. The first is empty."""
    rng = np.random.default_rng(seed)
    y = rng.integers(k, size=m)
    columns = rng.zipf(1.3, (m, length)) * 7919 % n
    columns[:, :2] = (y[:, None] * 3 + rng.integers(3, size=(m, 2))) * 104729 % n
    values = rng.uniform(0.1, 0.5, m * length) * (np.arange(m * length) >= length)
    X = sp.csr_array((values, (np.arange(m).repeat(length), columns.ravel())), (m, n))
    X.eliminate_zeros()
    return Multivector(n, k, intercept=intercept), X, y


def bounds(psi, X, y, costs, fit):
    """The primal and dual values over all classes, by their definitions, and the leads."""
    rows = sp.hstack([X, np.ones((len(y), int(psi.intercept)))]).tocsr()
    W, true = fit.weights.dense.reshape(psi.n_labels, -1), (np.arange(len(y)), y)
    scores = rows @ W.T
    own, scores[true] = scores[true], -np.inf
    leads = own - scores.max(axis=1)
    masses = np.zeros_like(scores)
    masses[fit.state["rows"], fit.state["rivals"]] = fit.state["masses"]
    spent = masses.sum(axis=1)
    assert masses.min() >= 0 and spent.max() <= 1 + 1e-12
    masses[true] = -spent
    dual = costs @ spent - np.sum((rows.T @ (masses * costs[:, None])) ** 2) / 2
    return np.sum(W**2) / 2 + costs @ np.maximum(1 - leads, 0), dual, leads


@pytest.mark.parametrize(
    ("k", "C", "intercept", "newton"),
    [
        (3, 1, True, False),
        (32, 0.1, False, False),
        (65, 10, True, False),
        (128, 1, False, False),
        (300, 1, True, False),
        (3, 10, True, True),
        (32, 0.1, False, True),
        (40, 1, True, True),
    ],
)
def test_the_gap_is_true_over_all_classes(k, C, intercept, newton, monkeypatch):
    if newton:
        monkeypatch.setattr(DualSolver, "_swept_enough", lambda *_: True)
    psi, X, y = texts(k, 250, 2**21 // k, k, intercept=intercept)
    weight = np.random.default_rng(0).integers(4, size=len(y)) / 2
    fit = fit_min_norm(psi, X, y, C=C, tol=1e-5, sample_weight=weight, job=Job(backend="numba"))
    primal, dual, leads = bounds(psi, X, y, C * weight, fit)
    assert fit.converged and (np.diff(fit.weights.places) > 0).all() and fit.weights.values.all()
    assert (fit.objective, fit.objective - fit.gap) == pytest.approx((primal, dual), rel=1e-9)
    assert primal - dual <= 1.001e-5 * primal
    sure = [np.count_nonzero((leads <= least) & (weight > 0)) for least in (-1e-12, 1e-12)]
    assert sure[0] <= fit.n_errors <= sure[1]
    np.testing.assert_allclose(assess(psi, fit.weights, X, y)[0], leads, atol=1e-12)
    np.testing.assert_allclose(slacks(psi, fit.weights, X, y), leads - 1, atol=1e-12)


@pytest.mark.parametrize("fill", [0.0, 1.0])
def test_rows_may_have_no_rare_features_or_none_at_all(fill):
    psi, y = Multivector(2**15, 40), np.arange(80) % 40
    X = sp.csr_array(
        sp.hstack([sp.csr_array(np.full((80, 2), fill)), sp.csr_array((80, 2**15 - 2))])
    )
    fit = fit_min_norm(psi, X, y, C=1)
    assert fit.converged and fit.objective == pytest.approx(80, rel=2e-3)
    np.testing.assert_allclose(slacks(psi, fit.weights, X, y), -1, atol=0.1)


def test_a_state_is_small_and_starts_either_engine_at_any_c():
    psi, X, y = texts(0, 200, 2**15, 40)
    first = fit_min_norm(psi, X, y, C=1, tol=1e-6, job=Job(backend="numba"))
    assert sum(array.nbytes for array in first.state.values()) < 1000 * len(y)
    with_weights = {**first.state, "weights": first.weights.dense}  # as formats 1 and 2 have it
    for start, backend in [(first.state, "numba"), (with_weights, "numba"), (first.state, "jax")]:
        again = fit_min_norm(psi, X, y, C=1, job=Job(start=start, backend=backend))
        assert again.converged and again.n_iter <= 2
    other = fit_min_norm(psi, X, y, C=3, job=Job(start=first.state, backend="numba"))
    primal, dual, _ = bounds(psi, X, y, np.full(len(y), 3.0), other)
    assert other.converged and primal - dual <= 1.001e-3 * primal


def test_no_step_makes_the_weights_dense():
    def work(psi, X, y):
        weights = fit_min_norm(psi, X, y, C=1, job=Job(backend="numba")).weights
        slacks(psi, weights, X, y)
        predictor_of(Options(), psi.n_features, psi.n_labels, weights).labels(X)
        assert weights.distance(weights) == 0

    work(*texts(0, 50, 2**14, 200))  # which compiles
    psi, X, y = texts(0, 1000, 100_000, 500)
    tracemalloc.start()
    work(psi, X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * psi.dim / 4
    assert memory.of_soft_margin(examples_of(psi, X), Job(backend="numba"), 0) < 8 * psi.dim


def test_weights_that_would_be_mostly_filled_are_not_packed():
    X = sp.csr_array((np.ones(2**17), np.arange(2**17), np.arange(0, 2**17 + 1, 512)))
    assert packed_size(examples_of(Multivector(2**17, 10), X)) is None
    assert packed_size(examples_of(Multivector(2**17, 500), X))


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("n", [300, 50_000])
@pytest.mark.parametrize("m", [0, 1, 2, 6000])
def test_sparse_weights_score_as_dense_ones_do(m, n, intercept):
    rng, k = np.random.default_rng(m), 50
    X = texts(m, m + 1, n, k)[1][1:]
    shares = rng.choice([0, 0.03, 0.9], n + intercept)
    W = rng.normal(size=(k, n + intercept)) * (rng.random((k, n + intercept)) < shares)
    weights = Weights(W.size, W[W != 0], np.flatnonzero(W).astype(np.int32))
    predictor = predictor_of(Options(fit_intercept=intercept), n, k, weights)
    expected = X @ W[:, :n].T + W[:, -1] * intercept
    np.testing.assert_allclose(predictor.scores(X), expected, atol=1e-12)
    np.testing.assert_array_equal(predictor.coef, W[:, :n])
    np.testing.assert_array_equal(predictor.weights_at(7, np.array([3, 0, -1])), W[7, [3, 0, -1]])
    if m:
        X = sp.vstack([X[:-1], sp.csr_array(([np.nan], ([0], [shares.argmin()])), (1, n))]).tocsr()
        with pytest.raises(ValueError, match=f"Row {m - 1} of X has NaN"):
            predictor.scores(X)


def test_the_distance_of_weights_does_not_depend_on_their_form():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 600_000)) * (rng.random((2, 600_000)) < 0.2)
    none = Weights(len(a), np.zeros(0), np.zeros(0, np.int32))
    for one in (Weights.of(a), Weights.of(a).shrunk()):
        for other in (Weights.of(b), Weights.of(b).shrunk()):
            assert one.distance(other) == pytest.approx(norm(a - b) / max(norm(a), norm(b)))
        assert (one.distance(none), none.distance(one)) == pytest.approx((1, 1))
