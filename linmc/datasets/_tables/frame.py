"""A DataFrame as a table. The types of its columns are believed."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from linmc._base.messages import fault
from linmc._schema.coded import Coded
from linmc._schema.dates import ISO
from linmc._schema.features import CATEGORY, NUMBER, Columns
from linmc._schema.schema import Schema
from linmc._schema.vectors import vector_kind
from linmc.datasets._options import Column, ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.cells import Row
from linmc.datasets._tables.grid import Grid, spelt
from linmc.datasets._tables.kinds import CODE
from linmc.datasets._tables.layout import Layout
from linmc.datasets._tables.table import TableReader

if TYPE_CHECKING:
    import pandas as pd

_SAMPLE_ROWS = 30
_DIGITS_LOOKED_AT = 1000  # as they are: a reader that left ' 7' as text did not mean it


def read_frame(
    path: str,
    frame: "pd.DataFrame",
    like: Schema | None,
    options: ColumnOptions,
    lines: np.ndarray | None = None,
) -> Parsed:
    if frame.empty:
        raise fault(path, f"the table is empty: it has shape {frame.shape}.")
    texts, typed, head, filled = {}, {}, [], set()
    declared: dict[int, str] = {}
    for column, (_, cells) in enumerate(frame.items()):
        values, kind = values_of(cells)
        if isinstance(values, Coded):
            texts[column] = values
        else:
            typed[column] = values
        if cells.notna().any():
            filled.add(column)
            declared |= {column: kind} if kind else {}
        first = spelt(cells.iloc[:_SAMPLE_ROWS])
        head.append([first.spellings[code] for code in first.codes])
    grid = Grid(np.empty((len(frame), 0)), [], texts, lines, typed, frame)
    sample = [Row(0, list(row)) for row in zip(*head, strict=True)]
    layout = Layout("", frame.shape[1], names_of(frame), sample, [], filled=frozenset(filled))
    options = by_position(options, frame)
    parsed = TableReader(path, layout, like, options, lambda *_: (grid, ".", []), declared).read()
    if like is None and isinstance(parsed.features, Columns):
        first = frame.iloc[:, parsed.features.label].dropna().iloc[:_SAMPLE_ROWS]
        if any(isinstance(cell, list | np.ndarray) for cell in first):
            message = "the labels are lists, and multilabel data are not supported."
            raise fault(path, message, 0, parsed.label_column)
    return parsed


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


def values_of(cells: "pd.Series") -> tuple[np.ndarray | Coded, str | None]:
    """A column as numbers, dates or lists, or else as it is spelt; and the kind its type states."""
    import pandas as pd

    type = pd.api.types.infer_dtype(cells)
    with suppress(OverflowError, ValueError):  # then the spelling shows what is wrong
        if type in ("integer", "boolean") and not cells.hasnans:
            return np.asarray(
                cells.infer_objects(), getattr(cells.dtype, "numpy_dtype", None)
            ), NUMBER
        if type == "integer" and (cells.dropna().abs() > 2**53).any():  # ids, which floats merge
            return spelt(cells), NUMBER
        if type in ("integer", "boolean", "floating", "mixed-integer-float", "decimal"):
            return cells.to_numpy(float, na_value=np.nan), NUMBER
        if type in ("datetime64", "datetime", "date"):
            if cells.dtype == object:  # the zones may differ
                cells = cells.map(lambda cell: pd.Timestamp(cell).tz_localize(None), "ignore")
            return pd.DatetimeIndex(cells).tz_localize(None).to_numpy().astype("M8[s]"), ISO
    if type in ("timedelta64", "timedelta"):
        return spelt(cells), NUMBER  # of seconds
    if type in ("mixed", "unknown-array") and (kind := vector_kind(cells.dropna().iloc[:10])):
        return np.fromiter(cells.tolist(), object, len(cells)), kind
    if type == "string" and all(map(str.isdecimal, cells.dropna().iloc[:_DIGITS_LOOKED_AT])):
        digits = spelt(cells)
        return digits, CODE if all(c.isdecimal() for c in digits.spellings if c) else None
    return spelt(cells), CATEGORY if type == "categorical" else None
