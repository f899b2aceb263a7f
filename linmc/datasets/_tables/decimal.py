"""The decimal mark of a table."""

import re
from collections.abc import Iterator

from linmc._base.messages import fault, quoted
from linmc._schema.numbers import to_float
from linmc.datasets._tables.cells import rows
from linmc.datasets._tables.layout import Layout
from linmc.datasets._text import Text

MARKS = {".": "point", ",": "comma"}


def choose_decimal(
    text: Text, layout: Layout, features: list[int], given: str | None
) -> tuple[str, list[str]]:
    """The mark that was given, or else that of the first number which only one mark explains."""
    if given in MARKS:
        return given, []
    if given is not None:
        raise ValueError(f"--decimal must be '.' or ',', not {given!r}.")
    doubtful: dict[str, tuple[int, int, str]] = {}
    for line, column, cell in _marked_cells(text, layout, features):
        marks = [mark for mark in MARKS if to_float(cell, mark) is not None]
        if len(marks) == 1:
            return marks[0], []
        if marks:
            doubtful.setdefault("," if "," in cell else ".", (line, column, cell))
    if not doubtful or (set(doubtful) == {"."} and layout.delimiter == ","):
        return ".", []
    mark = min(doubtful)
    line, column, cell = doubtful[mark]
    if len(doubtful) == 1 and (mark == "." or layout.delimiter == ";"):
        note = f"Read {quoted(cell)} with a decimal {MARKS[mark]} (--decimal sets the mark)."
        return mark, [note]
    raise fault(
        text.path,
        f"the comma in {quoted(cell)} may be a decimal mark or set thousands apart. "
        "Give --decimal ',' or --decimal '.'.",
        line,
        layout.title(column),
    )


def _marked_cells(
    text: Text, layout: Layout, features: list[int]
) -> Iterator[tuple[int, int, str]]:
    """The line, column and content of each feature with a point or comma in it."""
    if not features:
        return
    quoted_comma = rb'"[^",\na-z]*[0-9],[0-9]'
    if layout.delimiter == ",":
        has_commas = b'"' in text and re.search(quoted_comma, text.data) is not None
    else:
        has_commas = b"," in text and re.search(rb",[0-9]", text.data) is not None
    for line, cells in (
        rows(text, layout.delimiter, layout.first_line) if has_commas else layout.sample
    ):
        for column in features:
            if column < len(cells) and ("," in cells[column] or "." in cells[column]):
                yield line, column, cells[column]
