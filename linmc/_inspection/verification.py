"""`verify`: the audit of a model against its training data, and its verdict."""

from collections.abc import Iterator, Mapping
from typing import Unpack

from linmc._base.arguments import fraction
from linmc._base.frontend import BoundWarning, frontend, option, warn
from linmc._base.results import Result, Section
from linmc._certificates import NoBound
from linmc._inspection.audit import Audit
from linmc._inspection.subjects import HowToRead, read_for, record_of
from linmc._learners import Check
from linmc._model import Record, statements
from linmc._schema.features import Attributes, Indices, Tokens
from linmc._solvers import Job
from linmc._training import given, is_path, read_shares

_LAYOUT = "format", "delimiter", "decimal", "header", "encoding"


def verify(
    model: object,
    data: object,
    y: object = None,
    *,
    delta: float = 0.05,
    **reading: Unpack[HowToRead],
) -> "Verification":
    """Audit a model against its training data, as ``linmc verify`` does.

    It rebuilds the weights from the kept examples, checks every other example, and counts all that
    the bound and the guarantee rest on. With a reserve it also trains again.

    `model` is a `Model` or a fitted estimator of linmc. `data` and `y` are as for `train`; after a
    job on several machines, `data` is the list of their paths. The model remembers how they were
    read. The result has `verified`, `checks`, and `risk_bound` at `delta` or else a `reason`.
    """
    record, delta = record_of(model), fraction(option("delta"), delta)
    several = y is None and isinstance(data, list) and all(map(is_path, data))
    sources: list[object] = data if several and isinstance(data, list) and data else [data]
    stored, features = record.reading or {}, record.schema.features
    listed_by_file = (
        isinstance(features, Indices | Tokens | Attributes) and record.reading is not None
    )
    if listed_by_file and is_path(sources[0]):
        # Read afresh, as training did: reading like the model would hide a feature that was added.
        datasets = read_shares([*filter(is_path, sources)], stored | given(**reading))
        if datasets[0].schema.features != features:
            return Verification.failed("data", "the model was trained on other features", delta)
    else:
        layout = {name: stored[name] for name in _LAYOUT if name in stored and is_path(sources[0])}
        datasets = [read_for(record, one, y, {**layout, **reading}) for one in sources]
    with frontend().progress("Auditing") as update:
        audit = Audit(record, datasets, Job(report=lambda now: update(now.summary)))
        checks = audit.run()
    if checks[-1].passed and _is_weaker(audit.record, record, delta):
        excess = "it claims more than these data prove, once groups and copies are allowed for"
        if record.old_file:  # a release's file must verify, and is then given its true bound
            warn(BoundWarning(f"This model is from linmc 0.1, and {excess}. Train it again."))
        else:
            checks.append(Check("certificate", False, excess))
    return Verification(audit.record, checks, delta)


class Verification(Result):
    """The checks up to the first that failed, and what is proved if none did."""

    def __init__(self, record: Record | None, checks: list[Check], delta: float) -> None:
        self._record = record if checks[-1].passed else None
        self._checks, self._delta = checks, delta

    @classmethod
    def failed(cls, name: str, detail: str, delta: float) -> "Verification":
        return cls(None, [Check(name, False, detail)], delta)

    def __bool__(self) -> bool:
        return self._record is not None

    def _facts(self) -> Mapping[str, object]:
        record = self._record
        result: dict[str, object] = {
            "verified": bool(self),
            "risk_bound": None,
            "delta": self._delta,
        }
        if record:
            kept = len(record.solution.kept) if record.learner.keeps else None
            result |= {"examples": record.n_examples, "kept": kept}
            result |= statements.bounds(record, self._delta)
        else:
            result["reason"] = self._checks[-1].detail
        return result | {"checks": [check._asdict() for check in self._checks]}

    def _sections(self) -> Iterator[Section]:
        yield [f"{'ok' if c.passed else 'FAILED':<8}{c.name}: {c.detail}" for c in self._checks]
        if (record := self._record) is None:
            yield ["Not verified."]
            return
        yield [
            "The weights and the counts follow from these data. Verified.",
            *statements.guarantee_sentences(record),
            *statements.bound_sentences(record, self._delta),
            *statements.assumptions(record),
        ]


def _is_weaker(found: Record, stated: Record, delta: float) -> bool:
    ours, theirs = (
        1.0 if isinstance(one := record.proof.certificate, NoBound) else one.bound(delta)
        for record in (found, stated)
    )
    return ours > theirs or found.proof.guarantee != stated.proof.guarantee
