"""Labels as they are written, and the classes they stand for."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from linmc.datasets import _limits as limits
from linmc.datasets._messages import quoted

_NUMBER = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]{1,6})?")
_NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.IGNORECASE)


def number(text: str) -> Decimal | None:
    """The exact number that `text` spells, with a decimal point or comma, if it spells one."""
    text = text.replace("\N{MINUS SIGN}", "-").replace(",", ".")
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def _is_whole(value: Decimal) -> bool:
    return value == value.to_integral_value()


def _is_int64(value: Decimal | str) -> bool:
    return isinstance(value, Decimal) and -(2**63) <= value < 2**63 and _is_whole(value)


class Classes:
    """The classes behind some spellings: exact numbers if all are numbers, otherwise texts."""

    def __init__(self, spellings: Sequence[str]) -> None:
        self.numeric = all(number(text) is not None for text in spellings)
        self._first = {self._key(text): text for text in reversed(spellings)}
        self._integral = all(map(_is_int64, self._first))

    def _key(self, text: str) -> Decimal | str:
        value = number(text) if self.numeric else None
        return text if value is None else value

    def spelling(self, text: str) -> str:
        """The first spelling of the class of `text`."""
        return self._first.get(self._key(text), text)

    def values(self, spellings: Sequence[str]) -> np.ndarray:
        """What y holds for each spelling, whether its class is known or not."""
        keys = [self._key(text) for text in spellings]
        if self._integral and all(map(_is_int64, keys)):
            return np.array([int(key) for key in keys], dtype=np.int64)
        names = dict(zip(reversed(keys), reversed(spellings), strict=True))
        names.update(
            {key: str(int(key)) for key in self._first} if self._integral else self._first,
        )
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

    def check(self, refuse: Callable[[int, str], ValueError], *, training: bool) -> list[str]:
        """Raise `refuse(row, reason)` unless these are classes. Return notes for the user."""

        def first(code: int, reason: str) -> ValueError:
            return refuse(int(np.argmax(self.codes == code)), reason)

        numbers = [number(text) for text in self.spellings]
        others = [code for code, value in enumerate(numbers) if value is None]
        fractions = [code for code, value in enumerate(numbers) if value and not _is_whole(value)]
        notes = []
        if len(others) < len(numbers) and all(
            _NOT_FINITE.fullmatch(self.spellings[code]) for code in others
        ):
            if others:
                label = quoted(self.spellings[others[0]])
                raise first(others[0], f"the label is {label}. Give it a class, or remove it.")
            if fractions and training:
                label = quoted(self.spellings[fractions[0]])
                if not self._repeat(fractions):
                    raise first(
                        fractions[0],
                        f"the label {label} looks like a regression target, and linmc predicts "
                        "classes. Choose another label, or write classes as whole numbers or text.",
                    )
                notes.append(f"Took labels such as {label} as classes, since they are few.")
        if len(self.spellings) > limits.MAX_LABELS:
            raise first(
                limits.MAX_LABELS,
                f"there are {len(self.spellings):,} distinct labels, and the limit is "
                f"{limits.MAX_LABELS:,}.",
            )
        for code, text in enumerate(self.spellings):
            if not text:
                raise first(code, "the label is empty. Fill it in, or remove the example.")
            if len(text) > limits.MAX_LABEL_LENGTH:
                raise first(
                    code,
                    f"the label has {len(text):,} characters, and the limit is "
                    f"{limits.MAX_LABEL_LENGTH:,}.",
                )
            if "\n" in text:
                raise first(code, f"the label {quoted(text)} spans lines. Is a quote left open?")
        return notes

    def _repeat(self, fractions: list[int]) -> bool:
        """Whether these labels recur as grades such as 1, 1.5, 2 do, and measurements do not."""
        counts = np.bincount(self.codes)
        return len(counts) <= 20 and counts.mean() >= 5 and counts[fractions].min() >= 2
