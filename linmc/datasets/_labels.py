"""Labels as they are written, and the classes they stand for."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from linmc.datasets._limits import MAX_LABEL_LENGTH, MAX_LABELS
from linmc.datasets._messages import listed, quoted
from linmc.datasets._numbers import NOT_FINITE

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
    """The classes behind some spellings: exact numbers if all are numbers, otherwise texts."""

    def __init__(self, spellings: Sequence[str]) -> None:
        self._numeric = all(_number(text) is not None for text in spellings)
        self._first = {self._key(text): text for text in reversed(spellings)}
        self._integral = all(map(_is_int64, self._first))

    def _key(self, text: str) -> Decimal | str:
        value = _number(text) if self._numeric else None
        return unicodedata.normalize("NFC", text) if value is None else value

    def spelling(self, text: str) -> str:
        """The first spelling of the class of `text`."""
        return self._first.get(self._key(text), text)

    def values(self, spellings: Sequence[str]) -> np.ndarray:
        """What y holds for each spelling, whether its class is known or not."""
        keys = [self._key(text) for text in spellings]
        if self._integral and all(map(_is_int64, keys)):
            return np.array([int(key) for key in keys], dtype=np.int64)
        names = dict(zip(reversed(keys), reversed(spellings), strict=True))
        names |= {key: str(int(key)) for key in self._first} if self._integral else self._first
        return np.array([names[key] for key in keys], dtype=str)


@dataclass(frozen=True)
class Written:
    """The labels of a file as it spells them."""

    spellings: tuple[str, ...]  # in order of first appearance
    codes: np.ndarray  # each label's position among those

    @classmethod
    def of(cls, labels: Iterable[str]) -> "Written":
        seen: dict[str, int] = {}
        codes = np.array([seen.setdefault(text, len(seen)) for text in labels], dtype=np.intp)
        return cls(tuple(seen), codes)

    @classmethod
    def join(cls, parts: Sequence["Written"]) -> "Written":
        merged = cls.of(text for part in parts for text in part.spellings)
        recodings = np.split(merged.codes, np.cumsum([len(part.spellings) for part in parts[:-1]]))
        codes = [recoding[part.codes] for recoding, part in zip(recodings, parts, strict=True)]
        return cls(merged.spellings, np.concatenate(codes))

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def respelt(self, spell: Callable[[str], str]) -> "Written":
        merged = Written.of(map(spell, self.spellings))
        unmerged = len(merged.spellings) == len(self.spellings)
        return Written(merged.spellings, self.codes if unmerged else merged.codes[self.codes])

    def problem(self, *, training: bool) -> tuple[int, str] | None:
        """The first row whose label cannot be a class, and why."""
        for code, reason in self._problems(training):
            return self.first_row(code), reason
        return None

    def _numbers_and_texts(self) -> tuple[list[Decimal | None], list[int]]:
        """The number behind each spelling, and the codes of the spellings without one."""
        numbers = [_number(text) for text in self.spellings]
        return numbers, [code for code, value in enumerate(numbers) if value is None]

    def _problems(self, training: bool) -> Iterator[tuple[int, str]]:
        for code, text in enumerate(self.spellings):
            if not text:
                yield code, "the label is empty. Fill it in, or remove the example."
            elif len(text) > MAX_LABEL_LENGTH:
                limit = f"the limit is {MAX_LABEL_LENGTH:,}"
                yield code, f"the label has {len(text):,} characters: {limit}."
            elif "\n" in text or "\r" in text:
                yield code, f"the label {quoted(text)} spans lines. Is a quote left open?"

        numbers, texts = self._numbers_and_texts()
        no_words = all(NOT_FINITE.fullmatch(self.spellings[code]) for code in texts)
        if no_words and len(texts) < len(numbers):
            for code in texts:
                label = quoted(self.spellings[code])
                yield code, f"the label is {label}. Give the example a class, or remove it."

        fractions = [code for code, value in enumerate(numbers) if value and not _is_whole(value)]
        if training and fractions and self._are_measurements(fractions, len(texts)):
            reason = (
                f"the label {quoted(self.spellings[fractions[0]])} looks like a regression target, "
                "and linmc predicts classes. Write classes as whole numbers or as text."
            )
            yield fractions[0], reason
        if len(numbers) > MAX_LABELS:
            yield MAX_LABELS, f"there are {len(numbers):,} labels; the limit is {MAX_LABELS:,}."

    def _are_measurements(self, fractions: list[int], n_texts: int) -> bool:
        """Grades such as 1, 1.5 and 2 are few and recur. Measurements do not."""
        counts = np.bincount(self.codes)
        if n_texts:  # perhaps a mark for a missing value
            return len(fractions) > _MOST_GRADES * n_texts
        return len(counts) > _MOST_GRADES or counts.mean() < 5 or counts[fractions].min() < 2

    def doubts(self) -> list[str]:
        """Notes on labels that pass as classes, but may not be meant as such."""
        n_labels, n_rows = len(self.spellings), len(self.codes)
        if n_rows > 2 * _MOST_GRADES and n_labels > n_rows / 2:
            return [f"{n_rows:,} labels take {n_labels:,} values. Are they ids or measurements?"]
        numbers, texts = self._numbers_and_texts()
        if not texts and not all(_is_whole(value) for value in numbers if value):
            return [f"Took the numbers {listed(self.spellings)} as classes, not as measurements."]
        if 0 < len(texts) < n_labels and 2 * np.bincount(self.codes)[texts].sum() < n_rows:
            odd = listed([quoted(self.spellings[code]) for code in texts])
            return [f"Most labels are numbers, but not {odd}. Each spelling is a class."]
        words = [self.spellings[code] for code in texts]
        return _near_twins([word for word in words if len(word) > 2])  # a and A may be meant


def _near_twins(labels: list[str]) -> list[str]:
    """A note on the first two classes that differ only in case, width or a full stop."""
    seen: dict[str, str] = {}
    for label in labels:
        twin = seen.setdefault(unicodedata.normalize("NFKC", label).casefold().rstrip("."), label)
        if unicodedata.normalize("NFC", twin) != unicodedata.normalize("NFC", label):
            return [f"The labels {quoted(twin)} and {quoted(label)} are different classes."]
    return []
