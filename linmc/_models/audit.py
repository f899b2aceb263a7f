"""Checking a model against its training data, taking nothing that it says on trust."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

from linmc._models.auditor import Auditor, Check
from linmc._models.labelled import Labelled
from linmc._models.model import Model
from linmc._models.replay import Replay, check_encoder
from linmc._solvers.records import Job, Progress

__all__ = ["Check", "audit"]


def audit(
    model: Model, samples: list[Labelled], report: Callable[[Progress], None] | None = None
) -> list[Check]:
    """The checks, up to the first that fails. `samples` are the training files, as read."""
    checks = []
    for check in _checks(model, samples, Job(report=report)):
        checks.append(check)
        if not check.passed:
            break
    return checks


def _checks(model: Model, samples: list[Labelled], job: Job) -> Iterator[Check]:
    if model.options.average and not model.reserve:
        reason = "an averaged perceptron cannot be audited: it depends on all examples"
        yield Check("model", False, reason)
    if not model.converged and not model.reserve:
        yield Check("model", False, "training did not converge, so there is nothing to certify")

    sizes = [model.reserve.n_examples] if model.reserve else [size for size, _ in model.shares]
    spans = [slice(*span) for span in pairwise(accumulate(sizes, initial=0))]
    if [len(sample) for sample in samples] == [sum(sizes)] and len(sizes) > 1:
        samples = [samples[0].take(span) for span in spans]  # the files, joined into one
    if (given := [len(sample) for sample in samples]) != sizes:
        had, has = (" + ".join(f"{n:,}" for n in counts) for counts in (sizes, given))
        yield Check("data", False, f"the model was trained on {had} examples, not on {has}")
    if model.reserve:
        yield from Replay(model, model.reserve, samples[0], job).checks()
        return

    raw = samples[0]
    samples = [replace(s, X=model.encode(s.X)).stored(as_sparse=model.is_sparse) for s in samples]
    if [sample.digest for sample in samples] != [digest for _, digest in model.shares]:
        yield Check("data", False, "these are not the examples that the model was trained on")
    yield Check("data", True, f"the {sum(sizes):,} examples have the digest that the model holds")
    yield from check_encoder(model, raw, None)
    if (weight := model.example_weight) is not None:
        samples = [replace(s, weight=weight[span]) for s, span in zip(samples, spans, strict=True)]
    yield from Auditor(model, samples, job).checks()
