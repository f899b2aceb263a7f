"""The tables of pandas, Polars and Arrow. None of these is imported until a table of it is met."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeGuard

from linmc._base.messages import quoted

if TYPE_CHECKING:
    import pandas as pd

_INDEX = re.compile(r"__index_level_[0-9]+__")  # as pandas stores one that has no name


def is_pandas(data: object) -> TypeGuard["pd.DataFrame"]:
    return hasattr(data, "iloc") and hasattr(data, "columns")


def is_frame(data: object) -> bool:
    """Whether this is a DataFrame of pandas or Polars, or a table of Arrow."""
    return is_pandas(data) or (hasattr(data, "__arrow_c_stream__") and hasattr(data, "columns"))


def as_pandas(frame: object) -> "pd.DataFrame":
    """Any such table as one of pandas. The fields of a struct become columns with dotted names."""
    import pandas as pd

    if isinstance(frame, pd.DataFrame):
        return frame
    if not is_frame(frame):
        raise ValueError(f"A {type(frame).__name__} is no table of pandas, Polars or Arrow.")
    import pyarrow as pa

    table = pa.table(frame.to_arrow() if hasattr(frame, "to_arrow") else frame)
    stated = (table.schema.pandas_metadata or {}).get("columns", ())
    categories = {c["field_name"] for c in stated if c["pandas_type"] == "categorical"}
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    table = table.select([c for c, n in enumerate(table.column_names) if not _INDEX.fullmatch(n)])
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # even beside a blank
    try:
        found = table.to_pandas(
            split_blocks=True, date_as_object=False, ignore_metadata=True, types_mapper=exact.get
        )
    except TypeError as error:  # as for categories that are intervals
        raise ValueError(f"A column's type cannot be read ({error}). Convert it to text.") from None
    for name in categories.intersection(found):  # Parquet itself keeps only those of text
        found[name] = found[name].astype("category")
    return found


def with_index(frame: "pd.DataFrame") -> "pd.DataFrame":
    """With each named level of its index as a last column, as in the Parquet file that it saves."""
    levels = [name for name in frame.index.names if isinstance(name, str) and name not in frame]
    if not levels or not all(isinstance(name, str) for name in frame.columns):
        return frame
    return frame.assign(**{name: frame.index.get_level_values(name) for name in levels})


def flattened(record: Mapping[str, object]) -> Mapping[str, object]:
    """A record with dotted names for the fields of the records within it."""
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, object] = {}
    for key, value in record.items():
        own = {key: value}
        if isinstance(value, dict):
            own = {f"{key}.{name}": cell for name, cell in flattened(value).items()}
        if clashing := own.keys() & flat.keys():
            raise ValueError(f"two fields are both named {quoted(min(clashing))}")
        flat |= own
    return flat
