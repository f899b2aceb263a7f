"""Labels as they are written, and the classes they stand for."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np

from linmc._base.limits import MAX_LABEL_LENGTH, MAX_LABELS
from linmc._base.messages import listed, quoted
from linmc._schema.coded import Coded
from linmc._schema.numbers import NOT_FINITE

_MOST_GRADES = 20
_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*|,[0-9]+)?|\.[0-9]+)([eE][+-]?[0-9]{1,6})?")
_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},000")  # must not fall in one class with 1


def _number(text: str) -> Decimal | None:
    """The exact number that `text` spells, with a decimal point or comma, if it spells one."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if _NUMBER.fullmatch(text) and not _THOUSANDS.fullmatch(text):
        return Decimal(text.replace(",", "."))
    return None


def _is_whole(value: Decimal) -> bool:
    return value == value.to_integral_value()


def _is_int64(value: Decimal | str) -> bool:
    return isinstance(value, Decimal) and -(2**63) <= value < 2**63 and _is_whole(value)


class Classes:
    """The classes behind some spellings: exact numbers if all are numbers, otherwise texts.

    With `by_digits`, fractions that differ in their final zeros are different classes.
    """

    def __init__(self, spellings: Sequence[str], by_digits: bool = False) -> None:
        self._by_digits = by_digits
        self._numeric = all(_number(text) is not None for text in spellings)
        self._first = {self._key(text): text for text in reversed(spellings)}
        self._integral = all(map(_is_int64, self._first))

    def _key(self, text: str) -> Decimal | str:
        value = _number(text) if self._numeric else None
        if value is None:
            return unicodedata.normalize("NFC", text)
        return str(value) if self._by_digits and not _is_whole(value) else value

    def spelling(self, text: str) -> str:
        """The first spelling of the class of `text`."""
        return self._first.get(self._key(text), text)

    def near_misses(self, spellings: Sequence[str]) -> dict[str, str]:
        """For each unknown spelling that looks like one class and no other, that class."""
        unknown = [text for text in spellings if self._key(text) not in self._first]
        classes: dict[str, list[str]] = {}
        for text in self._first.values() if unknown else ():
            classes.setdefault(_look(text), []).append(text)
        found = {text: classes.get(_look(text), []) for text in unknown}
        return {text: alike[0] for text, alike in found.items() if len(alike) == 1}

    def values(self, spellings: Sequence[str]) -> np.ndarray:
        """What y holds for each spelling, whether its class is known or not."""
        keys = [self._key(text) for text in spellings]
        if self._integral and all(map(_is_int64, keys)):
            return np.array([int(key) for key in keys], dtype=np.int64)
        names = dict(zip(reversed(keys), reversed(spellings), strict=True))
        names |= {key: str(int(key)) for key in self._first} if self._integral else self._first
        return np.array([names[key] for key in keys], dtype=str)


def differ_in_zeros(spellings: Sequence[str]) -> bool:
    """Whether all are numbers, of which some are alike as 1.1 and 1.10 are."""
    numbers = [_number(text) for text in spellings]
    fractions = [value for value in numbers if value and not _is_whole(value)]
    return None not in numbers and len(set(map(str, fractions))) > len(set(fractions))


def first_problem(labels: Coded, *, training: bool) -> tuple[int, str] | None:
    """The first row whose label cannot be a class, and why."""
    for code, reason in _problems(labels, training):
        return labels.first_row(code), reason
    return None


def _numbers_and_texts(labels: Coded) -> tuple[list[Decimal | None], list[int]]:
    """The number behind each spelling, and the codes of the spellings without one."""
    numbers = [_number(text) for text in labels.spellings]
    return numbers, [code for code, value in enumerate(numbers) if value is None]


def _problems(labels: Coded, training: bool) -> Iterator[tuple[int, str]]:
    for code, text in enumerate(labels.spellings):
        if not text:
            n_blank = f"{labels.counts[code]:,} of {len(labels.codes):,}"
            yield (
                code,
                f"the label is empty, as {n_blank} are. Fill them in, or remove the examples.",
            )
        elif len(text) > MAX_LABEL_LENGTH:
            limit = f"the limit is {MAX_LABEL_LENGTH:,}"
            yield code, f"the label has {len(text):,} characters: {limit}."

    numbers, texts = _numbers_and_texts(labels)
    no_words = all(NOT_FINITE.fullmatch(labels.spellings[code]) for code in texts)
    if no_words and len(texts) < len(numbers):
        for code in texts:
            label = quoted(labels.spellings[code])
            yield code, f"the label is {label}. Give the example a class, or remove it."

    if training and (fractions := _measurements(labels, numbers)):
        reason = (
            f"the label {quoted(labels.spellings[fractions[0]])} looks like a regression target, "
            "and linmc predicts classes. Write classes as whole numbers or as text."
        )
        yield fractions[0], reason
    if len(numbers) > MAX_LABELS:
        yield MAX_LABELS, f"there are {len(numbers):,} labels; the limit is {MAX_LABELS:,}."


def are_measurements(labels: Coded) -> bool:
    return bool(_measurements(labels, _numbers_and_texts(labels)[0]))


def _measurements(labels: Coded, numbers: list[Decimal | None]) -> list[int]:
    """The codes of the fractions, unless they are few and recur, as the grades 1, 1.5 and 2 do."""
    fractions = [code for code, value in enumerate(numbers) if value and not _is_whole(value)]
    if not fractions:
        return []
    if n_texts := numbers.count(None):  # perhaps a mark for a missing value
        return fractions if len(fractions) > _MOST_GRADES * n_texts else []
    counts = labels.counts
    grades = len(counts) <= _MOST_GRADES and counts.mean() >= 5 and counts[fractions].min() >= 2
    return [] if grades else fractions


def doubts(labels: Coded) -> list[str]:
    """Notes on labels that pass as classes, but may not be meant as such."""
    n_labels, n_rows = len(labels.spellings), len(labels.codes)
    if n_rows > 2 * _MOST_GRADES and n_labels > n_rows / 2:
        return [f"{n_rows:,} labels take {n_labels:,} values. Are they ids or measurements?"]
    numbers, texts = _numbers_and_texts(labels)
    if not texts and not all(_is_whole(value) for value in numbers if value):
        classes = Classes(labels.spellings, by_digits=True)
        distinct = list(dict.fromkeys(map(classes.spelling, labels.spellings)))
        return [f"Took the numbers {listed(distinct)} as classes, not as measurements."]
    if 0 < len(texts) < n_labels and 2 * labels.counts[texts].sum() < n_rows:
        odd = listed([quoted(labels.spellings[code]) for code in texts])
        return [f"Most labels are numbers, but not {odd}. Each spelling is a class."]
    last = labels.spellings[labels.codes[-1]]
    if last.casefold() in ("total", "sum") and labels.counts[labels.codes[-1]] == 1:
        return [
            f"The last row alone has the label {quoted(last)}. If it adds up others, remove it."
        ]
    twins = near_twins([labels.spellings[code] for code in texts])
    return [f"The labels {twins} are different classes."] if twins else []


def _look(label: str) -> str:
    """A label without its width, its final full stop and, unless it is very short, its case."""
    label = unicodedata.normalize("NFKC", label).removesuffix(".")
    return label.casefold() if len(label) > 2 else label


def near_twins(words: list[str]) -> str | None:
    """The first two words that differ only in case, width or a full stop, for a message."""
    seen: dict[str, str] = {}
    for word in words:
        twin = seen.setdefault(_look(word), word)
        if twin != word and unicodedata.normalize("NFC", twin) != unicodedata.normalize(
            "NFC", word
        ):
            return f"{quoted(twin)} and {quoted(word)}"
    return None
