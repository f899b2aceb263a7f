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


def test_rows_that_joblib_maps_into_memory_stay_on_the_quick_engine():
    class Watched(MinNormClassifier):
        def fit(self, X, y):
            self.was_mapped = isinstance(X, np.memmap)
            return super().fit(X, y)

    def engine(model, X, y):
        return float(model.was_mapped and model.backend_ == "numba")

    X = np.random.default_rng(0).normal(size=(3000, 50))  # joblib maps from 1 MB up
    search = GridSearchCV(Watched(), {"C": [0.01, 0.1]}, scoring=engine, cv=2)
    search.set_params(n_jobs=2, refit=False, error_score="raise").fit(X, X[:, 0] > 0)
    assert search.cv_results_["mean_test_score"].tolist() == [1, 1]


def test_calibration_gives_probabilities():
    X, y = noisy()
    chances = CalibratedClassifierCV(MinNormClassifier(), cv=2).fit(X, y).predict_proba(X)
    assert chances.shape == (M, K) and np.mean(chances.argmax(axis=1) == y) > 0.6


def test_sequences_can_be_cloned_pickled_and_cross_validated():
    X, y = chains()
    model = clone(SequenceClassifier(C=3)).fit(X, y)
    assert pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)
    assert cross_val_score(model, X, y, cv=2, error_score="raise").min() > 0.9
