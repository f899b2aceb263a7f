"""What cells mean, alike for the reader of a file and for the encoder of a DataFrame."""

import re
import unicodedata
import warnings
from collections.abc import Sequence

import numpy as np

from linmc._schema.features import DATE

# A cell of categories or text is missing if it is one of these, in any case.
BLANKS = frozenset(["", "?", "na", "n/a", "#n/a", "<na>", "null", "nan"])
# Among numbers and dates, so are these, which may be categories.
MISSING = BLANKS | {"-", ".", "none"}

_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:.*)?")
_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?")
_DAY = re.compile(r"[0-9]{1,4}([-/.])\w{1,9}\1[0-9]{2,4}|[0-9],? [0-9]{4}|[A-Za-z]{3} [0-9]{4}")
_SHORT_YEAR = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{2}( [0-9]{1,2}:[0-9]{2})?")


def loosely(name: str) -> str:
    """A key that ignores case and spacing, and equals no exact name, since those are stripped."""
    return " " + " ".join(unicodedata.normalize("NFC", name).casefold().split())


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


def date_kinds(cell: str) -> list[str]:
    """The kinds of date or time that a cell may be, the likeliest first."""
    if _ISO.fullmatch(cell):
        return [DATE + "ISO8601"]
    if clock := _CLOCK.fullmatch(cell):
        return [DATE + ("%H:%M:%S" if clock[1] else "%H:%M")]
    if short := _SHORT_YEAR.fullmatch(cell):
        time = " %H:%M" if short[2] else ""
        formats = [order.replace("/", short[1]) + time for order in ("%m/%d/%y", "%d/%m/%y")]
    elif len(cell) < 40 and _DAY.search(cell):
        from pandas.tseries.api import guess_datetime_format

        with warnings.catch_warnings(action="ignore"):
            formats = [guess_datetime_format(cell, dayfirst=first) for first in (False, True)]
    else:
        return []
    if "." in cell[:3]:  # nobody writes the month first with full stops
        formats.reverse()
    whole = [f for f in dict.fromkeys(formats) if f and "%d" in f]
    return [DATE + format for format in whole if not re.match("%Y.%d", format)]


def to_dates(cells: Sequence[object] | np.ndarray, kind: str) -> np.ndarray:
    """Cells as seconds in UTC, with NaT for any that is no date of this kind."""
    import pandas as pd

    format = kind.removeprefix(DATE)
    dates = pd.to_datetime(np.asarray(cells, object), format=format, errors="coerce", utc=True)
    return dates.tz_localize(None).to_numpy().astype("datetime64[s]")
