"""From a DataFrame to a `Dataset`, by the rules that files follow."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from linmc._schema.coded import Coded
from linmc._schema.features import Columns
from linmc._schema.frames import as_pandas, with_index
from linmc._schema.groups import Groups
from linmc._schema.schema import Schema
from linmc._schema.values import loosely
from linmc.datasets._dataset import Dataset
from linmc.datasets._options import Column, ColumnOptions, GivenOptions
from linmc.datasets._read import dataset_of, schema_of
from linmc.datasets._tables.frame import by_position, frame_grid, names_of, read_frame
from linmc.datasets._tables.ids import find_groups
from linmc.datasets._tables.roles import Chooser

if TYPE_CHECKING:
    import pandas as pd

_NAME = "The table"  # in messages, where a file has its path


def from_frame(
    frame: object,
    y: object = None,
    *,
    like: object = None,
    label: Column | None = None,
    text: Column | Iterable[Column] = (),
    ignore: Column | Iterable[Column] = (),
    group: Column | None = None,
    independent: bool = False,
    every_row: bool = False,
) -> Dataset:
    """The examples in a table of pandas, Polars or Arrow. The options are those of `read`.

    With `y`, a label for each row, no column is the label. The labels keep their values and type,
    except with `like`, where they are as a file gives them.
    """
    table = with_index(as_pandas(frame))
    given = GivenOptions(
        label=label, text=text, ignore=ignore, group=group, independent=independent
    )
    options = replace(ColumnOptions.of(given), every_row=every_row)
    if y is not None:
        if label is not None:
            raise ValueError("Give the labels as y or name their column with label, not both.")
        table = _with_labels(table, y)
        options = replace(options, label=table.columns.tolist()[-1])
    schema = schema_of(like)
    parsed = read_frame(_NAME, table, schema, options)
    if schema is not None:
        return dataset_of(_NAME, parsed, schema, every_row=every_row)
    assert isinstance(parsed.features, Columns)
    rows = slice(None) if parsed.rows is None else parsed.rows
    labels, values = _own_labels(table.iloc[rows, parsed.features.label])
    data = dataset_of(_NAME, replace(parsed, labels=labels), None)
    return replace(data, y=_one_value_a_class(labels, values, data.schema))


def frame_groups(frame: object, group: Column | None = None, label: Column | None = None) -> Groups:
    """The groups that `from_frame` finds in a table whose label is that column, or none of them."""
    table = with_index(as_pandas(frame))
    grid = frame_grid(_NAME, table)
    chooser = Chooser(grid, by_position(ColumnOptions(label=label, group=group), table))
    return find_groups(grid, chooser.group, chooser.label)[0]


def _with_labels(table: "pd.DataFrame", y: object) -> "pd.DataFrame":
    labels = np.asarray(y, None if hasattr(y, "dtype") else object)
    if labels.shape not in ((len(table),), (len(table), 1)):
        raise ValueError(
            f"The table has {len(table):,} rows and y has shape {labels.shape}. "
            "Give one label a row."
        )
    names = names_of(table)
    name, taken = "label", set(map(loosely, names or ()))
    while loosely(name) in taken:
        name += "_"
    table = table.copy(deep=False)
    table.insert(table.shape[1], name if names else table.shape[1], labels.ravel())
    return table


def _own_labels(cells: "pd.Series") -> tuple[Coded, dict[str, object]]:
    """The labels as `str` spells them, and the first value behind each spelling."""
    import pandas as pd

    try:
        codes, distinct = cells.factorize(use_na_sentinel=False)
    except TypeError:
        raise ValueError("A label is one value, and multilabel data are not supported.") from None
    values = distinct.tolist()
    spellings = ["" if pd.isna(value) else str(value).strip() for value in values]
    first = dict(zip(reversed(spellings), reversed(values), strict=True))
    merged = Coded.of(spellings)
    return Coded(merged.spellings, merged.codes[codes]), first


def _one_value_a_class(labels: Coded, values: dict[str, object], schema: Schema) -> np.ndarray:
    own = [values[spelling] for spelling in schema.spell(labels.spellings)]
    return np.array(own, None if len(set(map(type, own))) == 1 else object)[labels.codes]
