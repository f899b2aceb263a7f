"""The hard margin against cvxpy with Clarabel, and at sizes that cvxpy cannot reach.

If LINMC_RELEASE is the path of a checkout of another version, that is timed too, on the same data:

    export LINMC_RELEASE=$(mktemp -d)
    git archive 205825d | tar -x -C "$LINMC_RELEASE"
    python -m benchmarks.hard_margin [cvxpy] [large] [words] [wide] [text]
"""

import json
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from statistics import geometric_mean
from typing import NamedTuple
from unittest.mock import patch

import jax
import numpy as np
import scipy.sparse as sp

from linmc import MinNorm, NotSeparableError, maps
from linmc._engine.jax.devices import Kernel
from linmc._engine.jax.sample import Sample
from linmc._solvers.hard import corrective, descent
from linmc.datasets import make_separable, make_words

from . import data
from .measuring import afresh, in_release, in_turns, main, peak_gigabytes, seconds, table, timed

Name = str | tuple[int, int, int]
Arrays = np.ndarray | list[np.ndarray]

_CLOCKED = [
    (Kernel, "__call__", "jitted"),
    (corrective, "interior_point", "jitted"),
    (descent, "descend", "jitted"),
    (Sample, "__init__", "copying"),
]
_IN_RELEASE = """
import json, pickle, sys, time
import jax, numpy as np
from linmc import MinNorm, NotSeparableError, maps
kind, sizes, X, y, repeats = pickle.load(sys.stdin.buffer)
times = []
for _ in range(1 + repeats):
    start = time.perf_counter()
    result = MinNorm().compress(getattr(maps, kind)(*sizes), X, y)
    times.append(time.perf_counter() - start)
print(json.dumps([times[0], np.median(times[1:] or times), 2 * result.objective]))
"""


class Run(NamedTuple):
    first: float  # seconds, with compiling
    later: float
    square: float  # ‖v‖²
    on_host: float = 0.0  # the share of the last call that was outside jitted code
    copying: float = 0.0  # and that copied the sample to the device, which is part of it
    kept: int = 0
    gigabytes: float = 0.0


def problem(name: Name) -> tuple[str, tuple[int, int], Arrays, Arrays]:
    """The map's class and arguments, and the sample."""
    if name == "words":
        return "Words", (128, 26), *make_words(5000, separable=True, random_state=0)
    if name == "wide":
        rng = np.random.default_rng(0)
        return "Multivector", (20000, 5), rng.normal(size=(200, 20000)), rng.integers(5, size=200)
    X, y = data.flat(name)[:2] if isinstance(name, str) else make_separable(*name, random_state=0)
    return "Multivector", (X.shape[1], int(y.max()) + 1), X, y


def with_linmc(name: Name, repeats: int) -> Run:
    kind, sizes, X, y = problem(name)
    psi, spent = getattr(maps, kind)(*sizes), Counter()

    def clocked(function: Callable[..., object], account: str) -> Callable[..., object]:
        def call(*arguments: object) -> object:
            start = time.perf_counter()
            found = jax.block_until_ready(function(*arguments))
            spent[account] += time.perf_counter() - start
            return found

        return call

    def fit() -> object:
        spent.clear()
        return clocked(MinNorm().compress, "all")(psi, X, y)

    with ExitStack() as stack:
        for owner, function, account in _CLOCKED:
            watched = clocked(getattr(owner, function), account)
            stack.enter_context(patch.object(owner, function, watched))
        first, later, result = timed(fit, repeats)
    shares = 1 - spent["jitted"] / spent["all"], spent["copying"] / spent["all"]
    return Run(first, later, 2 * result.objective, *shares, len(result.kept), peak_gigabytes())


def with_release(name: Name, repeats: int) -> Run | None:
    output = in_release(_IN_RELEASE, (*problem(name), repeats))
    return Run(*json.loads(output)) if output else None


def with_cvxpy(name: Name) -> tuple[float, float]:
    """The time to build and solve the problem on all atoms, given as a sparse matrix."""
    import cvxpy as cp

    _, (n, k), *sample = problem(name)
    X, y = map(np.asarray, sample)
    start = time.perf_counter()
    rows, rivals = np.nonzero(np.arange(k) != y[:, None])
    signs = np.eye(k)[y[rows]] - np.eye(k)[rivals]
    Z = sp.hstack([sp.csr_array(X[rows] * sign[:, None]) for sign in signs.T])
    v = cp.Variable(n * k)
    square = cp.Problem(cp.Minimize(cp.sum_squares(v)), [Z @ v >= 1]).solve("CLARABEL")
    return time.perf_counter() - start, square


def title(name: Name) -> str:
    if isinstance(name, str):
        return {"words": "5,000 synthetic words", "wide": "normal 200 × 20,000 × 5"}.get(name, name)
    return "Gaussian {:,} × {} × {}".format(*name)


def cvxpy() -> None:
    ratios = []

    def row(name: Name) -> list[str]:
        ours, old = afresh(with_linmc, name, 5), with_release(name, 1)
        peer, square = afresh(with_cvxpy, name)
        ratios.append(peer / ours.later)
        cells = [title(name), seconds(peer), _both(ours), f"{ratios[-1]:.0f}×"]
        return [*cells, _both(old) if old else "–", f"{abs(ours.square / square - 1):.0e}"]

    header = ["Data", "Clarabel", "First call, later", "Speed-up", "The release's", "‖v‖² differs"]
    table("Hard margin against cvxpy", header, map(row, ["digits", "dna", (5000, 32, 10)]))
    print(f"\nGeometric mean: {geometric_mean(ratios):.0f}×")


def _both(run: Run) -> str:
    return f"{seconds(run.first)}, {seconds(run.later)}"


def _at_scale(*names: Name, repeats: int) -> None:
    """The release is called 1 + `repeats` times."""

    def row(name: Name) -> list[str]:
        ours, old = afresh(with_linmc, name, 1 + repeats), with_release(name, repeats)
        cells = [title(name), _both(ours), f"{ours.on_host:.0%} ({ours.copying:.0%})"]
        cells += [f"{ours.gigabytes:.1f} GB", f"{ours.kept:,}"]
        if old is None:
            return [*cells, "–", "–", "–"]
        before = _both(old) if repeats else f"{seconds(old.first)}, its only call"
        gain = f"{old.first / ours.first:.1f}×, {old.later / ours.later:.1f}×"
        return [*cells, before, gain, f"{abs(ours.square / old.square - 1):.0e}"]

    header = ["Data", "First call, later", "Outside jitted code (copying X)", "Peak memory", "Kept"]
    header += ["The release's", "Speed-up", "‖v‖² differs"]
    table("Hard margin at scale", header, map(row, names))


def large() -> None:
    _at_scale((10**5, 64, 10), (10**6, 64, 10), repeats=1)


def words() -> None:
    _at_scale("words", repeats=0)


def wide() -> None:
    _at_scale("wide", repeats=0)


def uncontradicted(X: sp.csr_matrix, y: np.ndarray) -> np.ndarray:
    """The rows that have no copy with another label."""
    keys = [(row.indices.tobytes(), row.data.round(12).tobytes()) for row in X]
    n_labels = Counter(key for key, _ in set(zip(keys, y, strict=True)))
    return np.flatnonzero([n_labels[key] == 1 for key in keys])


def on_news(clean: bool) -> list[str]:
    X, y = (part[::2] for part in data.flat("20news")[:2])
    rows = uncontradicted(X, y) if clean else np.arange(len(y))
    psi, X, y = maps.Multivector(X.shape[1], 20), X[rows], y[rows]

    def hard() -> str:
        try:
            result = MinNorm().compress(psi, X, y)
        except NotSeparableError as error:
            return f"a witness of {len(error.witness)}"
        scores = X @ result.weights.reshape(20, -1).T
        own = np.arange(20) == y[:, None]
        least = (scores[own] - np.where(own, -np.inf, scores).max(axis=1)).min()
        return f"{len(result.kept):,} kept, least margin {least:.9f}"

    def soft() -> None:
        MinNorm(C=1).compress(psi, X, y)

    first, _ = timed(hard, repeats=0), soft()
    later, yardstick = in_turns(hard, soft, turns=3)
    cells = [f"{len(y):,}, {'without' if clean else 'with'} contradictions", first.result]
    times = f"{seconds(first.first)}, {seconds(later)}"
    return [*cells, times, seconds(yardstick), f"{later / yardstick:.0f}"]


def text() -> None:
    header = ["Rows", "Result", "First call, later", "A soft margin, C = 1", "Soft margins"]
    rows = (afresh(on_news, clean) for clean in (True, False))
    table("Hard margin on half of 20news, as tf-idf", header, rows)


if __name__ == "__main__":
    main(cvxpy, large, words, wide, text)
