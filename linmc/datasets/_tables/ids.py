"""Columns that say which row this is, or whose, and not what it is like."""

from decimal import Decimal

import numpy as np

from linmc._schema.groups import ID_NAME, Groups
from linmc._schema.numbers import PLAIN
from linmc._schema.raw import RawColumn
from linmc.datasets._tables.grid import Grid

_FEWEST_IN_ORDER = 100  # rows
_FEWEST_COUNTED = 10


def find_groups(grid: Grid, named: int | None, label: int | None) -> tuple[Groups, int | None]:
    """The groups of the named column, or else those that are guessed, and their column."""
    layout = grid.layout
    if named is not None:
        return Groups.of(_values(grid.columns[named]), layout.option(named)), named
    ids = (c for c, name in enumerate(layout.names or ()) if ID_NAME.fullmatch(name))
    columns = {layout.option(c): c for c in ids if c != label}
    groups = Groups.guess({name: _values(grid.columns[c]) for name, c in columns.items()})
    return groups, columns.get(groups.name or "")


def _values(column: RawColumn) -> np.ndarray:
    """A code for each cell. All blanks share one, and so do the spellings of a number."""
    cells = column.words()
    if not all(PLAIN.fullmatch(cell) and len(cell) < 40 for cell in cells.spellings if cell):
        return cells.codes
    code: dict[Decimal | str, int] = {}
    merged = [code.setdefault(cell and Decimal(cell), len(code)) for cell in cells.spellings]
    return np.array(merged)[cells.codes]


def numbers_the_rows(values: np.ndarray) -> bool:
    """Whether these whole numbers rise or fall with every row, or count the rows in any order."""
    first = values[:_FEWEST_IN_ORDER].tolist()  # which settle it for nearly every column
    if len(set(first)) < len(first) or any(value % 1 > 0 for value in first):
        return False
    filled = values[~np.isnan(values)]
    if len(filled) < max(_FEWEST_COUNTED, len(values) / 2) or (filled % 1).any():
        return False
    steps = np.diff(filled)
    if len(filled) >= _FEWEST_IN_ORDER and ((steps > 0).all() or (steps < 0).all()):
        return True
    return np.ptp(filled) == len(filled) - 1 and len(np.unique(filled)) == len(filled)


def are_in_order(dates: np.ndarray) -> bool:
    """Whether these dates never fall, or never rise."""
    steps = np.diff(dates[~np.isnat(dates)].view(np.int64))
    return len(dates) >= _FEWEST_IN_ORDER and bool((steps >= 0).all() or (steps <= 0).all())
