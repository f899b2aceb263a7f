"""Checks of the plain values that users pass to any part of linmc."""

from numbers import Integral, Real

import numpy as np

BACKENDS = ("auto", "jax", "numba")


def integer(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """`value` as a Python integer, if it is one and lies in the range."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if least <= number and (most is None or number <= most):
            return number
    allowed = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise ValueError(f"{name} must be an integer {allowed}, not {value!r}.")


def fraction(name: str, value: object) -> float:
    """`value` as a float, if it lies strictly between 0 and 1."""
    if isinstance(value, Real) and 0 < float(value) < 1:
        return float(value)
    raise ValueError(f"{name} must lie strictly between 0 and 1, not {value!r}.")


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def choice(name: str, value: object, *choices: str | None) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
