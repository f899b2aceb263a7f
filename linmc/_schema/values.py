"""What cells mean, alike for the reader of a file and for the encoder of a DataFrame."""

import unicodedata
from collections.abc import Container, Sequence
from datetime import timedelta
from itertools import compress

import numpy as np

# A cell of categories or text is missing if it is one of these, in any case.
BLANKS = frozenset(["", "?", "na", "n/a", "#n/a", "<na>", "null", "nan"])
# Among numbers and dates, so are these, which may be categories.
MISSING = BLANKS | {"-", ".", "none"}


def loosely(name: str) -> str:
    """A key that ignores case and spacing, and equals no exact name, since those are stripped."""
    return " " + " ".join(unicodedata.normalize("NFC", name).casefold().split())


def places_of(names: Sequence[str], taken: Container[int | None] = ()) -> dict[str, list[int]]:
    """The columns under each exact name, and under each loose one."""
    places: dict[str, list[int]] = {}
    for column, name in enumerate(names):
        if column not in taken:
            places.setdefault(name, []).append(column)
            places.setdefault(loosely(name), []).append(column)
    return places


def spell(cell: object) -> str:
    """A value as a file would spell it."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):  # those of pandas
        return ""
    if isinstance(cell, timedelta):
        cell = cell.total_seconds()
    elif isinstance(cell, np.timedelta64):
        cell = float(cell / np.timedelta64(1, "s"))
    elif isinstance(cell, np.floating):
        cell = float(str(cell))  # or a float32's 0.1 would be 0.100000001
    elif isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, float) and cell.is_integer():  # pandas reads 3 beside NaN as 3.0
        return f"{cell:.0f}"
    text = (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()
    return "" if text in ("nan", "NaT") else text.removesuffix(" 00:00:00")


def marked(cells: Sequence[str], markers: frozenset[str]) -> np.ndarray:
    """Which cells are among these markers, in any case."""
    return np.fromiter(map(markers.__contains__, map(str.lower, cells)), bool, len(cells))


def plain_numbers(cells: Sequence[str], decimal: str) -> np.ndarray | None:
    """The numbers in these cells, and NaN for a blank, if all are finite and written plainly."""
    filled = ~marked(cells, MISSING)
    written = list(compress(cells, filled.tolist()))
    if "".join(written).encode().translate(None, f"0123456789+-eE{decimal}".encode()):
        return None
    values = np.full(len(cells), np.nan)
    try:
        values[filled] = [float(cell.replace(decimal, ".")) for cell in written]
    except ValueError:
        return None
    return None if np.isinf(values).any() else values


def is_ideograph(character: str) -> bool:
    """Whether this is Chinese or Japanese, where no space ends a word."""
    return "\u3040" <= character <= "\u9fff" or "\U00020000" <= character <= "\U000323af"
