"""`evaluate`: a model's error on test data, and what that proves."""

import os
from collections.abc import Iterator, Mapping
from statistics import fmean
from typing import Unpack

import numpy as np

from linmc._base.arguments import fraction
from linmc._base.frontend import BoundWarning, DataWarning, option, warn
from linmc._base.labelled import Labelled
from linmc._base.messages import confidence, listed, percent, percent_up, plural, quoted, share_of
from linmc._base.results import Result, Section, TextTable
from linmc._certificates import (
    Cause,
    HoldOut,
    NoBound,
    Sampling,
    Tally,
    fingerprints,
    one_of_each,
    overlaps,
    would_show,
)
from linmc._inspection.pictures import check_picture
from linmc._inspection.subjects import HowToRead, encoded, read_for, record_of
from linmc._inspection.tested import Tested
from linmc._model import Counts, Record, class_table
from linmc._schema.groups import Groups
from linmc._training import columns_in_full, digest_for, hashable
from linmc.datasets import Dataset

_CLASSES_SHOWN = 60


def evaluate(
    model: object,
    data: object,
    y: object = None,
    *,
    delta: float = 0.05,
    plot: str | os.PathLike[str] | None = None,
    **reading: Unpack[HowToRead],
) -> "Evaluation":
    """Measure a model's error on held-out data, in all and by class, as ``linmc evaluate`` does.

    `model` is a `Model` or a fitted estimator of linmc. `data` and `y` are as for `train`, like
    the options that say how to read a file and what its groups are. `plot` names a PNG, SVG or PDF
    file for the confusion matrix, and for the curve that the model's guarantee lies on.

    The result has `error`, `holdout_bound`, which fails with probability `delta`, `by_class` and
    the other keys of the command's JSON.
    """
    record, delta = record_of(model), fraction(option("delta"), delta)
    if plot is not None:
        check_picture(plot, data)
    found = read_for(record, data, y, reading)
    tested = Tested(record, encoded(record, found))
    if unseen := tested.names[len(record.classes) :]:
        names = listed([quoted(name) for name in unseen], 20)
        warn(
            DataWarning(
                f"The model was not trained on these classes, so they all count as errors: {names}."
            )
        )
    independent = bool(reading.get("independent") or record.provenance.independent)
    certificate = _certificate(tested, found, independent)
    if isinstance(certificate, NoBound):
        warn(BoundWarning(f"There is no hold-out bound, because {certificate.reason}."))
    if plot is not None:
        from linmc._inspection.evaluation_plot import draw

        draw(tested, plot)
    return Evaluation(tested, certificate, delta, found.groups)


class Evaluation(Result):
    """The errors on some data. A class that the model never saw counts as one."""

    def __init__(
        self, tested: Tested, certificate: HoldOut | NoBound, delta: float, groups: Groups
    ) -> None:
        self._tested, self._delta = tested, delta
        self._n_groups = 0 if groups.codes is None else int(groups.codes.max()) + 1
        self._void = certificate.reason if isinstance(certificate, NoBound) else None
        self._bound = None if self._void else certificate.bound(delta)
        self._commonest = max(tested.by_class, key=lambda name: tested.by_class[name].true)
        self._baseline = 1 - tested.by_class[self._commonest].true / len(tested.best)
        self._macro_f1 = fmean(counts.scores()["f1"] for counts in tested.by_class.values())

    def _facts(self) -> Mapping[str, object]:
        tested, m, n_labels = self._tested, len(self._tested.sample), len(self._tested.best)
        result: dict[str, object] = {"examples": m, "error": tested.misses.sum() / n_labels}
        if tested.record.options.sequential:
            result |= {"positions": n_labels, "sequence_error": tested.wrong.mean()}
        result |= {"macro_f1": self._macro_f1, "baseline_error": self._baseline}
        if (answered := tested.answered) is not None:
            error = answered.mean() if len(answered) else None
            result |= {"coverage": len(answered) / m, "answered_error": error}
        if tested.sets:
            result |= dict(zip(("missed", "mean_set_size"), tested.sets, strict=True))
        if tested.by_type is not None:
            by_type = _records("type", tested.by_type)
            result["entities"] = _total(tested.by_type).scores() | {"by_type": by_type}
        result |= {"holdout_bound": self._bound, "bound_void": self._void, "delta": self._delta}
        result["unseen_classes"] = tested.names[len(tested.record.classes) :]
        return result | {"by_class": _records("class", tested.by_class)}

    def _sections(self) -> Iterator[Section]:
        tested, sample = self._tested, self._tested.sample
        facts = {"Error": share_of(int(tested.misses.sum()), len(tested.best), sample.position)}
        facts["Baseline"] = f"{percent(self._baseline)}, for always answering {self._commonest}"
        wrong = "are wrong"
        if tested.record.options.sequential:
            wrong = "have a wrong label"
            facts["Sequence error"] = share_of(int(tested.wrong.sum()), len(sample), sample.unit)
        facts["Hold-out bound"] = f"none, because {self._void}"
        if self._bound is not None:
            units = plural(sample.unit)
            about = (
                f"a new group's {units} {wrong} on average"
                if self._n_groups
                else f"new {units} {wrong}"
            )
            facts["Hold-out bound"] = (
                f"at most {percent_up(self._bound)} of {about}, {confidence(self._delta)}"
            )
        yield [TextTable.of(facts | self._on_the_guarantee() | self._on_the_classes())]
        yield self._assumptions() if self._bound is not None else []
        if tested.by_type:
            yield _table("type", "entities", tested.by_type)
        yield _table("class", plural(sample.position), tested.by_class)

    def _assumptions(self) -> list[str]:
        sketch, sample, found = self._tested.record.provenance.sketch, self._tested.sample, []
        if self._n_groups:
            found.append(
                f"In the bound the {self._n_groups:,} groups count alike, whatever their size."
            )
        if sketch is None or not would_show(sketch, len(sample)):
            found.append(
                f"The bound assumes that these are not training {plural(sample.unit)}, which linmc "
                "could not check."
            )
        return found

    def _on_the_guarantee(self) -> dict[str, str]:
        tested, guarantee = self._tested, self._tested.record.proof.guarantee
        if guarantee is None:
            return {}
        name = None if guarantee.target is None else tested.names[guarantee.target]
        facts = {"Promised": f"{guarantee.promise.claim(name)}, {confidence(guarantee.delta)}"}
        if (answered := tested.answered) is not None:
            facts["Answered"] = share_of(len(answered), len(tested.sample), "row")
            if len(answered):
                facts["Error if answered"] = share_of(int(answered.sum()), len(answered), "row")
        elif tested.sets:
            facts["Missed"] = (
                f"{percent(tested.sets[0])}, by sets of {tested.sets[1]:.2f} labels on average"
            )
        elif counts := tested.by_class.get(name or ""):
            precision, recall, _ = map(percent, counts.scores().values())
            facts["Found"] = f"a recall of {recall} and a precision of {precision}"
        return facts

    def _on_the_classes(self) -> dict[str, str]:
        facts = {"Macro F1": percent(self._macro_f1)}
        if (by_type := self._tested.by_type) is not None:
            precision, recall, f1 = map(percent, _total(by_type).scores().values())
            facts["Entity F1"] = f"{f1}, with a precision of {precision} and a recall of {recall}"
        return facts


def _certificate(tested: Tested, data: Dataset, independent: bool) -> HoldOut | NoBound:
    """The test data count by the rules of a reserve."""
    record, sample, trained = tested.record, tested.sample, tested.record.provenance
    prints, groups = fingerprints(hashable(sample, record.encoder).X), data.groups
    if _is_training_file(record, sample) or (
        trained.sketch is not None and overlaps(trained.sketch, prints)
    ):
        return NoBound.because(Cause.TRAINED_ON)
    if trained.is_grouped and groups.codes is None and not independent:
        return NoBound.because(Cause.UNGROUPED)
    labels = None if record.options.sequential else sample.labels
    groups = Groups() if independent and groups.unknown else groups
    X = columns_in_full(data.X, record.schema)
    sampling = Sampling.of(X, prints, labels, tested.names, groups, independent=independent)
    counted = one_of_each(np.arange(len(sample)), groups, np.random.RandomState(0))
    sets = sampling.sets(counted, counted[:0])[: 1 if trained.coarse else None]
    return sampling.fault or HoldOut(tuple(Tally.of(tested.wrong[counted][rows]) for rows in sets))


def _is_training_file(record: Record, sample: Labelled) -> bool:
    if (reserve := record.reserve) and reserve.n_examples == len(sample):
        sample = sample.take(reserve.training_rows)
    digests = [digest for size, digest in record.provenance.shares if size == len(sample)]
    return bool(digests) and digest_for(record, sample) in digests


def _total(counts: dict[str, Counts]) -> Counts:
    return Counts(*map(sum, zip((0, 0, 0), *counts.values(), strict=True)))


def _records(key: str, counts: dict[str, Counts]) -> list[dict[str, object]]:
    return [
        {key: name, "count": own.true, "errors": own.errors, "predicted": own.predicted}
        | own.scores()
        for name, own in counts.items()
    ]


def _table(key: str, units: str, counts: dict[str, Counts]) -> Section:
    if len(counts) <= _CLASSES_SHOWN:
        return [class_table(key, units, list(counts.items()))]
    worst = sorted(counts.items(), key=lambda pair: -pair[1].errors)[:_CLASSES_SHOWN]
    return [
        class_table(key, units, worst),
        f"These have the most errors. The JSON lists all {len(counts):,}.",
    ]
