"""The cells of a table by column, whichever file or frame they came from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from linmc._base.messages import counted, fault, quoted
from linmc._schema.coded import Coded
from linmc._schema.raw import RawColumn, Written
from linmc.datasets._parsed import place_of
from linmc.datasets._tables.cells import Row, filled_width
from linmc.datasets._tables.layout import Layout


@dataclass(frozen=True)
class Grid:
    path: str
    layout: Layout
    columns: list[RawColumn]
    n_rows: int
    lines: np.ndarray | None  # of each row
    delimiter: str = ""  # if the cells come from a delimited text
    rows: np.ndarray | None = None  # the positions of these among the source's, unless all

    def taken(self, rows: np.ndarray) -> "Grid":
        return replace(
            self,
            columns=[column.taken(rows) for column in self.columns],
            n_rows=len(rows),
            lines=None if self.lines is None else self.lines[rows],
            rows=rows if self.rows is None else self.rows[rows],
        )

    def having(self, cells: Mapping[int, str]) -> np.ndarray:
        """Which rows have these cells in these columns."""
        found = np.ones(self.n_rows, bool)
        for column, cell in cells.items():
            if found.any():
                found &= self.columns[column].equals(cell)
        return found

    def place(self, row: int) -> str:
        """A row, for a message."""
        return place_of(row, self.lines, self.rows)

    def fault(self, message: str, row: int, column: int | None = None) -> ValueError:
        title = 0 if column is None else self.layout.title(column)
        return fault(f"{self.path}, {self.place(row)}", message, 0, title)


def grid_of(
    path: str, table: Iterable[Row], layout: Layout, delimiter: str = "", blanks: bool = False
) -> Grid:
    """These rows. With `blanks`, one of blank cells counts too, unless only such rows follow.

    So no prediction moves up. In a table of one column, a blank line is always such a row.
    """
    width, lines, n_rows = layout.width, [], 0
    cells: list[str] = []
    for line, row in table:
        if any(row) or width == 1 or (blanks and len(row) >= width):
            if 0 < len(row) < width or any(row[width:]):
                raise _ragged(path, layout, delimiter, line, row)
            cells += row[:width] or [""]
            lines.append(line)
            n_rows = len(lines) if any(row) or len(row) == width == 1 else n_rows
    columns = (Written(Coded.of(cells[c : n_rows * width : width])) for c in range(width))
    return Grid(path, layout, list(columns), n_rows, np.array(lines[:n_rows]), delimiter)


def _ragged(path: str, layout: Layout, delimiter: str, line: int, cells: list[str]) -> ValueError:
    width = max(filled_width(cells), min(len(cells), layout.width))
    others = "the header has" if layout.names else "other rows have"
    advice = (
        "Fill the row in, or remove it."
        if width < layout.width
        else f"Quote any cell that holds {delimiter!r}, or set another --delimiter."
        if delimiter
        else "Give that column a name, or empty it."
    )
    own = f"only the cell {quoted(cells[0])}" if width == 1 else counted(width, "cell")
    message = f"the row has {own}, and {others} {layout.width}. {advice}"
    return fault(path, message, line, layout.title(min(width, layout.width)))
