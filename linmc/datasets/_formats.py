"""The table of formats. A new one is a reader in a file of its own, and a line here."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from linmc._base.messages import fault
from linmc._schema.features import NUMBER, Attributes, Table, Tokens
from linmc._schema.schema import Schema
from linmc.datasets._arrays import read_npz
from linmc.datasets._content import Content
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._sequences.conll import read_conll, read_conllu
from linmc.datasets._sequences.crfsuite import read_crfsuite
from linmc.datasets._sequences.taskar import read_taskar
from linmc.datasets._svmlight.reader import read_svmlight
from linmc.datasets._tables.arff import read_arff
from linmc.datasets._tables.delimited import read_table, read_tsv
from linmc.datasets._tables.fasttext import read_fasttext
from linmc.datasets._tables.jsonl import read_jsonl
from linmc.datasets._tables.parquet import read_parquet
from linmc.datasets._tables.xlsx import read_xlsx
from linmc.datasets._text import Text

# What a format holds, as messages call it.
_NUMBERS, _TABLE, _LINES = "rows of numbers", "a table with words or dates", "one text a line"
_IMAGES, _SENTENCES, _NAMED = "sequences of images", "sentences", "sequences of named features"

# The options that it takes.
_TAGS = "label", "text"
_COLUMNS = *_TAGS, "ignore", "group"
_SHEET = *_COLUMNS, "header"
_DELIMITED = *_SHEET, "delimiter", "decimal"

# How its content starts, where that leaves no doubt.
_ARFF = re.compile(rb"(?:\s*+%[^\n]*+)*+\s*+@(?:relation|attribute)\s", re.IGNORECASE)
_JSONL = re.compile(rb'\s*+\{[ \t]*+"[^\n]*\}[ \t]*+\n')
_PARQUET = re.compile(rb"PAR1\x15")
_XLSX = re.compile(rb"PK\x03\x04.*xl/workbook\.xml", re.DOTALL)
_ZIP = re.compile(rb"PK\x03\x04|PK\x05\x06")


@dataclass(frozen=True)
class TextFormat:
    read: Callable[[Text, Schema | None, ColumnOptions], Parsed]
    holds: str
    suffixes: str = ""
    options: tuple[str, ...] = ()
    sign: re.Pattern[bytes] | None = None


@dataclass(frozen=True)
class BinaryFormat:
    read: Callable[[Content, Schema | None, ColumnOptions], Parsed]
    holds: str
    suffixes: str
    options: tuple[str, ...]
    sign: re.Pattern[bytes]


FORMATS: dict[str, TextFormat | BinaryFormat] = {
    "svmlight": TextFormat(read_svmlight, _NUMBERS, ".svm .svmlight .libsvm"),
    "csv": TextFormat(read_table, _TABLE, ".csv .tsv", _DELIMITED),
    "tsv": TextFormat(read_tsv, _TABLE, "", _DELIMITED),
    "jsonl": TextFormat(read_jsonl, _TABLE, ".jsonl .ndjson", _COLUMNS, _JSONL),
    "parquet": BinaryFormat(read_parquet, _TABLE, ".parquet .pq", _COLUMNS, _PARQUET),
    "xlsx": BinaryFormat(read_xlsx, _TABLE, ".xlsx .xlsm", _SHEET, _XLSX),
    "arff": TextFormat(read_arff, _TABLE, ".arff", _COLUMNS, _ARFF),
    "fasttext": TextFormat(read_fasttext, _LINES),
    "npz": BinaryFormat(read_npz, _NUMBERS, ".npz", (), _ZIP),
    "taskar": TextFormat(read_taskar, _IMAGES),
    "conllu": TextFormat(read_conllu, _SENTENCES, ".conllu .conllup", _TAGS),
    "conll": TextFormat(read_conll, _SENTENCES, ".conll .iob .bio", _TAGS),
    "crfsuite": TextFormat(read_crfsuite, _NAMED, ".crfsuite"),
}


def by_name(path: str) -> str | None:
    """The format that the end of a file's name shows, before any that says how it is packed."""
    suffix = os.path.splitext(re.sub(r"\.(gz|bz2|xz)$", "", path.lower()))[1]
    return next((name for name, f in FORMATS.items() if suffix in f.suffixes.split()), None)


def binary_format(content: Content) -> str | None:
    """The format of a file that is no text, by its name or else by its first bytes."""
    binary = {name: f for name, f in FORMATS.items() if isinstance(f, BinaryFormat)}
    signed = [name for name, format in binary.items() if format.sign.match(content.data)]
    named = by_name(content.path)
    return named if named in binary else next(iter(signed), None)


def check_format(path: str, name: str, like: Schema | None, options: ColumnOptions) -> None:
    """Refuse a format that does not go with the options, or with the training data."""
    format = FORMATS[name]
    for option in options.given + ["group"] * (options.group is not None and like is None):
        if option not in format.options:
            what = "CSV and its like" if format.holds == _TABLE else "tables"
            message = f"--{option} is for {what}, and this is read as {name}"
            raise fault(path, f"{message}. Drop it, or set --format.")
    if like is None:
        return
    features = like.features
    if isinstance(features, Tokens | Attributes):
        trained = _SENTENCES if isinstance(features, Tokens) else _NAMED
    elif isinstance(features, Table) and set(features.holds) != {NUMBER}:
        trained = _TABLE
    else:
        trained = _IMAGES if like.sequential else _NUMBERS
    fitting = {trained, _TABLE} if trained == _NUMBERS else {trained}
    if format.holds not in fitting and not (format.holds == _LINES and like.is_one_text):
        held = "a table" if format.holds == _TABLE else format.holds
        raise fault(
            path,
            f"read as {name}, it holds {held}, and the training data were {trained}. "
            "Name another file, or set --format.",
        )
