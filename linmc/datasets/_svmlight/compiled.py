"""Plain svmlight parsed by Numba, for files so large that importing it pays.

A block with anything unusual is left to `parse_block`, which alone says what is an error.
"""

import mmap
from fractions import Fraction

import numba
import numpy as np

from linmc._base.jit import cached_jit
from linmc.datasets._svmlight.block import Block

_LINE_FEED, _SPACE, _TAB, _HASH, _COLON, _POINT, _PLUS, _MINUS, _ZERO, _E = b"\n \t#:.+-0e"
_QUERY = tuple(b"qid:")
_MAX_POWER = 250  # of ten; further out, the products below could underflow
_EXACT = [Fraction(10) ** power for power in range(-_MAX_POWER, _MAX_POWER + 1)]
_POWERS = np.array([(float(p), float(p - Fraction(float(p)))) for p in _EXACT])  # each as a sum
_ONE, _TEN = np.uint64(1), np.uint64(10)  # unsigned positions spare a test for negative ones


_inlined = numba.njit(forceinline=True, error_model="numpy")


def parse_plain_block(data: bytes | mmap.mmap, piece: slice) -> Block | None:
    """These whole lines of a file, unless they are not plain."""
    content = np.frombuffer(data, np.uint8)[piece]
    rows = np.empty((len(content) // 2, 4), np.int32)
    indices, values = np.empty(len(content) // 4, np.int32), np.empty(len(content) // 4)
    n_lines, n_rows, n_pairs = _parse(content, rows, indices, values)
    if n_lines < 0:
        return None
    lines, starts, ends, sizes = rows[:n_rows].T.astype(np.int64)
    spans = zip((starts + piece.start).tolist(), (ends + piece.start).tolist(), strict=True)
    labels = [data[start:end] for start, end in spans]
    return Block(n_lines, lines, labels, sizes, indices[:n_pairs], values[:n_pairs])


@_inlined
def _digits(data: np.ndarray, at: np.uint64, number: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Where the digits end, and `number` with them appended, modulo 2⁶⁴."""
    while True:
        digit = np.uint64(data[at]) - np.uint64(_ZERO)
        if digit >= _TEN:
            return at, number
        number, at = number * _TEN + digit, at + _ONE


@_inlined
def _sign(data: np.ndarray, at: np.uint64) -> tuple[np.uint64, int]:
    negative = data[at] == _MINUS
    return at + np.uint64(negative | (data[at] == _PLUS)), 1 - 2 * negative


@_inlined
def _halves(x: float) -> tuple[float, float]:
    """Veltkamp's split into two numbers of 26 bits, whose products are exact."""
    shifted = x * (2.0**27 + 1)
    high = shifted - (shifted - x)
    return high, x - high


@_inlined
def _rounded(digits: np.uint64, power: np.int64) -> float:
    """digits × 10^power, correctly rounded; or NaN in the rare case that this cannot be sure."""
    if digits < np.uint64(2**53) and -22 <= power <= 0:  # both are exact, so one rounding
        return float(digits) / _POWERS[_MAX_POWER - power, 0]
    if abs(power) > _MAX_POWER:
        return np.nan
    last_bits = digits & np.uint64(2**11 - 1)
    x = float(digits - last_bits) + float(last_bits)
    x_rest = float(last_bits) - (x - float(digits - last_bits))
    y, y_rest = _POWERS[_MAX_POWER + power, 0], _POWERS[_MAX_POWER + power, 1]
    # Dekker's product: product + rest is right to some 100 bits.
    product, (a, b), (c, d) = x * y, _halves(x), _halves(y)
    rest = ((a * c - product) + a * d + b * c) + b * d + (x * y_rest + x_rest * y)
    doubt = product * 2.0**-95
    low, high = product + (rest - doubt), product + (rest + doubt)
    return low if low == high else np.nan


@_inlined
def _value(data: np.ndarray, at: np.uint64) -> tuple[np.uint64, float]:
    """Where the number that starts here ends, and its value; or NaN."""
    first, sign = _sign(data, at)
    at, digits = _digits(data, first, np.uint64(0))
    n_digits, power = np.int64(at - first), np.int64(0)
    if data[at] == _POINT:
        point = at + _ONE
        at, digits = _digits(data, point, digits)
        power = -np.int64(at - point)
        n_digits -= power
    if n_digits == 0:
        return at, np.nan
    while n_digits > 19 and (data[first] == _ZERO or data[first] == _POINT):
        n_digits, first = n_digits - (data[first] == _ZERO), first + _ONE
    if data[at] | 32 == _E:  # in either case
        first, direction = _sign(data, at + _ONE)
        at, exponent = _digits(data, first, np.uint64(0))
        if not 0 < at - first < 5:
            return at, np.nan
        power += direction * np.int64(exponent)
    return at, sign * _rounded(digits, power) if n_digits <= 19 else np.nan


@_inlined
def _skip_blanks(data: np.ndarray, at: np.uint64) -> np.uint64:
    while data[at] == _SPACE or data[at] == _TAB:
        at += _ONE
    return at


def _parse_lines(
    data: np.ndarray, rows: np.ndarray, indices: np.ndarray, values: np.ndarray
) -> tuple[int, int, int]:
    """Fill the arrays, and count lines, rows and pairs; −1 if the block is not plain.

    A row is its line, the start and end of its label, and its number of pairs. Every loop stops
    at a line feed, and the block ends with one.
    """
    at, n_lines, n_rows, n_pairs = np.uint64(0), 0, 0, 0
    while at < len(data):
        start = at = _skip_blanks(data, at)
        if data[at] != _LINE_FEED and data[at] != _HASH:
            while data[at] > _SPACE and data[at] != _COLON and data[at] != _HASH:
                at += _ONE
            if data[at] == _COLON and data[start] - np.uint64(_ZERO) < _TEN:  # there is no label
                at = start
            elif data[at] != _SPACE and data[at] != _TAB and data[at] != _LINE_FEED:
                return -1, 0, 0
            end, first_pair, at = at, n_pairs, _skip_blanks(data, at)
            if data[at] == _QUERY[0]:
                for letter in _QUERY:
                    if data[at] != letter:
                        return -1, 0, 0
                    at += _ONE
                after = _digits(data, at, np.uint64(0))[0]
                if after == at or data[after] > _SPACE:
                    return -1, 0, 0
                at = _skip_blanks(data, after)
            while data[at] != _LINE_FEED and data[at] != _HASH:
                colon, index = _digits(data, at, np.uint64(0))
                if not 0 < colon - at < 10 or data[colon] != _COLON:
                    return -1, 0, 0
                at, value = _value(data, colon + _ONE)
                if np.isnan(value) or data[at] > _SPACE:
                    return -1, 0, 0
                indices[n_pairs], values[n_pairs] = index, value
                n_pairs, at = n_pairs + 1, _skip_blanks(data, at)
            rows[n_rows] = n_lines, np.int64(start), np.int64(end), n_pairs - first_pair
            n_rows += 1
        while data[at] != _LINE_FEED:
            at += _ONE
        at, n_lines = at + _ONE, n_lines + 1
    return n_lines, n_rows, n_pairs


_parse = cached_jit(_parse_lines, error_model="numpy")
