"""Weka's ARFF: declared attributes, and then rows that are dense or sparse."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from linmc._base.limits import require_memory
from linmc._base.messages import counted, fault, quoted
from linmc._schema.coded import Coded
from linmc._schema.features import CATEGORY, NUMBER
from linmc._schema.schema import Schema
from linmc.datasets._options import Options
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.cells import Row
from linmc.datasets._tables.grid import Grid
from linmc.datasets._tables.layout import Layout
from linmc.datasets._tables.table import TableReader
from linmc.datasets._text import Text

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|\w+)(.*)", re.IGNORECASE)
_CELL = re.compile(rf"""\s*+(?:({_QUOTED})\s*+|((?!['"])[^,%}}]*+))(?:(,)|(?=[%}}]|$))""")
_INDEX = re.compile(r"\s*([0-9]{1,9})\s")
_SPECIAL = re.compile(r"""['"%{}]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KINDS = {"numeric": NUMBER, "real": NUMBER, "integer": NUMBER, "{": CATEGORY}


class _Attribute(NamedTuple):
    name: str
    kind: str | None  # None for strings and dates, which their cells describe better
    default: str  # what a sparse row means by leaving it out


def read_arff(text: Text, like: Schema | None, options: Options) -> Parsed:
    lines = ((n, bare) for n, line in text.lines() if (bare := line.strip()) and bare[0] != "%")
    attributes = _attributes(text.path, lines)
    grid = _grid(text.path, lines, attributes)
    first = range(min(30, grid.n_rows))
    sample = [
        Row(0, [cells.spellings[cells.codes[row]] for cells in grid.texts.values()])
        for row in first
    ]
    layout = Layout("", len(attributes), tuple(a.name for a in attributes), sample, [])
    declared = {column: a.kind for column, a in enumerate(attributes) if a.kind}
    return TableReader(
        text.path, layout, like, options, lambda *_: (grid, ".", []), declared
    ).read()


def _attributes(path: str, lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes
        if found := _ATTRIBUTE.match(line):
            name, type, rest = _unquoted(found[1]), found[2].lower(), found[3]
            if type not in (*_KINDS, "string", "date"):
                message = f"the type {quoted(type)} is not numeric, nominal, string or date."
                raise fault(path, message, number)
            first = _cell(path, number, rest, 0)[0] if type == "{" else ""
            attributes.append(_Attribute(name, _KINDS.get(type), first or "0" * (type in _KINDS)))
        elif not line.lower().startswith("@relation"):
            message = (
                f"{quoted(line)} is not @attribute with a name and a type, nor @data after one."
            )
            raise fault(path, message, number)
    raise fault(path, "there is no @data line. Is the file cut short?")


def _grid(path: str, lines: Iterator[tuple[int, str]], attributes: list[_Attribute]) -> Grid:
    width, numbers = len(attributes), []
    dense_rows, dense_cells = [], []
    entries: list[dict[int, str]] = [{} for _ in attributes]  # of sparse rows, by column and row
    for row, (number, line) in enumerate(lines):
        numbers.append(number)
        if line[0] == "{":
            for column, cell in _sparse_cells(path, number, line, width):
                entries[column][row] = cell
            continue
        cells = _dense_cells(path, number, line)
        if len(cells) != width:
            own, declared = counted(len(cells), "cell"), counted(width, "attribute")
            raise fault(path, f"the row has {own}, and there are {declared}.", number)
        dense_rows.append(row)
        dense_cells += cells
    if not numbers:
        raise fault(path, "the table is empty: it has attributes and no rows.")
    n_cells = len(numbers) * width
    require_memory(16 * n_cells, f"{path}: a table of {n_cells:,} cells")

    texts = {}
    for column, (attribute, given) in enumerate(zip(attributes, entries, strict=True)):
        cells = dense_cells[column::width]
        if len(cells) < len(numbers):
            filled = np.full(len(numbers), attribute.default, object)
            filled[dense_rows + list(given)] = cells + list(given.values())
            cells = filled.tolist()
        texts[column] = Coded.of(cells).respelt(
            lambda cell: "" if cell.strip() == "?" else cell.strip()
        )
    return Grid(np.empty((len(numbers), 0)), [], texts, np.array(numbers))


def _dense_cells(path: str, number: int, line: str) -> list[str]:
    if not _SPECIAL.search(line):
        return line.removesuffix(",").split("," if "," in line else None)
    cells, at, more = [], 0, True
    while more:
        cell, at, more = _cell(path, number, line, at)
        cells.append(cell)
    _check_end(path, number, line, at, "")
    return cells


def _sparse_cells(path: str, number: int, line: str, width: int) -> Iterator[tuple[int, str]]:
    at = 1
    while index := _INDEX.match(line, at):
        if int(index[1]) >= width:
            raise fault(path, f"index {index[1]} is past the last attribute, {width - 1}.", number)
        cell, at, _ = _cell(path, number, line, index.end())
        yield int(index[1]), cell
    _check_end(path, number, line, at, "}")


def _cell(path: str, number: int, line: str, at: int) -> tuple[str, int, bool]:
    """The cell that starts here, where the next would start, and whether a comma promises one."""
    found = _CELL.match(line, at)
    if not found:
        raise fault(path, f"the quote in {quoted(line[at:])} does not close with its cell.", number)
    return _unquoted(found[1] or found[2]).strip(), found.end(), bool(found[3])


def _check_end(path: str, number: int, line: str, at: int, expected: str) -> None:
    if line[at:].partition("%")[0].strip() != expected:
        message = f"cannot read {quoted(line[at:] or line)}. If rows have weights, remove them."
        raise fault(path, message, number)


def _unquoted(cell: str) -> str:
    if not cell.startswith(("'", '"')):
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
