"""The cells of a delimited file."""

import csv
import io
import os

from linmc.datasets._text import Text, decode, unpack


def split(text: Text, delimiter: str | None) -> tuple[list[int], list[list[str]]]:
    delimiter = delimiter or max(",;\t", key=lambda d: text.data.count(d.encode()))
    reader = csv.reader(io.StringIO(text.data.decode()), delimiter=delimiter)
    rows = [(reader.line_num, [c.strip() for c in row]) for row in reader if "".join(row).strip()]
    return [line for line, _ in rows], [cells for _, cells in rows]


def read_cells(
    path: str | os.PathLike[str], *, delimiter: str | None = None, encoding: str | None = None
) -> list[tuple[int, list[str]]]:
    """The line number and stripped cells of each row that is not blank. Rows may be ragged."""
    name = os.fspath(path)
    return list(zip(*split(decode(name, unpack(name), encoding), delimiter), strict=True))
