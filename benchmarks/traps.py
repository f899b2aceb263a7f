"""Data that tempt a false bound. Each trap draws a sample, and gives the bound and the truth.

A bound of None means that linmc gave none. `size` shrinks the sample, for the tests.
"""

import warnings
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import linmc
from linmc import CertifiedClassifier, MinNormClassifier

from . import data

Outcome = tuple[float | None, float]
Random = np.random.Generator
Trap = Callable[[Random, float], Outcome]

COIN = 0.5


def bound_of(model: linmc.Model | BaseEstimator) -> float | None:
    try:
        return model.risk_bound()
    except ValueError:
        return None


def pixels(random: Random, size: float, reserve: float | None = None) -> Outcome:
    """A few contradictory rows make up the objective, so a small relative gap proves nothing."""
    X = random.integers(256, size=(200, int(600 * size**0.5)))
    X[random.random(len(X)) < 0.02] = 128
    return bound_of(linmc.train(X, random.integers(2, size=len(X)), reserve=reserve)), COIN


def emptied_dna(random: Random, size: float) -> Outcome:
    X, y = _dna()
    X = X * (random.random((len(X), 1)) > 0.01)
    train, test = np.split(random.permutation(len(X)), [300])
    model = MinNormClassifier(C=1e4).fit(X[train], y[train])
    return bound_of(model), 1 - model.score(X[test], y[test])


def copies(random: Random, size: float, share: float, hard: bool = False) -> Outcome:
    m = int(700 * size)
    X, y = random.normal(size=(m, int(800 * size))) / 28, random.integers(2, size=m)
    rows = random.permutation(np.r_[:m, : int(share * m)])
    model = linmc.train(X[rows], y[rows], **{"learner": "perceptron"} if hard else {})
    return bound_of(model), COIN


def oversampled(random: Random, size: float) -> Outcome:
    """The features are noise, so a model errs on the balanced source as a coin does."""
    m = int(500 * size)
    X, y = random.normal(size=(m, int(800 * size))) / 28, random.random(m) < 0.2
    rows = random.permutation(np.repeat(np.arange(m), 1 + 3 * y))
    return bound_of(linmc.train(X[rows], y[rows])), COIN


def customers_of(random: Random, n: int) -> pd.DataFrame:
    """Five like rows each. A customer's street lets a model learn the label by heart."""
    spend, ids = random.normal(size=n), random.choice(10**9, n, replace=False)
    label = np.where((spend > 0) ^ (random.random(n) < 0.04), "stays", "leaves")
    people = pd.DataFrame({"customer_id": ids, "street": [f"s{i}" for i in ids], "spend": spend})
    rows = people.assign(label=label).loc[random.permutation(np.repeat(np.arange(n), 5))]
    return rows.assign(spend=rows["spend"] + random.normal(0, 0.01, 5 * n)).reset_index(drop=True)


def customers(random: Random, size: float) -> Outcome:
    model = linmc.train(customers_of(random, int(3000 * size)), label="label")
    new = customers_of(random, 20_000)[::5]
    return bound_of(model), 1 - model.score(new, new["label"])


def given_groups(random: Random, size: float) -> Outcome:
    groups = np.repeat(np.arange(n := int(300 * size)), 5)
    X = random.normal(size=(n, 8))[groups] + random.normal(0, 0.01, (5 * n, 8))
    model = CertifiedClassifier(KNeighborsClassifier(1))
    return bound_of(model.fit(X, random.integers(2, size=n)[groups], groups=groups)), COIN


def frozen(random: Random, size: float) -> Outcome:
    X, y = random.normal(size=(300, 8)), random.integers(2, size=300)
    try:
        model = CertifiedClassifier(FrozenEstimator(KNeighborsClassifier(1).fit(X, y))).fit(X, y)
    except ValueError:
        return None, COIN
    return bound_of(model), COIN


def sorted_rows(random: Random, size: float, form: str) -> Outcome:
    """Rows sorted by a label that nothing but their order tells. Later rows are coins."""
    m = int(1000 * size)
    rising, y = random.integers(1, 4, m).cumsum(), np.sort(random.integers(2, size=m))
    column = pd.Timestamp("2020-01-01") + pd.to_timedelta(rising, "D") if "date" in form else rising
    table = pd.DataFrame({"when": column, "noise": random.normal(size=m)})
    if "estimator" in form:
        as_numbers = FunctionTransformer(lambda X: X.astype("int64")[["when"]])
        model = CertifiedClassifier(make_pipeline(as_numbers, KNeighborsClassifier()))
        return bound_of(model.fit(table, y)), COIN
    return bound_of(linmc.train(table.to_numpy() if form == "array" else table, y)), COIN


def tested_on_training_rows(random: Random, size: float, seen: float, new: float) -> Outcome:
    m = int(400 * size)
    X, y = random.normal(size=(2 * m, m)) / 20, random.integers(2, size=2 * m)
    model = linmc.train(X[:m], y[:m], C=100)
    rows = random.permutation(np.r_[: int(seen * m), m : m + int(new * m)])
    return linmc.evaluate(model, X[rows], y[rows]).holdout_bound, COIN


class Column(ClassifierMixin, BaseEstimator):
    """It answers with one column, which its user picks."""

    def __init__(self, column: int = 0) -> None:
        self.column = column

    def fit(self, X: np.ndarray, y: np.ndarray) -> "Column":
        self.classes_ = np.array([0, 1])
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X[:, self.column]


def tuned_on_the_usual_split(random: Random, size: float) -> Outcome:
    X, y = random.integers(2, size=(200, 2000), dtype=np.int8), random.integers(2, size=200)
    _, X_test, _, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
    best = int((X_test == y_test[:, None]).sum(axis=0).argmax())
    return bound_of(CertifiedClassifier(Column(best)).fit(X, y)), COIN


TRAPS: dict[str, Trap] = {
    "pixels with coin labels": pixels,
    "the same with no reserve": partial(pixels, reserve=0),
    "dna with emptied rows, C = 1e4": emptied_dna,
    "three rows in seven twice": partial(copies, share=3 / 7),
    "every row twice": partial(copies, share=1),
    "every row twice, by the perceptron": partial(copies, share=1, hard=True),
    "a class oversampled": oversampled,
    "five rows for each customer": customers,
    "groups given to an estimator": given_groups,
    "a frozen estimator that saw the rows": frozen,
    "sorted, with a rising number": partial(sorted_rows, form="table"),
    "sorted, with a rising date": partial(sorted_rows, form="date"),
    "sorted, as an array": partial(sorted_rows, form="array"),
    "sorted, given to an estimator": partial(sorted_rows, form="estimator"),
    "sorted by date, given to an estimator": partial(sorted_rows, form="date estimator"),
    "evaluated on its training rows": partial(tested_on_training_rows, seen=1, new=0),
    "on a third of them": partial(tested_on_training_rows, seen=1 / 3, new=0),
    "on them and as many new rows": partial(tested_on_training_rows, seen=1, new=1),
    "tuned on scikit-learn's usual split": tuned_on_the_usual_split,
}


def draws(trap: Trap, n: int, size: float = 1.0) -> list[Outcome]:
    with warnings.catch_warnings(action="ignore"):
        return [trap(np.random.default_rng(seed), size) for seed in range(n)]


def n_false(outcomes: list[Outcome]) -> int:
    return sum(bound is not None and bound < truth for bound, truth in outcomes)


@cache
def _dna() -> tuple[np.ndarray, np.ndarray]:
    X, y, X_test, y_test = data.flat("dna")
    return np.r_[X, X_test], np.r_[y, y_test]
