"""Taskar's OCR format: a row for each letter, with the id of the next one in its word."""

from itertools import pairwise

import numpy as np

from linmc._base.messages import counted, fault
from linmc._schema.features import NUMBER, Positions
from linmc._schema.numbers import is_number, to_float
from linmc._schema.schema import Schema
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.cells import choose_delimiter, rows
from linmc.datasets._tables.columns import as_array, converted
from linmc.datasets._tables.decimal import choose_decimal
from linmc.datasets._tables.delimited import split
from linmc.datasets._tables.layout import find_layout
from linmc.datasets._text import Text

# The columns are id, letter, next id, word id, position and fold, and then the pixels.
_ID, _LETTER, _NEXT, _PIXELS = 0, 1, 2, 6
_END_OF_WORD = -1


def is_taskar(table: list[list[str]]) -> bool:
    """Whether these rows chain their ids as the format does."""
    table = [cells for cells in table if len(cells) > _PIXELS]
    chain = [(to_float(cells[_ID], "."), to_float(cells[_NEXT], ".")) for cells in table]
    n_links = sum(link is not None and link == after for (_, link), (after, _) in pairwise(chain))
    n_ends = sum(link == _END_OF_WORD for _, link in chain)
    if not table or n_links + n_ends < 0.6 * len(table):
        return False
    if len(table[-1]) - (not table[-1][-1]) == _PIXELS + 16 * 8:
        return True
    return n_links > 0 and n_ends > 0 and not is_number(table[-1][_LETTER])


def read_taskar(text: Text, like: Schema | None, options: ColumnOptions) -> Parsed:
    delimiter = choose_delimiter(text, None)
    layout = find_layout(text.path, rows(text, delimiter), options)
    if layout.width <= _PIXELS:
        raise fault(
            text.path,
            f"the row has {counted(layout.width, 'cell')}, and Taskar's format has id, letter, "
            "next id, word id, position, fold and then the pixels.",
            layout.start,
        )
    columns = [_ID, _NEXT, *range(_PIXELS, layout.width)]
    grid = split(text, layout, delimiter)
    decimal, notes = choose_decimal(grid, columns, None)
    values = converted(grid, dict.fromkeys(columns, NUMBER), decimal, blanks=False)
    ids, links, X = values.pop(_ID), values.pop(_NEXT), as_array(values)

    ends = links == _END_OF_WORD
    broken = ~ends & (links != np.append(ids[1:], np.nan))
    if broken.any():
        row = int(broken.argmax())
        message = (
            f"sequence {ends[:row].sum() + 1} goes on with letter {links[row]:.15g}, which is not "
            "on the next line. The last letter of a word has -1 here. Is the file cut short?"
        )
        raise grid.fault(message, row, _NEXT)
    return Parsed(
        X,
        grid.columns[_LETTER].spelt,
        Positions(X.shape[1], sequential=True),
        grid.lines,
        starts=np.flatnonzero(np.append(True, ends[:-1])),
        label_column=_LETTER + 1,
        notes=[*layout.notes, *notes],
    )
