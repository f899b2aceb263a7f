"""From the cells of a table to X, with an error that names a bad cell in each faulty column."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from linmc._base.messages import counted, quoted
from linmc._schema.dates import date_format, to_dates
from linmc._schema.features import CATEGORY, DATE, NUMBER, VECTOR
from linmc._schema.numbers import IN_THE_RED, NOT_FINITE, PLAIN, is_grouped, is_number, to_float
from linmc._schema.values import BLANKS, MISSING, marked, plain_numbers
from linmc._schema.vectors import NoVector, to_vectors
from linmc.datasets._tables.decimal import MARKS
from linmc.datasets._tables.grid import Grid
from linmc.datasets._tables.layout import Layout

if TYPE_CHECKING:
    import pandas as pd

_MOST_FAULTS = 10


class Converter:
    """Converts the columns of a grid. `blanks` says whether a number may be missing."""

    def __init__(
        self, path: str, layout: Layout, grid: Grid, decimal: str, blanks: bool, notes: list[str]
    ) -> None:
        self.path, self.layout, self.grid = path, layout, grid
        self.decimal, self.blanks = decimal, blanks
        self.notes, self._grouped = notes, False
        self._faults: list[tuple[int, int, str]] = []  # row, column and problem
        self._dates: dict[int, np.ndarray] = {}

    def numbers(self, columns: list[int]) -> np.ndarray:
        """These columns as one array. Faults wait for `check`."""
        grid = self.grid
        if columns == grid.parsed:
            return grid.numbers
        X = np.empty((grid.n_rows, len(columns)))
        place = {column: at for at, column in enumerate(grid.parsed)}
        for at, column in enumerate(columns):
            X[:, at] = grid.numbers[:, place[column]] if column in place else self._number(column)
        return X

    def frame(
        self, numbers: np.ndarray, columns: list[int], holds: Sequence[str], names: list[str]
    ) -> "pd.DataFrame":
        """These columns, of which `numbers` has those that hold numbers."""
        import pandas as pd

        if set(holds) == {NUMBER}:
            return pd.DataFrame(numbers, columns=names, copy=False)
        following = iter(numbers.T)
        data = [
            next(following) if held == NUMBER else self._other(column, held)
            for column, held in zip(columns, holds, strict=True)
        ]
        frame = pd.DataFrame(dict(enumerate(data)), copy=False)
        frame.columns = names
        return frame

    def check(self) -> None:
        """Raise the error for all faults so far."""
        faults = sorted(self._faults)
        errors = [
            str(self.grid.fault(self.path, problem, row, self.layout.title(column)))
            for row, column, problem in faults[:_MOST_FAULTS]
        ]
        if len(faults) > _MOST_FAULTS:
            errors.append(
                f"There are faults in {counted(len(faults) - _MOST_FAULTS, 'more column')}."
            )
        if errors:
            raise ValueError("\n".join(errors))

    def _number(self, column: int) -> np.ndarray:
        typed = self.grid.typed.get(column)
        if typed is not None and typed.dtype.kind in "biuf":
            given = typed.astype(float, copy=False)
            if not (np.isinf(given) if self.blanks else ~np.isfinite(given)).any():
                return given
        cells = self.grid.cells(column)
        values = plain_numbers(cells.spellings) if self.decimal == "." else None
        if values is None:
            values = np.full(len(cells.spellings), np.nan)
            for code, cell in enumerate(cells.spellings):
                if (value := to_float(cell, self.decimal)) is not None:
                    values[code] = value
                    if abs(value) >= 1000 and not self._grouped and is_grouped(cell, self.decimal):
                        self._grouped = True
                        place = f"on {self.grid.place(cells.first_row(code))}"
                        read = f"Read {quoted(cell)} {place} as {value:.15g}"
                        self.notes.append(f"{read}, and others alike.")
                elif not (self.blanks and cell.lower() in MISSING):
                    problem = _why_no_number(cell, self.decimal, bool(self.layout.delimiter))
                    self._faults.append((cells.first_row(code), column, problem))
                    return np.zeros(len(cells.codes))
        return values[cells.codes]

    def _other(self, column: int, held: str) -> "np.ndarray | pd.Categorical":
        import pandas as pd

        if held.startswith(DATE):
            return self.dates(column, held)
        if held.startswith(VECTOR):
            return self._vectors(column, held)
        cells = self.grid.cells(column)
        blank = marked(cells.spellings, BLANKS)
        spellings = np.array(cells.spellings, object)
        if held == CATEGORY:
            codes = np.where(blank, -1, np.cumsum(~blank) - 1)
            return pd.Categorical.from_codes(codes[cells.codes], spellings[~blank])
        return np.where(blank, "", spellings)[cells.codes]

    def _vectors(self, column: int, held: str) -> np.ndarray:
        if column in self.grid.typed:
            cells = self.grid.typed[column].tolist()
        else:
            coded = self.grid.cells(column)
            cells = np.array(coded.spellings, object)[coded.codes].tolist()
        try:
            return np.fromiter(to_vectors(cells, held), object, len(cells))
        except NoVector as error:
            advice = "Every vector needs as many numbers. Or leave the column out with --ignore."
            self._faults.append((error.row, column, f"{error}. {advice}"))
            return np.zeros(len(cells))

    def dates(self, column: int, held: str) -> np.ndarray:
        """A column of dates. Faults wait for `check`."""
        if column not in self._dates:
            typed = self.grid.typed.get(column)
            known = typed is not None and typed.dtype.kind == "M"
            self._dates[column] = self.grid.typed[column] if known else self._parse(column, held)
        return self._dates[column]

    def _parse(self, column: int, held: str) -> np.ndarray:
        cells = self.grid.cells(column)
        dates = to_dates(cells.spellings, held)
        for code in np.flatnonzero(np.isnat(dates)).tolist():
            if (cell := cells.spellings[code]).lower() not in MISSING:
                problem = f"{quoted(cell)} is no date of the form {date_format(held)}"
                advice = "Correct it, or leave the column out with --ignore."
                self._faults.append((cells.first_row(code), column, f"{problem}. {advice}"))
                break
        return dates[cells.codes]


def _why_no_number(cell: str, decimal: str, delimited: bool) -> str:
    if cell.lower() in MISSING:
        what = f"{quoted(cell)} is not a finite number" if cell else "the cell is empty"
        return (
            f"{what}, and the model has no value to stand for a blank. Fill the cell in, or "
            "remove the row. A table trained with --scale takes the mean."
        )
    if NOT_FINITE.fullmatch(cell):
        return f"{quoted(cell)} is not a finite number. Correct the cell, or leave it empty."
    if PLAIN.fullmatch(cell.replace(decimal, ".")) and to_float(cell, ".") is None:
        return f"{quoted(cell)} is too large for a floating-point number."
    if IN_THE_RED.fullmatch(cell):
        return f"{quoted(cell)} is not a number. Write a negative one with a minus sign before it."
    if is_number(cell):
        advice = "Use one mark throughout; --decimal sets it." if delimited else "Correct it."
        return f"{quoted(cell)} is no number where the decimal mark is a {MARKS[decimal]}. {advice}"
    return f"{quoted(cell)} is not a number. Correct it, or leave the column out with --ignore."
