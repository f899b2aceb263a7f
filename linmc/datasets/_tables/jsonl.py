"""JSON Lines: an object a line. Nested ones get dotted names, and a missing key is a blank."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from linmc._base.limits import require_memory
from linmc._base.messages import fault, listed, quoted
from linmc._schema.features import Table
from linmc._schema.frames import flattened
from linmc._schema.schema import Schema
from linmc._schema.values import loosely
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.frame import read_frame
from linmc.datasets._text import Text

Records = dict[int, Mapping[str, object]]


def read_jsonl(text: Text, like: Schema | None, options: ColumnOptions) -> Parsed:
    return table_of(text.path, records_of(text, like, options), {}, like, options)


def records_of(text: Text, like: Schema | None, options: ColumnOptions) -> Records:
    """By the numbers of their lines. To predict from one text, a blank line is an empty text."""
    blanks = options.every_row and like is not None and like.is_one_text
    return {
        number: _record(text.path, number, line) if line.strip() else {}
        for number, line in text.lines()
        if blanks or line.strip()
    }


def table_of(
    path: str, records: Records, seen: dict[str, None], like: Schema | None, options: ColumnOptions
) -> Parsed:
    """`seen` has the keys of earlier lines, in their order, and gains those of these."""
    import pandas as pd

    if options.every_row and not seen:
        _check_first(path, records, like)
    seen |= dict.fromkeys(key for record in records.values() for key in record)
    keys, wanted = list(seen), _wanted(like)
    absent = _lacking(keys, wanted)
    if keys and absent == wanted:  # this is another table, and is refused as one
        absent = []
    n_cells = len(records) * len(keys + absent)
    require_memory(16 * n_cells, f"{path}: a table of {n_cells:,} cells")
    frame = pd.DataFrame(list(records.values()), columns=keys + absent, dtype=object)
    parsed = read_frame(path, frame, like, options, np.array(list(records)))
    notes = [f"No line has {listed([*map(quoted, absent)])}: read as blanks."] if absent else []
    return replace(parsed, notes=parsed.notes + notes)


def _record(path: str, number: int, line: str) -> Mapping[str, object]:
    try:
        record = json.loads(line)
        if "\\ud" in line or "\\uD" in line:  # half of a pair is no character
            json.dumps(record, ensure_ascii=False).encode()
        if isinstance(record, dict):
            return flattened(record)
        problem = f"{quoted(line)} is no object"
    except json.JSONDecodeError as error:
        problem = f"this is not JSON ({error.msg}: character {error.colno})"
    except (ValueError, RecursionError) as error:
        problem = f"this JSON cannot be read ({error})"
    advice = 'Each line needs a whole object, such as {"text": "hello", "label": "a"}.'
    raise fault(path, f"{problem}. {advice}", number)


def _wanted(like: Schema | None) -> list[str]:
    """The model's columns, if it knows them by name and takes blanks."""
    table = like.features if like else None
    return table.feature_names if isinstance(table, Table) and table.names else []


def _lacking(keys: Iterable[str], wanted: list[str]) -> list[str]:
    present = set(map(loosely, keys))
    return [name for name in wanted if loosely(name) not in present]


def _check_first(path: str, records: Records, like: Schema | None) -> None:
    """The first record with any key needs one of the model's: in a pipe it may come alone."""
    line, wanted = next(filter(records.get, records), 0), _wanted(like)
    if line and wanted and _lacking(records[line], wanted) == wanted:
        message = f"the first record has none of the model's keys: {listed([*map(quoted, wanted)])}"
        raise fault(path, f"{message}. Add one, if only as null.", line)
