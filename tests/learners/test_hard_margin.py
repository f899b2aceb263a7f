import jax
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given as for_all
from hypothesis import strategies as st

from linmc import MinNorm, NotSeparableError
from linmc._learners import (
    atoms,
    caratheodory,
    corrective,
    fit_min_norm,
    frank_wolfe,
    hard_margin,
    pivoting,
    working_set,
)
from linmc._learners.records import Job
from linmc.maps import Explicit, Multivector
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


def test_pools_and_products_reach_the_same_optimum(monkeypatch):
    """The ways for very many examples and very many atoms, made to serve a small problem."""
    psi, X, y = gaussian(0, 1000, 20, 4)
    expected = MinNorm().compress(psi, X, y).weights
    monkeypatch.setattr(hard_margin, "_POOL", 100)
    np.testing.assert_allclose(MinNorm().compress(psi, X, y).weights, expected, atol=1e-6)
    monkeypatch.setattr(working_set, "_LARGEST_GRAM", 0)
    monkeypatch.setattr(atoms, "_DENSE", 0)
    monkeypatch.setattr(pivoting, "solve", None)
    check_compression(*gaussian(0, 60, 70, 2))


@for_all(seeds, st.integers(1, 60), st.integers(1, 12))
def test_pivoting_and_the_interior_point_agree(seed, n_atoms, dim):
    rng = np.random.default_rng(seed)
    Z = rng.integers(-2, 4, (n_atoms, dim)).astype(float)
    sparse, nothing = sp.csr_array(Z), np.zeros(n_atoms)
    for answer in (
        pivoting.solve(sparse, nothing > 0),
        corrective.solve(sparse, Z @ Z.T, nothing, 0),
    ):
        assert (answer.weights is not None) == is_separable(Z)
        assert answer.multipliers.min() >= 0 < answer.multipliers.max()
        point = np.zeros(dim) if answer.weights is None else answer.weights
        np.testing.assert_allclose(answer.multipliers @ Z, point, atol=1e-7)
        if answer.weights is not None:
            assert point @ point == pytest.approx(least_norm(Z), rel=1e-6)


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


def test_plain_frank_wolfe_comes_within_a_percent_at_a_wide_margin():
    rng, psi = np.random.default_rng(0), Multivector(10, 4)
    y = rng.integers(4, size=200)
    X = 3 * np.eye(4, 10)[y] + 0.3 * rng.normal(size=(200, 10))
    with jax.enable_x64(True):
        block = psi._examples(X, y).pack(np.arange(200), ())
        p = np.asarray(frank_wolfe.nearest_point(psi, 5000, block))
    assert 1 <= (p @ p) * least_norm(all_atoms(psi, X, y)) <= 1.01


def test_a_fit_cut_short_says_so(digits):
    fit = fit_min_norm(*digits, C=np.inf, max_iter=3)
    assert not fit.converged
    assert fit.n_errors == np.count_nonzero(digits[0].predict(fit.weights, digits[1]) != digits[2])


def test_an_example_with_a_tiny_multiplier_is_kept():
    assert MinNorm().compress(Multivector(2, 2), np.diag([1e7, 1e-8]), [0, 1]).kept.tolist() == [
        0,
        1,
    ]


def test_rows_of_weight_zero_stay_out_of_pools_and_warm_starts(tmp_path, monkeypatch):
    monkeypatch.setattr(hard_margin, "_POOL", 100)
    psi, X, y = gaussian(0, 1000, 20, 4)
    expected = MinNorm().compress(psi, X[500:], y[500:]).weights
    np.save(tmp_path / "X.npy", X)
    X, y, weight = np.load(tmp_path / "X.npy", "r"), np.r_[y[500:], y[500:]], np.arange(1000) // 500
    for start in None, {"kept": np.arange(5)}:
        fit = fit_min_norm(psi, X, y, C=np.inf, sample_weight=weight, job=Job(start=start))
        np.testing.assert_allclose(fit.weights, expected, atol=1e-6)
