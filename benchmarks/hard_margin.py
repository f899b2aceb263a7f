"""The hard margin against cvxpy with Clarabel, and at sizes that cvxpy cannot reach."""

import time
from statistics import geometric_mean
from typing import Any
from unittest.mock import patch

import numpy as np
import scipy.sparse as sp

from linmc import MinNorm
from linmc._learners.working_set import WorkingSet
from linmc.datasets import make_separable, make_words
from linmc.maps import Multivector, Words

from . import data
from .measuring import afresh, main, peak_gigabytes, seconds, table, timed


def problem(name: Any) -> tuple[Any, Any, Any]:
    if name == "words":
        return Words(128, 26), *make_words(5000, separable=True, random_state=0)
    X, y = data.flat(name)[:2] if isinstance(name, str) else make_separable(*name, random_state=0)
    return Multivector(X.shape[1], int(y.max()) + 1), X, y


def with_linmc(name: Any, repeats: int) -> dict[str, Any]:
    psi, X, y = problem(name)
    on_host, correct = [], WorkingSet.correct

    def clocked(*arguments: Any, **options: Any) -> Any:
        start = time.perf_counter()
        answer = correct(*arguments, **options)
        on_host[-1] += time.perf_counter() - start
        return answer

    def compress() -> Any:
        on_host.append(0.0)
        return MinNorm().compress(psi, X, y)

    with patch.object(WorkingSet, "correct", clocked):
        first, later, result = timed(compress, repeats)
    return {
        "first": first,
        "later": later,
        "host": f"{np.median(on_host[-repeats:]) / later:.0%}",
        "square": 2 * result.objective,
        "gap": f"{result.duality_gap / result.objective:.0e}",
        "kept": f"{len(result.kept):,} (d = {psi.dim:,})",
        "memory": f"{peak_gigabytes():.1f} GB",
    }


def with_cvxpy(name: Any) -> tuple[float, float]:
    """The time to build and solve the problem on all atoms, given as a sparse matrix."""
    import cvxpy as cp

    psi, X, y = problem(name)
    start = time.perf_counter()
    rows, rivals = np.nonzero(np.arange(psi.n_labels) != y[:, None])
    signs = np.eye(psi.n_labels)[y[rows]] - np.eye(psi.n_labels)[rivals]
    Z = sp.hstack([sp.csr_array(X[rows] * sign[:, None]) for sign in signs.T])
    v = cp.Variable(psi.dim)
    square = cp.Problem(cp.Minimize(cp.sum_squares(v)), [Z @ v >= 1]).solve("CLARABEL")
    return time.perf_counter() - start, square


def title(name: Any) -> str:
    return name if isinstance(name, str) else "Gaussian {:,} × {} × {}".format(*name)


def cvxpy() -> None:
    ratios = []

    def row(name: Any) -> list[str]:
        ours, (peer, square) = afresh(with_linmc, name, 5), afresh(with_cvxpy, name)
        ratios.append(peer / ours["later"])
        times = map(seconds, (peer, ours["first"], ours["later"]))
        difference = f"{abs(ours['square'] / square - 1):.0e}"
        return [title(name), *times, f"{ratios[-1]:.0f}×", ours["host"], difference]

    header = ["Data", "Clarabel", "First call", "Later", "Speed-up", "On the host", "‖v‖² differs"]
    table("Hard margin against cvxpy", header, map(row, ["digits", "dna", (5000, 32, 10)]))
    print(f"\nGeometric mean: {geometric_mean(ratios):.0f}×")


def large() -> None:
    def row(name: Any) -> list[str]:
        ours = afresh(with_linmc, name, 1)
        times = map(seconds, (ours["first"], ours["later"]))
        return [title(name), *times, *(ours[key] for key in ("host", "memory", "kept", "gap"))]

    header = ["Data", "First call", "Later", "On the host", "Peak memory", "Kept", "Relative gap"]
    table("Hard margin at scale", header, map(row, [(10**5, 64, 10), (10**6, 64, 10), "words"]))


if __name__ == "__main__":
    main(cvxpy, large)
