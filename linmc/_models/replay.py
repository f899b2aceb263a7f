"""The audit of a model with a reserve: all its training is done again, round by round.

That a model is near an optimum is not enough here, since within the tolerance it could have been
moved to suit the reserve.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from linmc._base.messages import counted
from linmc._models.auditor import EXACT, Auditor, Check, distance, engine_for
from linmc._models.labelled import Labelled
from linmc._models.model import Model
from linmc._models.preparation import Prepared, marks_of, prepare
from linmc._models.reserve import Reserve
from linmc._models.training import train
from linmc._solvers.records import Job


def check_encoder(model: Model, raw: Labelled, rows: np.ndarray | None) -> Iterator[Check]:
    """Whether these rows alone give the model's encoder, if it has one."""
    if model.schema and model.encoder:
        from linmc._features import Encoder

        fresh = Encoder.fit(raw.X, model.schema, rows=rows, scale=model.options.scale)
        same = _alike(fresh.to_json(), model.encoder.to_json())
        verdict = "the stored" if same else "another"
        yield Check("features", same, f"the training rows alone give {verdict} encoding of columns")


class Replay:
    """`raw` is the whole sample, as it was read."""

    def __init__(self, model: Model, reserve: Reserve, raw: Labelled, job: Job) -> None:
        self.model, self.reserve, self.job = model, reserve, job
        self.options = replace(model.options, backend=engine_for(model))
        self.rows, self.raw = reserve.training_rows(), raw

    def checks(self) -> Iterator[Check]:
        model, reserve, rows = self.model, self.reserve, self.rows
        n, plan = len(reserve.rows), reserve.plan
        if not np.array_equal(plan.draw(reserve.n_examples), reserve.rows):
            yield Check("reserve", False, f"its rows are not those that the seed {plan.seed} draws")
        last = self._prepare(rows, stored=True)
        sample, reserved = (
            replace(last.sample, weight=model.example_weight),
            last.whole.take(reserve.rows),
        )
        if model.shares != ((len(rows), sample.digest),) or reserve.digest != model.digest_of(
            reserved
        ):
            yield Check("data", False, "these are not the examples that the model was trained on")
        if sample.classes.tolist() != model.classes.tolist():
            yield Check("data", False, "the model has other classes than its training rows")
        yield Check("data", True, f"the {len(self.raw):,} examples have the model's digests")
        yield from check_encoder(model, self.raw, rows)

        audited = model.converged and not model.options.average
        if audited:
            yield from Auditor(model, [sample], self.job).checks()
        elif not model.certificate.void:
            yield Check("certificate", False, "it claims a bound from the examples kept")
        yield from self._counts(reserved)

        fresh, wrong = self._fit(replace(last, sample=sample))
        off = distance(fresh.weights, model.weights)
        source = f"a fresh fit on the {len(rows):,} training examples"
        if exact := off <= EXACT:
            yield Check("replay", True, f"{source} gives the same weights (off by {off:.1e})")
        else:
            # Another machine, or a run that was resumed, stops elsewhere within the tolerance.
            near = audited and _by_chance(wrong.sum() - reserve.n_errors, reserve.n_errors)
            detail = f"(off by {off:.1e}), which err on {wrong.sum():,} of the {n:,} reserved"
            yield Check("replay", near, f"{source} gives other weights {detail}")
        if plan.rounds:
            yield self._rounds(exact)

    def _counts(self, reserved: Labelled) -> Iterator[Check]:
        """What the stored weights do on the reserve."""
        stated, marks = self.reserve, marks_of(self.model, reserved)
        found, n = stated.counted(marks), len(stated.rows)
        if found.n_errors != stated.n_errors:
            detail = f"{found.n_errors:,} of its examples are wrong, not {stated.n_errors:,}"
            yield Check("reserve", False, detail)
        if not _alike(found.wrong_share, stated.wrong_share):
            yield Check("reserve", False, "its stated share of wrong labels is false")
        if found.n_answered != stated.n_answered or not _alike(found.threshold, stated.threshold):
            yield Check("reserve", False, "it does not give the stated threshold for answering")
        unpicked = np.isin(stated.picked_in, (0, stated.n_fits))
        last = stated.picked_in == stated.n_fits
        early = last.any() and stated.n_fits <= stated.plan.rounds
        if early or not np.array_equal(last, unpicked & (marks.wrong > 0)):
            yield Check("reserve", False, "the examples picked last are not those that are wrong")
        yield Check(
            "reserve", True, f"{stated.n_errors:,} of its {n:,} examples are wrong, as stated"
        )

    def _rounds(self, exact: bool) -> Check:
        """Whether each earlier fit got wrong just the examples that were picked after it."""
        reserve, n_differing = self.reserve, 0
        for fit in range(1, reserve.n_fits):
            wrong = self._fit(self._prepare(reserve.training_rows(fit)))[1]
            unpicked = (reserve.picked_in == 0) | (reserve.picked_in >= fit)
            n_differing += int(np.sum((wrong & unpicked) != (reserve.picked_in == fit)))
            if n_differing and (exact or not _by_chance(n_differing, len(reserve.picked))):
                return Check("rounds", False, f"fit {fit} picks other examples than those stated")
        how = f"all but {n_differing:,} of the" if n_differing else "the"
        picks = counted(len(reserve.picked), "stated pick")
        detail = f"{counted(reserve.n_fits, 'fit')} gave {how} {picks}"
        return Check("rounds", True, detail)

    def _prepare(self, rows: np.ndarray, stored: bool = False) -> Prepared:
        """With `stored`, by the model's own encoder, which a fresh one equals only to rounding."""
        model, raw, schema = self.model, self.raw, self.model.schema
        if stored and model.encoder:
            raw, schema = replace(raw, X=model.encoder.transform(raw.X, warn=lambda _: None)), None
        given = model.example_weight
        if given is not None and len(given) == len(self.rows):
            weight = np.ones(len(raw))
            weight[self.rows] = given
            if model.options.balanced and model.class_weight is not None:  # each fit has its own
                by_class = model.class_weight.take(raw.y[self.rows], mode="clip")
                weight[self.rows] /= np.where(by_class > 0, by_class, 1)
            raw = replace(raw, weight=weight)
        return prepare(raw, schema, self.options, rows, as_sparse=model.is_sparse)

    def _fit(self, prepared: Prepared) -> tuple[Model, np.ndarray]:
        """A fresh model, and which reserved examples it gets wrong."""
        model = train(prepared.sample, self.options, self.job)[0]
        return model, marks_of(model, prepared.whole.take(self.reserve.rows)).wrong > 0


def _by_chance(difference: int, count: int) -> bool:
    """Whether two counts differ by no more than a count does from one sample to another."""
    return bool(difference <= max(1, math.sqrt(count)))


def _alike(a: object, b: object) -> bool:
    """Whether two pieces of JSON are equal, but for rounding."""
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-10, abs_tol=1e-300)
    if a == b:
        return True
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_alike(a[key], b[key]) for key in a)
    return (
        isinstance(a, list) and isinstance(b, list) and len(a) == len(b) and all(map(_alike, a, b))
    )
