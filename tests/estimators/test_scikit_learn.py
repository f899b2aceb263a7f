"""Membership of scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from linmc import (
    CertifiedClassifier,
    LogisticClassifier,
    MinNormClassifier,
    PerceptronClassifier,
    SequenceClassifier,
)
from tests.problems import K, M, chains, noisy

# These ask for agreement to 1e-7, far inside the default tol. test_flat.py uses a tight one.
LOOSE = {
    f"check_sample_weight_equivalence_on_{kind}_data": "the fit stops at tol"
    for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        MinNormClassifier(),
        PerceptronClassifier(),
        LogisticClassifier(),
        CertifiedClassifier(GaussianNB()),
    ],
    ids=repr,
)
def test_the_estimator_checks_pass(estimator):
    results = check_estimator(estimator, expected_failed_checks=LOOSE, on_fail=None)
    failed = {row["check_name"]: row["exception"] for row in results if row["status"] == "failed"}
    assert len(results) > 40 and not failed


def test_a_pipeline_in_a_parallel_grid_search():
    X, y = noisy()
    pipeline = make_pipeline(StandardScaler(), MinNormClassifier())
    grid = {"minnormclassifier__C": [0.1, 1]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise").fit(1000 * X, y)
    assert search.best_score_ > 0.6


def test_mapped_rows_that_fit_in_memory_stay_on_the_quick_engine(tmp_path):
    np.save(tmp_path / "X.npy", np.random.default_rng(0).normal(size=(3000, 50)))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    search = GridSearchCV(MinNormClassifier(), {"C": [0.01, 0.1]}, cv=2, n_jobs=2)
    search.set_params(scoring=lambda model, *_: float(model.backend_ == "numba"))
    for rows in np.array(X), X:  # joblib itself maps an array of 1 MB or more
        search.fit(rows, X[:, 0] > 0)
        assert search.cv_results_["mean_test_score"].tolist() == [1, 1]
        assert search.best_estimator_.backend_ == "numba"
    # NumPy's take, by which a fold may be drawn, keeps the type of a map.
    assert MinNormClassifier(C=0.01).fit(X.take(range(M), 0), X[:M, 0] > 0).backend_ == "host"


def test_calibration_gives_probabilities():
    X, y = noisy()
    chances = CalibratedClassifierCV(MinNormClassifier(), cv=2).fit(X, y).predict_proba(X)
    assert chances.shape == (M, K) and np.mean(chances.argmax(axis=1) == y) > 0.6


def test_sequences_can_be_cloned_pickled_and_cross_validated():
    X, y = chains()
    model = clone(SequenceClassifier(C=3)).fit(X, y)
    assert pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)
    assert cross_val_score(model, X, y, cv=2, error_score="raise").min() > 0.9
