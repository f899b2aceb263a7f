"""Reading handwritten words, against python-crfsuite.

Each side gets the words ready in its own form: arrays for linmc, and for CRFsuite item sequences
of the pixels that are on. Both have an intercept.
"""

import tempfile
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np
import pycrfsuite

from linmc import SequenceClassifier
from linmc.datasets import read

from . import data
from .measuring import afresh, main, seconds, table, timed

PASSES = 20
GOAL = 0.125
FOLDER = tempfile.TemporaryDirectory()


@cache
def words(folds: Iterable[int] = range(10)) -> tuple[list[Any], list[Any], list[Any]]:
    """Images, letters and CRFsuite's items."""
    X, y, fold = data.ocr_words()
    chosen = np.flatnonzero(np.isin(fold, folds))
    pixels = ([["1", *map(str, np.flatnonzero(image) + 2)] for image in X[i]] for i in chosen)
    return [X[i] for i in chosen], [y[i] for i in chosen], [*map(pycrfsuite.ItemSequence, pixels)]


def crfsuite(algorithm: str, iterations: int, folds: Iterable[int]) -> tuple[float, Any]:
    """The time to train, and the tagger."""
    trainer, tagger = pycrfsuite.Trainer(algorithm, verbose=False), pycrfsuite.Tagger()
    for _, letters, items in zip(*words(folds), strict=True):
        trainer.append(items, list(map(str, letters)))
    trainer.set("max_iterations", iterations)
    elapsed = timed(lambda: trainer.train(f"{FOLDER.name}/model"), repeats=0).first
    tagger.open(f"{FOLDER.name}/model")
    return elapsed, tagger


def perceptron() -> None:
    X, y, items = words()
    model = SequenceClassifier(learner="perceptron", average=True, max_iter=PASSES)
    first, turns = timed(lambda: model.fit(X, y), 0).first, []
    for _ in range(5):
        peer, tagger = crfsuite("ap", PASSES, range(10))
        turns.append((peer, first, timed(lambda: model.fit(X, y), 0).first))
    decode, tag = timed(lambda: model.predict(X), 7), timed(lambda: [*map(tagger.tag, items)], 5)
    rows = [
        [f"averaged perceptron, a pass of {PASSES}", *np.median(turns, axis=0) / PASSES],
        [f"decoding {len(X):,} words", tag.later, *decode[:2]],
    ]
    table(
        "Words against CRFsuite",
        ["Work", "CRFsuite", "First call", "Later", "Speed-up"],
        ([name, *map(seconds, times), f"{times[0] / times[2]:.1f}×"] for name, *times in rows),
    )
    long = [np.tile(x, (10, 1)) for x in X]
    ratio = timed(lambda: model.predict(long)).later / decode.later
    print(f"\nWords ten times as long take {ratio:.1f}× the time to decode.")


def attempt(name: str, n: int) -> tuple[float, float]:
    """The time that a trainer takes for n passes, and its letter error on fold 0."""
    (X, y, _), (X_test, y_test, items) = words(range(1, 10)), words(range(1))
    if name.startswith("CRFsuite"):
        elapsed, tagger = crfsuite(name.split()[1], n, range(1, 10))
        guesses = np.concatenate([np.array(tagger.tag(word), int) for word in items])
        return elapsed, float(np.mean(guesses != np.concatenate(y_test)))
    options = {"learner": "perceptron", "average": True} if "perceptron" in name else {"C": 0.1}
    model = SequenceClassifier(max_iter=n, **options)
    order = np.random.default_rng(0).permutation(len(X))  # CRFsuite shuffles too
    X, y = [X[i] for i in order], [y[i] for i in order]
    return timed(lambda: model.fit(X, y), 0).first, 1 - model.score(X_test, y_test)


def shortest(name: str) -> int:
    """The fewest passes on a ladder that reach the goal, or the ladder's top."""
    ladder = range(50, 200, 10) if "lbfgs" in name else [*range(2, 13), *range(14, 41, 2)]
    draws = 3 if name.endswith((" ap", " pa")) else 1  # these shuffle anew in each run

    def reaches(n: int) -> bool:
        return np.median([attempt(name, n)[1] for _ in range(draws)]) <= GOAL

    return next(filter(reaches, ladder), ladder[-1])


def race() -> None:
    names = ["CRFsuite lbfgs", "CRFsuite ap", "CRFsuite pa", "linmc perceptron", "linmc min-norm"]
    passes = {name: shortest(name) for name in names}
    turns = [{name: attempt(name, n) for name, n in passes.items()} for _ in range(5)]

    def row(name: str) -> list[Any]:
        first = seconds(afresh(attempt, name, passes[name])[0]) if "linmc" in name else ""
        later, error = np.median([turn[name] for turn in turns], axis=0)
        return [name, passes[name], first, seconds(later), f"{error:.2%}"]

    header = ["Trainer", "max_iter", "First call", "Later", "Letter error"]
    table(f"To {GOAL:.1%} on fold 0", header, map(row, names))


def converged(name: str, train: Any, test: Any, C: Any) -> list[str]:
    if name == "ATIS":
        first = read(data.public(f"ud_english_atis/en_atis-ud-{train}.conllu.gz"))
        second = read(data.public(f"ud_english_atis/en_atis-ud-{test}.conllu.gz"), like=first)
        train, test = (first.X, first.y), (second.X, second.y)
    else:
        train, test = words(train)[:2], words(test)[:2]
    model = SequenceClassifier(C=C).fit(*train)
    wrong = [list(a) != b for a, b in zip(test[1], model.predict(test[0]), strict=True)]
    errors = f"{1 - model.score(*test):.2%}", f"{np.mean(wrong):.1%}"
    kept = f"{len(model.support_):,} of {len(train[0]):,}"
    return [name, f"{model.C_:g}", *errors, kept, f"{model.risk_bound():.2f}"]


def accuracy() -> None:
    cases = [
        ("OCR, fold 1 → the rest", (1,), (0, *range(2, 10)), (0.03, 0.1, 0.3)),
        ("OCR, the rest → fold 0", range(1, 10), (0,), (0.03, 0.1, 0.3)),
        ("ATIS", "train", "test", 1.0),
    ]
    header = ["Data", "C", "Letter error", "Word error", "Kept", "Bound"]
    title = "Soft margin on words; OCR's C is cross-validated on the training folds"
    table(title, header, (converged(*case) for case in cases))


if __name__ == "__main__":
    main(perceptron, race, accuracy)
