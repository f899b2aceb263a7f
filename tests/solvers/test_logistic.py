"""The logistic learner and the marginals, against enumeration, scikit-learn and CRFsuite."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pycrfsuite
import pytest
import scipy.sparse as sp
from hypothesis import given as for_all
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax
from sklearn.linear_model import LogisticRegression

from linmc._engine import Processes, decoder, examples_of
from linmc._engine.eager import EagerVectors
from linmc._solvers import assess_logistic, fit_logistic
from linmc._solvers.logistic import lbfgs, preconditioners
from linmc._solvers.records import Job
from linmc.maps import Multivector, Words
from linmc.maps._words import ConstrainedWords
from tests.problems import (
    MAPS,
    all_vectors,
    by_definition,
    gaussian,
    given,
    labels_of,
    problem,
)

ENGINES = ["numba", "jax"]
FORBIDDEN = {(-1, 2), (0, 2), (1, 1)}
CHAINS = {
    "letters": MAPS["letters"],
    "counts": MAPS["counts"],
    "constrained": ConstrainedWords(2, 3, "counts", FORBIDDEN, intercept=True),
    "constrained-letters": ConstrainedWords(2, 3, None, FORBIDDEN),
}


def is_allowed(psi, label):
    word = np.atleast_1d(label).tolist()
    return not set(zip([-1, *word], word, strict=False)) & getattr(psi, "forbidden", set())


def scores_of(psi, w, x):
    allowed = [is_allowed(psi, label) for label in labels_of(psi, x)]
    return np.where(allowed, all_vectors(psi, x) @ w, -np.inf)


def by_enumeration(psi, w, X, y, costs):
    """The objective, and the norm of its gradient."""
    objective, gradient = w @ w / 2, w.copy()
    for x, label, cost in zip(X, y, costs, strict=True):
        scores, own = scores_of(psi, w, x), by_definition(psi, x, label)
        objective += cost * (logsumexp(scores) - w @ own)
        gradient += cost * (softmax(scores) @ all_vectors(psi, x) - own)
    return objective, np.linalg.norm(gradient)


def sample(name):
    if name in MAPS:
        return problem(name, 0, noise=0.3)
    psi, (_, X, y) = CHAINS[name], problem("counts", 0, m=60, noise=0.3)
    allowed = [i for i, word in enumerate(y) if is_allowed(psi, word)]
    return psi, [X[i] for i in allowed], [y[i] for i in allowed]


@pytest.mark.parametrize(
    ("name", "backend"),
    [(name, "numba") for name in ["multivector", "sparse", "sparse-counts", *CHAINS]]
    + [("multivector", "host"), ("sparse", "host")]
    + [(name, "jax") for name in ["multivector", "sparse-counts", "letters", "constrained"]],
)
def test_the_objective_and_the_gap_are_those_of_enumeration(name, backend):
    (psi, X, y), rng = sample(name), np.random.default_rng(0)
    weights = rng.integers(0, 4, len(y))
    data, options = (given(name, X), y), {"C": 2.0, "sample_weight": weights}
    asked = "auto" if backend == "host" else backend
    fit = fit_logistic(psi, *data, tol=1e-12, job=Job(backend=asked), **options)
    objective, norm = by_enumeration(psi, fit.weights.dense, X, y, 2 * weights)
    assert (fit.converged, fit.backend, fit.n_examples, len(fit.kept)) == (True, backend, len(y), 0)
    assert fit.objective == pytest.approx(objective, rel=1e-12)
    assert fit.gap == pytest.approx(norm**2 / 2, rel=1e-4)
    assert fit.gap <= 1e-12 * fit.objective
    for scale in (1, 100, 1e4):
        w = scale * rng.normal(size=psi.dim)
        found = assess_logistic(psi, w, *data, backend=asked, **options)
        assert found == pytest.approx(by_enumeration(psi, w, X, y, 2 * weights), rel=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("n_classes", [2, 10])
def test_classes_agree_with_scikit_learn(digits, n_classes, form):
    _, X, y = digits
    y = y % n_classes
    fit = fit_logistic(Multivector(64, n_classes), form(X), y, C=0.5, tol=1e-14)
    C = 1.0 if n_classes == 2 else 0.5  # it has one row, the difference of ours
    peer = LogisticRegression(C=C, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    W = fit.weights.dense.reshape(n_classes, -1)
    np.testing.assert_allclose(
        W[1:] - W[0] if n_classes == 2 else W, peer.fit(X, y).coef_, atol=1e-5
    )
    assert fit.n_errors == np.count_nonzero(peer.predict(X) != y)


def test_a_chain_agrees_with_crfsuite(tmp_path):
    _, X, y = problem("counts", 1, m=80, noise=0.3)
    psi, C = Words(2, 3), 2.0
    fit = fit_logistic(psi, X, y, C=C, tol=1e-14)
    trainer, tagger = pycrfsuite.Trainer("lbfgs", verbose=False), pycrfsuite.Tagger()
    everything = {"feature.possible_states": True, "feature.possible_transitions": True}
    exact = {"c2": 1 / (2 * C), "epsilon": 1e-9, "delta": 1e-12, "feature.minfreq": -1e9}
    trainer.set_params(everything | exact)
    items = [[{"0": a, "1": b} for a, b in x] for x in X]
    for word, letters in zip(items, y, strict=True):
        trainer.append(word, list(map(str, letters)))
    trainer.train(str(tmp_path / "model"))
    tagger.open(str(tmp_path / "model"))
    model, names = tagger.info(), "012"
    rows = [model.state_features[feature, letter] for letter in names for feature in "01"]
    pairs = [model.transitions[before, after] for before in names for after in names]
    np.testing.assert_allclose(fit.weights.dense, rows + pairs, atol=1e-5)
    tagger.set(items[3])
    expected = [[tagger.marginal(letter, s) for letter in names] for s in range(4)]
    found, _ = decoder(psi, fit.weights.dense).marginals(X[3], np.array([0, 4]))
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "backend"), [*((name, "numba") for name in CHAINS), ("constrained", "jax")]
)
@for_all(
    seed=st.integers(0, 999), scale=st.sampled_from([1, 30, 100, 300, 1e6]), form=st.integers(0, 2)
)
def test_marginals_are_those_of_enumeration(name, backend, seed, scale, form):
    psi, rng = CHAINS[name], np.random.default_rng(seed)
    w, starts = scale * rng.normal(size=psi.dim), np.array([0, 0, 4, 5, 5, 8, 8])
    X = rng.normal(size=(8, 2))
    csr = sp.csr_array(X)
    rows = [X, csr, (csr.indptr, csr.indices, csr.data)][form]
    found, log_sums = decoder(psi, w, backend).marginals(rows, starts)
    assert (log_sums[[0, 3, 5]] == 0).all()
    for i in (1, 2, 4):
        x = X[starts[i] : starts[i + 1]]
        scores, letters = scores_of(psi, w, x), np.eye(3)[np.array(labels_of(psi, x))]
        assert log_sums[i] == pytest.approx(logsumexp(scores), rel=1e-11, abs=1e-11)
        expected = np.tensordot(softmax(scores), letters, 1)
        np.testing.assert_allclose(found[starts[i] : starts[i + 1]], expected, 1e-7, 1e-200)


@pytest.mark.parametrize("backend", ENGINES)
@pytest.mark.parametrize("starts", [[0], [0, 0]])
def test_marginals_of_nothing(starts, backend):
    psi = CHAINS["counts"]
    found, log_sums = decoder(psi, np.ones(psi.dim), backend).marginals(
        np.empty((0, 2)), np.array(starts)
    )
    assert (found.shape, log_sums.tolist()) == ((0, 3), starts[1:])


@pytest.mark.parametrize("scale", [1, 60, 1e5])
def test_marginals_stay_exact_on_ten_thousand_positions(scale):
    psi, rng = CHAINS["constrained"], np.random.default_rng(0)
    w, X = scale * rng.normal(size=psi.dim), rng.normal(size=(10_000, 2))
    (found, log_sum), (other, other_log_sum) = (
        decoder(psi, w, backend).marginals(X, np.array([0, len(X)])) for backend in ENGINES
    )
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-9)
    np.testing.assert_allclose(found, other, atol=1e-7)
    assert log_sum == pytest.approx(other_log_sum, rel=1e-11)


@pytest.mark.parametrize("backend", [*ENGINES, "auto"])
@for_all(
    seed=st.integers(0, 999),
    C=st.sampled_from([0.01, 1, 100]),
    column=st.sampled_from([(1, 0), (1e6, 0), (1e-60, 0), (1, 1e4), (0, 1e5)]),
    form=st.sampled_from([np.asarray, sp.csr_array]),
)
def test_float32_never_decides_the_result(backend, seed, C, column, form):
    _, X, y = gaussian(seed, 60, 5, 3, noise=0.2)
    psi, X[:, 0] = Multivector(5, 3, intercept=True), column[0] * X[:, 0] + column[1]
    fit = fit_logistic(psi, form(X), y, C=C, job=Job(backend=backend))
    objective, norm = by_enumeration(psi, fit.weights.dense, X, y, np.full(60, C))
    assert fit.converged
    assert fit.objective == pytest.approx(objective, rel=1e-9)
    assert norm**2 / 2 <= 1.01e-4 * objective


@pytest.mark.parametrize("backend", ENGINES)
def test_features_beyond_the_range_of_float32_are_taken_in_float64(backend):
    (psi, X, y), job = gaussian(0, 60, 5, 3, noise=0.2), Job(backend=backend)
    plain, huge = (fit_logistic(psi, s * X, y, C=s**-2, tol=1e-9, job=job) for s in (1.0, 1e45))
    np.testing.assert_allclose(1e45 * huge.weights.dense, plain.weights.dense, atol=1e-3)


@for_all(seed=st.integers(0, 999), n_steps=st.integers(1, 9))
def test_the_direction_is_that_of_bfgs_on_the_last_steps(seed, n_steps):
    rng, history = np.random.default_rng(seed), lbfgs.History.empty(4, 6, np.float64)
    hessian, scales = np.cov(rng.normal(size=(6, 20))), rng.uniform(0.1, 1, 6)
    steps, gradient = rng.normal(size=(n_steps, 6)), rng.normal(size=6)
    first = preconditioners.Rotated(None, np.zeros(0), scales)
    for number, step in enumerate(steps):
        old, gradient = gradient, gradient + hessian @ step
        history, found = lbfgs.direction(
            EagerVectors(), history, first, number % 4, step, old, gradient
        )
    change = hessian @ steps[-1]
    inverse = np.diag(scales) * (steps[-1] @ change) / (change**2 @ scales)
    for step in steps[-4:]:
        curvature = step @ hessian @ step
        turn = np.eye(6) - np.outer(step, hessian @ step) / curvature
        inverse = turn @ inverse @ turn.T + np.outer(step, step) / curvature
    np.testing.assert_allclose(found, -inverse @ gradient, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_the_blocks_of_two_classes_invert_the_hessian(form):
    rng, psi = np.random.default_rng(0), Multivector(5, 2, intercept=True)
    X, w, v = (
        rng.normal(size=(12, 5)),
        0.1 * rng.normal(size=12),
        np.outer([1, -1], range(6)).ravel(),
    )
    image = v.astype(float)
    for x in X:
        p, vectors = softmax(scores_of(psi, w, x)), all_vectors(psi, x)
        image += 3 * vectors.T @ (np.diag(p) - np.outer(p, p)) @ vectors @ v
    examples = examples_of(psi, form(X), np.zeros(12, int))
    found = preconditioners.blocks(
        examples, np.full(12, 3.0), Processes(), examples.to_engine(w), np.float64
    )
    np.testing.assert_allclose(
        examples.to_map(found.times(np, examples.to_engine(image))), v, atol=1e-9
    )


def test_any_start_leads_to_the_optimum():
    (psi, X, y), rng = gaussian(0, 2000, 10, 4, noise=0.2), np.random.default_rng(0)
    X, start = X * 10.0 ** rng.integers(-1, 3, 10), {"weights": rng.normal(size=40)}
    fit = fit_logistic(psi, X, y, C=1, max_iter=100, job=Job(start=start))
    assert fit.converged
    assert fit.objective == pytest.approx(fit_logistic(psi, X, y, C=1).objective, rel=1e-4)


def test_a_warm_start_saves_passes():
    data = gaussian(0, 500, 20, 4, noise=0.2)
    near, cold = (fit_logistic(*data, C=C, tol=1e-6) for C in (0.9, 1))
    warm = fit_logistic(*data, C=1, tol=1e-6, job=Job(start=near.state))
    assert warm.n_iter < cold.n_iter
    assert warm.objective == pytest.approx(cold.objective, rel=1e-6)
    assert fit_logistic(*data, C=1, tol=1e-6, job=Job(start=cold.state)).n_iter == 0


def test_a_run_goes_on_from_a_report():
    data, states = gaussian(0, 500, 20, 4, noise=0.2), []
    whole = fit_logistic(*data, C=1, tol=1e-12, job=Job(report=lambda p: states.append(p.state())))
    rest = fit_logistic(*data, C=1, tol=1e-12, job=Job(start=states[5], resume=True))
    assert 6 < rest.n_iter < whole.n_iter + 6
    np.testing.assert_allclose(rest.weights.dense, whole.weights.dense, atol=1e-4)


SPLIT = """
from linmc._solvers import fit_logistic
from linmc._solvers.records import Job
from tests.problems import problem
fit = fit_logistic(*problem("counts", 0, m=25), C=1, tol=1e-12, job=Job(n_devices=2))
assert fit.device == "2 × CPU"
print(fit.weights.dense.tolist())
"""


def test_two_devices_give_the_weights_of_one():
    settings = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu"}
    root = Path(__file__).parents[2]
    output = subprocess.check_output([sys.executable, "-c", SPLIT], env=settings, cwd=root)
    alone = fit_logistic(*problem("counts", 0, m=25), C=1, tol=1e-12)
    np.testing.assert_allclose(json.loads(output), alone.weights.dense, atol=1e-5)


def test_a_run_cut_short_has_a_true_gap():
    data = gaussian(0, 500, 20, 4)
    best, short = fit_logistic(*data, C=1, tol=1e-12), fit_logistic(*data, C=1, max_iter=3)
    assert (short.converged, short.stalled, short.n_iter) == (False, False, 3)
    assert 0 < short.objective - best.objective <= short.gap


def test_a_tolerance_below_rounding_stalls():
    fit = fit_logistic(*gaussian(0, 200, 5, 3, noise=0.2), C=1, tol=1e-300)
    assert (fit.converged, fit.stalled) == (False, True)
    assert fit.gap < 1e-20


@pytest.mark.parametrize("name", ["explicit", "user", "presence", "averaged-2"])
def test_other_maps_are_refused(name):
    with pytest.raises(ValueError, match="sums over all labels"):
        fit_logistic(*problem(name, 0), C=1)


@pytest.mark.parametrize("backend", [*ENGINES, "auto"])
def test_bad_input_is_named(backend):
    (psi, X, y), job = problem("multivector", 0), Job(backend=backend)
    with pytest.raises(ValueError, match="finite number"):
        fit_logistic(psi, X, y, C=np.inf, job=job)
    with pytest.raises(ValueError, match="every sample weight is zero"):
        fit_logistic(psi, X, y, C=1, sample_weight=np.zeros(len(y)), job=job)
    with pytest.raises(ValueError, match="scale the features down"):
        fit_logistic(psi, X * 1e200, y, C=1, job=job)
    with pytest.raises(ValueError, match="sequence 1, position 1 is forbidden"):
        fit_logistic(CHAINS["constrained"], np.ones((2, 2, 2)), [[1, 0], [1, 1]], C=1, job=job)
    X[5, 2] = np.nan
    for form in (np.asarray, sp.csr_array):
        with pytest.raises(ValueError, match="NaN in row 5, column 2"):
            fit_logistic(psi, form(X), y, C=1, job=job)
