"""Opening the reserve: from a fitted model to its certificate and its guarantee."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from linmc._base.frontend import BoundWarning, warn
from linmc._certificates import guarantee as rules
from linmc._certificates.certificate import Certificate, HoldOut, PickToLearn, Tally
from linmc._certificates.guarantee import NEVER, Guarantee, Leads, NotProvedError, Promise
from linmc._certificates.outlook import Outlook
from linmc._certificates.reserve import Fitted, Reserve, Split


class Proof(NamedTuple):
    certificate: Certificate
    guarantee: Guarantee | None = None
    measured: Tally | None = None  # on the reserved examples that count


@dataclass(frozen=True)
class Prover:
    """Training and the audit both ask it, the latter about the stored weights."""

    fitted: Fitted
    reserve: Reserve
    delta: float

    def prove(self) -> Proof:
        """The proof. A promise that it cannot keep is an error, or for answers a warning."""
        promise = self.reserve.plan.promise
        tested = promise and not promise.by_rank
        proof = self.prove_with(self._thresholds if tested else None)
        if promise and proof.guarantee and not proof.guarantee.is_proved:
            reasons = " ".join(self._reasons(promise))
            if not proof.guarantee.abstains:
                raise NotProvedError(f"There is no model: {reasons}")
            warn(BoundWarning(f"The model answers nothing: {reasons}"))
        return proof

    def prove_with(self, thresholds: tuple[float, ...] | None) -> Proof:
        """The same, given the list of thresholds to test, and with no complaint."""
        fitted, plan, counted = self.fitted, self.reserve.plan, self._split.counted
        guarantee = self._guarantee(plan.promise, thresholds) if plan.promise else None
        n_choices, n_spent = 1, 0
        if guarantee and guarantee.target is not None:
            # The labels depend on the threshold. A rank's is a row, which counts as wrong.
            n_choices, n_spent = (len(thresholds), 0) if thresholds else (len(counted), 1)
            marks = [guarantee.labels(b.scores) != b.true for b in fitted.scored(counted)]
            wrong = np.concatenate(marks).astype(float)
        else:
            wrong = fitted.wrong(counted)
        certificate: Certificate
        if plan.rounds:
            picked = np.isin(counted, self.reserve.picked) | (wrong > 0)
            certificate = PickToLearn(tuple(Tally.of(picked[rows]) for rows in self._sets))
        else:
            certificate = HoldOut(tuple(Tally.of(wrong[r], n_spent) for r in self._sets), n_choices)
        return Proof(fitted.sampling.fault or certificate, guarantee, Tally.of(wrong))

    @cached_property
    def _split(self) -> Split:
        return self.reserve.plan.split(self.reserve.n_examples, self.fitted.sampling.groups)

    @cached_property
    def _sets(self) -> list[np.ndarray]:
        return self.fitted.sampling.sets(self._split.counted, self._split.training)

    def _guarantee(self, promise: Promise, thresholds: tuple[float, ...] | None) -> Guarantee:
        fitted, counted, risk = self.fitted, self._split.counted, promise.risk
        target = promise.target_in(fitted.classes)
        leads = Leads.of(fitted.scored(counted), promise, target)
        unseen = np.ones(len(counted), bool)
        if thresholds and not len(self._split.training):  # the list came from some of these rows
            unseen = ~np.isin(counted, self._validation_split.held_out)
        sets = [leads.within(rows & unseen) for rows in self._sets]
        if fitted.sampling.fault:
            threshold = -NEVER if promise.by_rank else NEVER
        elif promise.by_rank:
            threshold = min(rules.by_rank(leads, risk, self.delta) for leads in sets)
        elif thresholds is None:
            threshold = rules.by_twenty_tests(sets, risk, self.delta)
        else:
            threshold = rules.by_tests(sets, thresholds, risk, self.delta)
        guarantee = Guarantee(promise, self.delta, target, thresholds, threshold)
        return replace(guarantee, price=guarantee.price_on(fitted.scored(counted)))

    @cached_property
    def _validation_split(self) -> Split:
        """Of the training rows. A frozen model has none, and gives up some of its reserve."""
        rows = self._split.training if len(self._split.training) else self._split.held_out
        return self.reserve.plan.validation(rows, self.fitted.sampling.groups)

    @cached_property
    def _validation(self) -> tuple[Leads, float]:
        """The leads of a model that has not seen those rows; and how much larger the reserve is."""
        promise, (training, _, counted) = self.reserve.plan.promise, self._validation_split
        assert promise is not None
        frozen = not len(self._split.training)
        model = self.fitted if frozen else self.fitted.refitted(training)
        target = promise.target_in(model.classes) if promise.label in model.classes else None
        leads = Leads.of(model.scored(counted), promise, target)
        fresh = self.fitted.sampling.sets(counted, training[: 0 if frozen else None])[-1]
        lacks_class = promise.is_about_a_class and target is None
        growth = max(len(self._split.counted) - frozen * len(counted), 1) / len(counted)
        return leads.within(fresh & (not lacks_class)), growth

    @cached_property
    def _thresholds(self) -> tuple[float, ...]:
        promise, (leads, growth) = self.reserve.plan.promise, self._validation
        assert promise is not None
        return rules.thresholds_from(leads, promise, growth, self.delta)

    def _reasons(self, promise: Promise) -> list[str]:
        """Why the promise is not proved, and what could be."""
        if fault := self.fitted.sampling.fault:
            advice = [f"\n{line}" for one in fault.advice() for line in one.lines({})]
            return [f"nothing can be proved, since {fault.reason}.", *advice]
        outlook = Outlook.of(*self._validation, self._thresholds[0], promise, self.delta)
        n = len(self._split.counted)
        failure = f"the {n:,} reserved rows that count do not prove that {promise.claim()}."
        return [failure, *outlook.sentences(promise, self.reserve)]
