"""A large, regular delimited table, split by Arrow.

Any other is read row by row, which copes with more and can say what is wrong, and where.
"""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from linmc._base.limits import require_memory
from linmc._schema.coded import Coded
from linmc._schema.raw import HEAD, RawColumn, Rows
from linmc._schema.values import MISSING, plain_numbers
from linmc.datasets._tables.cells import rows
from linmc.datasets._tables.grid import Grid
from linmc.datasets._tables.layout import Layout
from linmc.datasets._text import Text

_BLOCK = 2**22  # bytes, and so the longest line


class _Strings(RawColumn):
    """Cells that become Python's strings only if they are no plain numbers."""

    def __init__(self, cells: pa.ChunkedArray) -> None:
        super().__init__()
        self._cells = cells

    @cached_property
    def spelt(self) -> Coded:
        coded = self._cells.dictionary_encode().combine_chunks()
        codes = coded.indices.to_numpy().astype(np.intp)
        return Coded(tuple(coded.dictionary.to_pylist()), codes)

    @cached_property
    def head(self) -> tuple[str, ...]:
        return tuple(self._cells[HEAD].to_pylist())

    def taken(self, rows: Rows) -> "_Strings":
        return _Strings(self._cells[rows] if isinstance(rows, slice) else self._cells.take(rows))

    def equals(self, cell: str) -> np.ndarray:
        return pc.equal(self._cells, cell).to_numpy()

    def has_leading_zeros(self) -> bool:
        # Each zero starts with that digit, and so does nothing else among whole numbers.
        values, starts = self.plain("."), pc.sum(pc.starts_with(self._cells, "0")).as_py()
        return (
            values is None or starts > np.count_nonzero(values == 0)
        ) and super().has_leading_zeros()

    def _as_plain(self, decimal: str) -> np.ndarray | None:
        if plain_numbers(self.head, decimal) is None:
            return None
        cells = self._cells if decimal == "." else _with_points(self._cells.combine_chunks())
        if (values := _finite(cells)) is not None:
            return values
        blank = pc.is_in(pc.ascii_lower(self._cells), pa.array(sorted(MISSING)))
        return _finite(pc.if_else(blank, None, cells))


def _with_points(cells: pa.StringArray) -> pa.ChunkedArray:
    """With points and commas swapped. Arrow's own replacing takes longer than all else."""
    _, offsets, content = cells.buffers()
    swapped = pa.py_buffer(bytes(content).translate(bytes.maketrans(b".,", b",.")))
    return pa.chunked_array([cells.from_buffers(len(cells), offsets, swapped, offset=cells.offset)])


def _finite(cells: pa.ChunkedArray) -> np.ndarray | None:
    with suppress(pa.ArrowInvalid):
        values = cells.cast(pa.float64()).to_numpy()
        if np.count_nonzero(np.isfinite(values)) + cells.null_count == len(values):
            return values
    return None


def in_bulk(text: Text, layout: Layout, delimiter: str, blanks: bool) -> Grid | None:
    """The table as `grid_of` gives it, if each line is empty or a full row. Otherwise None."""
    ends = np.append(-1, text.line_ends())[layout.start - 1 :]
    lines = np.flatnonzero(np.diff(ends) > 1) + layout.start
    width = max(layout.width, len(next(rows(text, delimiter, layout.start)).cells))
    body, n_cells = memoryview(text.data)[ends[0] + 1 :], len(lines) * width
    quotes = b'"' in text
    if not delimiter.isascii() or n_cells > len(body):
        return None
    if quotes and (delimiter == " " or _has_odd_quotes(text, delimiter)):
        return None
    require_memory(2 * len(body) + 20 * n_cells, f"{text.path}: a table of {n_cells:,} cells")
    if delimiter == " ":
        tidy = (b" ".join(line.split()) for line in bytes(body).split(b"\n"))
        body = memoryview(b"\n".join(tidy))
    names = list(map(str, range(width)))
    try:
        table = csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(use_threads=False, block_size=_BLOCK, column_names=names),
            csv.ParseOptions(delimiter=delimiter, newlines_in_values=quotes),
            csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    # A quote joins lines, and one that is left open takes the end of the last.
    if len(table) != len(lines) or table[-1][-1].as_py().endswith("\n"):
        return None
    columns: list[RawColumn] = [_Strings(_stripped(column)) for column in table.columns]
    if not all(column.is_empty for column in columns[layout.width :]):
        return None
    grid = Grid(text.path, layout, columns[: layout.width], len(lines), lines, delimiter)
    blank = grid.having(dict.fromkeys(range(layout.width), ""))
    if blanks:
        blank = np.logical_and.accumulate(blank[::-1])[::-1]
    return replace(grid.taken(np.flatnonzero(~blank)), rows=None) if blank.any() else grid


def _stripped(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    contents = (np.frombuffer(chunk.buffers()[2] or b"", np.int8) for chunk in cells.chunks)
    solid = all(content.min(initial=127) > ord(" ") for content in contents)  # and ASCII
    return cells if solid else pc.utf8_trim_whitespace(cells)


def _has_odd_quotes(text: Text, delimiter: str) -> bool:
    """Whether a quote may open a cell after a space, where Arrow takes it for content."""
    opening = re.compile(rb'(?:^|[\n%b]) +"' % re.escape(delimiter.encode()))
    return b' "' in text and opening.search(text.data) is not None
