"""The cells of a table, by column.

pandas reads a large, regular table. Any other is read row by row, which copes with more and can
say what is wrong, and where.
"""

import os
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np

from linmc._base.limits import require_memory
from linmc._base.messages import counted, fault, quoted
from linmc._schema.coded import Coded
from linmc._schema.values import MISSING, spell
from linmc.datasets._parsed import place_of
from linmc.datasets._tables.cells import Row, filled_width, rows
from linmc.datasets._tables.layout import Layout
from linmc.datasets._text import Text

if TYPE_CHECKING:
    import pandas as pd

_PANDAS_FROM = 2**20  # bytes: less is read before pandas would be imported


@dataclass(frozen=True)
class Grid:
    numbers: np.ndarray  # the columns of a text that are parsed already. NaN is a blank
    parsed: list[int]  # which columns those are
    texts: dict[int, Coded]  # the columns that are as they are spelt
    lines: np.ndarray | None  # of each row
    # The columns of a frame that came as numbers, dates or lists, and that frame.
    typed: dict[int, np.ndarray] = field(default_factory=dict)
    source: "pd.DataFrame | None" = None
    rows: np.ndarray | None = None  # the positions of these among the source's, unless all

    @property
    def n_rows(self) -> int:
        return len(self.numbers)

    def taken(self, rows: np.ndarray) -> "Grid":
        return Grid(
            self.numbers[rows],
            self.parsed,
            {column: cells.taken(rows) for column, cells in self.texts.items()},
            None if self.lines is None else self.lines[rows],
            {column: values[rows] for column, values in self.typed.items()},
            self.source,
            rows if self.rows is None else self.rows[rows],
        )

    def place(self, row: int) -> str:
        """A row, for a message."""
        return place_of(row, self.lines, self.rows)

    def fault(self, path: str, message: str, row: int, column: int | str = 0) -> ValueError:
        return fault(f"{path}, {self.place(row)}", message, 0, column)

    def cells(self, column: int) -> Coded:
        """Any column as it is spelt, or would be."""
        if column in self.texts:
            return self.texts[column]
        if self.source is not None:
            return spelt(self.source.iloc[slice(None) if self.rows is None else self.rows, column])
        return spelt(self.numbers[:, self.parsed.index(column)])


def spelt(cells: "np.ndarray | pd.Series") -> Coded:
    """A column of any type, as a file would spell it."""
    import pandas as pd

    column = pd.Series(cells, dtype=cells.dtype)
    if column.dtype.type in (np.object_, list, dict):  # lists have no hash, and True equals 1
        pairs = zip(column.tolist(), column.isna().tolist(), strict=True)
        return Coded.of(["" if blank else spell(value) for value, blank in pairs])
    codes, distinct = column.factorize(use_na_sentinel=False)
    values = distinct.tolist()
    if getattr(column.dtype, "numpy_dtype", column.dtype) == np.float32:  # whose 0.1 is 0.100000001
        values = distinct.to_numpy(np.float32, na_value=np.nan).astype(str).astype(float).tolist()
    elif column.dtype.kind == "M":
        values = [str(value).removesuffix(" 00:00:00") for value in values]
    pairs = zip(values, distinct.isna().tolist(), strict=True)
    merged = Coded.of(["" if blank else spell(value) for value, blank in pairs])
    return Coded(merged.spellings, merged.codes[codes])


def read_grid(
    text: Text,
    layout: Layout,
    numeric: Collection[int],
    decimal: str,
    *,
    blanks: bool,
    blank_rows: bool = False,
) -> Grid:
    """The table, with those of the `numeric` columns parsed that pandas can parse."""
    if blank_rows and layout.width == 1:
        table = rows(text, layout.delimiter, layout.start, blank=True)
        return grid_of(text.path, table, layout, blank_rows=True)
    large = len(text.data) >= _PANDAS_FROM
    grid = _in_bulk(text, layout, set(numeric), decimal, blanks) if large else None
    return grid or _row_by_row(text, layout)


def grid_of(path: str, table: Iterable[Row], layout: Layout, blank_rows: bool = False) -> Grid:
    """These rows. With `blank_rows`, a blank one in a table of one column is a blank cell.

    So each line of such a file gets its prediction, but for the blank lines at its end.
    """
    width, lines, n_rows = layout.width, [], 0
    cells: list[str] = []
    for line, row in table:
        if any(row) or (blank_rows and width == 1):
            if 0 < len(row) < width or any(row[width:]):
                raise _ragged(path, layout, line, row)
            cells += row[:width] or [""]
            lines.append(line)
            n_rows = len(lines) if row else n_rows
    texts = {column: Coded.of(cells[column : n_rows * width : width]) for column in range(width)}
    return Grid(np.empty((n_rows, 0)), [], texts, np.array(lines[:n_rows]))


def _row_by_row(text: Text, layout: Layout) -> Grid:
    return grid_of(text.path, rows(text, layout.delimiter, layout.first_line), layout)


def _ragged(path: str, layout: Layout, line: int, cells: list[str]) -> ValueError:
    width = max(filled_width(cells), min(len(cells), layout.width))
    others = "the header has" if layout.names else "other rows have"
    advice = (
        "Fill the row in, or remove it."
        if width < layout.width
        else "Give that column a name, or empty it."
        if not layout.delimiter
        else f"Quote any cell that holds {layout.delimiter!r}, or set another --delimiter."
    )
    own = f"only the cell {quoted(cells[0])}" if width == 1 else counted(width, "cell")
    message = f"the row has {own}, and {others} {layout.width}. {advice}"
    return fault(path, message, line, layout.title(min(width, layout.width)))


def _in_bulk(
    text: Text, layout: Layout, numeric: set[int], decimal: str, blanks: bool
) -> Grid | None:
    """The table, if each line is empty or a full row. Otherwise None."""
    if not layout.delimiter.isascii() or layout.delimiter == decimal:
        return None
    ends = text.line_ends()
    starts = np.concatenate([[0], ends[:-1] + 1])[layout.first_line - 1 :]
    lines = np.flatnonzero(ends[layout.first_line - 1 :] > starts) + layout.first_line
    n_cells, width = len(lines) * layout.width, max(layout.width, len(layout.sample[0].cells))
    if n_cells > len(text.data):  # rows are short, and the frame would be far too large
        return None
    require_memory(len(text.data) + 16 * n_cells, f"{text.path}: a table of {n_cells:,} cells")

    markers = {c: sorted(_markers(layout.cells(c))) for c in numeric} if blanks else {}
    markers = {column: found for column, found in markers.items() if found}
    while True:
        as_text = sorted(set(range(width)) - numeric)
        frame = _read_csv(text, layout, decimal, as_text, markers)
        if frame is None or frame.shape != (len(lines), width):
            return None
        kinds = [dtype.kind for dtype in frame.dtypes]
        parsed = [column for column in sorted(numeric) if kinds[column] in "biuf"]
        numbers = _floats(frame, parsed)
        finite = np.isfinite(numbers).all(axis=0)
        sound = {
            column
            for at, column in enumerate(parsed)
            if finite[at] or (column in markers and not np.isinf(numbers[:, at]).any())
        }
        if sound == numeric:
            break
        numeric, markers = sound, {c: markers[c] for c in sound & set(markers)}

    texts = {column: _coded(frame[column]) for column in as_text}
    # pandas pads a short row, and keeps a row of bare delimiters.
    last = texts.get(layout.width - 1)
    padded = "" in last.spellings if last else not finite[-1]
    n_delimiters = len(lines) * (width - 1)
    if padded and _n_delimiters(text, layout.delimiter, starts[0], texts) != n_delimiters:
        return None
    texts = {column: cells.respelt(str.strip) for column, cells in texts.items()}
    if any(any(texts.pop(column).spellings) for column in range(layout.width, width)):
        return None
    if not finite.any() and _has_empty_row(numbers, texts.values()):
        return None
    return Grid(numbers, parsed, texts, lines)


def _markers(cells: list[str]) -> set[str]:
    return {cell for cell in set(cells) if cell.lower() in MISSING}


def _read_csv(
    text: Text, layout: Layout, decimal: str, as_text: list[int], markers: dict[int, list[str]]
) -> "pd.DataFrame | None":
    import pandas as pd

    options: dict[str, object] = {"dtype": dict.fromkeys(as_text, object)}
    if layout.width > 30 * len(as_text):  # types cost by the column, and converters by the row
        options = {"converters": dict.fromkeys(as_text, str)}
    if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
        options["float_precision"] = "round_trip"  # the default was off by a few last bits
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                # Given a path, pandas uses several threads.
                os.path.abspath(text.path) if text.verbatim else BytesIO(text.data),
                compression=None,
                header=None,
                skiprows=layout.first_line - 1,
                sep=r"\s+" if layout.delimiter == " " else layout.delimiter,
                skipinitialspace=b" " in text,
                decimal=decimal,
                na_filter=bool(markers),
                na_values=markers or None,
                keep_default_na=False,
                **options,
            )
    except (ValueError, OverflowError, IndexError):
        return None


def _floats(frame: "pd.DataFrame", columns: list[int]) -> np.ndarray:
    """These columns with their rows contiguous, copied a few at a time to spare memory."""
    numbers = np.empty((len(frame), len(columns)))
    for at in range(0, len(columns), 64):
        numbers[:, at : at + 64] = frame.iloc[:, columns[at : at + 64]].to_numpy(float)
    return numbers


def _coded(cells: "pd.Series") -> Coded:
    codes, values = cells.factorize()
    if codes.min() < 0:  # where pandas padded a row
        codes, values = cells.fillna("").factorize()
    return Coded(tuple(values.tolist()), codes)


def _n_delimiters(text: Text, delimiter: str, start: int, texts: dict[int, Coded]) -> int:
    """How many stand between cells, from this byte on. Runs of blanks cannot be counted."""
    if delimiter == " ":
        return -1
    quoted = texts.values() if b'"' in text else ()
    within = (c.counts @ [cell.count(delimiter) for cell in c.spellings] for c in quoted)
    return text.data[start:].count(delimiter.encode()) - sum(within)


def _has_empty_row(numbers: np.ndarray, texts: Iterable[Coded]) -> bool:
    empty = np.isnan(numbers).all(axis=1)
    for cells in texts:
        empty &= cells.codes == (*cells.spellings, "").index("")
    return bool(empty.any())
