"""What a column holds, as its cells show: numbers, categories, text, dates or ids."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from math import inf

import numpy as np

from linmc._schema.coded import Coded
from linmc._schema.dates import date_kinds, to_dates
from linmc._schema.features import CATEGORY, NUMBER, TEXT
from linmc._schema.groups import ID_NAME
from linmc._schema.numbers import IN_THE_RED, TRUTH, is_value
from linmc._schema.values import (
    MISSING,
    is_ideograph,
    marked,
    plain_numbers,
)
from linmc._schema.vectors import vector_kind
from linmc.datasets._tables.layout import Layout

ID, EMPTY = "id", "empty"  # columns that give no features
CONSTANT = "constant"  # a single category, which is the label only if nothing else may be
CODE = "code"  # digits that a file states to be text

FEW_CLASSES = 20
_FEWEST_TO_A_CLASS = 5  # rows, on average, for sentences to pass as classes
_LOOKED_AT = 2000  # rows, spread over the table
_WHOLE = re.compile(r"[+-]?[0-9]+(\.0*)?")
_PADDED = re.compile(r"0[0-9]+")
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")  # Thai, Lao, Burmese, Khmer


def sample_kinds(layout: Layout, columns: Iterable[int]) -> dict[int, str]:
    """What these columns hold in the first rows."""
    return {c: kind_of(Coded.of(layout.cells(c)), layout.name(c)) for c in columns}


def kind_of(cells: Coded, name: str) -> str:
    """What a column holds, if it may yet be the label."""
    if not any(cells.spellings):
        return EMPTY
    if ID_NAME.fullmatch(name) and are_whole(cells):
        counts = cells.counts[~marked(cells.spellings, MISSING)]
        return ID if len(counts) == counts.sum() > 1 else NUMBER
    if plain_numbers(cells.spellings[:_LOOKED_AT]) is not None:
        return NUMBER
    sample, n, n_distinct = _sample(cells)
    if not n:  # such as "none" and "NA", which may be classes
        return CATEGORY
    if _are_numbers(sample) and not _are_answers(cells):
        return NUMBER
    if vector := vector_kind(islice(sample, 10)):
        return vector
    few = n_distinct <= min(FEW_CLASSES, n / 2)
    if dates := likeliest_dates(cells, share=1 if few else 0.51):
        return dates[0]
    return (
        CONSTANT if len(cells.spellings) == 1 else _kind_of_words(cells, name, _FEWEST_TO_A_CLASS)
    )


def as_feature(cells: Coded, name: str, kind: str) -> str:
    """What a column of this kind holds, once it is known not to be the label."""
    if kind == NUMBER and ID_NAME.fullmatch(name) and are_whole(cells):
        return CATEGORY
    if kind == NUMBER and not (any(map(_PADDED.fullmatch, cells.spellings)) and are_whole(cells)):
        return NUMBER
    if kind in (NUMBER, CODE, CATEGORY, CONSTANT):
        return EMPTY if marked(cells.spellings, MISSING).all() else _kind_of_words(cells, name, inf)
    return kind


def may_be_codes(first: list[str]) -> bool:
    """Whether a column that starts so may have leading zeros: it has, or its digits are as many."""
    widths = {len(cell) for cell in first if cell.isdecimal()}
    if len(widths) == 1 and min(widths) > 2:
        return not any("." in cell for cell in first)
    return len(widths) > 0 and max(widths) > 1 and any(map(_PADDED.fullmatch, first))


def _sample(cells: Coded) -> tuple[Counter[str], int, int]:
    """Some cells from all over the column; and how many are filled, and how many distinct."""
    counts = cells.counts
    counts[marked(cells.spellings, MISSING)] = 0
    filled = cells.codes[counts[cells.codes] > 0]
    looked_at = filled[:: max(1, -(-len(filled) // _LOOKED_AT))]
    sample = Counter(cells.spellings[code] for code in looked_at.tolist())
    return sample, len(filled), int(np.count_nonzero(counts))


def _kind_of_words(cells: Coded, name: str, most_repeats: float) -> str:
    """Categories, text or ids. Sentences that recur more often than this are categories."""
    sample, n, n_distinct = _sample(cells)
    n_words = sum(map(_n_words, sample)) / len(sample)
    if n_words >= 3 and n_distinct >= 10 and n < most_repeats * n_distinct:
        return TEXT
    if 2 * n_distinct > n and n_words >= (2 if n >= 10 else 2.5):  # a few classes may not recur
        return TEXT
    if n_distinct > 100 and n_words >= 5:
        return TEXT
    if n_distinct == n > 1 and ID_NAME.fullmatch(name):
        return ID
    if (n >= 10 and n_distinct > 0.9 * n) or (n_distinct > max(1000, n / 2)):
        return TEXT if n_words >= 1.5 else ID
    return CATEGORY


def _are_answers(cells: Coded) -> bool:
    """Whether there is true or false, and another word such as unknown, and no number."""
    others = (c for c in cells.spellings if c.lower() not in TRUTH and c.lower() not in MISSING)
    first = next(others, None)
    return first is not None and not is_value(first) and not any(map(is_value, others))


def are_whole(cells: Coded) -> bool:
    """Whether there are whole numbers, and otherwise only blanks."""
    filled = [cell for cell in cells.spellings if cell.lower() not in MISSING]
    return bool(filled) and all(map(_WHOLE.fullmatch, filled))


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
