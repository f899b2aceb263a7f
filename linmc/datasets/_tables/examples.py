"""Which rows of a table are no examples: those without a label, and a total at the end."""

import re

import numpy as np

from linmc._base.messages import counted, quoted
from linmc.datasets._tables.grid import Grid

_TOTAL = re.compile(r"(grand )?(totals?|sum) ?:?", re.IGNORECASE)


def without_total(grid: Grid, width: int) -> tuple[Grid, list[str]]:
    """Leave out a last row that starts with a word such as Total, unlike any row above it."""
    words = [cells.spellings[cells.codes[-1]] for cells in grid.texts.values()]
    if 1 in (grid.n_rows, width) or not any(map(_TOTAL.fullmatch, words)):
        return grid, []
    last = grid.taken(np.array([grid.n_rows - 1]))
    column, first = next((c, cell) for c in range(width) if (cell := last.cells(c).spellings[0]))
    cells = grid.cells(column)
    if not _TOTAL.fullmatch(first) or cells.counts[cells.codes[-1]] > 1:
        return grid, []
    note = f"Left out the last row: it starts with {quoted(first)}, like a total."
    return grid.taken(np.arange(grid.n_rows - 1)), [note]


def with_labels(grid: Grid, label: int) -> tuple[Grid, list[str]]:
    """Leave out the rows without a label, unless they are more than half."""
    labels = grid.cells(label)
    blank = labels.codes == (*labels.spellings, "").index("")
    if not 0 < 2 * blank.sum() <= len(blank):
        return grid, []
    rows, first = counted(int(blank.sum()), "row"), grid.place(int(blank.argmax()))
    return grid.taken(np.flatnonzero(~blank)), [f"Left out {rows} without a label, from {first}."]
