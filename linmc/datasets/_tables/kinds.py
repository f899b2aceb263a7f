"""What a column holds, as its cells show: numbers, categories, text, dates or ids."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

import numpy as np

from linmc._schema.coded import Coded
from linmc._schema.dates import date_kinds, to_dates
from linmc._schema.features import CATEGORY, NUMBER, TEXT
from linmc._schema.groups import ID_NAME
from linmc._schema.numbers import IN_THE_RED, TRUTH, is_value
from linmc._schema.raw import RawColumn
from linmc._schema.values import MISSING, is_ideograph, marked
from linmc._schema.vectors import vector_kind

ID, EMPTY = "id", "empty"  # columns that give no features
CONSTANT = "constant"  # a single category, which is the label only if nothing else may be
CODE = "code"  # digits that a file states to be text

FEW_CLASSES = 20
_MANY = 100  # distinct cells
_LOOKED_AT = 2000  # rows, spread over the table
_WHOLE = re.compile(r"[+-]?[0-9]+(\.0*)?")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")  # Thai, Lao, Burmese, Khmer


class Kind(NamedTuple):
    holds: str  # as a feature
    looks: str  # to the search for the label, which prefers a CATEGORY and then a NUMBER


def kind_of(column: RawColumn, name: str) -> Kind:
    """The first rule that fits decides."""
    stated, is_id = column.stated, ID_NAME.fullmatch(name) is not None
    if column.is_empty:
        return Kind(EMPTY, EMPTY)
    if stated not in (None, NUMBER, CODE):
        return Kind(stated, stated)
    may_be_codes = is_id or (stated is None and _has_padded_digits(column))
    coded = stated == CODE or (may_be_codes and _are_whole(column.spelt.spellings))
    if not coded and (stated == NUMBER or _is_plain(column)):
        return Kind(NUMBER, NUMBER)

    sample, n, n_distinct = _sample(column.spelt)
    if not n:  # such as "none" and "NA", which may be classes
        return Kind(EMPTY, CATEGORY)
    if is_id and coded:
        return Kind(ID, ID) if n_distinct == n > 1 else Kind(CATEGORY, NUMBER)
    if not coded and _are_numbers(sample) and not _are_answers(column.spelt):
        return Kind(NUMBER, NUMBER)
    if vector := vector_kind(islice(sample, 10)):
        return Kind(vector, vector)
    few = n_distinct <= min(FEW_CLASSES, n / 2)
    if dates := likeliest_dates(column.spelt, share=1 if few else 0.51):
        return Kind(dates[0], dates[0])

    n_words = sum(map(_n_words, sample)) / len(sample)
    mostly_distinct = (n >= 10 and n_distinct > 0.9 * n) or n_distinct > max(1000, n / 2)
    if (
        (mostly_distinct and n_words >= 1.5)
        or (2 * n_distinct > n and n_words >= (2 if n >= 10 else 2.5))
        or (n_distinct > _MANY and n_words >= 5)
    ):
        return Kind(TEXT, TEXT)
    if n_distinct >= 10 and n_words >= 3:  # sentences that recur often may be classes
        return Kind(TEXT, CATEGORY if n >= 5 * n_distinct else TEXT)
    if mostly_distinct or (is_id and n_distinct == n > 1):
        return Kind(ID, NUMBER if coded else ID)
    if coded:
        return Kind(CATEGORY, NUMBER)
    return Kind(CATEGORY, CONSTANT if len(column.spelt.spellings) == 1 else CATEGORY)


def _has_padded_digits(column: RawColumn) -> bool:
    return _are_whole(column.head) and column.has_leading_zeros()


def _is_plain(column: RawColumn) -> bool:
    """Whether there are plain numbers, with either mark, and otherwise only blanks."""
    found = (values for mark in ".," if (values := column.plain(mark)) is not None)
    return any(not np.isnan(values).all() for values in islice(found, 1))


def _sample(cells: Coded) -> tuple[Counter[str], int, int]:
    """Some cells from all over the column; and how many are filled, and how many distinct."""
    counts = cells.counts
    counts[marked(cells.spellings, MISSING)] = 0
    filled = cells.codes[counts[cells.codes] > 0]
    looked_at = filled[:: max(1, -(-len(filled) // _LOOKED_AT))]
    sample = Counter(cells.spellings[code] for code in looked_at.tolist())
    return sample, len(filled), int(np.count_nonzero(counts))


def _are_answers(cells: Coded) -> bool:
    """Whether there is true or false, and another word such as unknown, and no number."""
    others = (c for c in cells.spellings if c.lower() not in TRUTH and c.lower() not in MISSING)
    first = next(others, None)
    return first is not None and not is_value(first) and not any(map(is_value, others))


def _are_whole(cells: tuple[str, ...]) -> bool:
    return all(_WHOLE.fullmatch(cell) or cell.lower() in MISSING for cell in cells)


def _are_numbers(sample: Counter[str]) -> bool:
    """Whether any words are few enough to be mistakes, unlike the 5more after 2, 3 and 4."""
    numbers = [count for cell, count in sample.items() if is_value(cell)]
    if numbers:  # so that negatives are refused by name, and do not make categories of the rest
        numbers += [count for cell, count in sample.items() if IN_THE_RED.fullmatch(cell)]
    n_words = sample.total() - sum(numbers)
    share = 0.2 if len(numbers) > 20 else 0.05
    return n_words < sum(numbers) and n_words <= max(2, share * sample.total())


def likeliest_dates(cells: Coded, share: float = 0.51) -> list[str]:
    """The kinds of date that explain the most cells, if that is this share of them."""
    spellings = [cell for cell in cells.spellings[:_LOOKED_AT] if cell.lower() not in MISSING]
    kinds = list(dict.fromkeys(kind for cell in spellings[:5] for kind in date_kinds(cell)))
    if len(kinds) > 1:  # the first day past the 12th may come late
        spellings = [cell for cell in cells.spellings if cell.lower() not in MISSING]
    explained = {kind: np.count_nonzero(~np.isnat(to_dates(spellings, kind))) for kind in kinds}
    most = max(explained.values(), default=0)
    return [kind for kind in kinds if explained[kind] == most >= share * len(spellings)]


def _n_words(cell: str) -> float:
    """About how many words there are, also where spaces do not part them."""
    if cell.isascii():
        return len(cell.split())
    unspaced = sum(map(is_ideograph, cell[:100])) / 2 + len(_UNSPACED.findall(cell)) / 5
    return max(len(cell.split()), unspaced)
