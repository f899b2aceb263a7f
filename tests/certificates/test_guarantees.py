"""Answers, recall, precision and sets of labels, in `train` and around other estimators."""

import pickle
import re
import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import linmc
from benchmarks.guarantees import PROMISES, achieved, blobs, trials
from linmc import CertifiedClassifier, MinNormClassifier

each_promise = pytest.mark.parametrize(("kind", "asked"), PROMISES.items())


def sample(m=3000, seed=0):
    return blobs(np.random.default_rng(seed), m)


def predictions(model, kind, X):
    if kind == "max_miss":
        return model.predict_sets(X)
    labels = model.predict(X).tolist()
    return np.where(model.answers(X), labels, None).tolist() if kind == "max_error" else labels


@pytest.mark.parametrize("kind", PROMISES)
def test_a_promise_is_seldom_broken(kind):
    broken, prices = zip(*trials(kind, 30, n_new=20_000), strict=True)
    assert len(broken) >= 21 and stats.binom.sf(sum(broken) - 1, 30, 0.05) > 0.01
    assert 1.1 < np.mean(prices) < 1.7 if kind == "max_miss" else np.mean(prices) > 0.3


@each_promise
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        RandomForestClassifier(20, min_samples_leaf=20, random_state=0),
        FrozenEstimator(LogisticRegression().fit(*sample(seed=9))),
    ],
    ids=["scores", "probabilities", "frozen"],
)
def test_it_holds_around_any_classifier(estimator, kind, asked):
    share = 1.0 if isinstance(estimator, FrozenEstimator) else 0.5
    model = CertifiedClassifier(estimator, reserve=share, delta=0.01, **{kind: asked})
    model, (X, y) = pickle.loads(pickle.dumps(model.fit(*sample(6000)))), sample(20_000, 1)
    found, _ = achieved(kind, 2, predictions(model, kind, X), y)
    level = asked[2] if isinstance(asked, dict) else asked
    noise = 0.01  # of the test rows
    assert -noise < (level - found if kind.startswith("max") else found - level) < 0.2
    assert 1 - model.score(X, y) < model.risk_bound(0.01) + noise


@each_promise
def test_it_is_stored_verified_and_the_same_from_an_estimator(kind, asked, tmp_path):
    (X, y), (new, true) = sample(), sample(seed=1)
    model = linmc.train(X, y, C=1, **{kind: asked})
    estimator = CertifiedClassifier(MinNormClassifier(), **{kind: asked}).fit(X, y)
    expected = predictions(estimator, kind, new)
    for one in model, estimator:
        one.save(tmp_path / "model")
        loaded = linmc.load(tmp_path / "model")
        assert (
            predictions(loaded, kind, new) == expected and loaded.risk_bound() == one.risk_bound()
        )
        assert linmc.verify(loaded, X, y).guarantee == model.report.guarantee
    on_reserve = predictions(model, kind, X[model.reserved_])
    price = achieved(kind, 2, on_reserve, y[model.reserved_])[1]
    level, name = (asked[2], "2") if isinstance(asked, dict) else (asked, None)
    assert model.report.guarantee == {"kind": kind, "class": name, "level": level, "price": price}
    result = (
        linmc.evaluate(model, new, true).to_dict() | linmc.evaluate(model, new, true).by_class[2]
    )
    keys = {
        "max_error": ("answered_error", "coverage"),
        "min_recall": ("recall", "precision"),
        "min_precision": ("precision", "recall"),
        "max_miss": ("missed", "mean_set_size"),
    }[kind]
    assert [result[key] for key in keys] == pytest.approx(achieved(kind, 2, expected, true))


def test_a_model_gives_none_where_it_does_not_know():
    X, y = sample()
    model = linmc.train(X, y, max_error=0.1)
    labels, answered = model.predict(X), model.answers(X)
    assert 0.2 < answered.mean() < 0.9 and all(label is None for label in labels[~answered])
    assert np.array_equal(labels[answered], model.decision_function(X).argmax(axis=1)[answered])


def test_recall_is_by_rank_and_its_bound_pays_for_the_threshold():
    X, y = sample()
    model = linmc.train(X, y, min_recall={2: 0.9})
    rows, true = X[model.reserved_], y[model.reserved_]
    n, scores, best = np.sum(true == 2), model.decision_function(rows), model.predict(rows)
    j = max(j for j in range(n) if stats.binom.cdf(j - 1, n, 0.1) <= 0.05)
    assert np.sum(best[true == 2] != 2) == j - 1
    assert np.array_equal(best[best != 2], scores[best != 2, :2].argmax(axis=1))
    errors = np.sum(best != true) + 1
    assert model.risk_bound() == pytest.approx(
        stats.beta.ppf(1 - 0.05 / 600, errors + 1, 600 - errors)
    )


def test_sets_are_best_first_and_never_empty():
    X, y = sample()
    for limit, most in (0.02, 3), (0.6, 1):
        model = linmc.train(X, y, max_miss=limit)
        sets, order = model.predict_sets(X), np.argsort(-model.decision_function(X)).tolist()
        assert all(own == row[: max(len(own), 1)] for own, row in zip(sets, order, strict=True))
        assert max(map(len, sets)) == most


@pytest.mark.parametrize("kind", ["max_error", "max_miss"])
@pytest.mark.parametrize("how", ["groups", "copies"])
def test_rows_learnt_by_heart_prove_nothing(kind, how):
    random, groups = np.random.default_rng(0), np.tile(np.arange(600), 2)
    X, y = random.normal(size=(600, 900))[groups], random.integers(2, size=600)[groups]
    if how == "groups":
        X += random.normal(0, 0.01, X.shape)
    options = {kind: 0.3, "C": 1, "group": groups if how == "groups" else None}
    if kind == "max_error":
        with pytest.warns(linmc.BoundWarning, match="answers nothing"):
            assert linmc.train(X, y, **options).coverage_ == 0
    else:
        new = random.normal(size=(500, 900))
        assert np.mean([*map(len, linmc.train(X, y, **options).predict_sets(new))]) > 1.35


@pytest.mark.parametrize(
    ("kind", "asked"),
    [("min_recall", {2: 0.99}), ("min_precision", {2: 0.95}), ("max_miss", 0.002)],
)
def test_what_cannot_be_proved_gives_no_model_and_a_level_that_can(kind, asked):
    X, y = sample()
    with pytest.raises(ValueError, match="There is no model") as caught:
        linmc.train(X, y, **{kind: asked})
    level = float(re.search(r"level of ([\d.]+) can", str(caught.value))[1])
    assert linmc.train(X, y, **{kind: {2: level} if "min" in kind else level}).report.guarantee
    if kind != "min_precision":
        rows = int(re.search(r"about ([\d,]+) rows", str(caught.value))[1].replace(",", ""))
        assert rows < 20_000 and linmc.train(*sample(rows), **{kind: asked}).report.guarantee


def test_the_advice_does_not_look_at_the_reserve():
    X, y = sample()

    def advice():
        with pytest.warns(linmc.BoundWarning, match="can probably be proved") as caught:
            return linmc.train(X, y, max_error=0.001).reserved_, str(caught[0].message)

    rows, before = advice()
    X[rows], y[rows] = X[rows] * 3 + 1, np.roll(y[rows], 1)
    assert advice()[1] == before


def test_large_inputs_are_predicted_in_batches():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60_000, 4)), np.arange(60_000) % 500
    model = linmc.train(
        X[:2500], y[:2500], learner="perceptron", average=True, max_iter=1, max_error=0.9999
    )
    tracemalloc.start()
    model.predict(X), linmc.evaluate(model, X[2500:], y[2500:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) * 500 / 2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_error": 0.1, "max_miss": 0.1}, "one guarantee"),
        ({"min_recall": 0.9}, "takes one class"),
        ({"min_recall": {0: 0.9, 1: 0.9}}, "takes one class"),
        ({"min_precision": {"fraud": 0.9}}, "names the class 'fraud'"),
        ({"min_recall": {0: 90}}, "between 0 and 1"),
        ({"max_miss": 0.1, "rounds": 1}, "exclude"),
    ],
)
def test_a_promise_that_makes_no_sense_is_refused(options, cause):
    X, y = sample(300)
    for fit in (
        partial(linmc.train, **options),
        CertifiedClassifier(LogisticRegression(), **options).fit,
    ):
        with pytest.raises(ValueError, match=cause):
            fit(X, y)


@each_promise
def test_sequences_are_refused(kind, asked):
    X, y = linmc.datasets.make_words(20, random_state=0)
    for fit in (
        partial(linmc.train, **{kind: asked}),
        CertifiedClassifier(linmc.SequenceClassifier(), **{kind: asked}).fit,
    ):
        with pytest.raises(ValueError, match=f"{kind} is for rows"):
            fit(X, y)
