"""The cells of a delimited file, before any of them has a meaning."""

import csv
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from linmc._base.limits import MAX_LINE
from linmc._base.messages import fault
from linmc._schema.numbers import is_number
from linmc.datasets._content import unpack
from linmc.datasets._text import Text, decode

if TYPE_CHECKING:
    from _csv import Reader

_DELIMITERS = "\t;|,"  # the comma loses a tie, since it may be a decimal mark
_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_UNSOUND = re.compile(rb'"(?<![^\t\n]")(?!(?:[^"\t\n]|"")*+" *[\t\n])[^\t\n]*')


class Row(NamedTuple):
    line: int
    cells: list[str]


def read_cells(
    path: str | os.PathLike[str], *, delimiter: str | None = None, encoding: str | None = None
) -> list[tuple[int, list[str]]]:
    """The line number and stripped cells of each row that is not blank. Rows may be ragged."""
    text = decode(unpack(os.fspath(path)), encoding)
    return list(rows(text, choose_delimiter(text, delimiter)))


def rows(text: Text, delimiter: str, first_line: int = 1, blank: bool = False) -> Iterator[Row]:
    """The rows from a line on, the blank ones only if asked. A space is any run of blanks."""
    lines: Iterable[str] = (
        "\n" if blank and line.isspace() and delimiter not in line else line + "\n"
        for _, line in text.lines(first_line)
    )
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    # An extra empty line is a row of its own, unless an open quote swallows it.
    reader = _reader(chain(lines, ["\n"]), delimiter)
    row, line = Row(0, []), first_line
    try:
        for cells in reader:
            if (any(row.cells) or (blank and row.line)) and not _is_excel_hint(row, delimiter):
                yield row
            row, line = Row(line, [cell.strip() for cell in cells]), first_line + reader.line_num
    except csv.Error:
        limit = csv.field_size_limit()
        message = f"a cell is longer than the limit of {limit:,} characters. Is a quote left open?"
        raise fault(text.path, message, line) from None
    if row.cells:
        raise fault(text.path, "a quote is opened and never closed.", row.line, len(row.cells))


def _reader(lines: Iterable[str], delimiter: str) -> "Reader":
    if csv.field_size_limit() < MAX_LINE:  # the module has one limit for the whole process
        csv.field_size_limit(MAX_LINE)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _is_excel_hint(row: Row, delimiter: str) -> bool:
    return row.line == 1 and _EXCEL_HINT.fullmatch(delimiter.join(row.cells)) is not None


def filled_width(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1]), 0)


def commonest(widths: Iterable[int]) -> int:
    """The commonest width; among equals, the first."""
    return Counter(widths).most_common(1)[0][0]


def choose_delimiter(text: Text, given: str | None) -> str:
    """The delimiter that was given, or else the one that makes the best table."""
    if given is not None:
        given = _NAMES.get(given, given)
        if len(given) != 1 or given in '"\r\n\0':
            raise ValueError(f"--delimiter must be one character, tab or space, not {given!r}.")
        return given
    lines = text.head()
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])) and hint[1] in _DELIMITERS:
        return hint[1]
    merits = {delimiter: _merit(text, delimiter) for delimiter in _DELIMITERS}
    best = max(merits, key=lambda delimiter: merits[delimiter][:3])
    spaced = _merit(text, " ")
    # Labels may hold spaces, so those only win where nothing else splits, or all is numbers.
    better = (spaced.share, spaced.alike) > (merits[best].share, merits[best].alike)
    if better and (merits[best].alike <= 0.5 or spaced.share == 1):
        return " "
    return best if merits[best].alike else ","


def split_each(lines: list[str], delimiter: str) -> list[list[str]]:
    """The cells of each line, for a first look: no quote reaches past its line."""
    if delimiter == " ":
        lines = [" ".join(line.split()) for line in lines]
    readers = (_reader([line], delimiter) for line in lines)
    return [[cell.strip() for cell in next(reader)] for reader in readers]


class _Merit(NamedTuple):
    regular: bool  # without this, the numbers within sentences would decide
    numbers: int  # how many cells are
    alike: float  # the share of the rows that split into as many cells
    share: float  # of the filled cells that are numbers


def _merit(text: Text, delimiter: str) -> _Merit:
    table, n_characters = [], 0
    try:
        for _, cells in islice(rows(text, delimiter, text.first_line), 100):
            if any(cell.strip(_DELIMITERS + ' "') for cell in cells):
                table.append(cells)
            n_characters += sum(map(len, cells))
            if n_characters > 20_000 and len(table) >= 6:
                break
    except ValueError:  # a quote is left open
        table = split_each([line for line in text.head() if line.strip()], delimiter)
    body = table[len(table) // 2 :][-10:]  # below any title
    split = [cells for cells in body if len(cells) > 1]
    if not split:
        return _Merit(False, 0, 0, 0)
    alike = max(max(Counter(map(width, split)).values()) for width in (len, filled_width))
    filled = [list(filter(None, cells[:100])) for cells in split]
    numbers = [sum(map(is_number, cells)) for cells in filled]
    share = sum(n / (len(cells) or 1) for n, cells in zip(numbers, filled, strict=True))
    return _Merit(alike >= 0.8 * len(body), sum(numbers), alike / len(body), share / len(body))


def with_sound_quotes(text: Text, delimiter: str) -> Text:
    """Quote the cells that only begin with a quotation, as text between tabs is often written.

    Each would swallow the lines up to the next quote. That is ruled out if all lines are full rows.
    """
    if delimiter != "\t" or b'"' not in text or not _UNSOUND.search(text.data):
        return text
    if len({line.count("\t") for _, line in text.lines() if line}) > 1:
        return text
    data = _UNSOUND.sub(lambda cell: b'"%b"' % cell[0].replace(b'"', b'""'), text.data)
    return Text(text.path, data, text.notes)
