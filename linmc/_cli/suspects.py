"""`linmc suspects`: the examples whose labels look most wrong."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from linmc._cli import output
from linmc._cli.options import Json, ModelFile, Reading, reads_data

if TYPE_CHECKING:
    import pandas as pd

    from linmc._cli.answers import Answer
    from linmc.datasets import Dataset

_KEYS = ("row", "line", "label", "suggested", "margin")
_TEXT_SHOWN = 80


@reads_data
def suspects(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Labelled data, such as the training file.")
    ],
    *,
    model_file: ModelFile,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many to list.")] = 20,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """List the examples whose labels look most wrong.

    An example's margin is the score of its label less that of the best other one, which is
    suggested. The least margins come first, and before them labels that the model never saw.
    """
    import numpy as np

    from linmc._base.messages import counted
    from linmc._cli import answers, files, reports
    from linmc._models.explaining import margins
    from linmc._models.model_file import read_model

    model = read_model(model_file)
    data = files.read_labelled(file, reading, model)
    sample = files.sample_for(model, data)
    names, (margin, rivals) = answers.class_names(model, sample.classes), margins(model, sample)
    labels, suggested = (answers.spelt(names, some, sample.X) for some in (sample.labels, rivals))
    found = [
        (
            row,
            None if data.lines is None else data.lines[row],
            labels[row],
            suggested[row],
            margin[row],
        )
        for row in np.argsort(margin, kind="stable")[:top].tolist()
    ]
    if as_json:
        output.print_json({"suspects": [dict(zip(_KEYS, entry, strict=True)) for entry in found]})
        return
    rows = [
        [row, line or "-", *_contrast(label, other), "unseen" if by == -math.inf else f"{by:+.3f}"]
        for row, line, label, other, by in found
    ]
    header = [*_KEYS]
    if texts := _texts(data, [row for row, *_ in found]):
        header, rows = [*header, "text"], [[*a, b] for a, b in zip(rows, texts, strict=True)]
    output.table(header, rows, left=len(header))
    doubted = np.count_nonzero(margin < 0)
    output.show(
        f"\nThe model prefers another label for {doubted:,} of "
        f"{counted(len(sample), reports.unit(model))}: those with a negative margin."
    )


def _texts(data: "Dataset", rows: list[int]) -> list[str]:
    """How these rows begin, in a table's first column of text, if it has one."""
    from linmc._schema.features import TEXT, Table

    table = data.schema.features
    if not isinstance(table, Table) or TEXT not in table.holds:
        return []
    cells = cast("pd.DataFrame", data.X).iloc[rows, table.holds.index(TEXT)]
    texts = (" ".join(cell.split()) if isinstance(cell, str) else "" for cell in cells)
    return [text if len(text) <= _TEXT_SHOWN else f"{text[: _TEXT_SHOWN - 1]}…" for text in texts]


def _contrast(label: "Answer", other: "Answer") -> tuple[str, str]:
    """Of two sequences, only the positions that differ."""
    if isinstance(label, str) and isinstance(other, str):
        return label, other
    places = [i for i, (a, b) in enumerate(zip(label, other, strict=True)) if a != b]
    return " ".join(f"{i}:{label[i]}" for i in places), " ".join(f"{i}:{other[i]}" for i in places)
