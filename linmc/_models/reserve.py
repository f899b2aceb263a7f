"""Examples set aside before anything is fitted, and what they prove.

With no rounds they are a test set. With rounds, this is Pick-to-Learn (Paccagnan, Campi and
Garatti, NeurIPS 2023) in batches. docs/certificate.md has the arguments.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from linmc._base.arguments import fraction, integer
from linmc._models.bounds import holdout_bound, mean_bound, risk_bound

N_THRESHOLDS = 20
_ROUNDING = 1e-9  # equal rows must stay on one side of a threshold, in whatever batch they come

Fitted = TypeVar("Fitted")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to use a reserve. Checked on creation. The names are stored in files."""

    share: float
    rounds: int = 0
    max_error: float | None = None
    delta: float = 0.05  # for `max_error`
    seed: int = 0

    def __post_init__(self) -> None:
        limit = self.max_error
        plain = {
            "share": fraction("reserve", self.share),
            "rounds": integer("rounds", self.rounds, 0, 10**6),
            "max_error": None if limit is None else fraction("max_error", limit),
            "delta": fraction("delta", self.delta),
            "seed": integer("the seed", self.seed, 0, 2**32 - 1),
        }
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        if self.rounds and limit is not None:
            raise ValueError(
                "max_error needs rounds=0: its guarantee needs a reserve that was not trained on."
            )

    def draw(self, n_examples: int) -> np.ndarray:
        """The reserved rows, sorted. They are drawn without a look at the examples."""
        n = round(self.share * n_examples)
        if n < 1 or n_examples - n < 2:
            raise ValueError(
                f"Too few examples for a reserve of {self.share:g}: of n_samples = {n_examples:,} "
                f"it sets aside {n:,} and leaves {n_examples - n:,} to train on."
            )
        # RandomState's stream is frozen, so a stored seed keeps its meaning.
        return np.sort(np.random.RandomState(self.seed).permutation(n_examples)[:n])


class Marks(NamedTuple):
    """How a model does on each reserved example."""

    wrong: np.ndarray  # the share of its labels that are wrong: 0 or 1 for a row
    confidence: np.ndarray | None = None  # needed for `max_error` only


@dataclass(frozen=True, eq=False, kw_only=True)
class Reserve:
    """The counts behind a reserve's bounds. The names are stored in files."""

    plan: Plan
    n_examples: int  # of the whole sample
    rows: np.ndarray
    picked_in: np.ndarray  # for each of those, the first fit to get it wrong, from 1; else 0
    n_fits: int
    n_errors: int  # of the last fit
    wrong_share: float  # of an example's labels, on average
    threshold: float | None = None  # answer strictly above it; None without `max_error`
    n_answered: int | None = None
    digest: str | None = None  # of the reserved examples, for the audit
    void: str | None = None  # why there is no bound, if there is none

    @property
    def method(self) -> str:
        return "pick-to-learn" if self.plan.rounds else "hold-out"

    @property
    def picked(self) -> np.ndarray:
        """The rows that Pick-to-Learn pays for."""
        return self.rows[self.picked_in > 0] if self.plan.rounds else self.rows[:0]

    @property
    def coverage(self) -> float | None:
        return None if self.n_answered is None else self.n_answered / len(self.rows)

    def training_rows(self, fit: int | None = None) -> np.ndarray:
        """The rows of a fit, counted from 1; by default of the last."""
        return _training_rows(self.n_examples, self.rows, self.picked_in, fit or self.n_fits)

    def bound(self, delta: float) -> float:
        self._require_valid(delta)
        if self.plan.rounds:
            return risk_bound(len(self.picked), len(self.rows), delta)
        return holdout_bound(self.n_errors, len(self.rows), delta)

    def position_bound(self, delta: float) -> float:
        """On the expected share of wrong labels in a sequence."""
        self._require_valid(delta)
        if self.plan.rounds:
            raise ValueError("The bound on the share of wrong labels needs rounds=0.")
        return mean_bound(self.wrong_share, len(self.rows), delta)

    def counted(self, marks: Marks) -> "Reserve":
        """With the counts that the last fit's marks give."""
        wrong, plan = marks.wrong > 0, self.plan
        counted = replace(self, n_errors=int(wrong.sum()), wrong_share=float(marks.wrong.mean()))
        if plan.max_error is None:
            return counted
        assert marks.confidence is not None
        threshold = _threshold(marks.confidence, wrong, plan.max_error, plan.delta)
        n_answered = int(np.count_nonzero(marks.confidence > threshold))
        return replace(counted, threshold=threshold, n_answered=n_answered)

    def shortfall(self) -> str | None:
        """Why the model answers nothing, if that is so."""
        if self.n_answered != 0 or (limit := self.plan.max_error) is None:
            return None
        least = math.ceil(math.log(self.plan.delta / N_THRESHOLDS) / math.log1p(-limit))
        return (
            f"The model answers nothing: the {len(self.rows):,} reserved rows do not prove an "
            f"error of at most {100 * limit:g}% at any confidence. That takes {least:,} or more "
            "confident rows that are right. Allow a larger error, or reserve more rows."
        )

    def _require_valid(self, delta: float) -> None:
        fraction("delta", delta)
        if self.void:
            raise ValueError(f"The risk bound is void: {self.void}.")


def fit_with_reserve(
    plan: Plan,
    n_examples: int,
    fit: Callable[[np.ndarray], Fitted],
    mark: Callable[[Fitted, np.ndarray], Marks],
) -> tuple[Fitted, Reserve]:
    """The last fit, and its reserve. `fit` must depend on the rows that it is given alone."""
    rows = plan.draw(n_examples)
    picked_in = np.zeros(len(rows), np.int64)
    for n_fits in range(1, plan.rounds + 2):
        fitted = fit(_training_rows(n_examples, rows, picked_in, n_fits))
        marks = mark(fitted, rows)
        new = (marks.wrong > 0) & (picked_in == 0)
        picked_in[new] = n_fits
        if not new.any():
            break
    reserve = Reserve(
        plan=plan,
        n_examples=n_examples,
        rows=rows,
        picked_in=picked_in,
        n_fits=n_fits,
        n_errors=0,
        wrong_share=0.0,
    )
    return fitted, reserve.counted(marks)


def leads(scores: np.ndarray) -> np.ndarray:
    """How far each row's best score is above its second. A single column is that difference."""
    if scores.ndim == 1 or scores.shape[1] == 1:
        return np.abs(scores).ravel()
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return best - second


def _training_rows(n: int, reserved: np.ndarray, picked_in: np.ndarray, fit: int) -> np.ndarray:
    return np.delete(np.arange(n), reserved[(picked_in == 0) | (picked_in >= fit)])


def _threshold(confidence: np.ndarray, wrong: np.ndarray, max_error: float, delta: float) -> float:
    """The lowest of the thresholds above which the hold-out bound is at most `max_error`."""
    ranked = np.sort(confidence)[np.arange(1, N_THRESHOLDS) * len(wrong) // N_THRESHOLDS]
    for threshold in [-math.inf, *(ranked + _ROUNDING * np.abs(ranked)).tolist()]:
        above = wrong[confidence > threshold]
        if len(above) and holdout_bound(above.sum(), len(above), delta / N_THRESHOLDS) <= max_error:
            return threshold
    return math.inf
