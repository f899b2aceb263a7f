"""`read`: from a path to a `Dataset`."""

import copy
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Unpack

import numpy as np
from scipy import sparse

from linmc._base.limits import require_memory
from linmc._base.messages import counted, fault, listed, quoted
from linmc._base.sequences import Sequences
from linmc._schema.features import Columns
from linmc._schema.labels import doubts, first_problem
from linmc._schema.schema import Schema
from linmc.datasets._arrays import read_folder
from linmc.datasets._content import is_folder, name_of, unpack
from linmc.datasets._dataset import Dataset
from linmc.datasets._formats import FORMATS, BinaryFormat, binary_format, by_name, check_format
from linmc.datasets._guess import guess_format
from linmc.datasets._options import Column, ColumnOptions, GivenOptions
from linmc.datasets._parsed import Matrix, Parsed, place_of
from linmc.datasets._text import Text, decode

_OTHER_LABEL = " If another column is the label, name it with --label."


def read(
    path: str | os.PathLike[str],
    like: object = None,
    *,
    format: str | None = None,
    label: Column | None = None,
    text: Column | Iterable[Column] = (),
    ignore: Column | Iterable[Column] = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    group: Column | None = None,
    independent: bool = False,
) -> Dataset:
    """Read a data file, which may be packed with gzip, bzip2 or xz.

    Parameters
    ----------
    path
        The file, ``"-"`` for standard input, or a folder with ``X.npy`` and ``y.npy``, whose X is
        memory-mapped.
    like
        An earlier result, or a model made by ``linmc train``. X gets the same columns, labels
        join its classes, and the file may lack labels.
    format
        ``"svmlight"``, ``"csv"``, ``"tsv"``, ``"jsonl"``, ``"parquet"``, ``"xlsx"``, ``"arff"``,
        ``"fasttext"``, ``"npz"``, ``"taskar"``, ``"conllu"``, ``"conll"`` or ``"crfsuite"``. By
        default it is told from the name and the content.
    label
        A table's label column: a name, or a number from 1. By default the one called label,
        class, target or y, else the only column of categories, else the last. In CoNLL, the tags.
    text
        Columns of a table that hold free text. In CoNLL, the column of the tokens.
    ignore
        Columns of a table to leave out, such as an id.
    delimiter, decimal, header
        A table's delimiter, its decimal mark, and whether it has a header. By default they are
        told from the content.
    encoding
        By default it is told from the content.
    group
        A table's column whose rows belong together, such as a customer's. It is no feature. By
        default a column that is named like an id may be taken.
    independent
        Whether the rows are independent draws: no group is guessed, and no column is left out
        for its order.

    Raises
    ------
    ValueError
        If the content is wrong or ambiguous. The message gives the place, and what to do.
    OSError
        If the file cannot be read.
    """
    data = read_joined(
        path,
        like,
        format=format,
        encoding=encoding,
        label=label,
        text=text,
        ignore=ignore,
        delimiter=delimiter,
        decimal=decimal,
        header=header,
        group=group,
        independent=independent,
    )
    return replace(data, X=_cut(data.X)) if isinstance(data.X, Sequences) else data


def read_joined(
    path: str | os.PathLike[str],
    like: object = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    **given: Unpack[GivenOptions],
) -> Dataset:
    """As `read`, but sequences stay in one matrix, which is how the learners want them.

    With `every_row` and `like`, as for predicting, no row is left out, nor is a blank line among
    lines of text. If any then lacks a label that could be a class, y is None.
    """
    return read_whole(path, like, format, encoding, ColumnOptions.of(given))


def read_whole(
    path: str | os.PathLike[str],
    like: object,
    format: str | None,
    encoding: str | None,
    options: ColumnOptions,
    begun: Iterable[bytes] | None = None,
) -> Dataset:
    path = os.fsdecode(path)
    schema = schema_of(like)
    if format is not None and format not in FORMATS:
        raise ValueError(f"--format must be one of {', '.join(FORMATS)}, not {format!r}.")
    try:
        parsed = _parse(path, schema, format, encoding, options, begun)
        return dataset_of(name_of(path), parsed, schema, options.every_row)
    except MemoryError:
        message = "there is not enough memory to read it. Split the data."
        raise fault(name_of(path), message) from None


def schema_of(like: object) -> Schema | None:
    if like is None:
        return None
    schema = getattr(like, "schema", like)  # of a model, or a Dataset
    if not isinstance(schema, Schema):
        raise ValueError(
            "like must be a result of read or a model made by `linmc train`, and this "
            f"{type(like).__name__} does not say how a file was read."
        )
    return schema


def _parse(
    path: str,
    like: Schema | None,
    format: str | None,
    encoding: str | None,
    options: ColumnOptions,
    begun: Iterable[bytes] | None,
) -> Parsed:
    if is_folder(path):
        check_format(path, "npz", like, options)
        return read_folder(path)
    content = unpack(path, begun)
    path = content.path
    if not content.data:
        raise fault(path, "the file is empty.")
    if content.data[:6] == b"\x93NUMPY":
        raise fault(path, "this is one array. Name a folder with X.npy and y.npy, or an .npz file.")
    format = format or binary_format(content)
    if format and isinstance(binary := FORMATS[format], BinaryFormat):
        check_format(path, format, like, options)
        return binary.read(content, like, options)

    text = decode(content, encoding)
    del content
    format, notes = text_format(text, like, format, options)
    reader = FORMATS[format]
    assert not isinstance(reader, BinaryFormat)
    parsed = reader.read(text, like, options)
    return replace(parsed, notes=[*text.notes, *notes, *parsed.notes])


def text_format(
    text: Text, like: Schema | None, format: str | None, options: ColumnOptions
) -> tuple[str, list[str]]:
    """The format that was given or else the one that is guessed, and notes on a guess."""
    notes = []
    if format is None:
        format = guess_format(text, like, options)
        if format == "conll" != by_name(text.path) and like is None and not options.given:
            notes.append("Read the file as CoNLL columns, token first and tag last.")
        elif format == "fasttext" and b"__label__" not in text:
            notes.append("Read each line as one text. For a table, give --format csv.")
    check_format(text.path, format, like, options)
    return format, notes


def dataset_of(
    path: str, parsed: Parsed, schema: Schema | None, every_row: bool = False
) -> Dataset:
    X, y, lines, notes = parsed.X, None, parsed.lines, parsed.notes
    if schema and X.shape[1] != schema.n_features:
        what = "row" if parsed.starts is None else "position of sequence 1"
        raise fault(
            path,
            f"each {what} has {counted(X.shape[1], 'feature')}, and the training data had "
            f"{schema.n_features:,}.",
        )
    labels = parsed.labels if parsed.labels and any(parsed.labels.spellings) else None
    if labels and (problem := first_problem(labels, training=schema is None)):
        if not every_row:
            raise _label_fault(path, parsed, *problem)
    elif labels:
        if schema is None:
            schema, notes = Schema.of(labels.spellings, parsed.features), notes + doubts(labels)
        elif matched := schema.labels.near_misses(labels.spellings):
            labels = labels.respelt(lambda text: matched.get(text, text))
            pairs = listed([f"{quoted(own)} as {quoted(known)}" for own, known in matched.items()])
            notes = [*notes, f"Matched labels that training spelt otherwise: read {pairs}."]
        values = schema.labels.values(labels.spellings)
        require_memory(values.itemsize * len(labels.codes), f"{path}: the array of labels")
        y = values.take(labels.codes)
    if schema is None:
        message = "there are no labels, and training data need them."
        if _is_chosen(parsed):
            message = f"column {parsed.label_column} is empty, so {message}{_OTHER_LABEL}"
        raise fault(path, message)

    if parsed.starts is None or lines is None:
        return Dataset(X, y, schema, lines, tuple(notes), parsed.groups, parsed.rows)
    sequences = Sequences(X, np.append(parsed.starts, len(lines)).astype(np.int64))
    tags = None if y is None else sequences.split(y)
    return Dataset(sequences, tags, schema, lines[parsed.starts], tuple(notes))


def _is_chosen(parsed: Parsed) -> bool:
    """Whether the label is one column among others."""
    return isinstance(parsed.features, Columns) and bool(parsed.label_column)


def _label_fault(path: str, parsed: Parsed, row: int, reason: str) -> ValueError:
    if parsed.lines is None and not parsed.label_column:
        return fault(f"{path}, y[{row}]", reason)
    reason += _OTHER_LABEL if _is_chosen(parsed) else ""
    return fault(
        f"{path}, {place_of(row, parsed.lines, parsed.rows)}", reason, 0, parsed.label_column
    )


def _cut(sequences: Sequences) -> list[Matrix]:
    """A view of each."""
    if isinstance(X := sequences.rows, np.ndarray):
        return list(sequences)
    # Slicing checks every piece anew, and takes ten times as long as filling in a copy.
    blank = cache(lambda n_rows: sparse.csr_matrix((n_rows, X.shape[1])))
    pieces = []
    for start, end in pairwise(sequences.starts.tolist()):
        piece, entries = copy.copy(blank(end - start)), slice(X.indptr[start], X.indptr[end])
        piece.data, piece.indices = X.data[entries], X.indices[entries]
        piece.indptr = X.indptr[start : end + 1] - entries.start
        pieces.append(piece)
    return pieces
