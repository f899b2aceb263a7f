"""Trying settings on rows that are held out, and telling a gain from noise."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from linmc._base.labelled import Labelled
from linmc._features import Recipe
from linmc._learners import Options, Solution, learner_of
from linmc._model import predictor_of
from linmc._peers import Peers
from linmc._solvers import Job, State

_FOLDS = 5
_ENOUGH_LABELS, _ENOUGH_UNITS = 1500, 200  # held out, after which no other fold is fitted
_MOST_EXAMPLES = 50_000  # of more, a subsample is enough
# Gaps that are near enough to rank settings, with more examples than weights and with fewer. With
# more, a loss that no C removes is most of the objective.
_TOL = {"min-norm": (0.005, 0.02), "logistic": (0.02, 0.08)}
_SEQUENCE_TOL = 0.1  # for the soft margin, whose gap lags there


class Trial(NamedTuple):
    recipe: Recipe
    C: float


class Comparison(NamedTuple):
    """Of a new trial with an old one, on the same rows."""

    old: float  # the weighted share of the held-out labels that are wrong
    new: float
    lead: float  # of the new trial, in standard errors of the difference


@dataclass(frozen=True, eq=False)
class Folds:
    """Who is held out, and when. A unit is a group, or else a row with its copies."""

    rows: np.ndarray | None  # of the sample, if only these take part
    fold: np.ndarray  # of each that does
    unit: np.ndarray
    counts: np.ndarray  # whether it counts when it is held out
    n: int  # the folds that are held out in turn; 0 if there are too few units

    @classmethod
    def of(
        cls, sample: Labelled, groups: np.ndarray | None, copies: np.ndarray | None, peers: Peers
    ) -> "Folds":
        """`copies` has a value for each example, the same for those that may be copies."""
        keys = copies if groups is None else groups
        unit, place = _queue(sample, np.arange(len(sample)) if keys is None else keys)
        rows, sizes = None, peers.gather(int(place.max()) + 1)
        step = min(math.ceil(len(sample) / _MOST_EXAMPLES), sizes[0] // _ENOUGH_UNITS)
        if step > 1 and peers.size == 1 and not sample.is_mapped:
            rows = np.flatnonzero(place % step == 0)
            unit, place, sizes = unit[rows], place[rows] // step, [sizes[0] // step]
        n_units, used = sum(sizes), slice(None) if rows is None else rows
        fold = (place + sum(sizes[: peers.rank])) % _FOLDS
        n_labels = sum(peers.gather(int(sample.lengths[used].sum())))
        n = math.ceil(_FOLDS * max(_ENOUGH_LABELS / n_labels, _ENOUGH_UNITS / n_units))
        n = min(n, _FOLDS, n_units) if n_units > 1 else 0
        counts = fold < n
        if copies is not None and groups is not None:  # a copy in another group gives it away
            for own in (fold == number for number in range(n)):
                counts[own] = ~np.isin(copies[used][own], copies[used][~own])
        return cls(rows, fold, unit, counts, n)


class Validation:
    """Fits that each hold out one fold.

    A fold is held out by giving it no weight. X, which may be on disk, is then never copied, and
    rows keep their numbers, so that one fit can start from another.

    Each comparison is added to `journal`. Those already there are not made again, which is how a
    checkpoint is resumed.
    """

    def __init__(
        self,
        sample: Callable[[Recipe], Labelled],
        folds: Folds,
        options: Options,
        job: Job,
        peers: Peers,
        journal: list[Comparison],
    ) -> None:
        """`sample` gives the examples that take part, with the features of a recipe."""
        self.sample, self.peers = lru_cache(2)(sample), peers
        self._folds, self._job = folds, replace(job, start=None, resume=False)
        self._options = replace(options, agnostic=False)
        self._journal, self._recalled = journal, iter(journal.copy())
        self._errors: dict[Trial, np.ndarray] = {}  # of each example, while it is held out
        self._states: dict[Trial, list[State]] = {}  # of the two trials that were compared last
        self.errors: dict[Trial, float] = {}

    def compare(self, old: Trial | None, new: Trial) -> Comparison:
        """An `old` of None stands for always guessing the commonest class."""
        if (found := next(self._recalled, None)) is None:
            theirs = self._guessing(new.recipe) if old is None else self._wrong(old)
            found = self._paired(theirs, self._wrong(new), self.sample(new.recipe))
            self._journal.append(found)
        if old is not None:
            self.errors[old] = found.old
            self._states = {t: self._states[t] for t in (old, new) if t in self._states}
        self.errors[new] = found.new
        return found

    def state(self, trial: Trial) -> State | None:
        """A start for the fit on all examples."""
        known = trial in self._states and self._folds.rows is None
        return self._states[trial][0] if known else None

    def _wrong(self, trial: Trial) -> np.ndarray:
        if trial not in self._errors:
            errors = np.zeros(len(self._folds.fold))
            self._states[trial] = list(self._fits(trial, errors))
            self._errors[trial] = errors
        return self._errors[trial]

    def _fits(self, trial: Trial, errors: np.ndarray) -> Iterator[State]:
        """Each fold starts from its own fit at the nearest C, and fills in its errors."""
        sample, n = self.sample(trial.recipe), self._folds.n
        options = replace(self._options, tol=max(self._options.tol, self._tol(sample)))
        near = [t for t in self._states if t.recipe == trial.recipe and 0.05 < t.C / trial.C < 20]
        nearest = min(near, key=lambda t: abs(math.log(t.C / trial.C)), default=None)
        for fold in range(n):
            held_out = self._folds.fold == fold
            job = replace(self._job, start=self._states[nearest][fold] if nearest else None)
            fit = learner_of(options).solve(
                replace(sample, weight=_weights(sample) * ~held_out),
                trial.C,
                _titled(job, f"trying C = {trial.C:.3g}" + f", fold {fold + 1} of {n}" * (n > 1)),
            )
            weights = Solution.of(fit, trial.C).weights
            predictor = predictor_of(options, sample.n_features, len(sample.classes), weights)
            if sample.is_mapped or not held_out.any():
                errors[held_out] = sample.errors(predictor.labels(sample.X))[held_out]
            else:
                part = sample.take(np.flatnonzero(held_out))
                errors[held_out] = part.errors(predictor.labels(part.X))
            yield fit.state

    def _tol(self, sample: Labelled) -> float:
        options, m = self._options, sum(self.peers.gather(len(sample)))
        if options.sequential and options.learner == "min-norm":
            return _SEQUENCE_TOL
        tall, wide = _TOL.get(options.learner, (0.0, 0.0))
        return tall if m > options.n_weights(sample.n_features, len(sample.classes)) else wide

    def _guessing(self, recipe: Recipe) -> np.ndarray:
        sample = self.sample(recipe)
        weights = _weights(sample).repeat(sample.lengths)
        totals = np.bincount(sample.labels, weights, len(sample.classes)).tolist()
        commonest = np.sum(self.peers.gather(totals), axis=0).argmax()
        return sample.errors(np.full(len(sample.labels), commonest))

    def _paired(self, old: np.ndarray, new: np.ndarray, sample: Labelled) -> Comparison:
        """Student's paired test, in which the units are the independent draws."""
        weight = _weights(sample) * self._folds.counts
        gains = np.bincount(self._folds.unit, weight * (old - new))
        own = [weight @ old, weight @ new, weight @ sample.lengths, gains @ gains, gains.sum()]
        before, after, total, squares, gain = np.sum(self.peers.gather([*map(float, own)]), axis=0)
        n, total = max(self._n_units, 2), total or 1.0
        noise = math.sqrt(max(squares - gain**2 / n, 1e-6 * squares) * n / (n - 1))
        return Comparison(*map(float, (before / total, after / total, gain / (noise or 1.0))))

    @cached_property
    def _n_units(self) -> int:
        return sum(self.peers.gather(len(np.unique(self._folds.unit[self._folds.counts]))))


def _queue(sample: Labelled, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each example's unit, and the unit's place in a shuffled queue where a class is together."""
    _, firsts, unit = np.unique(keys, return_index=True, return_inverse=True)
    queue = firsts.argsort()[np.random.RandomState(0).permutation(len(firsts))]
    if len(sample.labels) == len(sample):
        queue = queue[np.argsort(sample.labels[firsts[queue]], kind="stable")]
    return unit, np.argsort(queue)[unit]


def _weights(sample: Labelled) -> np.ndarray:
    return np.ones(len(sample)) if sample.weight is None else sample.weight


def _titled(job: Job, title: str) -> Job:
    """Its progress has no state to save, since a trial that is cut short starts again."""
    if (report := job.report) is None:
        return job
    return replace(
        job, report=lambda now: report(replace(now, summary=f"{now.summary} ({title})", state=dict))
    )
