"""The wording that all readers share."""

from collections.abc import Sequence


def fault(path: str, message: str, line: int = 0, column: int | str = 0) -> ValueError:
    """The error for a place in a file. Lines and columns count from 1."""
    place = path + (f", line {line}" if line else "") + (f", column {column}" if column else "")
    return ValueError(f"{place}: {message}")


def quoted(text: str) -> str:
    """A piece of a file, shortened and with its control characters escaped."""
    return repr(text if len(text) <= 40 else text[:39] + "…")


def listed(items: Sequence[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def counted(n: int, noun: str) -> str:
    """A number and its noun: 1 row, 2 rows."""
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"
