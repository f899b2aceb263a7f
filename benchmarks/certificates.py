"""Each certificate against the test error, and what certificates and the search for C cost."""

import subprocess
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.datasets import dump_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from linmc import CertifiedClassifier, MinNormClassifier, SequenceClassifier
from linmc.datasets import read

from . import data
from .measuring import in_turns, main, seconds, table, timed

SETS = ("dna", "pendigits", "20news")
TEXTS = ("20news",)


def gaussian(m: int) -> tuple[np.ndarray, np.ndarray]:
    """Twelve features and five linear classes, with a tenth of the labels changed."""
    random = np.random.default_rng(0)
    X = random.normal(size=(m, 12))
    y = (X @ random.normal(size=(12, 5))).argmax(axis=1)
    return X, np.where(random.random(m) < 0.1, (y + random.integers(1, 5, m)) % 5, y)


def reshuffled(name: str) -> data.Split:
    if name == "noisy Gaussian":
        X, y = gaussian(40_000)
        return X[:20_000], y[:20_000], X[20_000:], y[20_000:]
    X, y, X_test, y_test = data.reshuffled(name, 0)
    if name == "pendigits":
        X, X_test = X.toarray() / 100, X_test.toarray() / 100
    return X, y, X_test, y_test


def learner(name: str) -> BaseEstimator:
    model = MinNormClassifier()
    return make_pipeline(TfidfTransformer(), model) if name in TEXTS else model


def judged(model: BaseEstimator, split: data.Split) -> tuple[float, float]:
    """The bound and the test error."""
    X, y, X_test, y_test = split
    return model.fit(X, y).risk_bound(), 1 - model.score(X_test, y_test)


def bounds() -> None:
    def row(name: str) -> list[str]:
        X, y, X_test, y_test = split = reshuffled(name)
        # Fitted tf-idf would void a compression bound. Rows of unit length do not.
        plain = (normalize(X), y, normalize(X_test), y_test) if name in TEXTS else split
        found = [
            judged(MinNormClassifier(tol=1e-8), plain),
            None if name in TEXTS else judged(MinNormClassifier(agnostic=True), plain),
            judged(CertifiedClassifier(learner(name)), split),
            judged(CertifiedClassifier(learner(name), rounds=3), split),
        ]
        return [name, *(f"{pair[0]:.1%}, {pair[1]:.1%}" if pair else "" for pair in found)]

    header = ["Data", "Soft margin, tol=1e-8", "Agnostic", "Reserve of 0.2", "With 3 rounds"]
    table("Bound, and test error, at C = 1", header, map(row, ("noisy Gaussian", *SETS)))


def tags() -> None:
    train = read(data.public("ud_english_atis/en_atis-ud-train.conllu.gz"))
    test = read(data.public("ud_english_atis/en_atis-ud-test.conllu.gz"), like=train)
    model = CertifiedClassifier(SequenceClassifier()).fit(train.X, train.y)
    shares = [
        np.mean(word != best) for word, best in zip(test.y, model.predict(test.X), strict=True)
    ]
    print(
        f"\nATIS: a sentence's share of wrong tags is at most {model.position_bound():.2%} on "
        f"average, and is {np.mean(shares):.2%} on the test file."
    )


def costs() -> None:
    def with_reserve(name: str) -> list[str]:
        X, y = reshuffled(name)[:2]
        models = learner(name), CertifiedClassifier(learner(name))
        jobs = [partial(model.fit, X, y) for model in models]
        jobs[0]()  # loads the kernels
        plain, certified = in_turns(*jobs, turns=3 if name in TEXTS else 5)
        return [name, seconds(plain), seconds(certified), f"{certified / plain:.2f}"]

    def agnostic(name: str) -> list[str]:
        X, y = reshuffled(name)[:2]
        right = MinNormClassifier().fit(X, y).predict(X) == y
        jobs = [
            partial(MinNormClassifier().fit, X, y),
            partial(MinNormClassifier(C=np.inf).fit, X[right], y[right]),
            partial(MinNormClassifier(agnostic=True).fit, X, y),
        ]
        in_turns(*jobs, turns=1)  # compiles
        soft, hard, both = times = in_turns(*jobs, turns=3)
        return [name, *map(seconds, times), f"{both / (soft + hard):.2f}"]

    header = ["Data", "Soft margin", "With a reserve of 0.2", "Ratio"]
    table("What a reserve costs", header, map(with_reserve, SETS))
    header = ["Data", "Soft margin", "Hard margin of its right rows", "Agnostic", "Ratio to both"]
    table("What the agnostic scheme costs", header, map(agnostic, ("noisy Gaussian", *SETS[:2])))


def auto() -> None:
    def row(name: str) -> list[str]:
        X, y, X_test, y_test = data.flat(name)
        model = MinNormClassifier(warm_start=True)
        grid = (model.set_params(C=10 ** (j / 2)).fit(X, y) for j in range(-12, 7))
        with warnings.catch_warnings(action="ignore"):  # the least values predict one class
            best = min(1 - model.score(X_test, y_test) for model in grid)
        own, _, model = timed(partial(MinNormClassifier(C="auto").fit, X, y), repeats=0)
        tried = list(model.record.run.cross_validation)
        peer, finished = cross_validated_by_liblinear(X, y, tried, patience=own / 2 + 2)
        return [
            name,
            f"{tried[0]:.2g} to {tried[-1]:.2g}",
            f"{model.C_:.2g}",
            f"{1 - model.score(X_test, y_test):.2%}",
            f"{best:.2%}",
            seconds(own),
            ("" if finished else "over ") + seconds(peer),
            ("" if finished else "under ") + f"{own / peer:.2f}",
        ]

    header = ["Data", "Tried", "Chosen", "Test error", "Best from 1e-6 to 1e3"]
    header += ["Time", "LIBLINEAR", "Ratio"]
    table('C="auto", on the published splits, unscaled', header, map(row, ("dna", "pendigits")))


def cross_validated_by_liblinear(
    X: np.ndarray, y: np.ndarray, values: list[float], patience: float
) -> tuple[float, bool]:
    """The seconds that it took, and whether it finished. At a large C it can take hours."""
    with tempfile.TemporaryDirectory() as folder:
        dump_svmlight_file(X, y, file := str(Path(folder) / "rows"), zero_based=False)
        end = time.perf_counter() + patience
        for C in values:
            line = ["liblinear-train", *f"-q -s 4 -B 1 -v 5 -c {C}".split(), file]
            try:
                left = end - time.perf_counter()
                subprocess.run(line, capture_output=True, check=True, timeout=left)
            except subprocess.TimeoutExpired:
                return patience, False
        return patience - (end - time.perf_counter()), True


if __name__ == "__main__":
    main(bounds, tags, costs, auto)
