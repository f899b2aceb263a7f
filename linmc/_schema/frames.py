"""The tables of pandas, Polars and Arrow. None of these is imported until a table of it is met."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_INDEX = re.compile(r"__index_level_[0-9]+__")  # as pandas stores one that has no name


def is_frame(data: object) -> bool:
    """Whether this is a DataFrame of pandas or Polars, or a table of Arrow."""
    return any(hasattr(data, name) for name in ("iloc", "__arrow_c_stream__")) and hasattr(
        data, "columns"
    )


def as_pandas(frame: object) -> "pd.DataFrame":
    """Any such table as one of pandas. The fields of a struct become columns with dotted names."""
    import pandas as pd

    if isinstance(frame, pd.DataFrame):
        return frame
    if not is_frame(frame):
        raise ValueError(f"A {type(frame).__name__} is no table of pandas, Polars or Arrow.")
    import pyarrow as pa

    table = pa.table(frame)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    table = table.select([c for c, n in enumerate(table.column_names) if not _INDEX.fullmatch(n)])
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # even beside a blank
    return table.to_pandas(
        split_blocks=True, date_as_object=False, ignore_metadata=True, types_mapper=exact.get
    )


def flattened(record: Mapping[str, object]) -> Mapping[str, object]:
    """A record with dotted names for the fields of the records within it."""
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, object] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            flat |= {f"{key}.{name}": cell for name, cell in flattened(value).items()}
        else:
            flat[key] = value
    return flat
