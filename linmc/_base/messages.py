"""Numbers, names and users' text, as every message and report writes them."""

import math
import re
from collections.abc import Sequence
from decimal import ROUND_CEILING, Decimal

# Control characters, line separators, marks that reorder text, and halves of a character.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def fault(path: str, message: str, line: int = 0, column: int | str = 0) -> ValueError:
    """The error for a place in a file. Lines and columns count from 1."""
    place = path + (f", line {line}" if line else "") + (f", column {column}" if column else "")
    return ValueError(f"{place}: {message}")


def quoted(text: str) -> str:
    """A piece of a file, shortened and with its control characters escaped."""
    return repr(text if len(text) <= 40 else text[:39] + "…")


def escaped(text: str) -> str:
    """On one line, and with nothing that a terminal would act on."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def listed(items: Sequence[object], most: int = 5) -> str:
    """The first few items, and how many more there are."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def counted(n: int, noun: str) -> str:
    """A number and its noun: 1 row, 2 rows."""
    return f"{n:,} {noun if n == 1 else plural(noun)}"


def percent(share: float) -> str:
    """A share as a percentage, with enough digits to tell a small one from zero."""
    return f"{share:.{_digits(share)}%}"


def percent_up(bound: float) -> str:
    """The same for an upper limit, which must not be rounded down."""
    step = Decimal(1).scaleb(-_digits(bound))
    return f"{(100 * Decimal(str(bound))).quantize(step, ROUND_CEILING):f}%"


def share_of(part: int, total: int, noun: str) -> str:
    return f"{percent(part / total)} ({part:,} of {counted(total, noun)})"


def confidence(delta: float) -> str:
    return f"with {100 * (1 - delta):.12g}% confidence"


def _digits(share: float) -> int:
    return 2 if not 0 < share < 1e-3 else -math.floor(math.log10(share)) - 1
