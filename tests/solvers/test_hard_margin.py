import re

import jax
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given as for_all
from hypothesis import strategies as st

from linmc import MinNorm, NotSeparableError
from linmc._engine import examples_of
from linmc._engine.jax import JaxEngine
from linmc._engine.jax.devices import Kernel
from linmc._solvers import assess, fit_min_norm
from linmc._solvers.hard import (
    Sizes,
    caratheodory,
    corrective,
    descent,
    exact,
    pivoting,
    solve,
)
from linmc._solvers.hard.atoms import Atoms
from linmc._solvers.records import Job
from linmc.cantor import Circle
from linmc.datasets import make_separable
from linmc.maps import Explicit, Multivector, Words
from tests.problems import (
    MAPS,
    all_atoms,
    choose,
    gaussian,
    given,
    is_separable,
    least_norm,
    problem,
)

seeds = st.integers(0, 2**32 - 1)
shapes = st.sampled_from([(1, 2), (2, 5), (6, 3), (20, 4), (70, 2)])


def awkward(seed, m, n, k, noise=0.0):
    """A problem with repeated rows, and a feature that depends on others."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, n))[rng.integers(m, size=m)]
    if n > 2:
        X[:, -1] = X[:, 0] - 2 * X[:, 1]
    y = (X @ rng.normal(size=(n, k))).argmax(axis=1)
    return Multivector(n, k), X, np.where(rng.random(m) < noise, rng.integers(k, size=m), y)


def check_compression(psi, X, y, name=""):
    result, Z = MinNorm().compress(psi, given(name, X), y), all_atoms(psi, X, y)
    v = result.weights
    assert v @ v == pytest.approx(least_norm(Z), rel=1e-6)
    assert len(result.kept) <= np.linalg.matrix_rank(Z) <= psi.dim
    again = MinNorm().decompress(psi, given(name, choose(X, result.kept)), choose(y, result.kept))
    np.testing.assert_allclose(again, v, atol=1e-6 * np.abs(v).max())
    assert (Z @ again).min() == pytest.approx(1, abs=1e-6)


def check_witness(psi, X, y, name=""):
    with pytest.raises(NotSeparableError) as caught:
        MinNorm().compress(psi, given(name, X), y)
    rows = caught.value.witness
    assert 0 < len(rows) <= psi.dim + 1
    assert not is_separable(all_atoms(psi, choose(X, rows), choose(y, rows)))


@pytest.mark.parametrize(("data", "square"), [("digits", 472.113714), ("dna", 106.942220)])
def test_reference_optima(request, data, square):
    psi, X, y = request.getfixturevalue(data)
    result = MinNorm().compress(psi, X, y)
    assert result.weights @ result.weights == pytest.approx(square, abs=1e-6)
    assert result.duality_gap < 1e-6
    again = MinNorm().decompress(psi, X[result.kept], y[result.kept])
    np.testing.assert_allclose(again, result.weights, atol=1e-6)
    assert np.array_equal(psi.predict(again, X), y)


@for_all(seeds, st.integers(1, 64), shapes)
def test_random_problems_agree_with_cvxpy(seed, m, shape):
    check_compression(*awkward(seed, m, *shape))


@for_all(seeds, st.integers(2, 64), shapes)
def test_noisy_problems_give_an_optimum_or_a_witness(seed, m, shape):
    psi, X, y = awkward(seed, m, *shape, noise=0.2)
    check = check_compression if is_separable(all_atoms(psi, X, y)) else check_witness
    check(psi, X, y)


@pytest.mark.parametrize("name", MAPS)
def test_every_map_agrees_with_cvxpy_over_all_rivals(name):
    for seed in range(3):
        check_compression(*problem(name, seed), name)
    (psi, X, _), y = problem(name, 0, m=60), problem(name, 1, m=60)[2]
    check_witness(psi, X, y, name)


def test_a_witness_in_general_position():
    check_witness(*gaussian(0, 1000, 20, 4, noise=0.1))


def test_a_row_of_zeros_is_a_witness_by_itself():
    with pytest.raises(NotSeparableError) as caught:
        MinNorm().compress(Multivector(1, 2), [[1.0], [0.0], [-1.0]], [0, 0, 1])
    assert caught.value.witness.tolist() == [1]


@pytest.mark.parametrize("scale", [1e-8, 1e8])
def test_the_optimum_scales_with_the_features(scale):
    psi, X, y = gaussian(0, 60, 6, 3)
    expected = MinNorm().compress(psi, X, y).weights / scale
    np.testing.assert_allclose(MinNorm().compress(psi, X * scale, y).weights, expected, rtol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_huge_features_beside_tiny_ones(seed):
    """So large a feature is as good as free, which cvxpy can be told directly."""
    import cvxpy as cp

    psi, X, y = gaussian(seed, 60, 6, 3)
    scales = np.array([1e6, 1e6, 1e-3, 1e-3, 1e-3, 1e-3])
    result = MinNorm().compress(psi, X * scales, y)
    v, Z = cp.Variable(18), all_atoms(psi, X, y)
    limit = cp.Problem(cp.Minimize(cp.sum_squares(v[np.tile(scales, 3) < 1])), [Z @ v >= 1])
    assert result.weights @ result.weights == pytest.approx(1e6 * limit.solve("CLARABEL"), rel=1e-6)
    assert (all_atoms(psi, X * scales, y) @ result.weights).min() == pytest.approx(1, abs=1e-6)
    again = MinNorm().decompress(psi, (X * scales)[result.kept], y[result.kept])
    np.testing.assert_allclose(again, result.weights, atol=1e-6 * np.abs(again).max())


def test_a_margin_whose_square_is_below_rounding():
    X = np.zeros((3, 2, 2))
    X[:, 0] = [[1, 1e-10], [-1, 1e-10], [0.5, 1]]
    result = MinNorm().compress(Explicit(2), X, [0, 0, 0])
    assert result.kept.tolist() == [0, 1]
    np.testing.assert_allclose(result.weights, [0, 1e10], atol=1e-4, rtol=1e-9)


@pytest.mark.parametrize("n", [8, 20])
def test_the_circle_embedding_rests_on_three_examples(n):
    """Its margin is about π²/4ⁿ."""
    psi = Circle(n)
    X = psi.shattered()
    for target in 1, 2**n // 3:
        y = psi.labels(target, X)
        result = MinNorm().compress(psi, X, y)
        assert len(result.kept) <= 3
        again = MinNorm().decompress(psi, X[result.kept], y[result.kept])
        np.testing.assert_allclose(again, result.weights, rtol=1e-4)
        assert assess(psi, again, X, y)[0].min() == pytest.approx(1, abs=1e-3)


def fit_with(sizes, psi, X, y, rows=None, start=None):
    """With sizes that make the ways for large problems serve a small one."""
    rows = np.arange(len(y)) if rows is None else rows
    return solve(JaxEngine(), examples_of(psi, X, y), rows, 1000, Job(start=start), sizes)


def check_with(sizes, psi, X, y):
    fit = fit_with(sizes, psi, X, y)
    Z, v = all_atoms(psi, X.toarray() if sp.issparse(X) else X, y), fit.weights.dense
    assert v @ v == pytest.approx(least_norm(Z), rel=1e-6)
    assert (Z @ v).min() == pytest.approx(1, abs=1e-6)
    again = MinNorm().decompress(psi, X[fit.kept], y[fit.kept])
    np.testing.assert_allclose(again, v, atol=1e-6 * np.abs(v).max())


def test_rounds_near_the_margin_reach_the_same_optimum():
    psi, X, y = gaussian(0, 1000, 20, 4)
    expected = MinNorm().compress(psi, X, y).weights
    found = fit_with(Sizes(near=64), psi, X, y).weights.dense
    np.testing.assert_allclose(found, expected, atol=1e-6)


DESCENDING = Sizes(few=0, large=0)


def texts():
    """Wide sparse rows of length 1, where row 7 is nearly row 3 but has another label."""
    rng = np.random.default_rng(0)
    X, y = rng.random((60, 400)) * (rng.random((60, 400)) < 0.02), np.arange(60) % 3
    X[:, 0], X[7, 1:], X[7, 1] = 0.5, X[3, 1:], 0.2
    return Multivector(400, 3, intercept=True), X / np.linalg.norm(X, axis=1, keepdims=True), y


@pytest.fixture
def descents(monkeypatch):
    """Lists the calls of the descent."""
    calls, solve = [], descent.solve
    monkeypatch.setattr(descent, "solve", lambda *given: calls.append(given) or solve(*given))
    return calls


def test_atoms_too_many_to_factor(monkeypatch):
    monkeypatch.setattr(pivoting, "solve", None)
    check_with(Sizes(largest=0), *gaussian(0, 60, 70, 2))


def test_descents_alone_reach_the_optimum_of_words(descents):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(16, 3, 60)), rng.integers(3, size=(16, 3))
    check_with(DESCENDING, Words(60, 3), X, y)
    assert descents[-1][-1] <= 1e-5


def test_a_descent_finds_the_last_digits_among_near_copies(monkeypatch):
    psi, X, y = texts()
    check_with(DESCENDING, psi, sp.csr_array(X), y)
    monkeypatch.setattr(Atoms, "gram", None)
    assert fit_with(DESCENDING, psi, sp.csr_array(X), y).converged


def test_a_descent_gives_way_where_features_are_badly_scaled(descents):
    psi, X, y = gaussian(0, 60, 70, 2)
    check_with(DESCENDING, psi, X + 1000, y)
    assert descents


def test_a_descent_finds_the_copies_whose_labels_differ(monkeypatch):
    monkeypatch.setattr(corrective, "solve", None)
    psi, X, y = texts()
    X[7] = X[3]
    with pytest.raises(NotSeparableError) as caught:
        fit_with(DESCENDING, psi, sp.csr_array(X), y)
    assert caught.value.witness.tolist() == [3, 7]


def test_a_descent_that_diverges_leaves_no_crowd_of_rivals_to_factor(descents, monkeypatch):
    sizes, solve = [], corrective.solve
    monkeypatch.setattr(corrective, "solve", lambda *a: sizes.append(len(a[0])) or solve(*a))
    psi, X, y = gaussian(0, 60, 6, 3, noise=1.0)
    with pytest.raises(NotSeparableError) as caught:
        fit_with(DESCENDING, psi, X, y)
    assert descents and sizes[0] <= len(y)
    assert not is_separable(all_atoms(psi, X[caught.value.witness], y[caught.value.witness]))


def as_atoms(Z):
    return Atoms.of(sp.csr_array(Z), np.arange(len(Z)))


@for_all(seeds, st.integers(1, 60), st.integers(1, 12))
def test_pivoting_and_the_interior_point_agree(seed, n_atoms, dim):
    Z = np.random.default_rng(seed).integers(-2, 4, (n_atoms, dim)).astype(float)
    Z[~Z.any(axis=1)] = 1
    atoms, nothing = as_atoms(Z), np.zeros(n_atoms)
    with jax.enable_x64(True), np.errstate(all="ignore"):
        estimate = corrective.solve(atoms, 64, np.zeros(dim), nothing, 1e-7)
        answers = pivoting.solve(atoms, nothing > 0), exact.solve(atoms, estimate, Sizes())
    for answer in answers:
        assert (answer.weights is not None) == is_separable(Z)
        assert answer.multipliers.min() >= 0 < answer.multipliers.max()
        point = np.zeros(dim) if answer.weights is None else answer.weights
        np.testing.assert_allclose(answer.multipliers @ Z, point, atol=1e-7)
        if answer.weights is not None:
            assert point @ point == pytest.approx(least_norm(Z), rel=1e-6)
            np.testing.assert_allclose(estimate.weights, point, atol=1e-2 * np.abs(point).max())


def with_times(seed, unit, noise=0.0):
    """A separable sample with one more column, of times within a year."""
    rng = np.random.default_rng(seed)
    X, y = make_separable(300, 5, 3, margin=0.02, random_state=seed)
    times = np.floor((1.7e9 + rng.uniform(0, 3.15e7, 300)) * unit)
    y = np.where(rng.random(300) < noise, rng.integers(3, size=300), y)
    return Multivector(6, 3, intercept=True), np.c_[X, times], y


@pytest.mark.parametrize("unit", [1, 1e3, 1e6, 1e9])
def test_a_column_of_times_gives_weights_that_decompress_or_names_the_column(unit):
    for seed in range(3):
        psi, X, y = with_times(seed, unit)
        try:
            fit = fit_min_norm(psi, X, y, C=np.inf)
        except ValueError as error:
            assert unit > 1
            assert "precision is lost" in str(error) and "column 5" in str(error)
        else:
            again = MinNorm().decompress(psi, X[fit.kept], y[fit.kept])
            assert np.linalg.norm(again - fit.weights.dense) <= 1e-6 * np.linalg.norm(again)
            assert min(assess(psi, w, X, y)[0].min() for w in (again, fit.weights.dense)) > 1 - 1e-5


@pytest.mark.parametrize("unit", [1e3, 1e9])
def test_a_witness_holds_whatever_the_scale_of_a_column(unit):
    psi, X, y = with_times(0, unit, noise=0.2)
    with pytest.raises(NotSeparableError) as caught:
        fit_min_norm(psi, X, y, C=np.inf)
    rows = caught.value.witness
    assert not is_separable(all_atoms(psi, ((X - X.mean(0)) / X.std(0))[rows], y[rows]))


@pytest.mark.parametrize("offset", [1.7e9, 1.7e12, 1.7e15])
def test_a_margin_in_the_last_digits_stops_at_once(offset):
    psi, X, reports = Multivector(1, 2, intercept=True), offset + np.arange(100.0)[:, None], []
    with pytest.raises(ValueError, match=r"precision is lost.*column 0"):
        fit_min_norm(psi, X, np.arange(100) > 50, C=np.inf, job=Job(report=reports.append))
    assert len(reports) < 10


def test_a_round_waits_for_the_device_twice(digits, monkeypatch):
    """Once for the atoms, and once for the corrective step. Nothing else may reach the host."""
    fetch, kind, fetching, waits = jax.device_get, type(jax.numpy.zeros(1)), [], []
    value = kind._value.fget

    def counted(tree):
        fetching.append(waits.append("fetch"))
        found = fetch(tree)
        fetching.pop()
        return found

    def watched(array):
        if not fetching:
            waits.append("stray")
        return value(array)

    monkeypatch.setattr(jax, "device_get", counted)
    monkeypatch.setattr(kind, "_value", property(watched))
    rounds = []
    report = lambda _: rounds.append([waits.pop() for _ in range(len(waits))])  # noqa: E731
    fit_min_norm(*digits, C=np.inf, job=Job(report=report))
    assert len(rounds) > 3
    assert all(later in (["fetch"], ["fetch"] * 2) for later in rounds[1:])


def test_every_kernel_lowers_for_cuda_without_callbacks(digits, monkeypatch):
    texts = {}

    def watched(jitted, name):
        def call(*args):
            if (label := f"{name} {type(args[0]).__name__}") not in texts:
                texts[label] = jitted.trace(*args).lower(lowering_platforms=("cuda",)).as_text()
            return jitted(*args)

        return call

    def call_kernel(kernel, group, static, *args):
        name = f"{kernel.function.__name__} {len(jax.tree.leaves(args)[-1])}"
        return watched(kernel.jitted(group.devices, static), name)(*args)

    monkeypatch.setattr(Kernel, "__call__", call_kernel)
    for module, name in (corrective, "interior_point"), (descent, "descend"):
        monkeypatch.setattr(module, name, watched(getattr(module, name), name))
    for sample in digits, gaussian(0, 1000, 20, 4), problem("counts", 0):
        MinNorm().compress(*sample)
    fit_with(Sizes(largest=0), *gaussian(0, 60, 70, 2))

    assert {"interior_point Gram", "interior_point WeightSpace"} <= set(texts)
    assert {"oracle", "_choose", "descend"} <= {label.split()[0] for label in texts}
    for label, text in texts.items():
        assert not re.search(r"custom_call @\S*callback|stablehlo\.(send|outfeed)", text), label
        assert not re.search(r"dot_general.*f32", text), label


@for_all(seeds, st.integers(1, 40), st.floats(0.1, 1))
def test_caratheodory_keeps_the_point_with_at_most_rank_atoms(seed, dim, fullness):
    rng = np.random.default_rng(seed)
    rank = int(np.ceil(dim * fullness))
    Z = rng.normal(size=(10 * dim, rank)) @ rng.normal(size=(rank, dim))
    multipliers = rng.random(10 * dim) + 0.01
    reduced = caratheodory.reduce(Z, multipliers)
    assert reduced.min() >= 0
    assert np.count_nonzero(reduced) <= rank
    np.testing.assert_allclose(reduced @ Z, multipliers @ Z, atol=1e-9)


def test_a_fit_cut_short_says_so(digits):
    fit = fit_min_norm(*digits, C=np.inf, max_iter=3)
    assert not fit.converged
    assert fit.n_errors == np.count_nonzero(
        digits[0].predict(fit.weights.dense, digits[1]) != digits[2]
    )


def test_an_example_with_a_tiny_multiplier_is_kept():
    assert MinNorm().compress(Multivector(2, 2), np.diag([1e7, 1e-8]), [0, 1]).kept.tolist() == [
        0,
        1,
    ]


def test_rows_left_out_stay_out_of_pools_and_warm_starts(tmp_path):
    psi, X, y = gaussian(0, 1000, 20, 4)
    expected = MinNorm().compress(psi, X[500:], y[500:]).weights
    np.save(tmp_path / "X.npy", X)
    X, y = np.load(tmp_path / "X.npy", "r"), np.r_[y[500:], y[500:]]
    for start in None, {"kept": np.arange(5)}:
        fit = fit_with(Sizes(near=32), psi, X, y, np.arange(500, 1000), start)
        np.testing.assert_allclose(fit.weights.dense, expected, atol=1e-6)
