"""The perceptron and prediction against scikit-learn."""

from functools import partial
from typing import Any

from sklearn.linear_model import Perceptron
from sklearn.svm import LinearSVC

from linmc import MinNormClassifier, PerceptronClassifier
from linmc.datasets import make_separable

from . import data
from .measuring import afresh, in_turns, main, seconds, table, timed

PASSES = 20


def passes(name: str) -> list[str]:
    X, y = data.flat(name)[:2]
    models = (
        PerceptronClassifier(max_iter=PASSES),
        Perceptron(max_iter=PASSES, tol=None, shuffle=False),
    )
    jobs = [partial(model.fit, X, y) for model in models]
    first, (later, peer) = timed(jobs[0], 0).first, in_turns(*jobs, turns=5)
    return [name, *(seconds(t / PASSES) for t in (peer, first, later)), f"{peer / later:.1f}×"]


def perceptron() -> None:
    header = ["Data", "scikit-learn", "First call", "Later", "Speed-up"]
    rows = (afresh(passes, name) for name in ("OCR letters", "Fashion-MNIST"))
    table(f"A perceptron pass: a whole fit of {PASSES} passes, over {PASSES}", header, rows)


def predict() -> None:
    X, y = make_separable(100_000, 64, 10, random_state=0)
    models = [kind().fit(X[:2000], y[:2000]) for kind in (LinearSVC, MinNormClassifier)]

    def row(m: int) -> list[Any]:
        peer, ours = (timed(lambda c=c: c.predict(X[:m]), 1001 if m == 1 else 21) for c in models)
        times = map(seconds, (peer.later, ours.first, ours.later))
        return [f"{m:,}", *times, f"{peer.later / ours.later:.1f}×"]

    header = ["Rows of 64 features", "LinearSVC", "First call", "Later", "Speed-up"]
    table("Prediction", header, map(row, [1, 100_000]))


if __name__ == "__main__":
    main(perceptron, predict)
