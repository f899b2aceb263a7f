"""The tables of pandas, Polars and Arrow. None of these is imported until a table of it is met."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def is_frame(data: object) -> bool:
    """Whether this is a DataFrame of pandas or Polars, or a table of Arrow."""
    return hasattr(data, "columns") and any(
        hasattr(data, name) for name in ("iloc", "__arrow_c_stream__")
    )


def as_pandas(frame: object) -> "pd.DataFrame":
    import pandas as pd

    if isinstance(frame, pd.DataFrame):
        return frame
    if not is_frame(frame):
        raise ValueError(f"A {type(frame).__name__} is no table of pandas, Polars or Arrow.")
    import pyarrow as pa

    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # even beside a blank
    return pa.table(frame).to_pandas(split_blocks=True, types_mapper=exact.get)
