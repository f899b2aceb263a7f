"""The examples to predict: some lines at a time, as they arrive, where a line is an example."""

import codecs
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, Unpack

import numpy as np

from linmc._base import limits
from linmc._base.atomic import STDIN
from linmc._base.frontend import frontend
from linmc._schema.schema import Schema
from linmc.datasets._content import PACKED, Content, arriving, is_folder, name_of
from linmc.datasets._formats import binary_format
from linmc.datasets._guess import guess_format
from linmc.datasets._options import ColumnOptions, GivenOptions
from linmc.datasets._read import dataset_of, read_whole, text_format
from linmc.datasets._tables.fasttext import texts_of
from linmc.datasets._tables.jsonl import records_of, table_of
from linmc.datasets._text import Text, decode

_BY_LINE = "fasttext", "jsonl"


class Batch(NamedTuple):
    X: object  # as a model takes it
    lines: np.ndarray | None  # of each row, unless this is the whole file in one
    notes: tuple[str, ...]


def read_batches(
    path: str | os.PathLike[str],
    like: Schema,
    *,
    format: str | None = None,
    encoding: str | None = None,
    **given: Unpack[GivenOptions],
) -> Iterator[Batch]:
    """The rows of `read_joined` with `every_row`. Other formats than `_BY_LINE` are one batch.

    An empty pipe has none.
    """
    path, options = os.fsdecode(path), replace(ColumnOptions.of(given), every_row=True)
    name, begun = name_of(path), None
    if not is_folder(path):
        blocks = _whole_lines(arriving(path))
        start = next(blocks, b"")
        while format is None and start.isspace() and len(start) < limits.MAX_LINE:
            if not (more := next(blocks, b"")):  # blank lines show no format
                break
            start += more
        if not start and (path == STDIN or not os.path.isfile(path)):
            return
        if format in (None, *_BY_LINE) and not like.sequential and _can_be_cut(name, start):
            texts = _decoded(name, chain([start], blocks), encoding)
            head = next(texts)
            if (format or guess_format(head, like, options)) in _BY_LINE:
                yield from _batches(head, texts, like, format, options)
                return
        begun = chain([start], blocks)
    with frontend().progress(f"Reading {name}"):
        data = read_whole(path, like, format, encoding, options, begun)
    yield Batch(data.X, None, data.notes)


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut after the last line that has arrived in full."""
    waiting = bytearray()
    for chunk in chunks:
        # A return at the very end may be the first half of a line's end.
        end = chunk.rfind(b"\n") + 1 or chunk.rstrip(b"\r").rfind(b"\r") + 1
        if end or len(waiting) > limits.MAX_LINE:  # which `decode` refuses
            yield bytes(waiting) + chunk[:end]
            waiting.clear()
        waiting += chunk[end:]
    if waiting:
        yield bytes(waiting)


def _can_be_cut(name: str, data: bytes) -> bool:
    """Whether this starts a text in which a line ends with a byte, as it does not in UTF-16."""
    wide = 0 in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return bool(data) and not (wide or PACKED.match(data) or binary_format(Content(name, data)))


def _decoded(name: str, blocks: Iterable[bytes], encoding: str | None) -> Iterator[Text]:
    """The first block that is not ASCII settles the encoding."""
    skipped = 0
    for block in blocks:
        if skipped and block == b"\x1a":  # DOS's end of a file is no line
            continue
        yield (text := decode(Content(name, block), encoding, skipped))
        encoding, skipped = text.encoding, skipped + bytes(text.data).count(b"\n")


def _batches(
    head: Text, rest: Iterable[Text], like: Schema, format: str | None, options: ColumnOptions
) -> Iterator[Batch]:
    format, notes = text_format(head, like, format, options)
    keys: dict[str, None] = {}
    for text in chain([head], rest):
        if format == "fasttext":
            texts, [name] = texts_of(text), like.feature_names or [""]
            lines = text.skipped + 1 + np.arange(len(texts))
            yield Batch({name: texts}, lines, (*text.notes, *notes))
        elif records := records_of(text, like, options):
            n_keys = len(keys)
            parsed = table_of(text.path, records, keys, like, options)
            data = dataset_of(text.path, replace(parsed, labels=None), like)
            yield Batch(data.X, data.lines, text.notes + data.notes * (len(keys) > n_keys))
        notes = []
