"""The bounds against published values, their definitions in exact arithmetic, and a simulation."""

import math
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import linmc
from linmc._certificates import holdout_bound

WARMUTH = {"method": "littlestone-warmuth"}


@pytest.mark.parametrize(
    ("k", "m", "campi_garatti", "littlestone_warmuth"),
    [
        (0, 100, 0.043865, 0.073192),
        (3, 100, 0.102492, 0.182908),
        (10, 1000, 0.021663, 0.062442),
        (100, 2000, 0.066342, 0.191729),
        (1000, 60000, 0.018483, 0.082742),
    ],
)
def test_reference_values(k, m, campi_garatti, littlestone_warmuth):
    assert linmc.risk_bound(k, m) == pytest.approx(campi_garatti, abs=6e-7)
    assert linmc.risk_bound(k, m, **WARMUTH) == pytest.approx(littlestone_warmuth, abs=6e-7)


def test_reference_holdout_value():
    assert holdout_bound(10, 1000) == pytest.approx(0.016903, abs=6e-7)


def is_root(excess, eps, rel=1e-11):
    """Whether an increasing function, computed to 80 digits, changes sign this near `eps`."""
    with localcontext(prec=80, Emax=10**12, Emin=-(10**12)):
        low, high = (Decimal(eps) * (1 + sign * Decimal(rel)) for sign in (-1, 1))
        return excess(low) < 0 and (high >= 1 or excess(high) > 0)


def at_most(e, n, eps):
    term = total = (1 - eps) ** n
    for j in range(e):
        term *= (n - j) * eps / ((j + 1) * (1 - eps))
        total += term
    return total


deltas = st.sampled_from([1e-12, 1e-3, 0.05, 0.5, 0.99])


@given(st.integers(0, 150), st.integers(1, 150), deltas)
def test_campi_garatti_solves_its_equation(k, rest, delta):
    m = k + rest

    def excess(eps):
        terms = (math.comb(j, k) / (1 - eps) ** (m - j) for j in range(k, m))
        return Decimal(delta) / m * sum(terms) / math.comb(m, k) - 1

    assert is_root(excess, linmc.risk_bound(k, m, delta))


@pytest.mark.parametrize("k", [0, 1, 99, 100, 3000])
def test_campi_garatti_on_a_billion_examples(k):
    m = 10**9

    def excess(eps):
        mass = math.comb(m, k) * eps**k * (1 - eps) ** (m - k)
        return Decimal("0.05") * (1 - at_most(k, m, eps)) - m * eps * mass

    assert is_root(excess, linmc.risk_bound(k, m), rel=1e-8)


@given(st.integers(0, 400), st.integers(0, 400), st.sampled_from([1, 50, 10**4, 10**9]), deltas)
def test_littlestone_warmuth_solves_its_equation(k, e, right, delta):
    m = k + e + right
    eps = linmc.risk_bound(k, m, delta, n_errors=e, **WARMUTH)
    assert is_root(lambda eps: Decimal(delta) / (m * math.comb(m, k)) - at_most(e, m - k, eps), eps)


@given(st.integers(0, 400), st.sampled_from([1, 50, 10**4, 10**9]), deltas)
def test_holdout_bound_solves_its_equation(e, right, delta):
    eps = holdout_bound(e, e + right, delta)
    assert is_root(lambda eps: Decimal(delta) - at_most(e, e + right, eps), eps, rel=1e-8)


@pytest.mark.parametrize("share", [0.01, 0.3, 0.9])
def test_large_counts_reach_their_limits(share):
    m = 10**9
    k = round(share * m)
    spread = math.sqrt(share * (1 - share) / m)
    assert 3 * spread < linmc.risk_bound(k, m) - share < 7 * spread
    assert (holdout_bound(k, m) - share) / spread == pytest.approx(1.6449, abs=1e-3)
    # Far in the tail, the binomial's exponent is a relative entropy.
    eps = linmc.risk_bound(m // 100, m + m // 100, n_errors=k, **WARMUTH)
    exponent = stats.entropy([share, 1 - share], [eps, 1 - eps])
    assert exponent == pytest.approx(1.01 * stats.entropy([1, 100]), rel=1e-6)


@given(st.integers(0, 10**6), st.integers(1, 10**9))
def test_keeping_more_proves_less(k, rest):
    m = k + rest
    bound = linmc.risk_bound(k, m)
    assert k / m < bound <= linmc.risk_bound(k + 1, m) <= 1
    assert bound <= linmc.risk_bound(k, m, 0.01)


def test_nothing_is_proved_without_an_example_that_is_right():
    assert linmc.risk_bound(7, 7) == linmc.risk_bound(7, 7, **WARMUTH) == 1
    assert linmc.risk_bound(3, 7, n_errors=4, **WARMUTH) == holdout_bound(7, 7) == 1


def test_numpy_counts_give_a_python_number():
    bound = linmc.risk_bound(np.int32(10), np.int64(1000), np.float32(0.05))
    assert type(bound) is float and bound == pytest.approx(0.021663, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        ((5, 4), {}, "n_kept"),
        ((-1, 4), {}, "n_kept"),
        ((1.5, 4), {}, "n_kept"),
        ((0, 0), {}, "n_examples"),
        ((1, 4, 0), {}, "delta"),
        ((1, 4, 1), {}, "delta"),
        ((1, 4, math.nan), {}, "delta"),
        ((1, 4), {"n_errors": 1}, "littlestone-warmuth"),
        ((1, 4), {"n_errors": 4, **WARMUTH}, "n_errors"),
        ((1, 4), {"method": "vapnik"}, "method"),
    ],
)
def test_bad_arguments_are_named(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        linmc.risk_bound(*arguments, **options)


@pytest.mark.parametrize(
    "estimator",
    [
        linmc.MinNormClassifier(C=math.inf, fit_intercept=False),
        linmc.PerceptronClassifier(fit_intercept=False, max_iter=10**5),
    ],
    ids=["min-norm", "perceptron"],
)
def test_the_true_error_seldom_exceeds_the_bound(estimator):
    """On the uniform circle, split in half, the error is the angle between the normals over π."""
    rng, delta, errors, bounds = np.random.default_rng(0), 0.2, [], []
    for _ in range(100):
        angles = rng.uniform(0, 2 * np.pi, 40)
        X = np.c_[np.cos(angles), np.sin(angles)]
        ((along, across),) = estimator.fit(X, X[:, 0] > 0).coef_
        errors.append(abs(math.atan2(across, along)) / np.pi)
        bounds.append(estimator.risk_bound(delta))
    assert np.mean(np.greater(errors, bounds)) <= delta
    assert 0 < np.mean(errors) < np.mean(bounds) < 0.35
