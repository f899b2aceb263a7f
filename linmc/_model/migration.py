"""From the description in a file of format 1 or 2 to that of today."""

from msgspec import Struct, convert, to_builtins

from linmc._certificates import (
    NEVER,
    AgnosticCompression,
    Cause,
    Certificate,
    Guarantee,
    HoldOut,
    NoBound,
    PickToLearn,
    Promise,
    ReservePlan,
    StableCompression,
    Tally,
)
from linmc._model.description import ReserveDescription


class _OldCertificate(Struct):
    n_examples: int
    n_kept: int
    n_absent: int
    n_choices: int
    approximate: bool
    void: str | None
    n_errors: int | None = None

    def today(self) -> Certificate:
        counts = self.n_examples, self.n_kept, self.n_absent
        if self.void:
            return NoBound.because(Cause.STATED, self.void)
        if self.approximate:  # that bound took a soft margin for its optimum, and could be false
            return NoBound.because(Cause.GAP)
        if self.n_errors is None:
            return StableCompression(*counts, self.n_choices)
        return AgnosticCompression(*counts, self.n_errors)


class _OldPlan(Struct):
    share: float
    rounds: int
    max_error: float | None
    delta: float
    seed: int


class _OldReserve(Struct):
    plan: _OldPlan
    n_examples: int
    n_fits: int
    n_errors: int
    wrong_share: float
    threshold: str | None
    n_answered: int | None
    digest: str | None
    void: str | None

    def today(self, n: int, n_picked: int) -> dict[str, object]:
        old, measured = self.plan, Tally(n, self.n_errors, self.wrong_share)
        promise = None if old.max_error is None else Promise("max_error", old.max_error)
        plan = ReservePlan(old.share, old.rounds, promise, old.seed, plain_seed=True)
        certificate: Certificate = HoldOut((measured,))
        if self.void:
            certificate = NoBound.because(Cause.STATED, self.void)
        elif old.rounds:
            certificate = PickToLearn((Tally(n, n_picked, n_picked / n),))
        guarantee = None
        if promise:
            threshold = min(max(float(self.threshold or ""), -NEVER), NEVER)
            guarantee = Guarantee(
                promise, old.delta, None, None, threshold, (self.n_answered or 0) / n
            )
        reserve = ReserveDescription(plan, self.n_examples, self.n_fits, self.digest, measured)
        return {"certificate": certificate, "guarantee": guarantee, "reserve": reserve}


def migrated(description: object, picked_in: list[int]) -> dict[str, object]:
    """`picked_in` is that tensor, which has an entry for each reserved example."""
    found = convert(description, dict[str, object])
    changes: dict[str, object] = {
        "certificate": convert(found["certificate"], _OldCertificate).today()
    }
    if reserve := convert(found.get("reserve"), _OldReserve | None):
        changes = reserve.today(len(picked_in), sum(map(bool, picked_in)))
    return found | to_builtins(changes) | {"old_rules": True}
