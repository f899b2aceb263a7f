"""A DataFrame as a table. Its numbers, truth values, dates and categories are believed."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from linmc._base.messages import fault
from linmc._schema.coded import Coded
from linmc._schema.dates import ISO
from linmc._schema.features import CATEGORY, NUMBER
from linmc._schema.schema import Schema
from linmc.datasets._options import Column, Options
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.cells import Row
from linmc.datasets._tables.grid import Grid, spelt
from linmc.datasets._tables.layout import Layout, sample_size
from linmc.datasets._tables.table import TableReader

if TYPE_CHECKING:
    import pandas as pd


def read_frame(
    path: str,
    frame: "pd.DataFrame",
    like: Schema | None,
    options: Options,
    lines: np.ndarray | None = None,
) -> Parsed:
    import pandas as pd

    if frame.empty:
        raise fault(path, f"the table is empty: it has shape {frame.shape}.")
    texts, typed, declared = {}, {}, {}
    for column, (_, cells) in enumerate(frame.items()):
        if isinstance(values := values_of(cells), Coded):
            texts[column] = values
            if isinstance(cells.dtype, pd.CategoricalDtype):
                declared[column] = CATEGORY
        else:
            typed[column] = values
            declared[column] = ISO if values.dtype.kind == "M" else NUMBER
    grid = Grid(np.empty((len(frame), 0)), [], texts, lines, typed)

    n = min(len(frame), sample_size(frame.shape[1]))
    head = [spelt(typed[c][:n]) if c in typed else texts[c] for c in range(frame.shape[1])]
    cells = [[column.spellings[code] for code in column.codes[:n].tolist()] for column in head]
    sample = [Row(0, list(row)) for row in zip(*cells, strict=True)]
    layout = Layout(",", frame.shape[1], names_of(frame), sample, [])
    options = by_position(options, frame)
    return TableReader(path, layout, like, options, lambda *_: (grid, ".", []), declared).read()


def names_of(frame: "pd.DataFrame") -> tuple[str, ...] | None:
    """The header. Columns that are only numbered from 0 have none."""
    names = frame.columns.tolist()
    return None if names == list(range(len(names))) else tuple(str(n).strip() for n in names)


def by_position(options: Options, frame: "pd.DataFrame") -> Options:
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


def values_of(cells: "pd.Series") -> np.ndarray | Coded:
    """A column as numbers or dates, if that is its type, and otherwise as it is spelt."""
    import pandas as pd

    type = pd.api.types.infer_dtype(cells)
    if type in ("integer", "boolean") and not cells.hasnans:
        return np.asarray(cells.to_numpy(getattr(cells.dtype, "numpy_dtype", None)))
    if type in ("integer", "boolean", "floating", "mixed-integer-float", "decimal"):
        if cells.dtype == np.float64:
            return cells.to_numpy()
        return cells.to_numpy(float, na_value=np.nan)
    if type in ("datetime64", "datetime", "date"):
        if cells.dtype == object:  # the zones may differ
            cells = cells.map(lambda cell: pd.Timestamp(cell).tz_localize(None), "ignore")
        return pd.DatetimeIndex(cells).tz_localize(None).to_numpy().astype("datetime64[s]")
    return spelt(cells)
