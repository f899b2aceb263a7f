"""What a model proves: a class for each kind of bound, and one for having none.

Each holds the counts behind its bound, and is stored as it stands. The audit counts again, by the
function that counted in training, and compares.
"""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from linmc._base.arguments import fraction
from linmc._base.frontend import BoundWarning, frontend, warn
from linmc._base.messages import counted, listed, quoted
from linmc._certificates.bounds import holdout_bound, mean_bound, risk_bound

Count = Annotated[int, Meta(ge=0, le=2**53)]
Size = Annotated[int, Meta(ge=1, le=2**53)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Advice(NamedTuple):
    purpose: str  # such as "For a bound"
    changes: Mapping[str, object] | None  # to the options of `train`, if that is all it takes

    def lines(self, also: Mapping[str, object]) -> list[str]:
        if self.changes is None:
            return [f"{self.purpose}."]
        return [f"{self.purpose}:", f"  {frontend().training_with({**self.changes, **also})}"]


class Stored(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of a model file. Its names are stored, and its types are checked on loading."""


class _Certificate(Stored, frozen=True, tag_field="method"):
    method: ClassVar[str | None]

    def bound(self, delta: float) -> float:
        """The error on new examples is at most this, with probability 1 − δ."""
        raise NotImplementedError

    def share_bound(self, delta: float) -> float | None:
        """The same for the expected share of wrong labels in an example, if that is bounded."""
        return None

    def remarks(self, unit: str) -> list[str]:
        """What the bound rests on and pays for, in sentences."""
        return []


class StableCompression(_Certificate, frozen=True, tag="campi-garatti"):
    """The model is a function of a few examples, and is right on all others."""

    method = "campi-garatti"

    n_distinct: Size
    n_kept: Count
    n_absent: Count  # labels that no kept example has: it took one more example to learn of each
    n_choices: Size  # values of C that could have been chosen; each gets an equal part of δ

    def bound(self, delta: float) -> float:
        size = min(self.n_kept + self.n_absent, self.n_distinct)
        return risk_bound(size, self.n_distinct, fraction("delta", delta) / self.n_choices)

    def remarks(self, unit: str) -> list[str]:
        found = [_rests_on(self.n_kept + self.n_absent, self.n_distinct, unit)]
        if self.n_choices > 1:
            found.append(f"The bound pays for the choice among {self.n_choices} values of C.")
        return found


class AgnosticCompression(_Certificate, frozen=True, tag="littlestone-warmuth"):
    """The model is a function of a few examples, however they were found, and errs on some."""

    method = "littlestone-warmuth"

    n_distinct: Size
    n_kept: Count
    n_absent: Count
    n_errors: Count

    def bound(self, delta: float) -> float:
        size = min(self.n_kept + self.n_absent, self.n_distinct)
        # An example that stands for an absent label is wrong or right as may be: count it twice.
        n_errors = min(self.n_errors, self.n_distinct - size)
        return risk_bound(size, self.n_distinct, delta, method=self.method, n_errors=n_errors)

    def remarks(self, unit: str) -> list[str]:
        return [_rests_on(self.n_kept + self.n_absent, self.n_distinct, unit)]


class Tally(Stored, frozen=True):
    """How a model does on some reserved examples."""

    n: Count
    n_errors: Count
    wrong_share: Share  # of an example's labels, on average

    def __post_init__(self) -> None:
        if self.n_errors > self.n:
            raise ValueError("it counts more errors than examples")

    @classmethod
    def of(cls, wrong: np.ndarray, n_spent: int = 0) -> "Tally":
        """From each example's share of wrong labels. `n_spent` more examples count as wrong."""
        n_errors = min(int(np.count_nonzero(wrong)) + n_spent, len(wrong))
        return cls(len(wrong), n_errors, float(wrong.mean()) if len(wrong) else 0.0)


Tallies = Annotated[tuple[Tally, ...], Meta(min_length=1)]
"""One for each set of rows that counts. A statement must hold on them all."""


class HoldOut(_Certificate, frozen=True, tag="hold-out"):
    """The reserve is a test set."""

    method = "hold-out"

    tallies: Tallies
    n_choices: Size = 1  # thresholds that could have changed the labels

    def bound(self, delta: float) -> float:
        delta = fraction("delta", delta) / self.n_choices
        return max(holdout_bound(t.n_errors, t.n, delta) if t.n else 1.0 for t in self.tallies)

    def share_bound(self, delta: float) -> float:
        return max(mean_bound(t.wrong_share, t.n, delta) if t.n else 1.0 for t in self.tallies)

    def remarks(self, unit: str) -> list[str]:
        return _about_copies(self.tallies, unit)


class PickToLearn(_Certificate, frozen=True, tag="pick-to-learn"):
    """Reserved examples that were wrong were trained on. The tallies count those as errors."""

    method = "pick-to-learn"

    tallies: Tallies

    def bound(self, delta: float) -> float:
        return max(risk_bound(t.n_errors, t.n, delta) if t.n else 1.0 for t in self.tallies)

    def remarks(self, unit: str) -> list[str]:
        picked = counted(self.tallies[0].n_errors, f"reserved {unit}")
        paid = f"The bound pays for {picked} that one fit or another got wrong."
        return [paid, *_about_copies(self.tallies, unit)]


class Cause(StrEnum):
    """Why there is no bound. The values are sentences about a subject; the names are stored."""

    GAP = "nothing was set aside to test it, and its duality gap is too wide for a proof without"
    UNCONVERGED = "the fit did not converge"
    ALL_EXAMPLES = "{} depends on all examples, not only on those kept"
    EMBEDDED = "nothing was set aside to test it, and embeddings vary too much for a proof without"
    ZERO_WEIGHT = "an example with a weight of zero can be wrong without being kept"
    GROUPS = "the rows come in groups, and a bound for new groups needs a reserve"
    UNKNOWN_GROUPS = "rows that share a value of {} may belong together"
    OVERSAMPLED = "most rows of the class {} have copies, as after oversampling"
    ORDERED = "the rows are in order of their labels, and {} gives that order away"
    PICKED = "its training examples were picked for being wrong, and so are not independent"
    RESERVED = "the bound is that of the model with its reserve"
    TRAINED_ON = "the model was trained on these data, or on many of their rows"
    UNGROUPED = "the training rows came in groups, and those of these rows are not given"
    STATED = "{}"


class NoBound(_Certificate, frozen=True, tag="none"):
    method = None

    cause: str
    subjects: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.cause not in Cause.__members__:
            raise ValueError(f"{quoted(self.cause)} is no known cause")

    @classmethod
    def because(cls, cause: Cause, *subjects: str) -> "NoBound":
        return cls(cause.name, subjects)

    @property
    def reason(self) -> str:
        cause = Cause[self.cause]
        are_names = cause in (Cause.UNKNOWN_GROUPS, Cause.OVERSAMPLED)
        return cause.format(listed([*map(quoted, self.subjects)] if are_names else self.subjects))

    def bound(self, delta: float) -> float:
        """A gap that proves nothing gives the trivial bound. Any other cause is an error."""
        fraction("delta", delta)
        if Cause[self.cause] is Cause.GAP:
            advice = "Use a reserve, as linmc.train does, agnostic=True, or a smaller tol."
            warn(BoundWarning(f"The risk bound is 1, since {self.reason}. {advice}"))
            return 1.0
        raise ValueError(f"The risk bound is void: {self.reason}. {self.remedy}".strip())

    @property
    def remedy(self) -> str:
        """For a caller in Python."""
        match Cause[self.cause]:
            case Cause.UNKNOWN_GROUPS:
                return "Name the groups, or say independent=True."
            case Cause.OVERSAMPLED:
                return "Drop the copies and weight the classes, or say independent=True."
            case Cause.ORDERED:
                return "Leave that column out, or say independent=True."
            case Cause.PICKED | Cause.RESERVED | Cause.STATED:
                return ""
        return "Set a reserve aside, as linmc.train and linmc.CertifiedClassifier do."

    def advice(self) -> list[Advice]:
        """The options that mend the cause, if there is also a reserve."""
        anyway = Advice("If the data are independent draws as they stand", {"independent": True})
        match Cause[self.cause]:
            case Cause.UNKNOWN_GROUPS:
                named = [
                    Advice(f"For a bound on new values of {quoted(name)}", {"group": name})
                    for name in self.subjects
                ]
                return [*named, anyway]
            case Cause.OVERSAMPLED:
                purpose = (
                    "For a bound, drop the copies from the data, and weight the classes instead"
                )
                return [Advice(purpose, None), anyway]
            case Cause.ORDERED:
                return [anyway]
        return [Advice("For a bound", {})]


Certificate = StableCompression | AgnosticCompression | HoldOut | PickToLearn | NoBound


def _rests_on(n_kept: int, n_distinct: int, unit: str) -> str:
    examples = counted(n_distinct, f"distinct {unit}")
    return f"Nothing was set aside: the model rests on {min(n_kept, n_distinct):,} of {examples}."


def _about_copies(tallies: Tallies, unit: str) -> list[str]:
    if not (n_copies := tallies[0].n - tallies[-1].n):
        return []
    return [f"The bound also holds without the {counted(n_copies, f'copied {unit}')} among those."]
