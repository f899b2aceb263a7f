"""Numbers as people write them."""

import math
import re

PLAIN = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
NOT_FINITE = re.compile(r"[+-]?(?:nan|inf|infinity)", re.IGNORECASE)
IN_THE_RED = re.compile(r"\([0-9][0-9., ]*\)|[0-9][0-9., ]*-")  # negative, as accountants write it
TRUTH = {"true": 1.0, "false": 0.0}

_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_GROUPED = {
    decimal: re.compile(
        rf"[+-]?[1-9][0-9]{{0,2}}([{group}{_SPACERS}])[0-9]{{3}}(\1[0-9]{{3}})*([{decimal}][0-9]*)?"
    )
    for decimal, group in (".,", ",.")
}


def is_grouped(cell: str, decimal: str) -> bool:
    """Whether `cell` is a number with its thousands set apart."""
    return _GROUPED[decimal].fullmatch(cell.lstrip("\N{MINUS SIGN}")) is not None


def to_float(cell: str, decimal: str) -> float | None:
    """The finite number in `cell`, given the decimal mark, or None."""
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if grouped := _GROUPED[decimal].fullmatch(cell):
        cell = cell.replace(grouped[1], "")
    if decimal == ",":
        if "." in cell:
            return None
        cell = cell.replace(",", ".")
    if not PLAIN.fullmatch(cell):
        return TRUTH.get(cell.lower())
    value = float(cell)
    return value if math.isfinite(value) else None


def is_number(cell: str) -> bool:
    """Whether `cell` is meant as a number, finite or not, with either decimal mark."""
    if PLAIN.fullmatch(cell) or NOT_FINITE.fullmatch(cell):
        return True
    has_digit = re.search("[0-9]", cell) is not None
    return has_digit and any(to_float(cell, decimal) is not None for decimal in ".,")


def is_value(cell: str) -> bool:
    """Whether `cell` is meant as a feature: a number, or True or False."""
    return is_number(cell) or cell.lower() in TRUTH
