"""Which rows of a table are no examples: those without a label, and a total at the end."""

import re

import numpy as np

from linmc._base.messages import counted, quoted
from linmc.datasets._tables.grid import Grid

_TOTAL = re.compile(r"(grand )?(totals?|sum) ?:?", re.IGNORECASE)


def without_total(grid: Grid) -> tuple[Grid, list[str]]:
    """Leave out a last row that starts with a word such as Total, unlike any row above it."""
    last = grid.n_rows - 1
    cells = ((column, cell) for column in grid.columns if (cell := column.cell(last)))
    column, first = next(cells, (grid.columns[0], ""))
    if not _TOTAL.fullmatch(first) or 1 in (grid.n_rows, grid.layout.width):
        return grid, []
    if column.equals(first).sum() > 1:
        return grid, []
    note = f"Left out the last row: it starts with {quoted(first)}, like a total."
    return grid.taken(np.arange(last)), [note]


def with_labels(grid: Grid, label: int) -> tuple[Grid, list[str]]:
    """Leave out the rows without a label, unless they are more than half."""
    blank = grid.columns[label].equals("")
    if not 0 < 2 * blank.sum() <= len(blank):
        return grid, []
    rows, first = counted(int(blank.sum()), "row"), grid.place(int(blank.argmax()))
    return grid.taken(np.flatnonzero(~blank)), [f"Left out {rows} without a label, from {first}."]
