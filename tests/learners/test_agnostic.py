"""The agnostic scheme: few examples kept of noisy data, and a bound that holds."""

import numpy as np
import pytest
from scipy import stats

import linmc
from linmc import MinNorm, MinNormClassifier, SequenceClassifier
from linmc.maps import FeatureMap, Multivector, Words
from tests.problems import K, M, N, chains, noisy


class Own(FeatureMap):
    """The multivector map, as a user would write it."""

    def features(self, x, y):
        return ((np.arange(K) == y)[:, None] * x).ravel()


def noisy_chains():
    X, y = chains()
    return X, [(word + (i % 4 == 0)) % K for i, word in enumerate(y)]


def n_wrong(psi, weights, X, y):
    return sum(np.any(a != b) for a, b in zip(psi.predict(weights, X), y, strict=True))


@pytest.mark.parametrize(
    ("psi", "data", "backend"),
    [
        (Multivector(N, K), noisy(), "auto"),
        (Multivector(N, K), noisy(), "jax"),
        (Own(K * N, K), noisy(), "auto"),
        (Words(N, K), noisy_chains(), "auto"),
    ],
    ids=["classes", "on JAX", "a user's map", "words"],
)
def test_at_most_d_examples_rebuild_weights_as_good_as_the_soft_margin_s(psi, data, backend):
    (X, y), scheme = data, MinNorm(C=1, agnostic=True, backend=backend)
    result, soft = scheme.compress(psi, X, y), MinNorm(C=1, backend=backend).compress(psi, X, y)
    assert 0 < len(result.kept) <= psi.dim
    assert 0 < result.n_errors == n_wrong(psi, result.weights, X, y) <= soft.n_errors
    rebuilt = scheme.decompress(psi, *([v[i] for i in result.kept] for v in (X, y)))
    np.testing.assert_allclose(rebuilt, result.weights, atol=1e-6 * np.abs(rebuilt).max())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options", [{}, {"max_iter": 1}, {"class_weight": "balanced"}, {"C": "auto"}], ids=str
)
def test_the_bound_is_exact_however_the_examples_were_found(options):
    X, y = noisy()
    model = MinNormClassifier(agnostic=True, **options).fit(X, y)
    k, e = len(model.support_), int(np.sum(model.predict(X) != y))
    chance = stats.binom.cdf(e, M - k, model.risk_bound())
    assert chance == pytest.approx(0.05 / M / stats.binom(M, 0.5).pmf(k) / 2**M)


def test_sequences_pay_for_each_that_has_a_wrong_label():
    X, y = noisy_chains()
    model = SequenceClassifier(agnostic=True).fit(X, y)
    e = sum(np.any(a != b) for a, b in zip(model.predict(X), y, strict=True))
    method = {"method": "littlestone-warmuth", "n_errors": e}
    assert model.risk_bound() == linmc.risk_bound(len(model.support_), len(y), **method)


def test_the_truth_seldom_exceeds_the_bound():
    """Two unit Gaussians at ±1 on a line, so that a threshold's error has a formula."""
    rng, model, excess = np.random.default_rng(0), MinNormClassifier(agnostic=True), []
    for _ in range(30):
        y = rng.integers(2, size=1000)
        model.fit(rng.normal(2 * y - 1)[:, None], y)
        cut = -model.intercept_[0] / model.coef_[0, 0]
        truth = (stats.norm.sf(cut + 1) + stats.norm.cdf(cut - 1)) / 2
        excess.append(model.risk_bound() - truth)
    assert np.mean(np.array(excess) < 0) <= 0.05 and np.median(excess) < 0.1


@pytest.mark.filterwarnings("ignore:The model never predicts")
def test_where_the_soft_margin_gets_nothing_right_nothing_is_kept_or_proved():
    model = MinNormClassifier(agnostic=True, fit_intercept=False).fit(np.zeros((4, 2)), [0, 1] * 2)
    assert len(model.support_) == 0 and model.risk_bound() == 1


def test_it_needs_a_soft_margin():
    with pytest.raises(ValueError, match="finite C"):
        MinNorm(agnostic=True)
    with pytest.raises(ValueError, match="min-norm learner with a finite C"):
        SequenceClassifier(learner="perceptron", agnostic=True).fit(*chains())
