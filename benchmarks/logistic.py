"""The logistic learner, against scikit-learn and CRFsuite.

A peer runs with its defaults, which stop scikit-learn at 100 iterations, and linmc runs until its
objective is as low. Both minimise the same function: CRFsuite has all possible states and
transitions, and no side has an intercept that is free of the penalty.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
import pycrfsuite
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from linmc import LogisticClassifier, SequenceClassifier
from linmc._solvers.logistic.solver import Descent, Logistic

from . import data, tagger, words
from .measuring import afresh, in_release, main, seconds, table, timed

HEADER = ["Data", "C", "Objective", "Peer", "First call", "Later", "Speed-up"]

_IN_RELEASE = """
import pickle, sys, time
from linmc import LogisticClassifier
X, y = pickle.load(sys.stdin.buffer)
start = time.perf_counter()
LogisticClassifier(fit_intercept=False).fit(X, y)
print(time.perf_counter() - start)
"""

Peer = Callable[[str, float], tuple[float, float]]  # its time and its objective


@cache
def sample(name: str) -> tuple:
    if name == "ATIS":
        return tagger.atis("train")
    return words.words()[:2] if name == "OCR words" else data.flat(name)[:2]


def trained(examples: tuple, name: str, C: float, **options: float) -> tuple[float, Any]:
    """The time and the model."""
    if name in ("ATIS", "OCR words"):
        model = SequenceClassifier(learner="logistic", C=C, fit_intercept=name != "ATIS", **options)
    else:
        model = LogisticClassifier(C=C, fit_intercept=False, **options)
    return timed(lambda: model.fit(*examples), repeats=0).first, model


def fit_for(examples: tuple, name: str, C: float, passes: int, goal: float) -> float:
    elapsed, model = trained(examples, name, C, tol=1e-14, max_iter=passes)
    assert model.objective_ <= goal
    return elapsed


def passes_to(goal: float, name: str, C: float) -> int:
    step, passes = Logistic.step, []

    def until_the_goal(solver: Logistic, state: Descent) -> Descent:
        passes.append((state := step(solver, state)).point.objective)
        if state.point.objective <= goal:
            raise StopIteration
        return state

    with patch.object(Logistic, "step", until_the_goal), suppress(StopIteration):
        trained(sample(name), name, C, tol=1e-14)
    return len(passes)


def scikit_learn(name: str, C: float) -> tuple[float, float]:
    (X, y), model = sample(name), LogisticRegression(C=C, fit_intercept=False)
    elapsed = timed(lambda: model.fit(X, y), repeats=0).first
    scores = model.decision_function(X)
    loss = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    return elapsed, np.square(model.coef_).sum() / 2 + C * loss.sum()


def crfsuite(name: str, C: float) -> tuple[float, float]:
    (X, y), trainer = sample(name), pycrfsuite.Trainer("lbfgs", verbose=False)
    for items, labels in zip(X if name == "ATIS" else words.words()[2], y, strict=True):
        trainer.append(items, list(map(str, labels)))
    everything = {"feature.possible_states": True, "feature.possible_transitions": True}
    trainer.set_params({"c2": 1 / (2 * C)} | everything)
    elapsed = timed(lambda: trainer.train(f"{words.FOLDER.name}/model"), repeats=0).first
    return elapsed, C * trainer.logparser.last_iteration["loss"]


def row(peer: Peer, name: str, C: float) -> list[object]:
    theirs, goal = peer(name, C)
    passes = passes_to(goal, name, C)
    first, later = (
        afresh(fit_for, sample(name), name, C, passes, goal),
        fit_for(sample(name), name, C, passes, goal),
    )
    times = map(seconds, (theirs, first, later))
    speed_up = f"{theirs / first:.1f}×, later {theirs / later:.1f}×"
    return [name, C, f"{goal:,.1f}", *times, speed_up]


def fashion() -> None:
    table("Against LogisticRegression", HEADER, [row(scikit_learn, "Fashion-MNIST", 1)])


def to_the_gap() -> None:
    """With linmc's defaults, beside those of the checkout in LINMC_RELEASE."""
    X, y = sample("Fashion-MNIST")
    own = afresh(trained, (X, y), "Fashion-MNIST", 1)[0]
    old = float(in_release(_IN_RELEASE, (X, y)) or "nan")
    row = ["Fashion-MNIST, C = 1", seconds(own), seconds(old), f"{old / own:.1f}×"]
    table("To the default gap", ["Data", "First call", "The release's", "Speed-up"], [row])


def embeddings() -> None:
    """One fit, and a search for C, in which each side has its defaults."""
    name = "Banking77 embeddings"
    table("Against LogisticRegression", HEADER, [row(scikit_learn, name, 10)])
    X, y, *test = data.flat(name)

    def searched(model: Any) -> list[str]:
        elapsed = timed(lambda: model.fit(X, y), repeats=0).first
        C = float(np.ravel(model.C_)[0])
        return [type(model).__name__, seconds(elapsed), f"{C:.3g}", f"{1 - model.score(*test):.2%}"]

    models = LogisticRegressionCV(), LogisticClassifier(C="auto")
    table("A tuned model", ["Estimator", "Time", "C", "Test error"], map(searched, models))


def text() -> None:
    rows = (row(scikit_learn, "clinc150", C) for C in (1, 100))
    table("Against LogisticRegression", HEADER, rows)


def atis() -> None:
    table("Against CRFsuite's L-BFGS", HEADER, [row(crfsuite, "ATIS", 1)])


def ocr() -> None:
    table("Against CRFsuite's L-BFGS", HEADER, [row(crfsuite, "OCR words", 1)])


if __name__ == "__main__":
    main(fashion, to_the_gap, embeddings, text, atis, ocr)
