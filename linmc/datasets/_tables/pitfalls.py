"""Tables that could be read, but not as they were meant."""

import re
from collections.abc import Collection

import numpy as np

from linmc._base.messages import fault, quoted
from linmc._schema.coded import Coded
from linmc._schema.features import CATEGORY
from linmc._schema.labels import near_twins
from linmc._schema.numbers import is_number
from linmc._schema.values import BLANKS
from linmc.datasets._tables.grid import Grid
from linmc.datasets._tables.kinds import FEW_CLASSES
from linmc.datasets._tables.layout import Layout

_AMOUNT = re.compile(r"-?[$€£¥₹] ?-?[0-9][0-9.,]*|-?[0-9][0-9.,]* ?([$€£¥₹%]|°?[A-Za-z/]{1,4})")


def check_cells(path: str, layout: Layout, grid: Grid, used: Collection[int | None]) -> None:
    """Refuse a header among the rows, and a cell that has slipped into the margin."""
    named = [column for column in grid.texts if column in used and layout.name(column)]
    repeats = np.full(grid.n_rows, len(named) > 1)
    for column in named:
        if not repeats.any():
            break
        cells, name = grid.texts[column], layout.name(column)
        repeats &= cells.codes == (*cells.spellings, name).index(name)
    if repeats.any():
        message = "the header is repeated here. Remove it."
        raise grid.fault(path, message, int(repeats.argmax()))

    for column, cells in grid.texts.items():
        if column not in used and layout.is_margin(column) and any(cells.spellings):
            cell = next(filter(None, cells.spellings))
            row = cells.first_row(cells.spellings.index(cell))
            message = f"{quoted(cell)} stands in a column that is empty above it."
            raise grid.fault(path, message, row, column + 1)


def check_guessed_label(
    path: str, layout: Layout, labels: Coded, label: int, numbers: np.ndarray, columns: list[int]
) -> None:
    """Refuse labels that are numbers which seldom recur, where another column has a few classes."""
    counts = labels.counts
    seldom = len(counts) > FEW_CLASSES and 3 * np.count_nonzero(counts == 1) > len(counts)
    if not seldom or not all(map(is_number, labels.spellings[:100])):
        return
    for at, column in enumerate(columns):
        values = np.unique(numbers[:, at])
        if 1 < len(values) <= min(FEW_CLASSES, len(numbers) / 5) and not (values % 1).any():
            raise fault(
                path,
                f"column {layout.title(label)} would be the label, as the last, but it has "
                f"{len(counts):,} values in {len(numbers):,} rows, and column "
                f"{layout.title(column)} has {len(values)}. Give --label {column + 1}, or "
                f"--label {label + 1} if that is meant.",
            )


def doubts_of_words(title: str, cells: Coded, kind: str) -> list[str]:
    """Notes on a column of words that may not be meant as it is read."""
    first = cells.spellings[:100]
    amounts = [cell for cell in first if _AMOUNT.fullmatch(cell)]
    if len(amounts) > max(10, 0.9 * len(first)):
        return [
            f"Column {title} has numbers with a unit, such as {quoted(amounts[0])}. Remove the "
            "units, if they are to count as numbers."
        ]
    if kind == CATEGORY and (
        twins := near_twins([c for c in cells.spellings if c.lower() not in BLANKS])
    ):
        return [f"In column {title}, {twins} are different categories."]
    return []
