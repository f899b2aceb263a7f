"""`read`: from a path to a `Dataset`."""

import os
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from linmc.datasets._arrays import read_folder, read_npz
from linmc.datasets._conll import read_conll, read_conllu
from linmc.datasets._dataset import Dataset
from linmc.datasets._messages import fault
from linmc.datasets._parsed import Parsed
from linmc.datasets._schema import Schema
from linmc.datasets._svmlight import read_svmlight
from linmc.datasets._table import read_table
from linmc.datasets._taskar import read_taskar
from linmc.datasets._text import decode, unpack


def read(
    path: str | os.PathLike[str],
    like: Any = None,
    *,
    format: str | None = None,
    label: str | int | None = None,
    ignore: str | int | Iterable[str | int] = (),
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
) -> Dataset:
    """Read a data file. Formats: svmlight, csv, tsv, npz, taskar, conllu, conll."""
    path = os.fspath(path)
    schema = like if like is None or isinstance(like, Schema) else like._schema
    features = schema.features if schema else None
    if os.path.isdir(path):
        return _dataset(path, read_folder(path), schema)
    data = unpack(path)
    if data.startswith(b"PK"):
        return _dataset(path, read_npz(path, data), schema)
    text = decode(path, data, encoding)
    if format is None:
        if found := re.search(r"\.(conllu|conll|csv|tsv)\b", path):
            format = found[1]
        else:
            format = "taskar" if re.match(rb"\d+\t\w\t(\S+\t){100}", data) else "svmlight"
    readers = {
        "svmlight": read_svmlight,
        "taskar": read_taskar,
        "conllu": read_conllu,
        "conll": read_conll,
    }
    if format in readers:
        return _dataset(path, readers[format](text, features), schema)
    return _dataset(path, read_table(text, features, label, ignore, delimiter), schema)


def _dataset(path: str, parsed: Parsed, schema: Schema | None) -> Dataset:
    X, y, lines, notes = parsed.X, None, parsed.lines, parsed.notes
    if parsed.labels:
        notes += parsed.labels.check(lambda row, why: fault(path, why), training=schema is None)
        schema = schema or Schema(parsed.labels.spellings, parsed.features)
        y = schema.labels.values(parsed.labels.spellings)[parsed.labels.codes]
    if schema is None:
        raise fault(path, "the file has no labels.")
    if parsed.starts is not None and lines is not None:
        spans = list(pairwise([*parsed.starts.tolist(), X.shape[0]]))
        X, lines = [X[a:b] for a, b in spans], lines[parsed.starts]
        y = None if y is None else [y[a:b] for a, b in spans]
    return Dataset(X, y, schema, lines, tuple(notes))
