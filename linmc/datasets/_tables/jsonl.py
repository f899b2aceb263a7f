"""JSON Lines: an object a line. Nested ones get dotted names, and a missing key is a blank."""

import json
from collections.abc import Mapping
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

    seen |= dict.fromkeys(key for record in records.values() for key in record)
    keys = list(seen)
    absent = _absent(keys, like)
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


def _absent(keys: list[str], like: Schema | None) -> list[str]:
    """The model's columns that no line has, if it takes blanks and the lines have others."""
    if like is None or not isinstance(like.features, Table) or not like.features.names:
        return []
    present, wanted = set(map(loosely, keys)), like.features.feature_names
    absent = [name for name in wanted if loosely(name) not in present]
    return absent if len(absent) < len(wanted) or not keys else []
