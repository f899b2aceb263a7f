"""`explain`: why one example got its label. A row is a sequence of length 1."""

import os
from collections.abc import Iterator, Mapping
from typing import Unpack

import numpy as np
from scipy import sparse

from linmc._base.arguments import integer
from linmc._base.frontend import option
from linmc._base.messages import counted
from linmc._base.results import Result, Section, TextTable
from linmc._base.sequences import Sequences, offsets
from linmc._certificates import lead_of
from linmc._inspection.contributions import (
    Contribution,
    Effect,
    difference,
    of_embeddings,
    of_features,
    of_numbers,
)
from linmc._inspection.pictures import check_picture
from linmc._inspection.subjects import HowToRead, read_for, record_of
from linmc._model import Record, features_of

_SHOWN = 15


def explain(
    model: object,
    data: object,
    row: int = 0,
    *,
    plot: str | os.PathLike[str] | None = None,
    **reading: Unpack[HowToRead],
) -> "Explanation":
    """Show why an example got its label and not the runner-up, as ``linmc explain`` does.

    `model` is a `Model` or a fitted estimator of linmc, `data` is as for `train` and may lack
    labels, and `row` counts its examples from 0. `plot` names a PNG, SVG or PDF file for the
    contributions and the curves of the weightiest columns. The rest say how to read a file.

    The result has `label`, `rival`, `lead` and `contributions`, which sum to the lead. Each is a
    feature's value times the difference between its two weights. A column of numbers has one,
    curve included, and its `cell`. So has a text's embedding, without a cell.
    """
    record = record_of(model)
    if plot is not None:
        check_picture(plot, data)
    found = read_for(record, data, None, reading, every_row=True)
    row = integer(option("row"), row, 0)
    if row >= (size := found.n_examples):
        examples = counted(size, record.kind.unit)
        raise ValueError(f"The data have {examples}, so {option('row')} goes from 0 to {size - 1}.")
    line = None if found.lines is None else int(found.lines[row])
    explanation = Explanation(record, found.X[row : row + 1], row, line)
    if plot is not None:
        explanation._draw(plot)
    return explanation


class Explanation(Result):
    """A label's lead over its rival, split among the features, the largest in size first."""

    def __init__(self, record: Record, raw: object, row: int, line: int | None) -> None:
        X = features_of(record, raw)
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
            *of_features(record, rows, label, rival),
            *_transitions(record, label, rival, names),
        ]
        self._effects: list[Effect] = []
        if record.encoder:
            weights = difference(record, label[0], rival[0], np.arange(len(record.encoder.owners)))
            self._terms += of_embeddings(record, rows, label[0], rival[0])
            for term, effect in of_numbers(record.encoder, raw, rows, weights):
                self._terms.append(term)
                self._effects += [effect] if effect else []
        self._effects.sort(key=lambda effect: -abs(effect.term.contribution))
        self._terms.sort(key=lambda term: -abs(term.contribution))
        self._labels = [[names[number] for number in word] for word in (label, rival)]

    def _facts(self) -> Mapping[str, object]:
        label, rival = (
            word if self._record.options.sequential else word[0] for word in self._labels
        )
        terms = [{k: v for k, v in t._asdict().items() if v is not None} for t in self._terms]
        return {"label": label, "rival": rival, "lead": self._lead, "contributions": terms}

    def _sections(self) -> Iterator[Section]:
        line = "" if self._line is None else f", on line {self._line}"
        facts = {self._record.kind.unit.title(): f"{self._row}{line}"}
        facts |= dict(zip(("Label", "Runner-up"), map(" ".join, self._labels), strict=True))
        yield [TextTable.of(facts | {"Lead": f"{self._lead:.4g}{self._remark}"})]
        shown, rest = self._terms[:_SHOWN], self._terms[_SHOWN:]
        rows = [[name, cell or f"{x:.4g}", f"{part:+.4f}"] for name, x, part, cell in shown]
        if rest:
            rows.append([f"({len(rest):,} more)", "", f"{sum(t.contribution for t in rest):+.4f}"])
        yield [TextTable(["feature", "value", "contribution"], rows)]
        yield ["A positive contribution speaks for the label, a negative one for the runner-up."]

    def _draw(self, path: str | os.PathLike[str]) -> None:
        from linmc._inspection.explanation_plot import draw

        draw(self._terms, self._effects, [" ".join(word) for word in self._labels], path)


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
