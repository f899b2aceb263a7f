"""`explain`: why one example got its label. A row is a sequence of length 1."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, Unpack

import numpy as np
from scipy import sparse

from linmc._base.arguments import integer
from linmc._base.frontend import option
from linmc._base.messages import counted
from linmc._base.results import Result, Section, TextTable
from linmc._base.sequences import Sequences, offsets
from linmc._certificates import lead_of
from linmc._inspection.subjects import HowToRead, read_for, record_of
from linmc._model import Record, features_of

_SHOWN = 15


class Contribution(NamedTuple):
    feature: str
    value: float
    contribution: float  # the value × (its weight for the label − its weight for the rival)


def explain(
    model: object, data: object, row: int = 0, **reading: Unpack[HowToRead]
) -> "Explanation":
    """Show why an example got its label and not the runner-up, as ``linmc explain`` does.

    `model` is a `Model` or a fitted estimator of linmc, `data` is as for `train` and may lack
    labels, and `row` counts its examples from 0. The other options say how to read a file.

    The result has `label`, `rival`, `lead` and `contributions`, which sum to the lead. Each is a
    feature's value times the difference between its two weights.
    """
    record = record_of(model)
    found, row = read_for(record, data, None, reading), integer(option("row"), row, 0)
    if row >= (size := found.n_examples):
        examples = counted(size, record.kind.unit)
        raise ValueError(f"The data have {examples}, so {option('row')} goes from 0 to {size - 1}.")
    line = None if found.lines is None else int(found.lines[row])
    return Explanation(record, features_of(record, found.X[row : row + 1]), row, line)


class Explanation(Result):
    """A label's lead over its rival, split among the features, the largest in size first."""

    def __init__(
        self, record: Record, X: Sequences | sparse.csr_matrix, row: int, line: int | None
    ) -> None:
        self._record, self._row, self._line, self._remark = record, row, line, ""
        names, guarantee = record.spelt(), record.proof.guarantee
        (label, rival), ((best, second),), _ = record.predictor.rank(X, 2)
        if second == -np.inf:
            raise ValueError("The constraints allow only one list of labels for this sequence.")
        self._lead = float(best - second)
        if guarantee:
            scores = record.predictor.from_tables(X, lambda table: table)
            label = guarantee.labels(scores)
            (self._lead,), rival = lead_of(scores, label)
            if guarantee.answered(scores)[0] < 0:
                self._remark = ", which is too little: predict answers ?"
            elif self._lead < 0:
                self._remark = ": the guarantee's threshold outweighs the scores"
        rows = sparse.csr_matrix(X.rows if isinstance(X, Sequences) else X)
        self._terms = [
            *_features(record, rows, label, rival),
            *_transitions(record, label, rival, names),
        ]
        self._terms.sort(key=lambda term: -abs(term.contribution))
        self._labels = [[names[number] for number in word] for word in (label, rival)]

    def _facts(self) -> Mapping[str, object]:
        label, rival = (
            word if self._record.options.sequential else word[0] for word in self._labels
        )
        terms = [term._asdict() for term in self._terms]
        return {"label": label, "rival": rival, "lead": self._lead, "contributions": terms}

    def _sections(self) -> Iterator[Section]:
        line = "" if self._line is None else f", on line {self._line}"
        facts = {self._record.kind.unit.title(): f"{self._row}{line}"}
        facts |= dict(zip(("Label", "Runner-up"), map(" ".join, self._labels), strict=True))
        yield [TextTable.of(facts | {"Lead": f"{self._lead:.4g}{self._remark}"})]
        shown, rest = self._terms[:_SHOWN], self._terms[_SHOWN:]
        rows = [[name, f"{value:.4g}", f"{part:+.4f}"] for name, value, part in shown]
        if rest:
            rows.append([f"({len(rest):,} more)", "", f"{sum(t.contribution for t in rest):+.4f}"])
        yield [TextTable(["feature", "value", "contribution"], rows)]
        yield ["A positive contribution speaks for the label, a negative one for the runner-up."]


def _features(
    record: Record, rows: sparse.csr_matrix, label: np.ndarray, rival: np.ndarray
) -> Iterator[Contribution]:
    names, weights = record.feature_names, record.predictor.by_class
    for position in np.flatnonzero(label != rival):
        prefix = f"position {position}: " if record.options.sequential else ""
        row, difference = rows[position], weights[label[position]] - weights[rival[position]]
        for column, value in zip(row.indices.tolist(), row.data.tolist(), strict=True):
            name = names[column] if names else f"x{column}"
            yield Contribution(prefix + name, value, value * float(difference[column]))
        if record.options.fit_intercept:
            yield Contribution(f"{prefix}(intercept)", 1.0, float(difference[-1]))


def _transitions(
    record: Record, label: np.ndarray, rival: np.ndarray, classes: list[str]
) -> Iterator[Contribution]:
    """A pair's value is how much more the label has of it than the rival."""
    if (weights := record.predictor.transitions) is None:
        return
    ours, theirs = (
        np.bincount(pairs_of(record, word, offsets([len(word)]))[1], minlength=weights.size)
        for word in (label, rival)
    )
    surplus = (ours - theirs).reshape(weights.shape).astype(float)
    for before, after in np.argwhere(surplus):
        value, name = float(surplus[before, after]), f"{classes[before]} -> {classes[after]}"
        yield Contribution(name, value, value * float(weights[before, after]))


def pairs_of(
    record: Record, labels: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of neighbouring labels that Ψ counts: the sequence of each, and its number."""
    k = len(record.classes)
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    keys = ((owners[1:] * k + labels[:-1]) * k + labels[1:])[owners[1:] == owners[:-1]]
    return np.divmod(np.unique(keys) if record.options.transitions == "presence" else keys, k * k)
