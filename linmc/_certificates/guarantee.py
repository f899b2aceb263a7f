"""Promises about answers, recall, precision and sets of labels, proved on a reserve.

Each is a threshold on one number: the lead of a row's *subject*, some label, over the best other
label. Two rules find it.

    promise        subject      rule
    max_error      the best     tests: few rows above the threshold have another label
    min_precision  the class    tests
    min_recall     the class    rank: few rows that have the subject fall below the threshold
    max_miss       the true     rank
"""

import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Self, cast

import numpy as np

from linmc._base.arguments import fraction
from linmc._base.frontend import option
from linmc._base.messages import confidence, listed, percent, quoted
from linmc._certificates.bounds import holdout_bound
from linmc._certificates.certificate import Count, Stored

Kind = Literal["max_error", "min_recall", "min_precision", "max_miss"]
Label = str | int | float | bool

NEVER = sys.float_info.max  # no lead is above it. Infinite leads are cut to it, as JSON has none
_N_THRESHOLDS = 40
_ROUNDING = 1e-9  # equal rows must stay on one side of a threshold, in whatever batch they come


class NotProvedError(ValueError):
    """The reserve does not prove the guarantee that was asked for, so there is no model."""


class Promise(Stored, frozen=True):
    """A guarantee that is asked for."""

    kind: Kind
    level: float
    label: Label | None = None

    def __post_init__(self) -> None:
        fraction(option(self.kind), self.level)
        if self.is_about_a_class == (self.label is None):
            raise ValueError(f"{option(self.kind)} does not go with the class {self.label!r}.")

    @classmethod
    def among(cls, **asked: object) -> Self | None:
        """The one of these options that is not None."""
        given = {kind: value for kind, value in asked.items() if value is not None}
        if len(given) > 1:
            names = " and ".join(map(option, given))
            raise ValueError(f"{names} exclude each other: a model has one guarantee.")
        for kind, level in given.items():
            label = None
            if kind.startswith("min"):
                if not isinstance(level, Mapping) or len(level) != 1:
                    example = option(kind, {"fraud": 0.9})
                    raise ValueError(f"{option(kind)} takes one class, as in {example}.")
                [(label, level)] = level.items()
            label = label.item() if isinstance(label, np.generic) else label
            return cls(cast(Kind, kind), fraction(option(kind), level), label)
        return None

    @property
    def is_about_a_class(self) -> bool:
        return self.kind in ("min_recall", "min_precision")

    @property
    def by_rank(self) -> bool:
        return self.kind in ("min_recall", "max_miss")

    @property
    def risk(self) -> float:
        """The share of the rows in question on which it may fail."""
        return self.complement(self.level)

    def complement(self, share: float) -> float:
        """From a level to its risk, or back."""
        return 1 - share if self.is_about_a_class else share

    def argument(self, level: float) -> object:
        """What asks for this promise at some level."""
        return {self.label: level} if self.is_about_a_class else level

    def target_in(self, classes: Sequence[object]) -> int | None:
        """The number of its class, if it is about one."""
        if self.label is None:
            return None
        if self.label not in classes:
            known = listed([quoted(str(label)) for label in classes], 12)
            raise ValueError(
                f"{option(self.kind)} names the class {quoted(str(self.label))}, and the training "
                f"rows have {known}."
            )
        return classes.index(self.label)

    def claim(self, name: str | None = None) -> str:
        share, label = f"{100 * self.level:.6g}%", quoted(name or str(self.label))
        return {
            "max_error": f"at most {share} of its answers are wrong",
            "min_recall": f"at least {share} of the rows of class {label} get that label",
            "min_precision": f"at least {share} of the rows that it labels {label} belong there",
            "max_miss": f"at most {share} of its sets of labels lack the true one",
        }[self.kind]


class Scored(NamedTuple):
    """A model's view of a batch of rows. A true label that it lacks is −1."""

    scores: np.ndarray  # rows × classes
    true: np.ndarray
    best: np.ndarray


class Leads(NamedTuple):
    """For each row, the lead of its subject, and whether that is its true label."""

    lead: np.ndarray
    hit: np.ndarray

    @classmethod
    def of(cls, batches: Iterable[Scored], promise: Promise, target: int | None) -> "Leads":
        found = []
        for scores, true, best in batches:
            subject = true if promise.by_rank else best
            subject = subject if target is None else np.full_like(true, target)
            lead = lead_of(scores, subject if promise.by_rank or target is not None else None)[0]
            found.append((np.where(subject < 0, -NEVER, lead), subject == true))
        return cls(*map(np.concatenate, zip(*found, strict=True)))

    def within(self, rows: np.ndarray) -> "Leads":
        return Leads(self.lead[rows], self.hit[rows])

    def above(self, threshold: float) -> tuple[int, int]:
        """How many rows above a threshold are wrong, and how many there are."""
        hits = self.hit[self.lead > threshold]
        return len(hits) - int(hits.sum()), len(hits)


class Guarantee(Stored, frozen=True):
    """A promise, and the threshold that keeps it with probability 1 − δ."""

    promise: Promise
    delta: float
    target: Count | None
    thresholds: tuple[float, ...] | None  # the list that was fixed for the tests
    threshold: float
    price: float | None = None  # on the reserve

    @property
    def abstains(self) -> bool:
        return self.promise.kind == "max_error"

    @property
    def is_proved(self) -> bool:
        """If not, the threshold is the safest there is, which still proves nothing."""
        return self.threshold != (-NEVER if self.promise.by_rank else NEVER)

    @property
    def gives_sets(self) -> bool:
        return self.promise.kind == "max_miss"

    def labels(self, scores: np.ndarray) -> np.ndarray:
        """Each row's label, whether or not it is answered."""
        if self.target is None:
            return scores.argmax(axis=1)
        lead, other = lead_of(scores, np.full(len(scores), self.target))
        return np.where(lead > self.threshold, self.target, other)

    def answers(self, scores: np.ndarray) -> np.ndarray:
        return lead_of(scores)[0] > self.threshold

    def answered(self, scores: np.ndarray) -> np.ndarray:
        """Each row's label, or −1 for "don't know"."""
        labels = self.labels(scores)
        return np.where(self.answers(scores), labels, -1) if self.abstains else labels

    def sets(self, scores: np.ndarray) -> np.ndarray:
        """For each row and class, whether the set has it. The best is always in."""
        scores = np.nan_to_num(scores / 2)
        chosen = scores - scores.max(axis=1, keepdims=True) > self.threshold / 2
        chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
        return chosen

    def price_on(self, batches: Iterable[Scored]) -> float:
        """The share answered, the mean size of a set, or the other of precision and recall."""
        total, n = 0, 0
        for scores, true, _ in batches:
            if self.target is None:
                values = self.sets(scores).sum(axis=1) if self.gives_sets else self.answers(scores)
            else:
                given, has = self.labels(scores) == self.target, true == self.target
                values = has[given] if self.promise.by_rank else given[has]
            total, n = total + int(values.sum()), n + len(values)
        return total / max(n, 1)

    def faults_on(self, batches: Iterable[Scored]) -> list[int]:
        """The wrong labels, the rows that break it, and the negative of those that keep it."""
        batches = list(batches)
        lead, hit = Leads.of(batches, self.promise, self.target)
        above = lead > self.threshold
        wrong = sum(np.sum(self.labels(b.scores) != b.true) for b in batches)
        broken = hit & ~above if self.promise.by_rank else above & ~hit
        return [int(wrong), int(broken.sum()), -int(np.sum(hit & above))]

    def sentences(self, name: str | None, about: str) -> list[str]:
        """The promise and its price. `name` spells its class."""
        claim, price = self.promise.claim(name), self.price or 0.0
        if not self.is_proved:
            return [f"The model answers nothing, since it is not proved that {claim}."]
        cost = {
            "max_error": f'it answers {percent(price)} of the reserve; the rest are "don\'t know"',
            "min_recall": f"{percent(price)} of the reserved rows with that label are right",
            "min_precision": f"it finds {percent(price)} of that class in the reserve",
            "max_miss": f"a set has {price:.2f} labels on average, on the reserve",
        }[self.promise.kind]
        return [f"Guarantee: on {about}, {claim}, {confidence(self.delta)}.", f"The price: {cost}."]


def lead_of(scores: np.ndarray, labels: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The lead of these labels, by default the best, over the best other one; and that other."""
    rows, others = np.arange(len(scores)), np.nan_to_num(scores / 2)  # so that none overflows
    labels = others.argmax(axis=1) if labels is None else labels
    own, others[rows, labels] = others[rows, labels], -np.inf
    other = others.argmax(axis=1)
    with np.errstate(over="ignore"):
        return np.nan_to_num(2 * (own - others[rows, other])), other


def by_rank(leads: Leads, risk: float, delta: float) -> float:
    """Just below the j-th lowest lead, for the greatest j with P(Binomial(n, risk) < j) ≤ δ.

    Without such a j it is −NEVER, which proves nothing.
    """
    ranked = np.sort(leads.lead[leads.hit])
    low, high = 0, len(ranked)
    while low < high:
        j = (low + high + 1) // 2
        low, high = (j, high) if holdout_bound(j - 1, len(ranked), delta) <= risk else (low, j - 1)
    if not low:
        return -NEVER
    lead = float(ranked[low - 1])
    return max(lead - _ROUNDING * max(abs(lead), _ROUNDING), -NEVER)


def by_tests(sets: list[Leads], thresholds: Iterable[float], risk: float, delta: float) -> float:
    """The last threshold to pass its hold-out test before one fails. No δ is divided."""
    passed = NEVER
    for threshold in thresholds:
        if not all(_passes(*leads.above(threshold), risk, delta) for leads in sets):
            break
        passed = threshold
    return passed


def by_twenty_tests(sets: list[Leads], risk: float, delta: float) -> float:
    """The rule of format 2, by which its models are audited: the laxest of 20 to pass at δ/20."""
    leads = np.sort(sets[0].lead)
    for threshold in -NEVER, *_just_above(leads[np.arange(1, 20) * len(leads) // 20]):
        if by_tests(sets, [threshold], risk, delta / 20) != NEVER:
            return threshold
    return NEVER


def thresholds_from(
    validation: Leads, promise: Promise, growth: float, delta: float
) -> tuple[float, ...]:
    """The list to test, strictest first, for a reserve of `growth` times as many rows.

    It begins where the bound is expected to be least, since the first failure ends the tests.
    """
    leads = validation.lead[validation.hit] if promise.is_about_a_class else validation.lead
    places = np.arange(_N_THRESHOLDS - 1, 0, -1) * len(leads) // _N_THRESHOLDS
    quantiles = _just_above(np.sort(leads)[places]) if len(leads) else []
    found = [*dict.fromkeys(quantiles), -NEVER]
    expected = [expected_bound(*validation.above(threshold), growth, delta) for threshold in found]
    return tuple(found[int(np.argmin(expected)) :])


def expected_bound(n_errors: float, n: float, growth: float, delta: float) -> float:
    """The hold-out bound of `growth` times these counts."""
    size = math.floor(n * growth)
    return holdout_bound(min(round(n_errors * growth), size), size, delta) if size else 1.0


def _passes(n_errors: int, n: int, risk: float, delta: float) -> bool:
    return n > 0 and holdout_bound(n_errors, n, delta) <= risk


def _just_above(leads: np.ndarray) -> list[float]:
    return [min(lead + _ROUNDING * abs(lead), NEVER) for lead in leads.tolist()]
