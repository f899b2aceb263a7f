"""Dates and times: the kinds that a column of them may be, and their values."""

import re
import warnings
from collections.abc import Sequence

import numpy as np

from linmc._schema.features import DATE, LOCAL, WEEKLY

ISO = LOCAL + "ISO8601"

_ISO = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:.*)?")
_CLOCK = re.compile(r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?")
_DAY = re.compile(r"[0-9]{1,4}([-/.])\w{1,9}\1[0-9]{2,4}|[0-9],? [0-9]{4}|[A-Za-z]{3} [0-9]{4}")
_SHORT_YEAR = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{2}( [0-9]{1,2}:[0-9]{2})?")
_ZONE = re.compile(r"(:[0-9]{2}(?:\.[0-9]+)?(?: ?[AP]M)?) ?(?:Z|UTC|GMT|[+-][0-9]{2}:?[0-9]{0,2})")


def date_kinds(cell: str) -> list[str]:
    """The kinds of date or time that a cell may be, the likeliest first."""
    if _ISO.fullmatch(cell):
        return [ISO]
    if clock := _CLOCK.fullmatch(cell):
        return [LOCAL + ("%H:%M:%S" if clock[1] else "%H:%M")]
    if short := _SHORT_YEAR.fullmatch(cell):
        time = " %H:%M" if short[2] else ""
        formats = [order.replace("/", short[1]) + time for order in ("%m/%d/%y", "%d/%m/%y")]
    elif len(cell) < 40 and _DAY.search(cell):
        from pandas.tseries.api import guess_datetime_format as guess

        with warnings.catch_warnings(action="ignore"):
            formats = [guess(_without_zone(cell), dayfirst=first) for first in (False, True)]
    else:
        return []
    if "." in cell[:3]:  # nobody writes the month first with full stops
        formats.reverse()
    whole = [f for f in dict.fromkeys(formats) if f and "%d" in f]
    return [LOCAL + format for format in whole if not re.match("%Y.%d", format)]


def date_format(kind: str) -> str:
    """The format of a kind of date, as pandas' `to_datetime` takes it."""
    return kind.removeprefix(WEEKLY).removeprefix(LOCAL).removeprefix(DATE)


def is_time_of_day(kind: str) -> bool:
    return date_format(kind).startswith("%H")


def to_dates(cells: Sequence[str], kind: str) -> np.ndarray:
    """Cells as seconds, with NaT for any that is no date of this kind."""
    import pandas as pd

    def parsed(given: np.ndarray, format: str) -> np.ndarray:
        dates = pd.to_datetime(given, format=format, errors="coerce", utc=True)
        return dates.tz_localize(None).to_numpy().astype("datetime64[s]")

    local = kind.startswith((LOCAL, WEEKLY))
    given = np.fromiter(map(_without_zone, cells) if local else cells, object, len(cells))
    dates = parsed(given, date_format(kind))
    # A workbook or a frame has real dates, whatever form the training file gave them.
    for form, usual in [(_ISO, "ISO8601"), (_CLOCK, "%H:%M:%S")][: 1 + is_time_of_day(kind)]:
        if rows := [row for row in np.flatnonzero(np.isnat(dates)) if form.fullmatch(given[row])]:
            dates[rows] = parsed(given[rows], usual)
    return dates


def _without_zone(cell: str) -> str:
    return _ZONE.sub(r"\1", cell) if ":" in cell else cell
