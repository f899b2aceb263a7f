"""Taskar's OCR format: a row for each letter, with the id of the next one in its word."""

from itertools import pairwise

import numpy as np

from linmc.datasets._body import read_body
from linmc.datasets._cells import choose_delimiter
from linmc.datasets._features import Features, Positions
from linmc.datasets._layout import find_layout
from linmc.datasets._messages import counted, fault
from linmc.datasets._parsed import Parsed
from linmc.datasets._text import Text

# The columns are id, letter, next id, word id, position and fold, and then the pixels.
_ID, _LETTER, _NEXT, _PIXELS = 0, 1, 2, 6
_END_OF_WORD = -1


def is_taskar(table: list[list[str]]) -> bool:
    """Whether these rows chain their ids as the format does."""
    table = [cells for cells in table if len(cells) > _PIXELS and cells[_ID].isdecimal()]
    if not table or not all(cell.isdecimal() for cell in table[0][_NEXT + 1 : _PIXELS]):
        return False
    # Words are told by their links alone, and the links must not be a coincidence.
    links = [(cells[_NEXT], after[_ID]) for cells, after in pairwise(table)]
    linked = sum(link in (following, str(_END_OF_WORD)) for link, following in links)
    ends = any(cells[_NEXT] == str(_END_OF_WORD) for cells in table)
    return linked >= 0.8 * len(links) and len(table[0]) >= _PIXELS + 128 and (ends or linked > 2)


def read_taskar(text: Text, like: Features | None) -> Parsed:
    layout = find_layout(text, choose_delimiter(text, None), header=None)
    if layout.width <= _PIXELS:
        raise fault(
            text.path,
            f"the row has {counted(layout.width, 'cell')}, and Taskar's format has id, letter, "
            "next id, word id, position, fold and then the pixels.",
            layout.first_line,
        )
    columns = [*range(_PIXELS, layout.width), _ID, _NEXT]
    body = read_body(text, layout, columns, _LETTER, decimal=None)
    X, ids, links = body.X[:, :-2], body.X[:, -2], body.X[:, -1]

    ends = links == _END_OF_WORD
    broken = ~ends & (links != np.append(ids[1:], np.nan))
    if broken.any():
        row = int(broken.argmax())
        raise fault(
            text.path,
            f"sequence {ends[:row].sum() + 1} goes on with letter {links[row]:.15g}, which is not "
            "on the next line. The last letter of a word has -1 here. Is the file cut short?",
            body.lines[row],
            _NEXT + 1,
        )
    return Parsed(
        np.ascontiguousarray(X),
        body.labels,
        Positions(X.shape[1], sequential=True),
        body.lines,
        starts=np.flatnonzero(np.append(True, ends[:-1])),
        label_column=_LETTER + 1,
        notes=layout.notes + body.notes,
    )
