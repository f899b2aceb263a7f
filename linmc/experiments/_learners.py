"""The library's learners, run on many trials at once.

Samples of a few points repeat each other's work, so each learner remembers what it has done.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

import numpy as np

from linmc.cantor import Embedding

from ._cases import as_flags, by_copy
from ._support import Support
from ._trials import Errors, TrialLearner

Guess = Callable[[np.ndarray, np.random.Generator], np.ndarray]
"""From the points seen in each trial, all of them stars, to the points where it is not the star."""

OnSupport = Callable[[np.ndarray], np.ndarray]
"""The `Errors` of a learner that draws no random numbers, on one target."""

Fit = Callable[[Support, np.ndarray], Iterable[np.ndarray]]
"""Weights for each row of flags."""

_MOST_REMEMBERED = 2**22  # numbers in the perceptron's past weights, for each target


def unseen_points(seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return ~seen


def constant_star(seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.zeros_like(seen)


def random_subset(seen: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return ~seen & (rng.random(seen.shape) < 0.5)


def guessing(
    guess: Guess, n: int, target: int, sets: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Where an ERM errs that answers with its `guess` until a label names the target of a copy.

    Its weights are a Cantor hypothesis, so their errors on any embedding are those on the class.
    """
    truth, seen = as_flags(target, sets.shape[1]).reshape(-1, n), sets.reshape(len(sets), -1, n)
    answers = np.where((seen & truth).any(axis=2, keepdims=True), truth, guess(seen, rng))
    # Two hypotheses agree only where both are the star, since each answers with its own name.
    return ((answers | truth) & (answers != truth).any(axis=2, keepdims=True)).reshape(sets.shape)


def on_supports(psi: Embedding, make: Callable[[Support], OnSupport]) -> Errors:
    for_target = cache(lambda target: make(Support(psi, target)))
    return lambda target, rows, rng: for_target(target)(rows)


def in_copies(learner: TrialLearner, n: int, copies: int) -> TrialLearner:
    """A learner of one copy of n points, on each of several.

    The copies of the first Cantor class share no coordinate, so that the perceptron and the
    minimum norm learn each as if it were alone.
    """

    def errors(target: int, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        def own(copy: int) -> np.ndarray:
            if not learner.ordered:
                return rows[:, n * copy : n * (copy + 1)]
            foreign = rows // n != copy
            first = foreign.argsort(axis=1, kind="stable")[:, : (~foreign).sum(axis=1).max()]
            return np.take_along_axis(np.where(foreign, -1, rows % n), first, axis=1)

        targets = enumerate(by_copy(target, n, copies))
        return np.hstack([learner.errors(part, own(copy), rng) for copy, part in targets])

    return replace(learner, errors=errors)


def on_sets(fit: Fit, support: Support) -> OnSupport:
    """A learner that sees each distinct example once."""
    wrong: dict[bytes, np.ndarray] = {}

    def errors(sets: np.ndarray) -> np.ndarray:
        keys = [flags.tobytes() for flags in sets]
        if new := {key: row for row, key in enumerate(keys) if key not in wrong}:
            leads = support.leads(fit(support, sets[list(new.values())]))
            wrong.update(zip(new, leads <= 0, strict=True))
        return np.array([wrong[key] for key in keys])

    return errors


class PerceptronTrials:
    """The perceptron, through each sample in order until a pass is clean, all trials in step.

    Weights are numbered as they are met, and `after[w, point]` is where a visit takes them.
    The visits that no trial has made before go to the device together. Point −1 is a blank.
    """

    def __init__(self, support: Support) -> None:
        self.support = support
        self._forget()

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        at, busy = np.zeros(len(samples), np.int64), np.arange(len(samples))
        while len(busy):
            erred = np.zeros(len(busy), bool)
            for points in samples[busy].T:
                moved = self._visit(at[busy], points)
                erred |= moved != at[busy]
                at[busy] = moved
            busy = busy[erred]
        ends, points = np.broadcast_arrays(at[:, None], np.arange(len(self.support)))
        wrong = self._visit(ends, points) != ends  # it moves just where it errs
        if len(self.weights) * self.support.psi.dim > _MOST_REMEMBERED:
            self._forget()
        return wrong

    def _forget(self) -> None:
        self.weights: list[np.ndarray] = []
        self.numbers: dict[bytes, int] = {}
        self.after = np.full((1, len(self.support) + 1), -1, np.int32)
        self._number(np.zeros(self.support.psi.dim))

    def _visit(self, at: np.ndarray, points: np.ndarray) -> np.ndarray:
        size, new = len(self.support), self.after[at, points] < 0
        if new.any():
            start, point = np.divmod(np.unique(at[new] * size + points[new]), size)
            reached = self.support.visit(np.stack([self.weights[i] for i in start]), point)
            ends = [self._number(w) for w in reached]
            self.after[start, point] = ends
        return self.after[at, points]

    def _number(self, w: np.ndarray) -> int:
        key = w.tobytes()
        number = self.numbers.setdefault(key, len(self.numbers))
        if number == len(self.weights):
            self.weights.append(np.frombuffer(key))
            if number == len(self.after):
                self.after = np.vstack([self.after, np.full_like(self.after, -1)])
            self.after[number, -1] = number
        return number
