"""A workbook of Excel with one sheet of data, whose cells are read as those of a CSV file are."""

import io
import zipfile
from dataclasses import replace

from linmc._base.messages import fault, listed, quoted
from linmc._schema.schema import Schema
from linmc._schema.values import spell
from linmc.datasets._content import Content, as_damage, check_unpacked
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.cells import Row
from linmc.datasets._tables.grid import grid_of
from linmc.datasets._tables.layout import find_layout
from linmc.datasets._tables.table import read_grid

_FEW_CELLS = 2**22


def read_xlsx(content: Content, like: Schema | None, options: ColumnOptions) -> Parsed:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    path = content.path
    with as_damage(path, "xlsx"), zipfile.ZipFile(io.BytesIO(content.data)) as archive:
        n_bytes = sum(part.file_size for part in archive.infolist())
    check_unpacked(path, n_bytes, len(content.data))
    with as_damage(path, "xlsx"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content.data))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [s for s in map(book.get_sheet_by_name, shown) if s.height]
    tables = [sheet for sheet in sheets if sheet.width > 1] or sheets  # others hold remarks
    notes = [
        f"Left out the sheet {quoted(s.name)}: it has one column."
        for s in sheets
        if s not in tables
    ]
    if len(tables) > 1:
        names = listed([quoted(sheet.name) for sheet in tables])
        raise fault(path, f"the sheets {names} all hold data. Save one in a file of its own.")
    if not tables or not tables[0].end:
        raise fault(path, "the file is empty: it has no rows.")
    # Every cell up to the last takes time and memory, whether it is filled or not.
    height, width = (n + 1 for n in tables[0].end)
    if height * width > max(n_bytes, _FEW_CELLS):
        message = f"a cell lies as far out as row {height:,} or column {width:,}"
        raise fault(path, f"{message}. Delete the rows and columns beyond the table.")
    with as_damage(path, "xlsx"):
        cells = tables[0].to_python(skip_empty_area=False)
    table = [Row(line, list(map(spell, row))) for line, row in enumerate(cells, 1)]
    layout = find_layout(path, (row for row in table if any(row.cells)), options, like)
    layout = replace(layout, notes=[*notes, *layout.notes])
    blanks = like is not None and layout.names is not None  # or they may be a margin
    return read_grid(grid_of(path, table[layout.start - 1 :], layout, "", blanks), like, options)
