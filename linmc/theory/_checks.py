"""Checks of the arguments that enter `linmc.theory`."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike


def check_time_limit(seconds: float) -> float:
    """Return `seconds` as a float, if it is a number and not negative."""
    if isinstance(seconds, Real) and float(seconds) >= 0:
        return float(seconds)
    raise ValueError(f"the time limit must be 0 or more seconds, not {seconds!r}")


def check_points(points: ArrayLike, n_points: int) -> np.ndarray:
    """Return `points` as a vector of column numbers of a table with `n_points` columns."""
    vector = np.asarray(points)
    if vector.ndim != 1 or (vector.size and vector.dtype.kind not in "iu"):
        raise ValueError("points must be a flat list of integers, the table's column numbers")
    outside = vector[(vector < 0) | (vector >= n_points)]
    if outside.size:
        raise ValueError(f"there is no point {outside[0]}: the points are 0 to {n_points - 1}")
    return vector.astype(np.intp)
