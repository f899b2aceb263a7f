"""From the cells of a table to X, with an error that names a bad cell in each faulty column."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from linmc._base.messages import counted, quoted
from linmc._schema.features import CATEGORY, DATE, NUMBER, TEXT
from linmc._schema.numbers import IN_THE_RED, NOT_FINITE, PLAIN, is_number, to_float
from linmc._schema.raw import BadCell, RawColumn
from linmc._schema.values import MISSING
from linmc.datasets._tables.decimal import MARKS
from linmc.datasets._tables.grid import Grid

if TYPE_CHECKING:
    import pandas as pd

Values = dict[int, "np.ndarray | pd.Categorical"]  # by column

_MOST_FAULTS = 10
_ADVICE = "Correct it, or leave the column out with --ignore."


def converted(grid: Grid, holds: Mapping[int, str], decimal: str, *, blanks: bool) -> Values:
    """The columns that hold these kinds. `blanks` says whether a number may be missing."""
    values, faults = {}, []
    for column, held in holds.items():
        try:
            values[column] = _values(grid.columns[column], held, decimal, blanks)
        except BadCell as bad:
            cell = grid.columns[column].cell(bad.row)
            why = held == NUMBER and _why_no_number(cell, decimal, bool(grid.delimiter))
            faults.append(
                (bad.row, column, why or f"{quoted(cell)} is not {bad.wanted}. {_ADVICE}")
            )
    errors = [str(grid.fault(why, row, column)) for row, column, why in sorted(faults)]
    if (more := len(errors) - _MOST_FAULTS) > 0:
        errors[_MOST_FAULTS:] = [f"There are faults in {counted(more, 'more column')}."]
    if errors:
        raise ValueError("\n".join(errors))
    return values


def as_array(values: Values) -> np.ndarray:
    """With its rows contiguous, copied some at a time so that they stay in the cache."""
    columns = list(values.values())
    X = np.empty((len(columns[0]), len(columns)))
    for at in range(0, len(X), step := max(2**16 // len(columns), 512)):
        X[at : at + step] = np.array([column[at : at + step] for column in columns]).T
    return X


def as_frame(values: Values, names: list[str]) -> "pd.DataFrame":
    import pandas as pd

    if all(column.dtype == float for column in values.values()):
        return pd.DataFrame(as_array(values), columns=names, copy=False)
    return pd.DataFrame(values).set_axis(names, axis=1)


def _values(
    column: RawColumn, held: str, decimal: str, blanks: bool
) -> "np.ndarray | pd.Categorical":
    if held == NUMBER:
        numbers = column.numbers(decimal)
        if not blanks and (blank := np.isnan(numbers)).any():
            raise BadCell(int(blank.argmax()), "a number")
        return numbers
    if held.startswith(DATE):
        return column.dates(held)
    if held not in (CATEGORY, TEXT):
        return np.fromiter(column.vectors(held), object)
    words = column.words()
    spellings = np.array(words.spellings, object)
    if held == TEXT:
        return spellings[words.codes]
    import pandas as pd

    filled = spellings != ""
    codes = np.where(filled, filled.cumsum() - 1, -1)
    return pd.Categorical.from_codes(codes[words.codes], spellings[filled])


def _why_no_number(cell: str, decimal: str, delimited: bool) -> str | None:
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
    return None
