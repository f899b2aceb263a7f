"""The parts of `linmc demo`. Each returns a title, facts for people and facts for programs."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import linmc
from linmc import MinNormClassifier, PerceptronClassifier, SequenceClassifier
from linmc._base.figures import RED, figure
from linmc._base.messages import percent, share_of
from linmc._model import statements
from linmc.datasets import make_words

Part = tuple[str, dict[str, str], dict[str, object]]

ALPHABET = "aceilnorst"
NOISE, MAX_ERROR = 0.15, 0.05


def digits(delta: float, picture: Path) -> Part:
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X / 16, y, random_state=0)
    model = MinNormClassifier(C=math.inf).fit(X, y)
    kept, bound = model.support_, model.risk_bound(delta)
    wrong = int(np.count_nonzero(model.predict(X_test) != y_test))
    audit = linmc.verify(model, X, y)
    _draw_digits(X[kept], y[kept], len(y), picture)
    facts = {
        "Kept": f"{len(kept)} of {len(y):,} images, with none set aside",
        "Audit": "those alone give the same weights" if audit else audit.reason,
        "Risk bound": statements.at_most(model.record, bound, delta),
        "Held-out error": share_of(wrong, len(y_test), "row"),
    }
    result = {
        "examples": len(y),
        "kept": len(kept),
        "verified": audit.verified,
        "risk_bound": bound,
    }
    title = "Handwritten digits: 64 pixels and 10 classes, by the exact hard margin"
    return title, facts, result | {"error": wrong / len(y_test)}


def noisy(delta: float) -> Part:
    write = partial(make_words, length=1, alphabet=ALPHABET, noise=NOISE)
    X, y = map(np.concatenate, write(10_000, random_state=0))
    X_test, y_test = map(np.concatenate, write(5000, random_state=1))
    model = linmc.train(X, y, max_error=MAX_ERROR, delta=delta)
    tested, bound = linmc.evaluate(model, X_test, y_test), model.risk_bound(delta)
    facts = {
        "Risk bound": statements.at_most(model.record, bound, delta),
        "Held-out error": f"{percent(tested.error)} of {len(y_test):,} rows",
        "Answered": f"{percent(tested.coverage)}, for an error of at most {MAX_ERROR:.0%}",
    }
    if tested.coverage:
        facts["Their error"] = percent(tested.answered_error)
    result: dict[str, object] = {
        "examples": len(y),
        "reserved": len(model.reserved_),
        "risk_bound": bound,
    }
    result |= {"error": tested.error, "coverage": tested.coverage, "max_error": MAX_ERROR}
    title = f"Synthetic letters with {NOISE:.0%} of their pixels flipped, by the default: a reserve"
    return title, facts, result | {"answered_error": tested.answered_error}


def words(delta: float, picture: Path) -> Part:
    write = partial(make_words, length=(4, 8), alphabet=ALPHABET, noise=0.01, separable=True)
    (X, y), (X_test, y_test) = write(4000, random_state=0), write(1000, random_state=1)
    model = SequenceClassifier(learner="perceptron").fit(X, y)
    # Without their neighbours, look-alike letters are not separable.
    letters = PerceptronClassifier(average=True, max_iter=10)
    letters.fit(np.concatenate(X), np.concatenate(y))
    whole, alone = list(map(np.array, model.predict(X_test))), [letters.predict(x) for x in X_test]
    tested, bound = linmc.evaluate(model, X_test, y_test), model.risk_bound(delta)
    error = tested.error
    error_alone = float(np.mean(np.concatenate(alone) != np.concatenate(y_test)))
    wrong = round(tested.sequence_error * len(y_test))
    _draw_words(X_test, y_test, whole, alone, picture)
    kept, d = len(model.support_), model.record.solution.weights.size
    facts = {
        "Kept": f"{kept:,} of {len(y):,} words, for {d:,} weights",
        "Risk bound": statements.at_most(model.record, bound, delta),
        "Held-out error": share_of(wrong, len(y_test), "word"),
        "Wrong letters": f"{percent(error)}, against {percent(error_alone)} read one by one",
    }
    result = {"examples": len(y), "kept": kept, "weights": d, "risk_bound": bound, "error": error}
    result |= {"sequence_error": wrong / len(y_test), "error_letter_by_letter": error_alone}
    title = f"Synthetic words from {len(ALPHABET)} letters, read as wholes by the perceptron"
    return title, facts, result


def _draw_digits(X: np.ndarray, y: np.ndarray, n_examples: int, path: Path) -> None:
    cell, widest = 10, np.bincount(y).max()
    sheet = np.zeros((10 * cell, widest * cell))
    for digit in range(10):
        images = np.pad(X[y == digit].reshape(-1, 8, 8), ((0, 0), (1, 1), (1, 1)))
        sheet[digit * cell : (digit + 1) * cell, : len(images) * cell] = np.hstack(list(images))
    with figure(path, size=(0.36 * widest + 0.5, 4.1)) as (_, (axes,)):
        axes.imshow(sheet, cmap="gray_r", interpolation="nearest")
        axes.set_title(f"The {len(y)} of {n_examples:,} digits that the model rests on")
        axes.set_axis_off()


def _draw_words(
    X: Sequence[np.ndarray],
    y: Sequence[np.ndarray],
    whole: list[np.ndarray],
    alone: list[np.ndarray],
    path: Path,
) -> None:
    cell, longest = 10, max(map(len, y))
    with figure(path, rows=4, columns=3, size=(9.5, 6.2)) as (fig, panels):
        fig.suptitle("Fresh words, read as a whole and letter by letter (mistakes in bold)")
        for i, axes in enumerate(panels):
            images = np.pad(X[i].reshape(-1, 16, 8), ((0, 0), (0, 0), (1, 1)))
            axes.imshow(np.hstack(list(images)), cmap="gray_r", interpolation="nearest")
            for height, name, best in (22, "whole", whole[i]), (29, "singly", alone[i]):
                axes.text(-2, height, name, ha="right", color="gray", size=9)
                for t, (letter, true) in enumerate(zip(best, y[i], strict=True)):
                    style = {} if letter == true else {"color": RED, "weight": "bold"}
                    x = (t + 0.45) * cell
                    axes.text(x, height, ALPHABET[letter], style, ha="center", size=13)
            axes.set(xlim=(-16, longest * cell), ylim=(33, -2))
            axes.set_axis_off()
