"""Whether the default bound is tight on public data, and true on data that tempt a false one."""

import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats

import linmc

from . import data, traps
from .measuring import main, table

DRAWS = 200


def tight() -> None:
    def row(name: str) -> list[str]:
        found = []
        for seed in range(10):
            X, y, X_test, y_test = data.reshuffled(name, seed)
            with warnings.catch_warnings(action="ignore"):
                model = linmc.train(X, y)
                bound, error = model.risk_bound(), 1 - model.score(X_test, y_test)
            found.append([bound, error, bound / error, 100 * (bound - error)])
        bound, error, ratio, excess = np.median(found, axis=0)
        return [name, f"{bound:.2%}", f"{error:.2%}", f"{ratio:.2f}×", f"{excess:.2f}"]

    header = ["Data", "Bound", "Test error", "Their ratio", "Points between them"]
    names = "adult", "clinc150", "Banking77", "pendigits", "20news"
    table("`train` with no option: medians of ten reshuffles", header, map(row, names))


def drawn(name: str) -> list[object]:
    wide = "twice" in name or "oversampled" in name  # on wide noise the search for C is slow
    outcomes = traps.draws(traps.TRAPS[name], DRAWS, size=0.5 if wide else 1)
    bounds, n = [bound for bound, _ in outcomes if bound is not None], traps.n_false(outcomes)
    chance = stats.binomtest(n, DRAWS, 0.05, alternative="greater").pvalue
    truth = np.median([truth for _, truth in outcomes])
    typical = f"{np.median(bounds):.1%}" if bounds else "none"
    return [name, f"{truth:.1%}", typical, len(bounds), n, "yes" if chance > 0.01 else "NO"]


def true() -> None:
    header = ["Data", "True error", "Median bound", "Bounds given", "False", "Within δ"]
    title = f"{DRAWS} draws at δ = 0.05, and a binomial test at 1%"
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        table(title, header, pool.map(drawn, traps.TRAPS))


if __name__ == "__main__":
    main(tight, true)
