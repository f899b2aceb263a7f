"""The soft margin, with its defaults and no intercept, against LIBLINEAR at the same objective.

If LINMC_RELEASE is the path of a checkout of another version, `difficult` times that too.
"""

import multiprocessing
import os
from functools import partial

import numpy as np
import scipy.sparse as sp

from linmc import MinNormClassifier

from . import data
from .crammer_singer import LADDER, Matrix, loosest, objective, trainer
from .measuring import afresh, in_release, in_turns, main, peak_gigabytes, seconds, table, timed

_IN_RELEASE = """
import pickle, sys, time
from linmc import MinNormClassifier
X, y, C = pickle.load(sys.stdin.buffer)
start = time.perf_counter()
MinNormClassifier(C=C, fit_intercept=False).fit(X, y)
print(time.perf_counter() - start)
"""


def sample(name: str | int) -> tuple[Matrix, np.ndarray]:
    if name == "normal 200 × 20,000":
        rng = np.random.default_rng(0)
        return rng.normal(size=(200, 20_000)), rng.integers(5, size=200)
    if name == "10,000 OCR letters":
        X, y = data.flat("OCR letters")[:2]
        return X[:50_000:5].copy(), y[:50_000:5]
    return data.noisy(name) if isinstance(name, int) else data.flat(name)[:2]


def title(name: str | int, C: float) -> str:
    return f"{name:,} noisy rows, C = {C:g}" if isinstance(name, int) else f"{name}, C = {C:g}"


def own_calls(name: str | int, C: float, backend: str, repeats: int) -> tuple[float, float, float]:
    """The first call, later ones, and the peak memory."""
    (X, y), model = sample(name), MinNormClassifier(C=C, fit_intercept=False, backend=backend)
    return *timed(lambda: model.fit(X, y), repeats)[:2], peak_gigabytes()


def later_calls(name: str | int, C: float) -> tuple[float, float]:
    """linmc's time and LIBLINEAR's, which leaves out the conversion of the data."""
    (X, y), model = sample(name), MinNormClassifier(C=C, fit_intercept=False)
    train = trainer(X, y, C)
    peer = partial(train, loosest(train, X, y, C))
    own, theirs = in_turns(lambda: model.fit(X, y), peer, turns=1 if name == "omniglot" else 3)
    return own, theirs


def compare(heading: str, cases: dict[str | int, float]) -> None:
    def row(name: str | int, C: float) -> list[str]:
        later, peer = afresh(later_calls, name, C)
        first, _, memory = afresh(own_calls, name, C, "auto", 0)
        times = map(seconds, (peer, first, later))
        return [title(name, C), *times, f"{peer / later:.1f}×", f"{memory:.1f} GB"]

    header = ["Data", "LIBLINEAR", "First call", "Later", "Speed-up", "Peak memory"]
    table(heading, header, map(row, cases, cases.values()))


def small() -> None:
    cases = {"dna": 1, 5_000: 1, 50_000: 1, "normal 200 × 20,000": 1}
    compare("Soft margin, small tables", cases)


def dense() -> None:
    compare("Soft margin, dense", {"OCR letters": 0.1, "Fashion-MNIST": 0.01})


def many_classes() -> None:
    compare("Soft margin, 1,623 classes", {"omniglot": 1})


def sparse() -> None:
    compare("Soft margin, sparse", {"clinc150": 1, "20news": 1})


def along_C() -> None:
    """Later calls, from a C that is too small to one that is too large."""

    def row(name: str, values: tuple[float, ...]) -> list[str]:
        times = [later_calls(name, C) for C in values]
        cells = (f"{peer / own:.1f}× ({seconds(own)})" for own, peer in times)
        return [name, ", ".join(f"{C:g}" for C in values), *cells]

    cases = dict.fromkeys(["digits", "pendigits/100", "clinc150", "20news"], (0.1, 1, 10))
    cases["10,000 OCR letters"] = 0.01, 0.1, 1
    header = ["Data", "C", "Least C", "Middle C", "Greatest C"]
    table("Soft margin, speed-ups over LIBLINEAR", header, map(row, cases, cases.values()))


def default_solver() -> None:
    """LIBLINEAR's own choice, -s 1, is another model: a squared hinge for each class alone.

    On several cores it solves that by -s 2.
    """
    from liblinear.liblinearutil import predict, problem, train

    def row(name: str, C: float) -> list[str]:
        X, y, X_test, y_test = data.flat(name)
        model, converted = MinNormClassifier(C=C, fit_intercept=False), problem(y, sp.csr_matrix(X))
        peers = [
            partial(train, converted, f"-c {C} -q{more}")
            for more in ("", f" -s 2 -m {os.cpu_count()}")
        ]
        times = in_turns(*peers, lambda: model.fit(X, y), turns=3)
        right = predict(y_test, sp.csr_matrix(X_test), peers[0](), "-q")[1][0] / 100
        errors = (f"{1 - share:.2%}" for share in (right, model.score(X_test, y_test)))
        return [title(name, C), *map(seconds, times), *errors]

    cases = {"pendigits/100": 1, "clinc150": 1, "20news": 1}
    header = ["Data", "LIBLINEAR", "On every core", "linmc", "LIBLINEAR's error", "linmc's"]
    table("Against LIBLINEAR's default solver", header, map(row, cases, cases.values()))


def on_jax() -> None:
    def row(name: str | int, C: float) -> list[str]:
        times = afresh(own_calls, name, C, "jax", 1)[:2]
        return [title(name, C), *map(seconds, times)]

    cases = {"dna": 1, 50_000: 1, "Fashion-MNIST": 0.01, "clinc150": 1}
    header = ["Data", "First call", "Later"]
    table("Soft margin, backend='jax'", header, map(row, cases, cases.values()))


def one_peer_run(name: str, C: float, tolerance: float) -> tuple[float, float]:
    X, y = sample(name)
    elapsed, _, W = timed(partial(trainer(X, y, C), tolerance), 0)
    return elapsed, objective(W, X, y, C)


def patient_peer(name: str, C: float, most: float, limit: float) -> str:
    """Down the ladder, until a run is good enough or takes too long. Loading gets 10 s more."""
    for tolerance in LADDER[::2]:
        with multiprocessing.get_context("forkserver").Pool(1) as pool:
            try:
                elapsed, found = pool.apply_async(one_peer_run, (name, C, tolerance)).get(
                    limit + 10
                )
            except multiprocessing.TimeoutError:
                return f"over {limit:.0f} s"
        if found <= most:
            return seconds(elapsed)
    return f"{found / most * 1.001 - 1:.1%} short after {seconds(elapsed)}"


def first_call(name: str) -> tuple[float, float]:
    X, y = sample(name)
    elapsed, _, model = timed(lambda: MinNormClassifier(fit_intercept=False).fit(X, y), 0)
    return elapsed, model.objective_


def difficult() -> None:
    """Large C and unscaled features. LIBLINEAR need only come within 0.1% of linmc."""

    def row(name: str) -> list[str]:
        first, found = afresh(first_call, name)
        old = float(in_release(_IN_RELEASE, (*sample(name), 1)) or "nan")
        peer = patient_peer(name, 1, 1.001 * found, limit=1.5 * first + 5)
        return [title(name, 1), peer, seconds(first), seconds(old), f"{old / first:.1f}×"]

    header = ["Data", "LIBLINEAR", "First call", "The release's", "Speed-up over it"]
    table("Soft margin, difficult", header, map(row, ["pendigits", "Fashion-MNIST"]))


if __name__ == "__main__":
    main(small, dense, many_classes, sparse, along_C, default_solver, on_jax, difficult)
