"""The parts of `linmc demo`. Each returns a title, facts for people and facts for programs."""

import math
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from linmc import CertifiedClassifier, MinNormClassifier, PerceptronClassifier, SequenceClassifier
from linmc._base.figures import RED, figure
from linmc._cli import reports
from linmc._cli.output import percent
from linmc._models.audit import audit
from linmc._models.estimator import model_of
from linmc._models.labelled import Labelled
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
    check = audit(model_of(model), [Labelled(X, y, model.classes_)])[-1]
    _draw_digits(X[kept], y[kept], len(y), picture)
    facts = {
        "Kept": f"{len(kept)} of {len(y):,} images",
        "Audit": "those alone give the same weights" if check.passed else check.detail,
        "Risk bound": reports.at_most(bound, delta, model_of(model)),
        "Held-out error": reports.describe_errors(wrong, len(y_test), "row"),
    }
    result = {"examples": len(y), "kept": len(kept), "verified": check.passed, "risk_bound": bound}
    title = "Handwritten digits: 64 pixels and 10 classes, by the exact hard margin"
    return title, facts, result | {"error": wrong / len(y_test)}


def noisy(delta: float) -> Part:
    write = partial(make_words, length=1, alphabet=ALPHABET, noise=NOISE)
    X, y = map(np.concatenate, write(10_000, random_state=0))
    X_test, y_test = map(np.concatenate, write(5000, random_state=1))
    pipeline = make_pipeline(StandardScaler(), MinNormClassifier(C=0.01))
    model = CertifiedClassifier(pipeline, max_error=MAX_ERROR, delta=delta).fit(X, y)
    wrong, answered = np.asarray(model.predict(X_test)) != y_test, model.answers(X_test)
    bound, n_answered = model.risk_bound(delta), int(answered.sum())
    facts = {
        "Risk bound": reports.at_most(bound, delta, model_of(model.estimator_[-1])),
        "Held-out error": reports.describe_errors(int(wrong.sum()), len(y_test), "row"),
        "Answered": f"{percent(answered.mean())}, for an error of at most {MAX_ERROR:.0%}",
    }
    if n_answered:
        facts["Their error"] = reports.describe_errors(
            int(wrong[answered].sum()), n_answered, "row"
        )
    result: dict[str, object] = {
        "examples": len(y),
        "reserved": len(model.reserved_),
        "risk_bound": bound,
    }
    result |= {"error": wrong.mean(), "coverage": answered.mean(), "max_error": MAX_ERROR}
    title = f"Synthetic letters with {NOISE:.0%} of their pixels flipped, certified by a reserve"
    return title, facts, result | {"answered_error": wrong[answered].mean() if n_answered else None}


def words(delta: float, picture: Path) -> Part:
    write = partial(make_words, length=(4, 8), alphabet=ALPHABET, noise=0.01, separable=True)
    (X, y), (X_test, y_test) = write(4000, random_state=0), write(1000, random_state=1)
    model = SequenceClassifier(learner="perceptron").fit(X, y)
    # Without their neighbours, look-alike letters are not separable.
    letters = PerceptronClassifier(average=True, max_iter=10)
    letters.fit(np.concatenate(X), np.concatenate(y))
    test = Labelled(X_test, y_test, model.classes_)
    whole, alone = list(map(np.array, model.predict(X_test))), [letters.predict(x) for x in X_test]
    errors, bound = test.errors(whole), model.risk_bound(delta)
    error, error_alone = (test.errors(best).sum() / len(test.labels) for best in (whole, alone))
    wrong = int(np.count_nonzero(errors))
    _draw_words(test, whole, alone, picture)
    kept, d = len(model.support_), len(model_of(model).weights)
    facts = {
        "Kept": f"{kept:,} of {len(y):,} words, for {d:,} weights",
        "Risk bound": reports.at_most(bound, delta, model_of(model)),
        "Held-out error": reports.describe_errors(wrong, len(test), "word"),
        "Wrong letters": f"{percent(error)}, against {percent(error_alone)} read one by one",
    }
    result = {"examples": len(y), "kept": kept, "weights": d, "risk_bound": bound, "error": error}
    result |= {"sequence_error": wrong / len(test), "error_letter_by_letter": error_alone}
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
    test: Labelled, whole: list[np.ndarray], alone: list[np.ndarray], path: Path
) -> None:
    cell, longest = 10, max(map(len, test.y))
    with figure(path, rows=4, columns=3, size=(9.5, 6.2)) as (fig, panels):
        fig.suptitle("Fresh words, read as a whole and letter by letter (mistakes in bold)")
        for i, axes in enumerate(panels):
            images = np.pad(test.X[i].reshape(-1, 16, 8), ((0, 0), (0, 0), (1, 1)))
            axes.imshow(np.hstack(list(images)), cmap="gray_r", interpolation="nearest")
            for height, name, best in (22, "whole", whole[i]), (29, "singly", alone[i]):
                axes.text(-2, height, name, ha="right", color="gray", size=9)
                for t, (letter, true) in enumerate(zip(best, test.y[i], strict=True)):
                    style = {} if letter == true else {"color": RED, "weight": "bold"}
                    x = (t + 0.45) * cell
                    axes.text(x, height, ALPHABET[letter], style, ha="center", size=13)
            axes.set(xlim=(-16, longest * cell), ylim=(33, -2))
            axes.set_axis_off()
