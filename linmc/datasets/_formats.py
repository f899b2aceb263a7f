"""The format of a text file, told from its content and its name."""

import csv
import os
import re
from itertools import pairwise

from linmc.datasets._cells import choose_delimiter
from linmc.datasets._conll import split_columns
from linmc.datasets._features import Features, Indices, Tokens
from linmc.datasets._messages import fault
from linmc.datasets._numbers import is_number
from linmc.datasets._taskar import is_taskar
from linmc.datasets._text import Text

FORMATS = ("svmlight", "csv", "tsv", "npz", "taskar", "conllu", "conll")

_SUFFIXES = {
    **dict.fromkeys([".svm", ".svmlight", ".libsvm"], "svmlight"),
    **dict.fromkeys([".csv", ".tsv"], "csv"),
    **dict.fromkeys([".conll", ".iob", ".bio"], "conll"),
    ".conllu": "conllu",
}
_UNREAD = {
    r"\A\s*(\{\s*\"|\[\s*[\[{])": "JSON",
    r"(?i)\A\s*<(\?xml|!doctype|html)": "HTML or XML",
    r"(?im)^@relation\s": "ARFF",
}
_PAIR = re.compile(r"(qid|-?[0-9]+):[^;]*")


def suffix(path: str) -> str:
    """The end of a file's name, before any that says how it is packed."""
    return os.path.splitext(re.sub(r"\.(gz|bz2|xz)$", "", path.lower()))[1]


def guess_format(text: Text, like: Features | None) -> str:
    head = text.head()
    lines = [line for line in head if line.strip() and not line.lstrip().startswith("#")]
    named = _SUFFIXES.get(suffix(text.path))
    if named in ("svmlight", "conllu"):
        return named
    if _is_conllu(lines):
        return "conllu"
    if named == "conll" or (named is None and isinstance(like, Tokens)):
        return "conll"
    if _is_svmlight(lines, like) and not (named and any("," in line for line in lines)):
        return "svmlight"
    for pattern, name in _UNREAD.items():
        if named is None and re.search(pattern, "\n".join(lines[:20])):
            raise fault(text.path, f"this looks like {name}. Save it as CSV, or set --format.")

    delimiter = choose_delimiter(text, None)
    table = [
        [cell.strip() for cell in cells]
        for line in lines
        for cells in csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True)
    ]
    if is_taskar(table):
        return "taskar"
    if delimiter in " \t" and _is_conll(head, by_name_a_table=named is not None):
        return "conll"
    return "csv"


def _is_conllu(lines: list[str]) -> bool:
    """Ten columns, of which the first counts words and the fourth is never a number."""
    table = [cells for cells in map(split_columns, lines) if len(cells) == 10]
    numbered = [c for c in table if c[0][0].isdecimal() and not is_number(c[3]) and "_" in c]
    return 2 * len(numbered) > len(lines)


def _is_svmlight(lines: list[str], like: Features | None) -> bool:
    rows = [line.partition(" #")[0].split() for line in lines]
    # A lone word may be a label without features: it counts for neither side.
    telling = [words for words in rows if len(words) > 1 or not is_number(words[0])]
    paired = [words for words in telling if _PAIR.fullmatch(words[min(1, len(words) - 1)])]
    if not telling:
        return isinstance(like, Indices)
    return bool(paired) and 2 * len(paired) >= sum(len(words) > 1 for words in telling)


def _is_conll(head: list[str], *, by_name_a_table: bool) -> bool:
    """Words in the first column, and either no numbers or blank lines between sentences."""
    table = [cells for cells in map(split_columns, head) if cells and cells[0][0] != "#"]
    words_first = 2 * sum(is_number(cells[0]) for cells in table) < len(table)
    numeric = 2 * sum(any(map(is_number, cells[1:])) for cells in table) >= len(table)
    gaps = sum(bool(a.strip() and not b.strip()) for a, b in pairwise(head))
    if numeric:  # tags may be numbers, but then there is nothing else on the line
        coded = all(len(cells) == 2 and cells[1].isdecimal() for cells in table)
        return words_first and coded and 1 < gaps < len(table) / 2 and not by_name_a_table
    return words_first and (gaps > 0 or not by_name_a_table)
