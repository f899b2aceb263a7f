"""Data that tempt a false bound: smaller forms of `benchmarks.bounds true`, and the remedies."""

import shlex

import cvxpy
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import linmc
from benchmarks import traps
from linmc import CertifiedClassifier, MinNormClassifier
from tests.cli.running import report, run

pytestmark = pytest.mark.filterwarnings("ignore::linmc.DataWarning")


@pytest.mark.parametrize("name", traps.TRAPS)
def test_a_trap_gives_no_false_bound(name, request):
    if "dna" in name:
        request.getfixturevalue("data_dir")
    outcomes = traps.draws(traps.TRAPS[name], 6, size=0.3)
    # A leak would put most bounds far below the truth, and chance puts a few just below it.
    assert traps.n_false(outcomes) <= 2
    assert all(bound is None or bound > 0.7 * truth for bound, truth in outcomes)


@pytest.fixture
def customers():
    return traps.customers_of(np.random.default_rng(0), 400)


def test_a_column_of_ids_is_the_group_and_one_row_of_each_counts(customers):
    model = linmc.train(customers, label="label")
    reserved = customers["customer_id"].iloc[model.reserved_]
    assert set(reserved).isdisjoint(customers["customer_id"].drop(model.reserved_))
    assert (model.report.group, model.report.reserved, model.report.counted) == (
        "customer_id",
        400,
        80,
    )
    assert "customer_id" not in model.feature_names_in_ and "new customers" in str(model.report)
    errors = round(80 * model.report.reserve_error)
    assert model.risk_bound() == pytest.approx(stats.beta.ppf(0.95, errors + 1, 80 - errors))
    renamed = customers.rename(columns={"customer_id": "who"})
    for same in (
        linmc.train(renamed, label="label", group="who"),
        linmc.train(renamed, label="label", ignore="who", group=renamed["who"]),
    ):
        assert same.risk_bound() == model.risk_bound()
        assert linmc.verify(same, renamed).verified
    assert linmc.train(customers, label="label", independent=True).report.counted == 400


def test_two_columns_of_ids_give_no_bound_and_advice_that_works(customers, tmp_path):
    customers["product_id"] = np.arange(len(customers)) % 150
    customers.to_csv(data := tmp_path / "two ids.csv", index=False)
    text = run("train", data, "-m", tmp_path / "m").stdout
    assert "There is no bound" in text and "--group customer_id" in text and "--independent" in text
    assert report("verify", data, "-m", tmp_path / "m")["risk_bound"] is None
    for advice in (line for line in text.splitlines() if line.startswith("  linmc ")):
        assert report(*shlex.split(advice)[1:])["risk_bound"] < 1


def test_a_bound_for_groups_needs_a_reserve(customers):
    model = linmc.train(customers, label="label", learner="perceptron", scale=False)
    assert model.converged_ and "needs a reserve" in model.report.bound_void
    numbers = customers[["customer_id", "spend"]]
    with pytest.raises(ValueError, match="groups"):
        MinNormClassifier(agnostic=True).fit(numbers / [1e9, 1], customers["label"]).risk_bound()


def test_a_search_does_not_split_a_group():
    """Each group has a feature of its own, so only a split group can beat a coin."""
    random, groups = np.random.default_rng(0), np.repeat(np.arange(100), 4)
    X = np.eye(100)[groups] * random.uniform(1, 2, (400, 1))
    y = random.integers(2, size=100)[groups]
    tried = linmc.train(X, y, group=groups, C=[1, 10]).report.cross_validation
    assert min(trial["error"] for trial in tried) > 0.3
    inner = CertifiedClassifier(MinNormClassifier(C=[1, 10])).fit(X, y, groups=groups).estimator_
    assert min(inner.record.run.cross_validation.values()) > 0.3
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}, cv=GroupKFold(3))
    for estimator in search, make_pipeline(search):
        fitted = CertifiedClassifier(estimator).fit(X, y, groups=groups).estimator_
        assert getattr(fitted, "steps", [[0, fitted]])[0][1].best_score_ < 0.7


@pytest.mark.parametrize(
    "form",
    [
        np.asarray,
        pd.DataFrame,
        sparse.csr_array,
        lambda X: [str(row) for row in X.tolist()],
        lambda X: [dict(enumerate(row)) for row in X.tolist()],
    ],
    ids=["array", "frame", "sparse", "texts", "dicts"],
)
def test_copies_flatter_no_estimator(form):
    class ByHeart(ClassifierMixin, BaseEstimator):
        def keys(self, X):
            rows = X.toarray() if sparse.issparse(X) else X.to_numpy() if hasattr(X, "iloc") else X
            return map(str, rows)

        def fit(self, X, y):
            self.seen_, self.classes_ = dict(zip(self.keys(X), y, strict=True)), np.arange(2)
            return self

        def predict(self, X):
            return np.array([self.seen_.get(key, 0) for key in self.keys(X)])

    random = np.random.default_rng(0)
    X, y = np.tile(random.normal(size=(300, 3)), (2, 1)), np.tile(random.integers(2, size=300), 2)
    assert CertifiedClassifier(ByHeart()).fit(form(X), y).risk_bound() > 0.5
    assert CertifiedClassifier(ByHeart(), independent=True).fit(form(X), y).risk_bound() < 0.25


def test_copies_in_a_coarse_table_all_count():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.choice(["a", "b", "c"], (2000, 3)), columns=[*"xyz"])
    y = (table["x"] == "a") ^ (random.random(2000) < 0.1)
    model = linmc.train(table[:1000], y[:1000])
    assert (
        model.risk_bound()
        == linmc.train(table[:1000], y[:1000], independent=True).risk_bound()
        < 0.2
    )
    assert linmc.evaluate(model, table[1000:], y[1000:]).holdout_bound < 0.15


def test_a_compression_bound_counts_distinct_examples():
    X, y = linmc.datasets.make_separable(300, 4, 3, margin=0.2, random_state=0)
    once, thrice = (
        linmc.train(np.tile(X, (n, 1)), np.tile(y, n), learner="perceptron") for n in (1, 3)
    )
    assert thrice.risk_bound() == linmc.risk_bound(len(thrice.support_), 300) >= once.risk_bound()


def test_a_small_part_of_a_large_training_set_is_noticed():
    random = np.random.default_rng(0)
    X = random.normal(size=(22_000, 3))
    y = X[:, 0] > 0
    model = linmc.train(X[:20_000], y[:20_000], C=1)
    with pytest.warns(linmc.BoundWarning, match="trained on these data"):
        result = linmc.evaluate(model, X[700:1200], y[700:1200])
    assert result.holdout_bound is None and result.error < 0.02
    assert linmc.evaluate(model, X[20_000:], y[20_000:]).holdout_bound < 0.02


def test_test_rows_count_by_their_groups(customers):
    model = linmc.train(customers, label="label")
    new = traps.customers_of(np.random.default_rng(1), 60)
    result = linmc.evaluate(model, new)
    assert result.holdout_bound >= 1 - 0.05 ** (1 / 60) and result.examples == 300
    with pytest.warns(linmc.BoundWarning, match="came in groups"):
        assert linmc.evaluate(model, new.drop(columns="customer_id")).holdout_bound is None


def test_a_frozen_estimator_is_tested_on_every_row():
    X, y = linmc.datasets.make_separable(600, 4, 3, random_state=0)
    frozen = FrozenEstimator(LogisticRegression().fit(X[:100], y[:100]))
    model = CertifiedClassifier(frozen, reserve=1.0).fit(X[100:], y[100:])
    errors = np.count_nonzero(frozen.predict(X[100:]) != y[100:])
    assert model.risk_bound() == pytest.approx(stats.beta.ppf(0.95, errors + 1, 500 - errors))
    for refused in (
        CertifiedClassifier(frozen),
        CertifiedClassifier(make_pipeline(frozen), reserve=1.0),
    ):
        with pytest.raises(ValueError, match=r"reserve=1\.0"):
            refused.fit(X, y)


def test_the_reserve_is_not_scikit_learn_s_test_set():
    X, y = linmc.datasets.make_separable(1000, 4, 3, random_state=0)
    usual = train_test_split(np.arange(1000), test_size=0.2, random_state=0)[1]
    assert (
        np.isin(CertifiedClassifier(LogisticRegression()).fit(X, y).reserved_, usual).mean() < 0.35
    )


@pytest.mark.parametrize(("tol", "expected"), [(1e-6, 0.21), (1e-9, 0.193)])
def test_a_soft_margin_has_the_bound_that_its_gap_proves(tol, expected):
    X, y = load_digits(return_X_y=True)
    model = MinNormClassifier(tol=tol).fit(X / 16, y)
    assert model.risk_bound() == pytest.approx(expected, abs=0.012)
    assert linmc.verify(model, X / 16, y).risk_bound == model.risk_bound()
    with pytest.warns(linmc.BoundWarning, match="gap"):
        assert MinNormClassifier().fit(X / 16, y).risk_bound() == 1


@pytest.mark.parametrize("seed", range(5))
def test_every_example_that_the_optimum_rests_on_is_counted(seed):
    """cvxpy's optimum gives weight only to examples whose margin is at most 1."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(80, 3))
    signs = np.where(X[:, 0] + 0.3 * random.normal(size=80) > 0, 1, -1)
    w = cvxpy.Variable(3)  # w₁ − w₀, of which each class's row is a half
    margins = cvxpy.multiply(signs, X @ w)
    cvxpy.Problem(
        cvxpy.Minimize(cvxpy.sum_squares(w) / 4 + cvxpy.sum(cvxpy.pos(1 - margins)))
    ).solve()
    model = MinNormClassifier(tol=1e-4, fit_intercept=False).fit(X, signs)
    assert linmc.risk_bound(np.sum(margins.value < 1 + 1e-5) + 1, 80) <= model.risk_bound() < 1


def test_a_frozen_classifier_is_refused_at_any_depth():
    X, y = linmc.datasets.make_separable(200, 4, 3, random_state=0)
    calibrated = CalibratedClassifierCV(FrozenEstimator(LogisticRegression().fit(X, y)))
    with pytest.raises(ValueError, match=r"reserve=1\.0"):
        CertifiedClassifier(calibrated).fit(X, y)


@pytest.mark.parametrize("form", ["a copied row", "seconds with ties", "seconds with fractions"])
def test_a_column_that_nearly_always_rises_gives_no_bound(form):
    random = np.random.default_rng(0)
    steps = {"a copied row": np.arange(400) != 7, "seconds with ties": random.integers(4, size=400)}
    when = 1.7e9 + np.cumsum(steps.get(form, random.random(400)))
    table = pd.DataFrame({"when": when, "noise": random.normal(size=400)})
    assert (
        "'when' gives that order away" in linmc.train(table, np.arange(400) < 200).report.bound_void
    )


def test_an_id_does_not_hide_copies_from_a_pipeline():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": np.tile(random.random(200), 3), "id": random.permutation(600)})
    pipeline = make_pipeline(FunctionTransformer(lambda X: X[["x"]]), KNeighborsClassifier(1))
    assert (
        CertifiedClassifier(pipeline).fit(table, np.tile(random.random(200) < 0.5, 3)).risk_bound()
        > 0.5
    )
