"""`suspects`: the examples whose labels look most wrong."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Unpack

import numpy as np

from linmc._base.arguments import integer
from linmc._base.frontend import option
from linmc._base.labelled import Labelled
from linmc._base.messages import counted
from linmc._base.results import Result, Section, TextTable
from linmc._inspection.explanation import pairs_of
from linmc._inspection.prediction import Answer, spelt
from linmc._inspection.subjects import HowToRead, encoded, read_for, record_of
from linmc._model import Record
from linmc._schema.features import TEXT, Table
from linmc._schema.frames import is_pandas
from linmc.datasets import Dataset

_TEXT_SHOWN = 80


class Suspect(NamedTuple):
    row: int
    line: int | None
    label: Answer
    suggested: Answer
    margin: float


def suspects(
    model: object, data: object, y: object = None, top: int = 20, **reading: Unpack[HowToRead]
) -> "Suspects":
    """List the `top` examples whose labels look most wrong, as ``linmc suspects`` does.

    `model` is a `Model` or a fitted estimator of linmc. `data` and `y` are as for `train`, and
    may be the training data. The other options say how to read a file.

    The result's `suspects` each have a `row`, `line`, `label`, `suggested` and `margin`, which is
    the score of the label less that of the best other. The least margins come first, and before
    them labels that the model never saw.
    """
    record = record_of(model)
    return Suspects(record, read_for(record, data, y, reading), integer(option("top"), top))


class Suspects(Result):
    """Examples, from the least margin up."""

    def __init__(self, record: Record, data: Dataset, top: int) -> None:
        sample = encoded(record, data)
        names, (margins, rivals) = record.spelt(sample.classes), _margins(record, sample)
        labels, suggested = (spelt(names, some, sample.X) for some in (sample.labels, rivals))
        rows = np.argsort(margins, kind="stable")[:top].tolist()
        lines = [None] * len(sample) if data.lines is None else data.lines
        numbers = range(len(sample)) if data.rows is None else data.rows  # some may lack a label
        self._found = [
            Suspect(numbers[i], lines[i], labels[i], suggested[i], margins[i]) for i in rows
        ]
        self._texts = _texts(data, rows)
        self._doubted = f"{np.count_nonzero(margins < 0):,} of {counted(len(sample), sample.unit)}"

    def _facts(self) -> Mapping[str, object]:
        return {"suspects": [suspect._asdict() for suspect in self._found]}

    def _sections(self) -> Iterator[Section]:
        header = [*Suspect._fields]
        rows = [
            [
                row,
                line or "-",
                *_contrast(label, other),
                "unseen" if by == -math.inf else f"{by:+.3f}",
            ]
            for row, line, label, other, by in self._found
        ]
        if self._texts:
            header = [*header, "text"]
            rows = [[*a, b] for a, b in zip(rows, self._texts, strict=True)]
        yield [TextTable(header, rows, left=len(header))]
        yield [
            f"The model prefers another label for {self._doubted}: those with a negative margin."
        ]


def _margins(record: Record, sample: Labelled) -> tuple[np.ndarray, np.ndarray]:
    """Each example's lead over its best rival, and the rivals' labels, all in one array.

    The lead is −inf where the model does not know the label.
    """
    predictor, known = record.predictor, sample.labels < len(record.classes)
    labels = sample.labels * known
    own = [
        table[np.arange(len(table)), labels[rows]] for rows, table in predictor.tables(sample.rows)
    ]
    own_scores = sample.sums(np.where(known, np.concatenate(own), -np.inf))
    if predictor.transitions is not None:
        owners, pairs = pairs_of(record, labels, sample.starts)
        own_scores += np.bincount(owners, predictor.transitions.flat[pairs], len(sample))
    labels, scores, _ = predictor.rank(sample.X, 2)
    best, second = labels[0], labels[1]
    is_best = sample.errors(best) == 0
    rivals = np.where(is_best.repeat(sample.lengths), second, best)
    return own_scores - np.where(is_best, scores[:, 1], scores[:, 0]), rivals


def _texts(data: Dataset, rows: list[int]) -> list[str]:
    """How these rows begin, in a table's first column of text, if it has one."""
    table = data.schema.features
    if not isinstance(table, Table) or TEXT not in table.holds or not is_pandas(data.X):
        return []
    cells = data.X.iloc[rows, table.holds.index(TEXT)]
    texts = (" ".join(cell.split()) if isinstance(cell, str) else "" for cell in cells)
    return [text if len(text) <= _TEXT_SHOWN else f"{text[: _TEXT_SHOWN - 1]}…" for text in texts]


def _contrast(label: Answer, other: Answer) -> tuple[str, str]:
    """Of two sequences, only the positions that differ."""
    if isinstance(label, str) and isinstance(other, str):
        return label, other
    places = [i for i, (a, b) in enumerate(zip(label, other, strict=True)) if a != b]
    return " ".join(f"{i}:{label[i]}" for i in places), " ".join(f"{i}:{other[i]}" for i in places)
