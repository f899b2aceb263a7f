import gzip
from pathlib import Path

import jax
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given as for_all
from hypothesis import strategies as st
from sklearn.datasets import load_svmlight_file

from linmc import MinNorm
from linmc._engine.jax import dual, simplex
from linmc._solvers import fit_min_norm
from linmc._solvers.records import Job
from linmc._solvers.soft import DualSolver
from linmc.datasets import read
from linmc.maps import Multivector
from tests.problems import (
    ON_EVERY_ENGINE,
    Rotations,
    by_definition,
    choose,
    gaussian,
    given,
    hinge_objective,
    least_hinge,
    problem,
)

FASHION = Path("/usr/share/datasets/fashion-mnist")
backends = pytest.mark.parametrize("backend", ["numba", "jax", "auto"])  # small: on the host


def dual_value(psi, X, y, costs, state):
    """The dual's value from a fit's multipliers, which must be feasible."""
    w, gain, at, spent = np.zeros(psi.dim), 0.0, 0, np.zeros(len(y))
    for row, mass in zip(state["rows"], state["masses"].astype(float), strict=True):
        rival = state["rivals"][at : at + np.size(y[row])].reshape(np.shape(y[row]))
        at += rival.size
        atom = by_definition(psi, X[row], y[row]) - by_definition(psi, X[row], rival)
        w += costs[row] * mass * atom
        gain += costs[row] * mass * np.sum(rival != y[row])
        spent[row] += mass
    assert state["masses"].min() > 0
    assert spent.max() <= 1 + 1e-5
    return gain - w @ w / 2


def check_fit(psi, X, y, C, tol, name="", backend="auto"):
    weights = np.random.default_rng(0).integers(1, 4, len(y)) / 2
    fit = fit_min_norm(
        psi, given(name, X), y, C=C, tol=tol, sample_weight=weights, job=Job(backend=backend)
    )
    costs = C * weights
    assert fit.converged
    assert fit.gap <= tol * fit.objective
    assert fit.objective == pytest.approx(
        hinge_objective(psi, X, y, fit.weights.dense, costs), rel=1e-10
    )
    lower = fit.objective - fit.gap
    assert lower == pytest.approx(dual_value(psi, X, y, costs, fit.state), rel=1e-6)
    assert least_hinge(psi, X, y, costs) <= fit.objective * (1 + 1e-8)
    alone = least_hinge(psi, choose(X, fit.kept), choose(y, fit.kept), costs[fit.kept])
    assert alone >= lower * (1 - 1e-8)


@pytest.mark.parametrize(
    ("name", "backend"),
    [
        case
        for case in ON_EVERY_ENGINE
        if case not in {("averaged-3", "jax"), ("user-scores", "jax")}
    ],
)
def test_every_map_agrees_with_cvxpy_over_all_rivals(name, backend):
    for seed, C in enumerate([0.1, 1, 30]):
        check_fit(*problem(name, seed, noise=0.3), C, 1e-6, name, backend)


@for_all(st.integers(0, 10**6), st.integers(2, 64), st.integers(-3, 3), st.sampled_from([3, 8]))
def test_random_problems(seed, m, log_c, digits):
    for backend in ("numba", "jax", "auto"):
        check_fit(*gaussian(seed, m, 6, 3, noise=0.3), 10.0**log_c, 10.0**-digits, backend=backend)


@pytest.mark.parametrize("name", ["multivector", "sparse"])
def test_a_small_sample_is_solved_on_the_host_and_goes_on_elsewhere(name):
    psi, X, y = problem(name, 0, noise=0.3)
    check_fit(psi, X, y, 1, 1e-8, name)
    fit = fit_min_norm(psi, given(name, X), y, C=1, tol=1e-6)
    again = fit_min_norm(psi, given(name, X), y, C=1, job=Job(start=fit.state, backend="numba"))
    assert (fit.backend, again.n_iter) == ("host", 1)


def test_a_tolerance_below_the_rounding_of_the_sweeps_is_reached():
    for seed in range(20):
        check_fit(*gaussian(seed, 2 + seed % 3, 6, 3, noise=0.3), 1.0, 1e-8, backend="numba")


@pytest.mark.parametrize("scale", [1e-45, 1, 1e3, 1e45])
def test_a_tight_tolerance_is_reached_within_and_beyond_float32s_range(scale):
    psi, X, y = gaussian(0, 60, 6, 3, noise=0.3)
    fit = fit_min_norm(psi, scale * X, y, C=scale**-2, tol=1e-9, job=Job(backend="jax"))
    assert fit.converged
    found = hinge_objective(psi, X, y, scale * fit.weights.dense, 1)
    assert found == pytest.approx(least_hinge(psi, X, y, 1), rel=1e-8)


@backends
@pytest.mark.parametrize(("scale", "tol"), [(1e3, 1e-9), (1e9, 1e-4)])
def test_one_column_may_be_far_larger_than_the_others(scale, tol, backend):
    """From 1e3 on, its weights cost next to nothing, so the optimum stays the same."""
    psi, X, y = gaussian(0, 60, 6, 3, noise=0.3)
    X, milder = X * [scale, 1, 1, 1, 1, 1], X * [1e3, 1, 1, 1, 1, 1]
    fit = fit_min_norm(psi, X, y, C=1, tol=tol, job=Job(backend=backend))
    assert fit.converged
    found = hinge_objective(psi, X, y, fit.weights.dense, 1)
    assert found == pytest.approx(least_hinge(psi, milder, y, 1), rel=max(tol, 1e-7))


def test_candidates_serve_flat_labels_that_are_too_many_to_list(monkeypatch):
    monkeypatch.setattr(dual, "_can_list", lambda *_: False)
    check_fit(*problem("user", 0, noise=0.3), 1, 1e-6, "user")


@backends
def test_the_lists_grow_when_an_example_needs_many_rivals(backend, monkeypatch):
    monkeypatch.setattr(dual, "_can_list", lambda *_: False)
    check_fit(*gaussian(0, 4, 3, 100), 0.01, 1e-6, backend=backend)


@backends
def test_very_many_labels(backend):
    check_fit(*gaussian(0, 6, 2, 200), 1, 1e-3, backend=backend)


@pytest.mark.parametrize("name", ["multivector", "sparse", "explicit", "counts", "sparse-counts"])
def test_newtons_method_alone_reaches_the_optimum_on_numba(name, monkeypatch):
    monkeypatch.setattr(DualSolver, "_swept_enough", lambda *_: True)
    check_fit(*problem(name, 0, noise=0.3), 1, 1e-6, name, "numba")


@pytest.mark.parametrize(("data", "optimum"), [("digits", 119.6730), ("dna", 50.67)])
def test_reference_optima(request, data, optimum):
    psi, X, y = request.getfixturevalue(data)
    result = MinNorm(C=1, tol=1e-7).compress(psi, X, y)
    assert round(result.objective, len(str(optimum).split(".")[1])) == optimum
    sparse = MinNorm(C=1).compress(psi, sp.csr_array(X), y)
    assert sparse.objective == pytest.approx(result.objective, rel=1e-3)


def test_reference_optimum_of_the_ocr_letters(data_dir):
    words = read(data_dir / "ocr/letter.data.gz")
    X, y = np.vstack(words.X), np.unique(np.concatenate(words.y), return_inverse=True)[1]
    result = MinNorm(C=0.1, tol=1e-4).compress(Multivector(128, 26), X, y)
    assert result.objective == pytest.approx(3192.6, abs=0.2)


@pytest.mark.skipif(not FASHION.exists(), reason="needs the package dataset-fashion-mnist")
def test_reference_optimum_of_fashion_mnist():
    X, y = (
        np.frombuffer(gzip.decompress((FASHION / name).read_bytes()), np.uint8, offset=offset)
        for name, offset in [("train-images-idx3-ubyte.gz", 16), ("train-labels-idx1-ubyte.gz", 8)]
    )
    result = MinNorm(C=0.01, tol=1e-4).compress(Multivector(784, 10), X.reshape(-1, 784) / 255, y)
    assert result.objective == pytest.approx(218.87, abs=0.02)


def test_unscaled_features_converge(data_dir):
    X, y = load_svmlight_file(str(data_dir / "pendigits/pendigits.train.svm.gz"))
    result = MinNorm(C=1).compress(Multivector(16, 10, intercept=True), X.toarray(), y)
    assert result.converged
    assert result.objective == pytest.approx(695.1, rel=1.1e-3)


def test_warm_starts_reach_a_large_c_on_unscaled_features(data_dir):
    X, y = load_svmlight_file(str(data_dir / "pendigits/pendigits.train.svm.gz"))
    psi, state = Multivector(16, 10, intercept=True), None
    for C in 10 ** (np.arange(-2, 4) / 2):
        fit = fit_min_norm(psi, X.toarray(), y, C=C, job=Job(start=state))
        assert fit.converged
        state = fit.state


@pytest.mark.parametrize("name", ["multivector", "sparse", "counts"])
def test_a_warm_start_at_the_optimum_takes_one_pass(name):
    psi, X, y = problem(name, 0, noise=0.3)
    first = fit_min_norm(psi, given(name, X), y, C=1, tol=1e-6)
    again = fit_min_norm(psi, given(name, X), y, C=1, tol=1e-5, job=Job(start=first.state))
    assert again.n_iter == 1
    other = fit_min_norm(psi, given(name, X), y, C=3, tol=1e-6, job=Job(start=first.state))
    assert other.objective == pytest.approx(least_hinge(psi, X, y, 3), rel=1e-6)


def test_a_fit_cut_short_reports_its_true_gap():
    psi, X, y = gaussian(0, 60, 6, 3, noise=0.3)
    fit = fit_min_norm(psi, X, y, C=100, max_iter=2)
    assert not fit.converged
    assert fit.objective - fit.gap <= least_hinge(psi, X, y, 100) <= fit.objective


@for_all(st.integers(0, 10**6), st.integers(-3, 3))
def test_projection_is_the_nearest_point_on_every_device(seed, log_size):
    v = np.random.default_rng(seed).normal(size=(20, 9)) * 10.0**log_size
    v -= v.max(axis=1, keepdims=True) - seed % 3 / 2
    with jax.enable_x64(True):
        p = np.asarray(jax.jit(simplex.project)(v, np.eye(9)[np.arange(20) % 9]))
        by_sorting = np.maximum(v - np.asarray(jax.jit(simplex._by_sorting)(v, v)), 0)
    np.testing.assert_allclose(p.sum(axis=1), 1)
    assert ((v - p).max(axis=1) <= ((v - p) * p).sum(axis=1) + 1e-9).all()  # no vertex is nearer
    np.testing.assert_allclose(by_sorting, p, atol=1e-9)


def test_a_map_need_not_be_defined_at_zero():
    class Directions(Rotations):
        def features(self, x, y):
            return super().features(x / jax.numpy.linalg.norm(x), y)

    _, X, y = problem("user", 0, noise=0.3)
    optimum = least_hinge(Rotations(), X / np.linalg.norm(X, axis=1, keepdims=True), y, 1)
    assert MinNorm(C=1).compress(Directions(), X, y).objective == pytest.approx(optimum, rel=1e-3)


@pytest.mark.parametrize("backend", ["numba", "auto"])
def test_one_huge_value_does_not_spoil_the_fit(backend):
    psi, X, y = gaussian(0, 1500, 6, 3, noise=0.1)
    X[700, 0] = 1e40
    fit = fit_min_norm(psi, sp.csr_array(X), y, C=0.1, max_iter=30, job=Job(backend=backend))
    assert fit.objective == pytest.approx(hinge_objective(psi, X, y, fit.weights.dense, 0.1))
    assert 0 <= fit.gap < np.inf
    assert fit.objective < 0.1 * len(y)


@backends
def test_features_whose_squares_overflow_are_refused(backend):
    psi, X, y = gaussian(0, 20, 6, 3, noise=0.1)
    with pytest.raises(ValueError, match="scale the features down"):
        fit_min_norm(psi, 1e160 * X, y, C=1, job=Job(backend=backend))


@backends
def test_wide_data_take_few_passes(backend):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 4000)), rng.integers(5, size=40)
    assert fit_min_norm(
        Multivector(4000, 5), X, y, C=1, max_iter=10, job=Job(backend=backend)
    ).converged


def test_a_falling_objective_is_no_stall_while_the_dual_is_negative():
    psi, X, y = gaussian(0, 400, 70, 7)
    assert fit_min_norm(psi, np.round(50 * X), y, C=1).converged


def test_a_single_pass_already_learns():
    psi, X, y = gaussian(0, 60, 6, 3)
    assert fit_min_norm(psi, X, y, C=0.1, max_iter=1).n_errors < 20


@backends
def test_a_fit_that_rounding_has_stalled_ends_soon(backend):
    X, y = 1.7e9 + np.arange(100.0)[:, None], np.arange(100) > 50
    fit = fit_min_norm(Multivector(1, 2, intercept=True), X, y, C=1, job=Job(backend=backend))
    assert fit.converged or (fit.stalled and fit.n_iter < 100)
