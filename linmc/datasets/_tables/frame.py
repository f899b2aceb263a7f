"""A DataFrame as a table. The types of its columns are believed."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from linmc._base.messages import fault
from linmc._schema.dates import ISO
from linmc._schema.features import CATEGORY, NUMBER, Columns
from linmc._schema.raw import Given
from linmc._schema.schema import Schema
from linmc._schema.vectors import vector_kind
from linmc.datasets._options import Column, ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.grid import Grid
from linmc.datasets._tables.kinds import CODE
from linmc.datasets._tables.layout import Layout
from linmc.datasets._tables.table import read_grid

if TYPE_CHECKING:
    import pandas as pd

_LOOKED_AT = 30  # rows
_STATED = {
    **dict.fromkeys(["integer", "boolean", "floating", "mixed-integer-float", "decimal"], NUMBER),
    **dict.fromkeys(["timedelta64", "timedelta"], NUMBER),  # of seconds
    **dict.fromkeys(["datetime64", "datetime", "date"], ISO),
    "categorical": CATEGORY,
}


def read_frame(
    path: str,
    frame: "pd.DataFrame",
    like: Schema | None,
    options: ColumnOptions,
    lines: np.ndarray | None = None,
) -> Parsed:
    if frame.empty:
        raise fault(path, f"the table is empty: it has shape {frame.shape}.")
    parsed = read_grid(frame_grid(path, frame, lines), like, by_position(options, frame))
    if like is None and isinstance(parsed.features, Columns):
        first = frame.iloc[:, parsed.features.label].dropna().iloc[:_LOOKED_AT]
        if any(isinstance(cell, list | np.ndarray) for cell in first):
            message = "the labels are lists, and multilabel data are not supported."
            raise fault(path, message, 0, parsed.label_column)
    return parsed


def frame_grid(path: str, frame: "pd.DataFrame", lines: np.ndarray | None = None) -> Grid:
    columns = (Given(cells, _stated(cells)) for _, cells in frame.items())
    return Grid(path, Layout(frame.shape[1], names_of(frame)), list(columns), len(frame), lines)


def names_of(frame: "pd.DataFrame") -> tuple[str, ...] | None:
    """The header. Columns that are only numbered from 0 have none."""
    names = frame.columns.tolist()
    return None if names == list(range(len(names))) else tuple(str(n).strip() for n in names)


def by_position(options: ColumnOptions, frame: "pd.DataFrame") -> ColumnOptions:
    """The options with a number from 1 for each name that the frame has once, be it an integer."""
    names = frame.columns.tolist()

    def number(column: Column) -> Column:
        return names.index(column) + 1 if names.count(column) == 1 else column

    return replace(
        options,
        label=None if options.label is None else number(options.label),
        group=None if options.group is None else number(options.group),
        text=tuple(map(number, options.text)),
        ignore=tuple(map(number, options.ignore)),
    )


def _stated(cells: "pd.Series") -> str | None:
    """What the type of a column says that it holds."""
    import pandas as pd

    type = pd.api.types.infer_dtype(cells)
    if type in ("mixed", "unknown-array"):
        return vector_kind(cells.dropna().iloc[:10])
    # As they are: a reader that left ' 7' as text did not mean it.
    if type == "string" and all(map(str.isdecimal, cells.dropna())):
        return CODE
    return _STATED.get(type)
