"""The soft margin against LIBLINEAR's Crammer–Singer solver (-s 4), without an intercept.

Both must come within 0.1% of the optimum. linmc runs with its defaults, which prove that by the
duality gap. LIBLINEAR gets the loosest tolerance of a ladder that turns out to be enough, and
its time leaves out the conversion of the data. On omniglot, linmc is called only once.
"""

import time
from statistics import geometric_mean
from typing import Any

import numpy as np
import scipy.sparse as sp

from linmc import MinNormClassifier
from linmc.datasets import make_separable

from . import data
from .measuring import afresh, main, peak_gigabytes, seconds, table, timed

LADDER = [1, 0.5, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.015, 0.01, 0.005, 0.002, 0.001]


def objective(W: np.ndarray, X: Any, y: np.ndarray, C: float) -> float:
    scores, own = X @ W.T + 1, (np.arange(len(y)), y)
    scores[own] -= 1
    return float(np.square(W).sum() / 2 + C * (scores.max(axis=1) - scores[own]).sum())


def with_liblinear(X: Any, y: np.ndarray, C: float, goal: float) -> tuple[float, float, Any]:
    """The time, tolerance and weights of the loosest run whose objective reaches `goal`."""
    from liblinear.liblinearutil import problem, train

    converted, runs = problem(y, sp.csr_matrix(X)), {}

    def reaches(rung: int) -> bool:
        start = time.perf_counter()
        model = train(converted, f"-s 4 -c {C} -e {LADDER[rung]} -q")
        elapsed, W = time.perf_counter() - start, np.zeros((y.max() + 1, X.shape[1]))
        W[model.get_labels()] = np.ctypeslib.as_array(model.w, W.shape[::-1]).T
        runs[rung] = elapsed, LADDER[rung], W
        return objective(W, X, y, C) <= goal

    rung = LADDER.index(0.05)
    if reaches(rung):
        while rung > 0 and reaches(rung - 1):
            rung -= 1
        return runs[rung]
    return runs[next(r for r in range(rung + 1, len(LADDER)) if reaches(r))]


def ours(name: str, C: float) -> dict[str, Any]:
    X, y, X_test, y_test = data.flat(name)
    model = MinNormClassifier(C=C, fit_intercept=False)
    first, later, _ = timed(lambda: model.fit(X, y), repeats=0 if name == "omniglot" else 2)
    found = {
        "first": first,
        "later": later,
        "memory": f"{peak_gigabytes():.1f} GB",
        "error": 1 - model.score(X_test, y_test),
        "bound": f"{model.risk_bound():.2f}",
    }
    if name != "omniglot":  # there this is dear; an optimum taken too high favours the peer
        model.set_params(tol=1e-4, warm_start=True).fit(X, y)
    return found | {"optimum": model.objective_}


def peer(name: str, C: float, optimum: float) -> tuple[float, float, float]:
    X, y, X_test, y_test = data.flat(name)
    elapsed, tolerance, W = with_liblinear(X, y, C, 1.001 * optimum)
    return elapsed, tolerance, np.mean((X_test @ W.T).argmax(axis=1) != y_test)


def compare(title: str, cases: dict[str, float]) -> None:
    ratios = []

    def row(name: str, C: float) -> list[str]:
        found = afresh(ours, name, C)
        elapsed, tolerance, error = afresh(peer, name, C, found["optimum"])
        ratios.append(elapsed / found["later"])
        return [
            f"{name}, C = {C:g}",
            f"{seconds(elapsed)} (-e {tolerance:g})",
            *map(seconds, (found["first"], found["later"])),
            f"{ratios[-1]:.2f}×",
            found["memory"],
            f"{found['error']:.1%} ({error:.1%})",
            found["bound"],
        ]

    header = ["Data", "LIBLINEAR", "First call", "Later", "Speed-up", "Peak memory"]
    table(title, [*header, "Test error (LIBLINEAR)", "Bound"], map(row, cases, cases.values()))
    print(f"\nGeometric mean: {geometric_mean(ratios):.2f}×")


def dense() -> None:
    compare("Soft margin, dense", {"OCR letters": 0.1, "Fashion-MNIST": 0.01, "omniglot": 1})


def sparse() -> None:
    compare("Soft margin, sparse", {"clinc150": 1, "20news": 1})


def noisy(m: int) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian rows of 64 features and about unit length, 10 classes, a tenth relabelled."""
    X, y = make_separable(m, 64, 10, random_state=0)
    rng = np.random.default_rng(0)
    return X / 8, np.where(rng.random(m) < 0.1, rng.integers(10, size=m), y)


def scaling() -> None:
    def row(m: int) -> list[str]:
        X, y = noisy(m)
        first, later, model = timed(lambda: MinNormClassifier().fit(X, y), repeats=1)
        return [f"{m:,}", seconds(first), seconds(later), model.n_iter_]

    header = ["Rows of 64 features", "First call", "Later", "Passes"]
    table("Soft margin, ten times the examples", header, map(row, [50_000, 500_000]))


if __name__ == "__main__":
    main(dense, sparse, scaling)
