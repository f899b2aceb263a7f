"""A workbook of Excel with one sheet of data, whose cells are read as those of a CSV file are."""

import io
import re
import zipfile

from linmc._base.limits import memory
from linmc._base.messages import fault, listed, quoted
from linmc._schema.schema import Schema
from linmc._schema.values import spell
from linmc.datasets._content import Content, as_damage, check_unpacked
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.cells import Row
from linmc.datasets._tables.grid import grid_of
from linmc.datasets._tables.layout import find_layout
from linmc.datasets._tables.table import TableReader

_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]{1,3})([0-9]{1,7})"')


def read_xlsx(content: Content, like: Schema | None, options: ColumnOptions) -> Parsed:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    path = content.path
    _check_size(content)
    with as_damage(path, "xlsx"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content.data))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [s for s in map(book.get_sheet_by_name, shown) if s.height]
        cells = sheets[0].to_python(skip_empty_area=False) if len(sheets) == 1 else []
    if len(sheets) > 1:
        names = listed([quoted(sheet.name) for sheet in sheets])
        raise fault(path, f"the sheets {names} all hold data. Save one in a file of its own.")
    table = [Row(line, list(map(spell, row))) for line, row in enumerate(cells, 1)]
    layout = find_layout(path, (row for row in table if any(row.cells)), "", options, like)
    grid = grid_of(path, table[layout.start - 1 :], layout, blank_rows=like is not None)
    return TableReader(path, layout, like, options, lambda *_: (grid, ".", [])).read()


def _check_size(content: Content) -> None:
    """A sheet takes memory for every cell up to its last, whether filled or not."""
    with as_damage(content.path, "xlsx"), zipfile.ZipFile(io.BytesIO(content.data)) as archive:
        parts = archive.infolist()
        heads = [archive.open(p).read(4096) for p in parts if "worksheets/" in p.filename]
    check_unpacked(content.path, sum(part.file_size for part in parts), len(content.data))
    for last in filter(None, map(_LAST_CELL.search, heads)):
        width = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(last[1])))
        if 100 * width * int(last[2]) > memory():
            message = f"a sheet reaches to cell {(last[1] + last[2]).decode()}: too far for memory"
            raise fault(content.path, f"{message}. Delete the rows and columns beyond the table.")
