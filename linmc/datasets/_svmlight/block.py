"""A block of lines of svmlight, parsed by Arrow where it is plain, and else pair by pair."""

import re
from typing import NamedTuple

import numpy as np

from linmc._base.limits import MAX_INDEX
from linmc._base.messages import fault, quoted
from linmc._schema.numbers import PLAIN, to_float

_COLON = ord(":")  # a search for a number is several times as fast as for bytes
_QUERY = re.compile(rb"qid:[0-9]+(?!\S)")
_INDEX = re.compile(r"\+?0*([0-9]{1,20})")
_ON_LINES = bytes.maketrans(b" \t", b"\n\n")
_PAIR = re.compile(rb"[0-9]+:\S")


class Block(NamedTuple):
    n_lines: int
    lines: np.ndarray  # of each example, from 0 within the block
    labels: list[bytes]  # empty where there is none
    sizes: np.ndarray  # the number of pairs of each example
    indices: np.ndarray
    values: np.ndarray


def parse_block(path: str, content: bytes, first_line: int) -> Block:
    n_lines, lines, labels, rows = _split_lines(content)
    sizes = np.array([row.count(_COLON) for row in rows], np.int64)
    pairs = _bulk_pairs(rows) or _single_pairs(path, [first_line + n for n in lines], rows)
    return Block(n_lines, np.array(lines, np.int64), labels, sizes, *pairs)


def _split_lines(block: bytes) -> tuple[int, list[int], list[bytes], list[bytes]]:
    """The number of lines, and the line, label and pairs of each example."""
    lines = block.split(b"\n")
    if b"#" in block:
        lines = [_without_comment(line) for line in lines]
    numbers, labels, rows = [], [], []
    for number, line in enumerate(lines):
        if words := line.split(None, 1):
            label = words[0]
            if _COLON in label and (_PAIR.match(label) or _QUERY.match(label)):
                label, words = b"", [b"", line.lstrip()]
            numbers.append(number)
            labels.append(label)
            rows.append(words[1] if len(words) > 1 else b"")
    if b"q" in block:
        rows = [row[query.end() :] if (query := _QUERY.match(row)) else row for row in rows]
    return len(lines) - 1, numbers, labels, rows


def _without_comment(line: bytes) -> bytes:
    """The line up to a # that is not part of its label, as in C#."""
    line = line.lstrip()
    if b"#" not in line:
        return line
    first = line.split(None, 1)[0]
    head = first.partition(b"#")[0]
    in_label = head and b":" not in head and not PLAIN.fullmatch(head.decode())
    start = len(first) if in_label else 0
    return line[:start] + line[start:].partition(b"#")[0]


def _bulk_pairs(rows: list[bytes]) -> tuple[np.ndarray, np.ndarray] | None:
    """The indices and values of these rows, if all are plain: a table with a pair on each line."""
    import pyarrow as pa
    from pyarrow import csv

    content = b" ".join(rows)
    if content.translate(None, b"0123456789: \t+-.eE"):
        return None
    try:
        table = csv.read_csv(
            pa.BufferReader(content.translate(_ON_LINES)),
            csv.ReadOptions(use_threads=False, column_names=["index", "value"]),
            csv.ParseOptions(delimiter=":"),
            csv.ConvertOptions(column_types={"index": "uint64", "value": "double"}, null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    indices, values = (np.from_dlpack(column.combine_chunks()) for column in table.columns)
    narrow = indices.astype(np.int32) if indices.max(initial=0) < 2**31 else indices
    return (narrow, values) if np.isfinite(values).all() else None


def _single_pairs(path: str, lines: list[int], rows: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """The indices and values of these rows, or an error that says what is wrong with one."""
    indices, values = [], []
    for line, row in zip(lines, rows, strict=True):
        for column, pair in enumerate(row.decode().split(), 2):
            index, colon, written = pair.partition(":")
            digits = _INDEX.fullmatch(index)
            value = None if "," in written else to_float(written, ".")
            if not colon:
                problem = "is not index:value. If the file is not svmlight, set --format."
            elif not digits or int(digits[1]) > MAX_INDEX:
                problem = f"does not start with an index, a whole number from 0 to {MAX_INDEX}."
            elif value is None:
                problem = "does not end in a finite number, written with a decimal point."
            else:
                indices.append(int(digits[1]))
                values.append(value)
                continue
            raise fault(path, f"{quoted(pair)} {problem}", line, column)
    return np.array(indices, dtype=np.uint64), np.array(values, dtype=float)
