"""The decimal mark of a table."""

from itertools import chain

from linmc._base.messages import quoted
from linmc._schema.numbers import is_grouped, to_float
from linmc.datasets._tables.grid import Grid

MARKS = {".": "point", ",": "comma"}


def choose_decimal(grid: Grid, numeric: list[int], given: str | None) -> tuple[str, list[str]]:
    """The mark of these columns, and notes on the numbers that another would change."""
    if given not in (None, *MARKS):
        raise ValueError(f"--decimal must be '.' or ',', not {given!r}.")
    mark, notes = _guess(grid, numeric) if grid.delimiter and not given else (given or ".", [])
    for column in (grid.columns[c] for c in numeric if grid.columns[c].plain(mark) is None):
        for code, cell in enumerate(column.spelt.spellings):
            if is_grouped(cell, mark) and (value := to_float(cell, mark)):
                read = f"Read {quoted(cell)} on {grid.place(column.spelt.first_row(code))}"
                return mark, [*notes, f"{read} as {value:.15g}, and others alike."]
    return mark, notes


def _guess(grid: Grid, numeric: list[int]) -> tuple[str, list[str]]:
    """That of the first number which only one mark explains."""
    columns = grid.columns
    heads = ((c, columns[c].head) for c in numeric)
    odd = ((c, columns[c].spelt.spellings) for c in numeric if columns[c].plain(".") is None)
    doubtful: dict[str, tuple[int, str]] = {}
    for column, cells in chain(heads, odd):
        for cell in (cell for cell in cells if "," in cell or "." in cell):
            marks = [mark for mark in MARKS if to_float(cell, mark) is not None]
            if len(marks) == 1:
                return marks[0], []
            if marks:
                doubtful.setdefault("," if "," in cell else ".", (column, cell))
    if not doubtful or (set(doubtful) == {"."} and grid.delimiter == ","):
        return ".", []
    column, cell = doubtful[mark := min(doubtful)]
    if len(doubtful) == 1 and (mark == "." or grid.delimiter == ";"):
        note = f"Read {quoted(cell)} with a decimal {MARKS[mark]} (--decimal sets the mark)."
        return mark, [note]
    raise grid.fault(
        f"the comma in {quoted(cell)} may be a decimal mark or set thousands apart. "
        "Give --decimal ',' or --decimal '.'.",
        int(columns[column].equals(cell).argmax()),
        column,
    )
