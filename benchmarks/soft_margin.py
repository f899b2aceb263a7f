"""The soft margin against LIBLINEAR's Crammer–Singer solver (-s 4), without an intercept.

Both must come within 0.1% of the optimum. linmc runs with its defaults, which prove that by the
duality gap. LIBLINEAR gets the loosest tolerance of a ladder that turns out to be enough, and
its time leaves out the conversion of the data. The two are then timed in turns, so that they meet
the same disturbances.
"""

from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone

from linmc import MinNormClassifier
from linmc.datasets import make_separable

from . import data
from .measuring import Job, afresh, in_turns, main, peak_gigabytes, seconds, table, timed

LADDER = [1, 0.5, 0.3, 0.2, 0.15, 0.1, 0.07, 0.05, 0.03, 0.02, 0.015, 0.01, 0.005, 0.002, 0.001]


def objective(W: np.ndarray, X: Any, y: np.ndarray, C: float) -> float:
    scores, own = X @ W.T + 1, (np.arange(len(y)), y)
    scores[own] -= 1
    return float(np.square(W).sum() / 2 + C * (scores.max(axis=1) - scores[own]).sum())


def liblinear(X: Any, y: np.ndarray, C: float, goal: float) -> tuple[Job, float, np.ndarray]:
    """The loosest run whose objective reaches `goal`, its tolerance and its weights."""
    from liblinear.liblinearutil import problem, train

    converted, runs = problem(y, sp.csr_matrix(X)), {}

    def reaches(rung: int) -> bool:
        job = partial(train, converted, f"-s 4 -c {C} -e {LADDER[rung]} -q")
        model, W = job(), np.zeros((y.max() + 1, X.shape[1]))
        W[model.get_labels()] = np.ctypeslib.as_array(model.w, W.shape[::-1]).T
        runs[rung] = job, LADDER[rung], W
        return objective(W, X, y, C) <= goal

    rung = LADDER.index(0.05)
    if reaches(rung):
        while rung > 0 and reaches(rung - 1):
            rung -= 1
        return runs[rung]
    return runs[next(r for r in range(rung + 1, len(LADDER)) if reaches(r))]


def against_liblinear(X: Any, y: np.ndarray, C: float, turns: int) -> tuple[Any, ...]:
    """linmc's time once compiled, and LIBLINEAR's time, tolerance and weights."""
    model = MinNormClassifier(C=C, fit_intercept=False)
    optimum = clone(model).set_params(tol=1e-4).fit(X, y).objective_  # if high, that aids the peer
    job, tolerance, W = liblinear(X, y, C, 1.001 * optimum)
    return *in_turns(lambda: model.fit(X, y), job, turns=turns), tolerance, W


def first_call(name: str, C: float) -> tuple[float, float, float, float]:
    """Its time, peak memory, test error and bound."""
    X, y, X_test, y_test = data.flat(name)
    first, _, model = timed(lambda: MinNormClassifier(C=C, fit_intercept=False).fit(X, y), 0)
    return first, peak_gigabytes(), 1 - model.score(X_test, y_test), model.risk_bound()


def later_calls(name: str, C: float) -> tuple[float, float, float, float]:
    X, y, X_test, y_test = data.flat(name)
    *times, tolerance, W = against_liblinear(X, y, C, turns=1 if name == "omniglot" else 5)
    return *times, tolerance, np.mean((X_test @ W.T).argmax(axis=1) != y_test)


def compare(title: str, cases: dict[str, float]) -> None:
    ratios = []

    def row(name: str, C: float) -> list[str]:
        first, memory, error, bound = afresh(first_call, name, C)
        later, peer, tolerance, peers_error = afresh(later_calls, name, C)
        ratios.append(peer / later)
        return [
            f"{name}, C = {C:g}",
            f"{seconds(peer)} (-e {tolerance:g})",
            *map(seconds, (first, later)),
            f"{ratios[-1]:.2f}×",
            f"{memory:.1f} GB",
            f"{error:.1%} ({peers_error:.1%})",
            f"{bound:.2f}",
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
        first, later, model = timed(lambda: MinNormClassifier().fit(X, y))
        return [f"{m:,}", seconds(first), seconds(later), model.n_iter_]

    header = ["Rows of 64 features", "First call", "Later", "Passes"]
    table("Soft margin, ten times the examples", header, map(row, [50_000, 500_000]))


if __name__ == "__main__":
    main(dense, sparse, scaling)
