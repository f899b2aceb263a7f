"""Weka's ARFF: declared attributes, and then rows that are dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linmc._base.limits import require_memory
from linmc._base.messages import counted, fault, quoted
from linmc._schema.coded import Coded
from linmc._schema.dates import ISO
from linmc._schema.features import CATEGORY, LOCAL, NUMBER, LenientTable
from linmc._schema.raw import RawColumn, Written
from linmc._schema.schema import Schema
from linmc._schema.values import BLANKS
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.grid import Grid
from linmc.datasets._tables.layout import Layout
from linmc.datasets._tables.table import read_grid
from linmc.datasets._text import Text

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)(.*)", re.IGNORECASE)
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[^\s,'"%{{}}]+|[{{}}]|['"].*""")
_SPECIAL = re.compile(r"""['"%{}]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_DIRECTIVES = {
    **{"yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"},
    **{"EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p"},
    **{"Z": "", "z": "", "X": ""},  # times are taken as they are written
}


class _Attribute(NamedTuple):
    name: str
    kind: str | None  # None for strings, which their cells describe better
    default: str = ""  # what a sparse row means by leaving it out
    values: frozenset[str] = frozenset()  # of a nominal one


def read_arff(text: Text, like: Schema | None, options: ColumnOptions) -> Parsed:
    lines = ((n, bare) for n, line in text.lines() if (bare := line.strip()) and bare[0] != "%")
    attributes = _attributes(text.path, lines)
    lenient = like is None or isinstance(like.features, LenientTable)  # others took NA for a blank
    parsed = read_grid(_grid(text.path, lines, attributes, lenient), like, options)
    return replace(parsed, labels=parsed.labels and parsed.labels.respelt(_as_declared))


def _as_category(cell: str) -> str:
    """A declared value is no blank, and quotes keep one such as NA from being taken for one."""
    return f"'{cell}'" if cell and (cell.lower() in BLANKS or cell == "None") else cell


def _as_declared(cell: str) -> str:
    return cell[1:-1] if _as_category(cell[1:-1]) == cell else cell


def _attributes(path: str, lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if found := _ATTRIBUTE.match(line):
            attributes.append(_attribute(path, number, *found.groups()))
        elif not line.lower().startswith("@relation"):
            message = (
                f"{quoted(line)} is not @attribute with a name and a type, nor @data after one."
            )
            raise fault(path, message, number)
    raise fault(path, "there is no @data line. Is the file cut short?")


def _attribute(path: str, number: int, name: str, type: str, rest: str) -> _Attribute:
    name, type = _unquoted(name), type.lower()
    if type in ("numeric", "real", "integer"):
        return _Attribute(name, NUMBER, "0")
    if type == "string":
        return _Attribute(name, None)
    words = [_unquoted(token) for token in _tokens(path, number, rest) if token != "}"]
    if type == "{" and words:
        return _Attribute(name, CATEGORY, words[0], frozenset(words))
    if type == "date":
        return _Attribute(name, LOCAL + _date_format(path, number, words[0]) if words else ISO)
    message = f"the type {quoted(type)} is not numeric, nominal with values, string or date."
    raise fault(path, message, number)


def _date_format(path: str, number: int, java: str) -> str:
    """A pattern of Java's SimpleDateFormat, as `strptime` takes it."""

    def directive(field: re.Match[str]) -> str:
        if field[1] is not None:
            return field[1].replace("%", "%?").removesuffix("Z")
        return _DIRECTIVES.get(field[0], _DIRECTIVES.get(field[0][0], "%?"))

    format = _JAVA_FIELD.sub(directive, java).strip()
    found = re.findall("%(.)", format)
    if not found or "?" in found or len(set(found)) < len(found):
        raise fault(path, f"cannot read dates of the form {quoted(java)}. Use yyyy-MM-dd.", number)
    return format


def _grid(
    path: str, lines: Iterator[tuple[int, str]], attributes: list[_Attribute], lenient: bool
) -> Grid:
    width, numbers = len(attributes), []
    dense_rows, dense_cells = [], []
    entries: list[dict[int, str]] = [{} for _ in attributes]  # of sparse rows, by column and row
    for row, (number, line) in enumerate(lines):
        numbers.append(number)
        cells = _tokens(path, number, line)
        if "{" in cells:
            for column, cell in _sparse_cells(path, number, cells, width).items():
                entries[column][row] = cell
            continue
        if len(cells) != width:
            own, declared = counted(len(cells), "cell"), counted(width, "attribute")
            advice = "Quote a cell that holds a space, and write ? for a blank."
            raise fault(path, f"the row has {own}, and there are {declared}. {advice}", number)
        dense_rows.append(row)
        dense_cells += cells
    if not numbers:
        raise fault(path, "the table is empty: it has attributes and no rows.")
    n_cells = len(numbers) * width
    require_memory(16 * n_cells, f"{path}: a table of {n_cells:,} cells")

    columns: list[RawColumn] = []
    for column, (attribute, given) in enumerate(zip(attributes, entries, strict=True)):
        cells = dense_cells[column::width]
        if len(cells) < len(numbers):
            filled = np.full(len(numbers), attribute.default, object)
            filled[dense_rows + list(given)] = cells + list(given.values())
            cells = filled.tolist()
        coded = Coded.of(cells).respelt(lambda cell: "" if cell == "?" else _unquoted(cell))
        if attribute.values:
            _check_declared(path, attribute, coded, numbers)
            coded = coded.respelt(_as_category) if lenient else coded
        columns.append(Written(coded, attribute.kind))
    layout = Layout(width, tuple(attribute.name for attribute in attributes))
    return Grid(path, layout, columns, len(numbers), np.array(numbers))


def _check_declared(path: str, attribute: _Attribute, cells: Coded, lines: list[int]) -> None:
    for code, cell in enumerate(cells.spellings):
        if cell and cell not in attribute.values:
            problem = f"{quoted(cell)} is not declared for {quoted(attribute.name)}"
            advice = "Correct it, or add it to the attribute."
            raise fault(path, f"{problem}. {advice}", lines[cells.first_row(code)])


def _tokens(path: str, number: int, line: str) -> list[str]:
    """The words and braces before any comment. As in Weka, commas and blanks alike part them."""
    if not _SPECIAL.search(line):
        return line.replace(",", " ").split()
    tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
    if tokens and tokens[-1][0] in "'\"" and not re.fullmatch(_QUOTED, tokens[-1]):
        raise fault(path, f"the quote in {quoted(tokens[-1])} does not close.", number)
    return tokens


def _sparse_cells(path: str, number: int, tokens: list[str], width: int) -> dict[int, str]:
    indices, cells = tokens[1:-1:2], tokens[2:-1:2]
    whole = all(index.isdecimal() and len(index) < 10 for index in indices)
    if tokens[0] != "{" or tokens[-1] != "}" or len(indices) != len(cells) or not whole:
        message = "cannot read the row as {index value, ...}. If rows have weights, remove them."
        raise fault(path, message, number)
    if (largest := max(map(int, indices), default=0)) >= width:
        raise fault(path, f"index {largest} is past the last attribute, {width - 1}.", number)
    return dict(zip(map(int, indices), cells, strict=True))


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1]).strip()
