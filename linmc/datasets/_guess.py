"""The format of a text file, told from its content and its name."""

import re
from collections import Counter
from itertools import islice, pairwise

from linmc._base.messages import fault, quoted
from linmc._schema.features import Attributes, Indices, Table, Tokens
from linmc._schema.numbers import PLAIN, is_number, is_value
from linmc._schema.schema import Schema
from linmc.datasets._formats import FORMATS, TextFormat, by_name
from linmc.datasets._options import ColumnOptions
from linmc.datasets._sequences.conll import declared_columns
from linmc.datasets._sequences.lines import split_columns
from linmc.datasets._sequences.taskar import is_taskar
from linmc.datasets._tables.cells import choose_delimiter, split_each
from linmc.datasets._tables.fasttext import LABEL
from linmc.datasets._text import Text

_UNREAD = {
    r"\s*(\{\s*\"|\[\s*(\[\s*[-0-9\"]|\{))": "JSON",
    r"(?i)\s*<(\?xml|!doctype|html)": "HTML or XML",
}
_PAIR = re.compile(r"(qid|-?[0-9]+):[^;,]*")
_TIMESTAMP = re.compile(r"[0-9]+([-/.])\w+\1[0-9]+,? [0-9]{1,2}:[0-9]{2}")
_PREFIX = re.compile(r"""([^\w\s"']+|_+)[^\W\d_]+([^\w\s]+|_+)(?=\w\S* \S)""")
_ATTRIBUTE = re.compile(r"[^ =]+=.*|__[BE]OS__|[^ A-Za-z]*[A-Za-z][^ ]*:[-+.0-9eE]+")


def guess_format(text: Text, like: Schema | None, options: ColumnOptions) -> str:
    named, trained = by_name(text.path), like and like.features
    if options.delimiter:
        return "csv"
    for name, format in FORMATS.items():
        if isinstance(format, TextFormat) and format.sign and format.sign.match(text.data):
            return name
    if named not in (None, "csv", "conll"):  # those two names are given to many formats
        return named
    head = text.head()
    lines = [line for line in head if line.strip() and not line.lstrip().startswith("#")]
    if declared_columns(text) or _is_conllu(lines):
        return "conllu"
    if isinstance(trained, Attributes) and (named != "csv" or b"\t" in text):
        return "crfsuite"
    if isinstance(trained, Tokens) and (named is None or b"\t" in text):
        return "conll"
    if named == "conll":
        return "crfsuite" if like is None and _is_crfsuite(head, least_width=3) else "conll"
    if _is_svmlight(lines, isinstance(trained, Indices)) and not (like and like.is_one_text):
        return "svmlight"
    if _is_fasttext(lines, by_name_a_table=named is not None):
        return "fasttext"
    for pattern, name in _UNREAD.items():
        if named is None and re.match(pattern, "\n".join(lines[:20])):
            raise fault(
                text.path, f"this looks like {name}. Save it as CSV or JSON Lines, or set --format."
            )

    delimiter = choose_delimiter(text, None)
    table = split_each(lines[:40], delimiter)
    if like and like.is_one_text:
        if 2 * sum(line.startswith('{"') for line in lines) > len(lines):
            return "jsonl"  # whose reader names the line that is no object
        regular = delimiter != " " and len(set(map(len, table))) == 1 and len(table[0]) > 1
        is_table = options.given or (named and regular) or _has_name_or_labels(lines, like)
        return "csv" if is_table else "fasttext"
    if like is None and not options.given and (prefix := _label_prefix(text)):
        message = f"every line starts with {quoted(prefix)}. If that marks a label, as for fastText"
        raise fault(text.path, f"{message}, write __label__ instead. If not, set --format.")
    if is_taskar(table):
        return "taskar"
    gaps = sum(bool(a.strip() and not b.strip()) for a, b in pairwise(head))
    # Options, names and models of tables outweigh all but clear signs of sentences.
    surely_a_table = isinstance(trained, Table) or set(options.given) - {"label", "text"}
    if surely_a_table or (options.given and gaps < 2 and not _numbers_its_tokens(head)):
        return "csv"
    if not options.given and (gaps or named is None) and _is_crfsuite(head):
        return "crfsuite"
    if delimiter in " \t" and _is_conll(head, table, gaps, by_name_a_table=named is not None):
        return "conll"
    return "csv"


def _is_conllu(lines: list[str]) -> bool:
    """Ten columns, of which the first counts words and the fourth is never a number."""
    table = [cells for cells in map(split_columns, lines) if len(cells) == 10]
    numbered = [c for c in table if c[0][0].isdecimal() and not is_number(c[3]) and "_" in c]
    return 2 * len(numbered) > len(lines)


def _is_svmlight(lines: list[str], expected: bool) -> bool:
    rows = [_TIMESTAMP.sub("time cell", line.partition(" #")[0]).split(None, 2) for line in lines]
    # A lone word may be a label without features: it counts for neither side.
    telling = [words for words in rows if len(words) > 1 or not PLAIN.fullmatch(words[0])]
    paired = [words for words in telling if _PAIR.fullmatch(words[min(1, len(words) - 1)])]
    if not telling:
        return expected
    return bool(paired) and 2 * len(paired) >= sum(len(words) > 1 for words in telling)


def _is_fasttext(lines: list[str], *, by_name_a_table: bool) -> bool:
    """Most lines have a label as a word of its own, which is not a cell beside numbers."""
    labelled = [
        line
        for line in lines
        if (label := LABEL.search(line)) and "," not in label[1][:-1].split(",__label__")[0]
    ]
    if by_name_a_table or all(all(map(is_value, LABEL.sub("", line).split())) for line in labelled):
        labelled = [line for line in labelled if re.match(r"__label__\S+ .*[^\W\deE]", line)]
    return 2 * len(labelled) > len(lines)


def _label_prefix(text: Text) -> str | None:
    """A mark such as #tag# with which all of the first lines start, before a word and a text."""
    lines = [line for _, line in islice(text.lines(), 200) if line.strip()]
    found = {prefix[0] if (prefix := _PREFIX.match(line)) else None for line in lines}
    return found.pop() if len(found) == 1 < len(lines) else None


def _has_name_or_labels(lines: list[str], like: Schema) -> bool:
    """Whether these lines have the header or the labels of a table, and are not bare texts."""
    table = [[c.strip(' "').casefold() for c in re.split(r"[,;\t|]", line)] for line in lines]
    name = (like.feature_names or [""])[0].casefold()
    labels = set(map(str.casefold, like.spellings))
    labelled = [cells for cells in table if len(cells) > 1 and labels & {cells[0], cells[-1]}]
    # One line such as "no, thanks" shows nothing, and a pipe may have no more to show yet.
    return any(name in cells for cells in table[:5]) or 2 * len(labelled) >= max(len(table), 3)


def _is_crfsuite(head: list[str], least_width: int = 2) -> bool:
    """After a label, cells such as w=the or length:3 to the end of the line; or any, unevenly."""
    table = [cells for line in head if len(cells := line.rstrip().split("\t")) >= least_width]
    if 2 * len(table) <= sum(bool(line.strip()) for line in head):
        return False
    named = [
        cells
        for cells in table
        if not _ATTRIBUTE.fullmatch(cells[0])
        and 2 * sum(bool(_ATTRIBUTE.fullmatch(cell)) for cell in cells[1:]) > len(cells) - 1
    ]
    widths = Counter(map(len, table))
    if set(widths) == {2} and len({c[0] for c in table}) > len({c[1] for c in table}):
        return False  # words, with tags such as Case=Nom
    # As in CoNLL columns, where the last would be a tag; one that never varies is a bias.
    if len(widths) == 1 and len({cells[-1] for cells in table}) > 1:
        named = [cells for cells in named if _ATTRIBUTE.fullmatch(cells[-1])]
    uneven = len(widths) > 2 and max(widths.values()) < 0.7 * len(table) and "" in head[:-1]
    return 2 * len(named) > len(table) or uneven


def _is_conll(head: list[str], table: list[list[str]], gaps: int, *, by_name_a_table: bool) -> bool:
    """Words in the first column, and either no numbers or blank lines between sentences."""
    table = [cells for row in table if (cells := list(filter(None, row)))]
    if 2 * sum(is_value(cells[0]) for cells in table) >= len(table):
        return _numbers_its_tokens(head)
    body = table[len(table) // 2 :]  # below any title
    phrases = [line for line in head if "\t" in line and " " in line.strip()]
    if gaps < 2 and 2 * len(phrases) > len(head):
        return False  # sentences in cells
    if 2 * sum(any(map(is_value, cells[1:])) for cells in body) < len(body):
        return gaps > 0 or not by_name_a_table
    # Tags may be numbers, but then there is nothing else on the line.
    coded = all(len(cells) == 2 and cells[1].isdecimal() for cells in table)
    return coded and 1 < gaps < sum(map(bool, head)) - 1 and not by_name_a_table


def _numbers_its_tokens(head: list[str]) -> bool:
    """Whether the first column starts again after each blank line, before two columns of words."""
    rows = [split_columns(line) for line in head if not line.startswith("#")]
    firsts = [cells for before, cells in pairwise([[], *rows]) if cells and not before]
    worded = [cells for cells in firsts if sum(not is_value(cell) for cell in cells[1:]) > 1]
    restarts = len(firsts) > 1 and {cells[0] for cells in firsts} in ({"0"}, {"1"})
    return restarts and 2 * len(worded) > len(firsts) and len(firsts) < sum(map(bool, rows))
