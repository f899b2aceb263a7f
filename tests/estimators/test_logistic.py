"""`LogisticClassifier`, against scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from linmc import CertifiedClassifier, LogisticClassifier
from tests.problems import M, noisy


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_probabilities_are_scikit_learn_s(n_classes):
    (X, y), weight = noisy(), np.linspace(0.5, 2, M)
    y, shared = y % n_classes, {"fit_intercept": False, "class_weight": {0: 3}, "tol": 1e-12}
    ours = LogisticClassifier(C=2, **shared).fit(X, y, weight)
    theirs = LogisticRegression(C=4 if n_classes == 2 else 2, **shared).fit(X, y, weight)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    np.testing.assert_allclose(np.exp(ours.predict_log_proba(X)), ours.predict_proba(X))
    assert np.isfinite(ours.predict_log_proba(1e6 * X)).all()


def test_a_warm_start_is_quicker():
    model = LogisticClassifier(warm_start=True)
    assert model.fit(*noisy()).n_iter_ > model.fit(*noisy()).n_iter_


def test_its_bound_needs_a_reserve():
    X, y = noisy()
    model = LogisticClassifier().fit(X, y)
    with pytest.raises(ValueError, match=r"depends on all examples.*CertifiedClassifier"):
        model.risk_bound()
    assert not hasattr(model, "support_")
    certified = CertifiedClassifier(model).fit(X, y)
    assert certified.risk_bound() < 1 and certified.predict_proba(X).shape == (M, 3)


def test_the_search_climbs_where_noise_is_most_of_the_objective():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(14_000, 20)) * np.r_[0.02, np.ones(19)]
    y = rng.random(len(X)) < 1 / (1 + np.exp(-60 * X[:, 0]))
    tuned, best = (LogisticClassifier(C=C).fit(X[:4000], y[:4000]) for C in ("auto", 100))
    assert tuned.score(X[4000:], y[4000:]) > best.score(X[4000:], y[4000:]) - 0.015
