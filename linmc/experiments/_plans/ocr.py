"""Learning curves on synthetic handwriting, where only context tells some letters apart."""

import gzip
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from string import ascii_lowercase

import numpy as np

from linmc._base.figures import BLUE, GREY, RED, figure
from linmc._certificates import holdout_bound, risk_bound
from linmc._solvers import Compression, MinNorm, Perceptron
from linmc.datasets import make_words
from linmc.maps import Words

from .agnostic import agnostic_bound, bound_name
from .panels import THEORY, Beside, Panel, Plan, Point, Results, Settings, by_series

LENGTH = 4
_IMAGE = 16, 8
_PSI, _ALONE = Words(128, 26), Words(128, 26, transitions=None)
_SOFT = MinNorm(C=0.1, tol=0.01)
_LEARNERS = {
    "min-norm": (_PSI, MinNorm()),
    "perceptron": (_PSI, Perceptron(max_iter=100_000)),
    "agnostic": (_PSI, replace(_SOFT, agnostic=True)),
    "letter-by-letter": (_ALONE, _SOFT),
}
_SHOWN = 6  # words in a row of the picture

Sample = tuple[np.ndarray, np.ndarray]


class Level:
    """The words at one level of noise. A smaller sample is the start of a larger one."""

    def __init__(self, settings: Settings, noise: float, sizes: list[int], end: str) -> None:
        self.settings, self.noise, self.sizes, self.end = settings, noise, sizes, end
        self.n_test = 2000 if settings.quick else 10_000
        self.fits: dict[str, Compression] = {}  # on the last size measured

    def words(self, *, test: bool = False) -> Sample:
        rng = np.random.default_rng([self.settings.seed, test])
        size = self.n_test if test else self.sizes[-1]
        X, y = make_words(size, length=LENGTH, noise=self.noise, separable=True, random_state=rng)
        return np.array(X), np.array(y)

    def panels(self) -> list[Panel]:
        panel = partial(Panel, x_name="words in the sample", log_x=4, log_y=True, percent=True)
        flipped = f"Word error, with {self.noise:.0%} of the pixels flipped"
        return [
            panel("main" + self.end, flipped, sizes=self.sizes, measure=self.measure),
            panel("letters" + self.end, "Letter error"),
            panel("kept" + self.end, "Words kept", y_name="number of words kept", percent=False),
            panel(
                "bound" + self.end,
                "The bound on the word error",
                y_name=bound_name(self.settings),
                log_y=False,
            ),
        ]

    def measure(self, m: int) -> Iterator[Beside]:
        (X, y), (X_new, y_new) = self.words(), self.words(test=True)
        delta = self.settings.goal.delta
        for name, (psi, _) in _LEARNERS.items():
            self.fits[name] = fit = self._fit(name, X[:m], y[:m])
            wrong, kept = np.asarray(psi.predict(fit.weights, X_new)) != y_new, len(fit.kept)
            bound = (
                agnostic_bound(fit, m, delta) if name == "agnostic" else risk_bound(kept, m, delta)
            )
            yield Beside("main" + self.end, _word_error(name, m, wrong.any(axis=1)))
            yield Beside("letters" + self.end, _letter_error(name, m, wrong.mean(axis=1)))
            yield Beside("kept" + self.end, Point.exact(name, m, kept))
            yield Beside("bound" + self.end, Point.exact(name, m, bound))
        yield Beside("kept" + self.end, Point.exact(THEORY + "d", m, _PSI.dim))
        yield Beside("kept" + self.end, Point.exact(THEORY + "m", m, m))

    def _fit(self, name: str, X: np.ndarray, y: np.ndarray) -> Compression:
        psi, scheme = _LEARNERS[name]
        if name == "agnostic" and not _SOFT.compress(psi, X, y).n_errors:
            return self.fits["min-norm"]  # its second stage would solve just that problem again
        return scheme.compress(psi, X, y)

    def write(self, path: Path) -> None:
        """The training words in Taskar's format, which `linmc train` reads."""
        X, y = self.words()
        pixels = np.full((y.size, 2 * X.shape[2]), ord("\t"), np.uint8)
        pixels[:, 1::2] = X.reshape(y.size, -1) + ord("0")
        with gzip.GzipFile(path, "wb", compresslevel=3, mtime=0) as file:
            for i, letter in enumerate(y.ravel()):
                word, position = divmod(i, LENGTH)
                following = i + 2 if position < LENGTH - 1 else -1
                cells = i + 1, ascii_lowercase[letter], following, word + 1, position + 1, 0
                file.write("\t".join(map(str, cells)).encode() + pixels[i].tobytes() + b"\n")

    def draw(self, path: Path) -> None:
        """New words with two readings of each, and words that the minimum norm kept."""
        (X, y), (X_new, y_new) = self.words(), self.words(test=True)
        kept = self.fits["min-norm"].kept[:_SHOWN]
        readings = {
            label: _LEARNERS[name][0].predict(self.fits[name].weights, X_new[:_SHOWN])
            for name, label in (
                ("min-norm", "whole word"),
                ("letter-by-letter", "letter by letter"),
            )
        }
        with figure(path, rows=2, columns=_SHOWN, size=(13, 4.4)) as (fig, axes):
            fig.suptitle("Above: new words, as read. Below: words that the minimum norm kept")
            words, truths = [*X_new[:_SHOWN], *X[kept]], [*y_new[:_SHOWN], *y[kept]]
            for ax, word, truth in zip(axes, words, truths, strict=False):
                ax.imshow(np.hstack(list(word.reshape(-1, *_IMAGE))), cmap="gray_r")
                ax.set_title(_spell(truth), loc="center", family="monospace", color=GREY)
            for row, (label, read) in enumerate(readings.items(), start=1):
                for ax, word, truth in zip(axes[:_SHOWN], read, y_new, strict=False):
                    text = ax.text(1, -0.2 * row, f"{label}: {_spell(word)}", ha="right")
                    colour = BLUE if (word == truth).all() else RED
                    text.set(transform=ax.transAxes, family="monospace", color=colour)
            for ax in axes:
                ax.set_axis_off()


def plan(settings: Settings) -> Plan:
    sizes = [16, 64, 256] if settings.quick else [64, 256, 1024, 4096]
    first, second = Level(settings, 0.02, sizes, ""), Level(settings, 0.1, sizes, "-0.1")
    return Plan(
        "Reading whole words beats reading letters, and the words kept bound the error",
        "error on new words",
        [*first.panels(), *second.panels()],
        partial(_conclude, first.noise),
        columns=4,
        extras={"ocr-words.png": first.draw, "ocr-words.data.gz": first.write},
    )


def _word_error(name: str, m: int, wrong: np.ndarray) -> Point:
    """With Clopper and Pearson's interval."""
    n, e = len(wrong), int(wrong.sum())
    return Point(name, m, e / n, 1 - holdout_bound(n - e, n, 0.025), holdout_bound(e, n, 0.025))


def _letter_error(name: str, m: int, shares: np.ndarray) -> Point:
    """With a normal interval over the words, since the letters of a word are not independent."""
    mean, reach = float(shares.mean()), float(1.96 * shares.std() / np.sqrt(len(shares)))
    return Point(name, m, mean, max(mean - reach, 0), mean + reach)


def _spell(word: np.ndarray) -> str:
    return "".join(ascii_lowercase[letter] if letter >= 0 else "?" for letter in word)


def _conclude(noise: float, results: Results) -> str:
    error, kept, bound = (
        {name: line[-1].y for name, line in by_series(results[panel]).items()}
        for panel in ("main", "kept", "bound")
    )
    return (
        f"From {results['main'][-1].x:,} words with {noise:.0%} noise, the minimum norm kept "
        f"{kept['min-norm']:,}, which bounds its word error by {bound['min-norm']:.1%}; it misread "
        f"{error['min-norm']:.1%} of new words, the perceptron {error['perceptron']:.1%}, the "
        f"agnostic scheme {error['agnostic']:.1%} and reading letter by letter "
        f"{error['letter-by-letter']:.1%}."
    )
