"""Tables that could be read, but not as they were meant."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from linmc._base.messages import fault, quoted
from linmc._schema.dates import date_format
from linmc._schema.features import CATEGORY, DATE, NUMBER, TEXT
from linmc._schema.labels import near_twins
from linmc._schema.numbers import is_number
from linmc._schema.raw import RawColumn
from linmc.datasets._tables.grid import Grid
from linmc.datasets._tables.kinds import CODE, FEW_CLASSES, ID, Kind, likeliest_dates

_AMOUNT = re.compile(r"-?[$€£¥₹] ?-?[0-9][0-9.,]*|-?[0-9][0-9.,]* ?([$€£¥₹%]|°?[A-Za-z/]{1,4})")


def check_header(grid: Grid, used: Iterable[int]) -> None:
    """Refuse a header among the rows."""
    names = {column: name for column in used if (name := grid.layout.name(column))}
    written = all(grid.columns[column].stated in (None, CATEGORY) for column in names)
    if len(names) > 1 and written and (repeats := grid.having(names)).any():
        raise grid.fault("the header is repeated here. Remove it.", int(repeats.argmax()))


def check_guessed_label(grid: Grid, label: int, numbers: Mapping[int, np.ndarray]) -> None:
    """Refuse labels that are numbers which seldom recur, where another column has a few classes."""
    layout, labels = grid.layout, grid.columns[label].spelt
    counts = labels.counts
    seldom = len(counts) > FEW_CLASSES and 3 * np.count_nonzero(counts == 1) > len(counts)
    if not seldom or not all(map(is_number, labels.spellings[:100])):
        return
    for column, values in zip(numbers, map(np.unique, numbers.values()), strict=True):
        if 1 < len(values) <= min(FEW_CLASSES, grid.n_rows / 5) and not (values % 1).any():
            raise fault(
                grid.path,
                f"column {layout.title(label)} would be the label, as the last, but it has "
                f"{len(counts):,} values in {grid.n_rows:,} rows, and column "
                f"{layout.title(column)} has {len(values)}. Give --label {column + 1}, or "
                f"--label {label + 1} if that is meant.",
            )


def doubts(column: RawColumn, title: str, kind: Kind) -> list[str]:
    """Notes on a column that may not be meant as it is read."""
    if kind.holds.startswith(DATE) and not column.stated and likeliest_dates(column.spelt)[1:]:
        return [
            f"No date in column {title} shows whether day or month comes first: "
            f"read as {date_format(kind.holds)}. Dates such as 2024-01-31 leave no doubt."
        ]
    if kind.holds not in (CATEGORY, TEXT, ID):
        return []
    if kind == (CATEGORY, NUMBER) and column.stated != NUMBER:
        if column.has_leading_zeros():
            return [f"Column {title} has leading zeros: read as codes, not numbers."]
        if column.stated == CODE:
            return [f"Column {title} has digits stored as text: read as codes, not numbers."]
    first = column.spelt.spellings[:100]
    amounts = [cell for cell in first if _AMOUNT.fullmatch(cell)]
    if len(amounts) > max(10, 0.9 * len(first)):
        return [
            f"Column {title} has numbers with a unit, such as {quoted(amounts[0])}. Remove the "
            "units, if they are to count as numbers."
        ]
    if kind.holds == CATEGORY and (twins := near_twins(list(column.words().spellings))):
        return [f"In column {title}, {twins} are different categories."]
    return []
