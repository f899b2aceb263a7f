"""The choice among several values of C, by cross-validation."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linmc._base.labelled import Labelled
from linmc._learners import LATTICE, Options, Solution, learner_of
from linmc._model import predictor_of
from linmc._peers import Peers
from linmc._solvers import Job, State

N_FOLDS = 5
_TOL = 0.01, 0.1  # near enough to rank the values: for rows, and for sequences, whose gap lags
_ROWS_FOR_SCALE = 1000
_LONGEST_PLATEAU = 12  # steps of the lattice: six powers of ten


class Choice(NamedTuple):
    C: float
    errors: dict[float, float]  # for each C tried, the weighted share of held-out labels wrong
    job: Job  # to fit it with


def choose_C(
    sample: Labelled,
    groups: np.ndarray | None,
    options: Options,
    job: Job,
    peers: Peers,
    trials: list[float],
) -> Choice:
    """The C with the fewest held-out errors, the smallest among equals.

    Each fit appends its held-out errors to `trials`. Those already there are not run again, which
    is how a checkpoint is resumed.
    """
    if len(options.C) == 1:
        return Choice(options.C[0], {}, job)
    folds = _Folds(sample, _places(sample, groups, options), options, job, peers, trials)
    if options.automatic:
        best, errors = _search(folds, _first_step(sample, options, peers), options.fit_intercept)
    else:
        table = [folds.along(fold, options.C) for fold in range(folds.n)]
        errors = dict(zip(options.C, np.sum(table, axis=0).tolist(), strict=True))
        best = min(errors, key=lambda C: (errors[C], C))
    shares = {C: errors[C] / folds.total for C in sorted(errors)}
    return Choice(best, shares, folds.job_from(folds.last_states.get(best)))


class _Folds:
    """Fits that each hold out one fold.

    A fold is held out by giving it no weight. X, which may be on disk, is then never copied, and
    rows keep their numbers, so that one fit can start from another.
    """

    def __init__(
        self,
        sample: Labelled,
        places: np.ndarray,
        options: Options,
        job: Job,
        peers: Peers,
        trials: list[float],
    ) -> None:
        sizes = peers.gather(int(places.max()) + 1)
        self.n = min(N_FOLDS, sum(sizes))
        if self.n < 2:
            raise ValueError("Choosing C needs at least two groups of rows.")
        self.last_states: dict[float, State] = {}  # of the last fold, for the final fit
        self._sample, self._job, self._peers, self._trials = sample, job, peers, trials
        tol = max(options.tol, _TOL[options.sequential and options.learner == "min-norm"])
        self._options = replace(options, tol=tol, agnostic=False)
        self._folds = (places + sum(sizes[: peers.rank])) % self.n
        self._weight = np.ones(len(sample)) if sample.weight is None else sample.weight
        self._n_asked = 0
        self.total, squares = (
            sum(peers.gather(float(np.sum(self._weight**power * sample.lengths))))
            for power in (1, 2)
        )
        self._unit = squares / self.total  # what a typical error weighs

    def noise(self, errors: float) -> float:
        """The standard error of such a weighted count."""
        return math.sqrt(errors * self._unit)

    def along(self, fold: int, values: tuple[float, ...]) -> list[float]:
        """One fold's errors at each C. Each fit starts from the one before."""
        errors, state = [], None
        for C in values:
            wrong, state = self.trial(fold, C, state)
            errors.append(wrong)
        return errors

    def trial(self, fold: int, C: float, start: State | None) -> tuple[float, State | None]:
        """The held-out errors and the state. `start` must not have seen this fold."""
        self._n_asked += 1
        if self._n_asked <= len(self._trials):
            return self._trials[self._n_asked - 1], None
        sample, held_out = self._sample, self._folds == fold
        job = _titled(self.job_from(start), f"fold {fold + 1} of {self.n}, C = {C:g}")
        fit = learner_of(self._options).solve(
            replace(sample, weight=self._weight * ~held_out), C, job
        )
        self._job = replace(job, start=None, resume=False, report=self._job.report)

        weights = Solution.of(fit, C).weights
        predictor = predictor_of(self._options, sample.n_features, len(sample.classes), weights)
        if sample.is_mapped or not held_out.any():
            errors = sample.errors(predictor.labels(sample.X))[held_out]
        else:
            part = sample.take(np.flatnonzero(held_out))
            errors = part.errors(predictor.labels(part.X))
        self._trials.append(sum(self._peers.gather(float(errors @ self._weight[held_out]))))
        if fold == self.n - 1:
            self.last_states[C] = fit.state
        return self._trials[-1], fit.state

    def job_from(self, start: State | None) -> Job:
        """The first fit to run takes the checkpoint's state, if there is one."""
        return self._job if self._job.start else replace(self._job, start=start)


def _search(folds: _Folds, first: int, intercept: bool) -> tuple[float, dict[float, float]]:
    """The best C, and the errors on a stretch of the lattice that grows while that is at an end."""
    errors: dict[int, float] = {}

    def visit(j: int, starts: list[State | None]) -> list[State | None]:
        found = [folds.trial(fold, LATTICE[j], start) for fold, start in enumerate(starts)]
        errors[j] = sum(wrong for wrong, _ in found)
        return [state for _, state in found]

    low = high = first
    lowest = highest = visit(first, [None] * folds.n)
    while True:
        best = min(errors, key=lambda j: (errors[j], j))
        noise = folds.noise(errors[best])
        good = min(j for j in errors if errors[j] <= errors[best] + noise / 2)
        # Far above the start fits are slow, and the errors may creep down for ever, by chance.
        best = good if best == high and high - first >= _LONGEST_PLATEAU else best
        # One value that is no better may be chance too.
        rising = (best == high or high - good < 2) and (errors[best] > 0 or high == first)
        if high < len(LATTICE) - 1 and (rising or _is_plateau(errors, first, noise, intercept)):
            high += 1
            highest = visit(high, highest)
        elif low > 0 and best == low and (low == first or errors[low] < errors[low + 1]):
            low -= 1
            lowest = visit(low, lowest)
        else:
            return LATTICE[best], {LATTICE[j]: wrong for j, wrong in errors.items()}


def _is_plateau(errors: dict[int, float], first: int, noise: float, intercept: bool) -> bool:
    """Whether errors that are level may yet fall at a larger C.

    They do where C is too small for the rare classes, and where features are large, so that the
    intercept is dearer than any other weight until C = 1.
    """
    high, least = max(errors), min(errors.values())
    dear = intercept and LATTICE[high] < 1 and errors[high] <= least + noise
    level = errors[high] == errors[first] == least
    return (dear or level) and least > 0 and high - first < _LONGEST_PLATEAU


def _first_step(sample: Labelled, options: Options, peers: Peers) -> int:
    """Where C‖x‖² is about 1, so that a single row can move its own scores by the margin."""
    rows = sample.rows[:: max(1, sample.rows.shape[0] // _ROWS_FOR_SCALE)]
    values = np.asarray(rows.data if sparse.issparse(rows) else rows, float)
    with np.errstate(over="ignore"):
        square = np.mean(peers.gather(float(np.sum(values**2)) / rows.shape[0]))
    C = (10 if options.learner == "logistic" else 1) / square if 0 < square < math.inf else 1.0
    return int(np.abs(np.log(LATTICE) - math.log(C)).argmin())


def _places(sample: Labelled, groups: np.ndarray | None, options: Options) -> np.ndarray:
    """A place in a shuffled queue for each example. A group shares one, and a class is together."""
    random = np.random.RandomState(0)
    if groups is not None:
        distinct, codes = np.unique(groups, return_inverse=True)
        return random.permutation(len(distinct))[codes]
    queue = random.permutation(len(sample))
    if not options.sequential:
        queue = queue[np.argsort(sample.labels[queue], kind="stable")]
    return np.argsort(queue)


def _titled(job: Job, title: str) -> Job:
    if (report := job.report) is None:
        return job
    return replace(job, report=lambda now: report(replace(now, summary=f"{now.summary} ({title})")))
