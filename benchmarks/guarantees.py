"""Whether the guarantees hold, what they cost, and what MAPIE's cost on the same splits."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy import stats

import linmc

from . import data
from .measuring import main, table

DELTA, DRAWS = 0.05, 500
PROMISES = {
    "max_error": 0.15,
    "min_recall": {2: 0.85},
    "min_precision": {2: 0.7},
    "max_miss": 0.1,
}


def blobs(random: np.random.Generator, m: int) -> tuple[np.ndarray, np.ndarray]:
    """Three classes that overlap. The last is rare."""
    y = random.choice(3, m, p=[0.5, 0.35, 0.15])
    return random.normal(size=(m, 4)) + 1.7 * np.eye(3, 4)[y], y


def achieved(kind: str, label: object, predicted: list, true: np.ndarray) -> tuple[float, float]:
    """What the promise is about, and its price. `predicted` has None for "don't know", or sets."""
    if kind == "max_miss":
        hits = [truth in labels for labels, truth in zip(predicted, true.tolist(), strict=True)]
        return 1 - np.mean(hits), np.mean([*map(len, predicted)])
    best = np.array(predicted, object)
    if kind == "max_error":
        answered = np.not_equal(best, None)
        return np.mean(best[answered] != true[answered]) if answered.any() else 0, answered.mean()
    given, has = best == label, true == label
    recall, precision = given[has].mean(), has[given].mean() if given.any() else 1.0
    return (recall, precision) if kind == "min_recall" else (precision, recall)


def outcome(model: linmc.Model, X: object, y: np.ndarray) -> tuple[float, float]:
    promise = model.record.proof.guarantee.promise
    predicted = model.predict_sets(X) if promise.kind == "max_miss" else model.predict(X)
    return achieved(promise.kind, promise.label, predicted, np.asarray(y))


def trials(kind: str, n: int, m: int = 3000, n_new: int = 100_000) -> Iterator[tuple[bool, float]]:
    """For each draw that gives a model: whether it breaks its promise, and the price."""
    new, asked = blobs(np.random.default_rng(10**6), n_new), PROMISES[kind]
    level = max(asked.values()) if isinstance(asked, dict) else asked
    for seed in range(n):
        try:
            with warnings.catch_warnings(action="ignore"):
                model = linmc.train(*blobs(np.random.default_rng(seed), m), C=0.1, **{kind: asked})
        except ValueError:
            continue
        found, price = outcome(model, *new)
        yield found > level if kind.startswith("max") else found < level, price


def hold() -> None:
    def row(kind: str) -> list[object]:
        broken, prices = zip(*trials(kind, DRAWS), strict=True)
        chance = stats.binomtest(sum(broken), DRAWS, DELTA, alternative="greater").pvalue
        verdict = "yes" if chance > 0.01 else "NO"
        return [
            f"`{kind}={PROMISES[kind]}`",
            len(broken),
            sum(broken),
            verdict,
            f"{np.mean(prices):.3f}",
        ]

    header = ["Promise", "Models", "Broken", "Within δ", "Mean price"]
    table(
        f"{DRAWS} draws of 3,000 rows at δ = {DELTA}; a binomial test at 1%",
        header,
        map(row, PROMISES),
    )


def answers() -> None:
    def row(m: int, limit: float) -> list[str]:
        found = []
        for seed in range(10):
            X, y, X_test, y_test = data.reshuffled("Banking77", seed, m)
            with warnings.catch_warnings(action="ignore"):
                found.append(outcome(linmc.train(X, y, max_error=limit), X_test, y_test))
        error, answered = np.mean(found, axis=0)
        return [f"{m:,}", limit, f"{answered:.1%}", f"{error:.2%}"]

    rows = (row(*case) for case in [(10_000, 0.03), (2000, 0.1)])
    table("Banking77: means of ten reshuffles", ["Rows", "`max_error`", "Answered", "Wrong"], rows)


def recall() -> None:
    train, test = (data.public(f"adult/adult.{part}.csv.gz") for part in ("train", "test"))
    found = []
    with warnings.catch_warnings(action="ignore"):
        for seed in range(10):
            model = linmc.train(train, min_recall={">50K": 0.9}, seed=seed)
            [rich] = (own for own in linmc.evaluate(model, test).by_class if own["class"] == ">50K")
            found.append([rich["recall"], rich["precision"]])
    recall, precision = np.median(found, axis=0)
    print(f"\nadult, --min-recall '>50K=0.9': recall {recall:.1%}, precision {precision:.1%}.")


def mapie() -> None:
    """MAPIE gets the same fitted model, and the same reserve to calibrate on."""

    def row(name: str, kind: str, asked: object) -> list[str]:
        found = []
        for seed in range(5):
            X, y, X_test, y_test = data.reshuffled(name, seed)
            with warnings.catch_warnings(action="ignore"):
                C = 10 if name == "Banking77" else 1
                model = linmc.train(X, y, learner="logistic", C=C, tol=0.01, **{kind: asked})
                reserve = X.iloc[model.reserved_], y[model.reserved_]
                theirs = by_mapie(model, kind, asked, *reserve, X_test)
                label = next(iter(asked)) if isinstance(asked, dict) else None
                found.append(
                    [*outcome(model, X_test, y_test), *achieved(kind, label, theirs, y_test)]
                )
        cells = [
            f"{value:.1%}" if value <= 1 else f"{value:.2f}" for value in np.mean(found, axis=0)
        ]
        return [name, f"`{kind}={asked}`", *cells]

    cases = [
        ("Banking77", "max_error", 0.03),
        ("adult", "min_recall", {">50K": 0.9}),
        ("adult", "min_precision", {">50K": 0.85}),
        ("Banking77", "max_miss", 0.03),
    ]
    header = ["Data", "Promise", "linmc reaches", "at the price", "MAPIE reaches", "at the price"]
    table(
        f"On new rows, at δ = {DELTA}: means of five reshuffles", header, (row(*c) for c in cases)
    )


def by_mapie(
    model: linmc.Model, kind: str, asked: object, X: object, y: np.ndarray, X_test: object
) -> list:
    from mapie import risk_control as control

    classes, codes = model.classes_, np.searchsorted(model.classes_, y)
    scores, new = model.predict_proba(X), model.predict_proba(X_test)
    how = {"predict_function": np.asarray, "confidence_level": 1 - DELTA}
    if kind == "max_miss":  # its sets hold with high probability only in the multilabel form
        how["target_level"] = 1 - asked
        grid = np.r_[0, np.geomspace(1e-4, 0.99, 99)]
        peer = control.MultiLabelClassificationController(
            risk="recall", method="rcps", rcps_bound="wsr", predict_params=grid, **how
        )
        sets = peer.calibrate(scores, np.eye(len(classes), dtype=int)[codes]).predict(new)
        return [classes[members].tolist() for members in sets[..., 0]]
    if kind == "max_error":
        error = control.BinaryRisk(np.not_equal, lambda _, best: ~np.isnan(best), False)
        risks, levels = [control.abstention_rate, error], [0.99, asked]
        peer = control.MultiClassificationLTTController(
            risks=risks, target_level=levels, classes=np.arange(len(classes)), **how
        )
        best = peer.calibrate(scores, codes).predict(new)
        return [None if np.isnan(code) else classes[int(code)] for code in best]
    [level] = asked.values()
    peer = control.BinaryClassificationController(risk=kind[4:], target_level=level, **how)
    return classes[peer.calibrate(scores, codes).predict(new)].tolist()


if __name__ == "__main__":
    main(hold, answers, recall, mapie)
