"""Apache Parquet, as pyarrow reads it."""

from linmc._base.limits import require_memory
from linmc._schema.frames import as_pandas
from linmc._schema.schema import Schema
from linmc.datasets._content import Content, as_damage, check_unpacked
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.frame import read_frame


def read_parquet(content: Content, like: Schema | None, options: ColumnOptions) -> Parsed:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    path = content.path
    with as_damage(path, "Parquet"):
        file = ParquetFile(pa.BufferReader(content.data), page_checksum_verification=True)
        stored = file.metadata  # but not that of a column, whose damage makes pyarrow abort
        parts = [stored.row_group(at) for at in range(stored.num_row_groups)]
        n_cells = sum(part.num_rows * part.num_columns for part in parts)
        n_bytes = max(8 * n_cells, sum(part.total_byte_size for part in parts))
    check_unpacked(path, n_bytes, len(content.data))
    require_memory(24 * n_cells, f"{path}: a table of {n_cells:,} cells")
    with as_damage(path, "Parquet"):
        table = file.read(use_threads=False)  # each thread would keep memory of its own
        table.validate(full=True)
        frame = as_pandas(table)
    del table
    pa.default_memory_pool().release_unused()
    return read_frame(path, frame, like, options)
