"""The library's learners, run on many samples of one support.

Samples of a few points repeat each other's work, so each learner remembers what it has done.
"""

from collections.abc import Callable, Iterable
from functools import partial

import jax
import numpy as np

from linmc import MinNorm, cantor
from linmc._learners.perceptron import Weights, visit
from linmc.maps import FeatureMap
from linmc.maps._blocks import Block

from .cases import seen
from .complexity import Learner
from .support import Support, in_batches

_SLACK = 1e-7  # a lead this near to 1 is a margin of 1
_MOST_REMEMBERED = 2**23  # numbers in the perceptron's past weights


def on_sets(support: Support, fit: Callable[[np.ndarray], Iterable[np.ndarray]]) -> Learner:
    """A learner that sees each distinct example once. `fit` gives weights for each row of flags."""
    wrong: dict[bytes, np.ndarray] = {}

    def learn(samples: np.ndarray, _: np.random.Generator) -> np.ndarray:
        sets = seen(samples, len(support))
        keys = [flags.tobytes() for flags in sets]
        if new := {key: row for row, key in enumerate(keys) if key not in wrong}:
            leads = support.leads(fit(sets[list(new.values())]))
            wrong.update(zip(new, leads <= 0, strict=True))
        return np.array([wrong[key] for key in keys])

    return learn


def _cantor_erm(erm: Callable[..., np.ndarray], support: Support) -> Learner:
    psi, X, y = support.psi, support.X, support.y
    return on_sets(support, lambda sets: (erm(psi, X[flags], y[flags]) for flags in sets))


bad_erm = partial(_cantor_erm, cantor.bad_erm)
good_erm = partial(_cantor_erm, cantor.good_erm)


class MinNormTrials:
    """The hard margin. Its weights are also the optimum of every other sample that holds their
    kept examples and on which they have margin 1, so one fit answers for all of those.
    """

    def __init__(self, support: Support) -> None:
        self.support = support
        self.kept = self.short = self.wrong = np.zeros((0, len(support)), bool)

    def __call__(self, samples: np.ndarray, _: np.random.Generator) -> np.ndarray:
        return np.array([self._learn(flags) for flags in seen(samples, len(self.support))])

    def _learn(self, flags: np.ndarray) -> np.ndarray:
        settled = ~np.where(flags, self.short, self.kept).any(axis=1)
        if settled.any():
            return self.wrong[settled.argmax()]
        support, rows = self.support, np.flatnonzero(flags)
        fit = MinNorm().compress(support.psi, support.X[rows], support.y[rows])
        [leads] = support.leads([fit.weights])
        self.kept = np.vstack([self.kept, seen(rows[None, fit.kept], len(support))])
        self.short = np.vstack([self.short, (leads < 1 - _SLACK) & ~flags])
        self.wrong = np.vstack([self.wrong, leads <= 0])
        return self.wrong[-1]


class PerceptronTrials:
    """The perceptron, through each sample in order until a pass is clean, all trials in step.

    Weights are numbered as they are met, and `after[w, point]` is where a visit takes them.
    The visits that no trial has made before go to the device together.
    """

    def __init__(self, support: Support) -> None:
        self.support = support
        self._forget()

    def __call__(self, samples: np.ndarray, _: np.random.Generator) -> np.ndarray:
        if self.weights.size > _MOST_REMEMBERED:
            self._forget()
        at, busy = np.zeros(len(samples), np.int64), np.arange(len(samples))
        while len(busy):
            erred = np.zeros(len(busy), bool)
            for points in samples[busy].T:
                moved = self._visit(at[busy], points)
                erred |= moved != at[busy]
                at[busy] = moved
            busy = busy[erred]
        ends, which = np.unique(at, return_inverse=True)
        return self.support.leads(self.weights[end] for end in ends)[which] <= 0

    def _forget(self) -> None:
        self.weights = np.zeros((1, self.support.psi.dim))
        self.numbers = {self.weights.tobytes(): 0}
        self.after = np.full((1, len(self.support)), -1, np.int32)

    def _visit(self, at: np.ndarray, points: np.ndarray) -> np.ndarray:
        support, new = self.support, self.after[at, points] < 0
        if new.any():
            start, point = np.divmod(np.unique(at[new] * len(support) + points[new]), len(support))
            before, kernel = self.weights[start], partial(_visit, support.psi, support.block)
            reached, end = in_batches(kernel, support.batch(1), before, point), start.copy()
            moved = (reached != before).any(axis=1)
            end[moved] = [self._number(w) for w in reached[moved]]
            self.after[start, point] = end
        return self.after[at, points]

    def _number(self, w: np.ndarray) -> int:
        number = self.numbers.setdefault(w.tobytes(), len(self.numbers))
        if number == len(self.weights):
            self.weights = np.vstack([self.weights, np.empty_like(self.weights)])
            self.after = np.vstack([self.after, np.full_like(self.after, -1)])
        self.weights[number] = w
        return number


@partial(jax.jit, static_argnums=0)
def _visit(psi: FeatureMap, block: Block, weights: jax.Array, points: jax.Array) -> jax.Array:
    def one(w: jax.Array, point: jax.Array) -> jax.Array:
        example = Block(block.x[point][None], block.y[point][None])
        return visit(psi, Weights(w, None), example, jax.numpy.zeros(()))[0].last

    return jax.vmap(one)(weights, points)
