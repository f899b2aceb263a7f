"""What `linmc predict` prints: a model's answers, spelt as its training data spelt them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np

from linmc._base.arrays import Matrix
from linmc._base.atomic import Path
from linmc._base.frontend import DataWarning, option, warn
from linmc._base.messages import escaped
from linmc._base.results import Result
from linmc._base.sequences import Sequences
from linmc._inspection.subjects import HowToRead, record_of
from linmc._model import Record, features_of, sets_in
from linmc._training import batches, given

Answer: TypeAlias = str | list[str]  # for a row, or for a sequence

_DONT_KNOW = "?"


class Candidate(NamedTuple):
    label: Answer
    score: float
    probability: float | None


def predict(
    model: object, path: Path, top: int | None, sets: bool, reading: HowToRead
) -> Iterator["Predictions"]:
    """The answers for a file, in batches as its lines arrive."""
    record = record_of(model)
    if sets and top:
        raise ValueError(f"{option('sets')} and {option('top')} exclude each other.")
    if sets and not (record.proof.guarantee and record.proof.guarantee.gives_sets):
        raise ValueError(
            f"{option('sets')} needs a model that was trained with {option('max_miss')}."
        )
    warned = False
    for X, lines, _ in batches(path, given(**reading), record):
        doubts: list[str] = []
        try:
            features = features_of(record, X, doubts.append)
        except ValueError as error:
            raise ValueError(_by_line(str(error), lines)) from None
        for doubt in () if warned else doubts:  # or every batch might repeat them
            warn(DataWarning(_by_line(doubt, lines)))
            warned = True
        yield Predictions(record, features, top, sets)


def _by_line(message: str, lines: np.ndarray | None) -> str:
    """An encoder names a row by its place in the batch, which the user cannot know."""
    if lines is None:
        return message
    return re.sub(
        r"Row ([0-9]+)(?= has)", lambda row: f"Line {lines[int(row[1])]}", message, count=1
    )


class Predictions(Result):
    """With `top`, that many of the best labels too. With `sets`, the lines are those."""

    def __init__(self, record: Record, X: Matrix | Sequences, top: int | None, sets: bool) -> None:
        self._record, self._guarantee = record, record.proof.guarantee
        self._X, self._top, self._as_sets = X, top, sets

    def lines(self) -> Iterator[str]:
        """One record a line, with its cells between tabs."""
        record, guarantee = self._record, self._guarantee
        names = [escaped(name) for name in record.spelt()]
        if guarantee and guarantee.abstains:
            names = [f"\\{name}" if re.fullmatch(r"\\*\?", name) else name for name in names]
        if self._as_sets:
            yield from map("\t".join, self._sets(names))
        elif not self._top:
            answers = self._answers(names, _DONT_KNOW)
            sequential = record.options.sequential
            yield from (line for one in answers for line in [*one, ""]) if sequential else answers
        elif record.options.sequential:
            for candidates in self._ranked(names):
                yield from (*map(_scored, candidates), "")
        else:
            lines = ("\t".join(map(_scored, candidates)) for candidates in self._ranked(names))
            if guarantee and not guarantee.gives_sets:  # the answer may not be the best label
                lines = (
                    f"{a}\t{b}"
                    for a, b in zip(self._answers(names, _DONT_KNOW), lines, strict=True)
                )
            yield from lines

    def _facts(self) -> Mapping[str, object]:
        names = self._record.spelt()
        result: dict[str, object] = {"labels": self._answers(names, None)}
        if self._top:
            result["top"] = [[one._asdict() for one in row] for row in self._ranked(names)]
        if self._guarantee and self._guarantee.gives_sets:
            result["sets"] = list(self._sets(names))
        return result

    def _answers(self, names: list[str], dont_know: str | None) -> list:
        predictor, guarantee = self._record.predictor, self._guarantee
        labels = (
            predictor.from_tables(self._X, guarantee.answered)
            if guarantee
            else predictor.labels(self._X)
        )
        return spelt([*names, dont_know], labels, self._X)

    def _ranked(self, names: list[str]) -> Iterator[list[Candidate]]:
        labels, scores, shares = self._record.predictor.rank(self._X, self._top or 1)
        by_example = zip(*(spelt(names, row, self._X) for row in labels), strict=True)
        probabilities = np.full(scores.shape, None) if shares is None else shares
        for row in zip(by_example, scores.tolist(), probabilities.tolist(), strict=True):
            yield [candidate for candidate in map(Candidate, *row) if candidate.score > -np.inf]

    def _sets(self, names: list[str]) -> Iterator[list[str]]:
        assert self._guarantee
        tables = (table for _, table in self._record.predictor.tables(self._X))
        for labels in sets_in(self._guarantee, tables):
            yield [names[label] for label in labels]


def spelt(names: Sequence[str | None], labels: np.ndarray, X: Matrix | Sequences) -> list:
    """An answer for each example of X, from the labels of all its rows or positions."""
    texts = np.array(names, object)[labels].tolist()
    if not isinstance(X, Sequences):
        return texts
    return [texts[a:b] for a, b in pairwise(X.starts.tolist())]


def _scored(candidate: Candidate) -> str:
    label, score, probability = candidate
    cells = label if isinstance(label, list) else [label]
    return "\t".join([*cells, f"{(score if probability is None else probability) + 0.0:.6g}"])
