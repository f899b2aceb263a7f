"""The search for a largest shattered set of points, in any sense of shattering."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from linmc.theory._table import distinct_rows

MAX_SEARCH_ROWS = 20_000
MAX_SEARCH_POINTS = 256

ShatterTest = Callable[[np.ndarray], np.ndarray | None]


@dataclass(frozen=True, eq=False)
class Dimension:
    """A dimension of a finite class, or bounds on it, with the proof of the lower one.

    Attributes:
        low, high: The dimension lies between them. They are equal unless time ran out.
        points: A shattered set of `low` points.
        witness: Rows that shatter `points`. For the DS dimension each has a neighbour among them
            at every point. For the others, `witness[i]` differs from `witness[0]` at `points[j]`
            just when bit j of i is set; for the Natarajan and VC dimensions it then agrees there
            with `witness[-1]`.
    """

    low: int
    high: int
    points: np.ndarray
    witness: np.ndarray

    @property
    def value(self) -> int | None:
        """The dimension, or None where it is only bounded."""
        return self.low if self.low == self.high else None


def dimension(codes: np.ndarray, test: ShatterTest, time_limit: float) -> Dimension:
    """Branch and bound over sets of points. Subsets of a shattered set are shattered."""
    n_rows, n_points = codes.shape
    if n_rows > MAX_SEARCH_ROWS or n_points > MAX_SEARCH_POINTS:
        raise ValueError(
            f"a class of {n_rows:,} rows on {n_points:,} points is too large for the search for a "
            f"dimension, which takes exponential time: the limits are {MAX_SEARCH_ROWS:,} rows "
            f"and {MAX_SEARCH_POINTS} points"
        )
    deadline = time.monotonic() + time_limit
    varied = np.flatnonzero((codes != codes[0]).any(axis=0)).tolist()
    # In every sense, shattering d points takes 2^d distinct rows.
    ceiling = min(len(varied), n_rows.bit_length() - 1)
    best = Dimension(0, ceiling, np.array([], dtype=np.intp), np.array([0]))

    def is_shattered(points: list[int]) -> bool:
        nonlocal best
        if time.monotonic() >= deadline:
            raise TimeoutError
        projection = codes[:, points]
        rows = distinct_rows(projection)
        witness = test(projection[rows]) if len(rows) >= 2 ** len(points) else None
        if witness is not None and len(points) > best.low:
            best = Dimension(len(points), ceiling, np.array(points), rows[witness])
        return witness is not None

    def grow(points: list[int], options: list[int]) -> None:
        """Try to beat the best by adding some of `options` to the shattered set `points`."""
        viable: list[int] = []
        for tried, point in enumerate(options):
            if min(len(points) + len(viable) + len(options) - tried, ceiling) <= best.low:
                return
            if is_shattered([*points, point]):
                viable.append(point)
        for position, point in enumerate(viable):
            grow([*points, point], viable[position + 1 :])

    try:
        grow([], varied)
    except TimeoutError:
        return best
    return replace(best, high=best.low)
