"""Checking a model against its training data, taking nothing that it says on trust.

Every count is made again by the functions that made it in training, from the stored weights.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
from msgspec import to_builtins
from msgspec.structs import replace as changed

from linmc._base.labelled import Labelled
from linmc._certificates import Guarantee, NoBound, Proof, Prover, digest, fingerprints
from linmc._features import Encoder
from linmc._inspection.refit import NOISE, check_by_refit
from linmc._inspection.replay import replay
from linmc._learners import Check, forbidden_pairs
from linmc._model import Record
from linmc._peers import Shares
from linmc._schema.groups import Groups
from linmc._solvers import Job
from linmc._training import (
    Trained,
    TrainingSet,
    digest_for,
    encode_like,
    hashable,
    labelled,
    plain_recipe,
)
from linmc.datasets import Dataset

_OTHER_DATA = Check("data", False, "these are not the examples that the model was trained on")


class Audit:
    """`datasets` are the training files, read like the model. `record` ends as they qualify it."""

    def __init__(self, record: Record, datasets: Sequence[Dataset], job: Job) -> None:
        self.record = replace(record, encoder=record.encoder and record.encoder.remembering())
        self._datasets = datasets
        self._job = replace(job, backend=record.learner.engine_for(record.solution))

    def run(self) -> list[Check]:
        """The checks, up to the first that fails."""
        checks = []
        for check in self._checks():
            checks.append(check)
            if not check.passed:
                break
        return checks

    def _checks(self) -> Iterator[Check]:
        record, reserve, learner = self.record, self.record.reserve, self.record.learner
        finished = record.solution.converged and learner.has_an_end
        certificate = record.proof.certificate
        if record.is_rounded and not reserve and not isinstance(certificate, NoBound):
            yield Check("certificate", False, "it states a bound that needs exact weights")
        if not finished and not reserve:
            averaged = "an averaged perceptron cannot be audited: it depends on all examples"
            unconverged = "training did not converge, so there is nothing to certify"
            yield Check("model", False, unconverged if learner.has_an_end else averaged)
        if record.options.forbidden != forbidden_pairs(record.options.constraints, record.classes):
            yield Check("model", False, "it forbids other transitions than its constraints do")

        raw = self._samples()
        sizes = [reserve.n_examples] if reserve else [size for size, _ in record.provenance.shares]
        if (given := [len(sample) for sample in raw]) != sizes:
            had, has = (" + ".join(f"{n:,}" for n in counts) for counts in (sizes, given))
            yield Check("data", False, f"the model was trained on {had} examples, not on {has}")
        if (groups := self._groups()) is None:
            yield Check(
                "data", False, f"they lack the column of groups, {record.provenance.group!r}"
            )
            return
        data = TrainingSet(
            raw[0],
            record.schema,
            record.reading,
            groups,
            record.provenance.independent,
            embedding=record.embedding,
        )
        if record.old_rules:
            data = replace(data, groups=Groups(), independent=True)
        if reserve and not np.array_equal(
            reserve.plan.split(sizes[0], data.groups).held_out, reserve.rows
        ):
            yield Check(
                "reserve", False, f"its rows are not those that the seed {reserve.plan.seed} draws"
            )

        trained = self._with_stored_weights(data, raw)
        yield self._check_data(trained)
        if record.encoder:
            options = record.options  # a recipe that was chosen is the replay's to check
            recipe = plain_recipe(options) if options.plain else record.encoder.recipe
            fresh = Encoder.of(data.cells, data.schema, recipe, trained.rows, data.embedding)
            if options.max_size is not None:
                fresh = fresh.keeping(fresh.shared_with(record.encoder))
            same = alike(fresh.to_json(), record.encoder.to_json())
            verdict = "the stored" if same else "another"
            yield Check(
                "features", same, f"the training rows alone give {verdict} encoding of columns"
            )
        if finished and (record.is_rounded or record.embedding):
            yield check_by_refit(trained)
        elif finished:
            yield from learner.audit(record.solution, trained.examples, self._job)
        yield from self._check_counts(trained)
        if reserve:
            yield from replay(trained, reserve, audited=finished)
        if record.old_rules:
            self._apply_todays_rules(trained, groups)

    def _samples(self) -> list[Labelled]:
        """One for each file that was trained on, even if they have since been joined."""
        samples = [labelled(data, self.record.classes) for data in self._datasets]
        sizes = [size for size, _ in self.record.provenance.shares]
        if [len(sample) for sample in samples] == [sum(sizes)] and len(sizes) > 1:
            return [
                samples[0].take(slice(*span)) for span in pairwise(accumulate(sizes, initial=0))
            ]
        return samples

    def _groups(self) -> Groups | None:
        stated, found = self.record.provenance, self._datasets[0].groups
        if stated.groups is not None:
            return Groups.of(stated.groups) if found.codes is None or found.guessed else found
        if stated.group is not None:
            candidates = (stated.group,) * stated.group_guessed
            return None if found.codes is None else Groups(found.codes, stated.group, candidates)
        return Groups() if stated.independent else found

    def _with_stored_weights(self, data: TrainingSet, raw: list[Labelled]) -> Trained:
        record = self.record
        rows = record.reserve.training_rows if record.reserve else None
        parts = [encode_like(record, sample, rows) for sample in raw]
        samples, whole = [part.sample for part in parts], Shares([part.whole for part in parts])
        if (weight := record.provenance.example_weight) is not None:
            weights = np.split(weight, np.cumsum([len(sample) for sample in samples])[:-1])
            samples = [replace(s, weight=w) for s, w in zip(samples, weights, strict=True)]
        prints = whole.each(lambda part: fingerprints(hashable(part, record.encoder).X))
        return Trained(record, data, rows, Shares(samples), whole, prints, self._job)

    def _check_data(self, trained: Trained) -> Check:
        record, stated, samples = self.record, self.record.provenance, trained.examples.parts
        if (
            tuple((len(sample), digest(hashable(sample, record.encoder))) for sample in samples)
            != stated.shares
        ):
            return _OTHER_DATA
        if reserve := record.reserve:
            reserved = trained.whole.parts[0].take(reserve.rows)
            if digest_for(record, reserved) != stated.reserved_digest:
                return _OTHER_DATA
        if any(sample.classes.tolist() != record.classes.tolist() for sample in samples):
            return Check("data", False, "the model has other classes than its training rows")
        if record.reading is not None and record.options.balanced == (
            stated.example_weight is None
        ):
            return Check("data", False, "the examples have other weights than the options give")
        return Check("data", True, f"the {record.n_examples:,} examples have the model's digest")

    def _check_counts(self, trained: Trained) -> Iterator[Check]:
        record, stated, reserve = self.record, self.record.proof, self.record.reserve
        found = _proof(trained)
        if reserve and stated.measured and found.measured:
            if not alike(stated.measured, found.measured):
                wrong = f"{found.measured.n_errors:,} of {found.measured.n:,}"
                yield Check(
                    "reserve", False, f"the weights err on {wrong} examples, which is not as stated"
                )
            wrong = f"{stated.measured.n_errors:,} of the {stated.measured.n:,} examples that count"
            yield Check("reserve", True, f"{wrong} are wrong, as stated")
        # A model may claim less than it could.
        same = isinstance(stated.certificate, NoBound) or alike(
            stated.certificate, found.certificate
        )
        detail = f"its counts are {'right' if same else 'wrong'}"
        if not same and isinstance(found.certificate, NoBound):
            detail = f"it states a bound, though {found.certificate.reason}"
        yield Check("certificate", same, detail)
        if stated.guarantee:
            if record.embedding and _near(stated.guarantee, found.guarantee):
                stated = stated._replace(guarantee=found.guarantee)
            same = alike(stated.guarantee, found.guarantee)
            verdict = "gives" if same else "does not give"
            yield Check("guarantee", same, f"the reserve {verdict} the stated threshold and price")
        if not record.old_rules:
            again = trained.completed(stated, reserve, record.delta)
            if not alike(
                *([r.summary, r.provenance.coarse, r.provenance.sketch] for r in (record, again))
            ):
                yield Check(
                    "report", False, "its counts by class, or its sketch of the rows, are false"
                )
        elif record.summary:
            yield Check("report", False, "a model of its format has no such counts")

    def _apply_todays_rules(self, trained: Trained, groups: Groups) -> None:
        """Its split ignored any groups, and its counts any copies."""
        data = replace(trained.data, groups=Groups(candidates=groups.candidates), independent=False)
        stated, today = self.record.proof, _proof(replace(trained, data=data))
        certificate = (
            stated.certificate if isinstance(stated.certificate, NoBound) else today.certificate
        )
        guarantee = stated.guarantee if alike(stated.guarantee, today.guarantee) else None
        self.record = replace(self.record, proof=Proof(certificate, guarantee, stated.measured))


def _proof(trained: Trained) -> Proof:
    reserve, guarantee = trained.record.reserve, trained.record.proof.guarantee
    if reserve is None:
        return trained.compression()
    if guarantee is None:
        return Prover(trained, reserve, trained.record.delta).prove_with(None)
    return Prover(trained, reserve, guarantee.delta).prove_with(guarantee.thresholds)


def _near(stated: Guarantee, found: Guarantee | None) -> bool:
    """A threshold may be a row's lead, and then moves with the last bits of its embedding."""
    if found is None or not math.isclose(stated.threshold, found.threshold, abs_tol=NOISE / 10):
        return False
    return alike(changed(stated, threshold=found.threshold), found)


def alike(a: object, b: object) -> bool:
    """Whether two records are equal, but for rounding."""
    return _alike(*(to_builtins(value, enc_hook=np.ndarray.tolist) for value in (a, b)))


def _alike(a: object, b: object) -> bool:
    if a == b:
        return True
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-10, abs_tol=1e-300)
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_alike(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_alike, a, b))
    return False
