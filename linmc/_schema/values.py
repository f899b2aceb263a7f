"""What cells mean, alike for the reader of a file and for the encoder of a DataFrame."""

import unicodedata
from collections.abc import Sequence
from datetime import timedelta

import numpy as np

# A cell of categories or text is missing if it is one of these, in any case.
BLANKS = frozenset(["", "?", "na", "n/a", "#n/a", "<na>", "null", "nan"])
# Among numbers and dates, so are these, which may be categories.
MISSING = BLANKS | {"-", ".", "none"}


def loosely(name: str) -> str:
    """A key that ignores case and spacing, and equals no exact name, since those are stripped."""
    return " " + " ".join(unicodedata.normalize("NFC", name).casefold().split())


def spell(cell: object) -> str:
    """A value as a file would spell it."""
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float) and cell.is_integer():  # pandas reads 3 beside NaN as 3.0
        return f"{cell:.0f}"
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    return (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()


def marked(cells: Sequence[str], markers: frozenset[str]) -> np.ndarray:
    """Which cells are among these markers, in any case."""
    return np.fromiter(map(markers.__contains__, map(str.lower, cells)), bool, len(cells))


def plain_numbers(cells: Sequence[str]) -> np.ndarray | None:
    """The numbers in these cells, if all are finite and written plainly, with a decimal point."""
    if "".join(cells).encode().translate(None, b"0123456789+-.eE"):
        return None
    try:
        values = np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def is_ideograph(character: str) -> bool:
    """Whether this is Chinese or Japanese, where no space ends a word."""
    return "\u3040" <= character <= "\u9fff" or "\U00020000" <= character <= "\U000323af"
