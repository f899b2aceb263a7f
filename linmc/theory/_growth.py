"""The growth function, and the bounds that rest on counting labellings."""

import math
from itertools import combinations

import numpy as np

from linmc._base.arguments import integer
from linmc.theory._table import distinct_rows

MAX_SUBSETS = 200_000
MAX_CELLS_READ = 1_000_000_000


def growth(codes: np.ndarray, size: int) -> int:
    """The most labellings that distinct rows give to any `size` of their points."""
    n_rows, n_points = codes.shape
    if size >= n_points:
        return n_rows
    n_subsets = math.comb(n_points, size)
    if n_subsets > MAX_SUBSETS or n_subsets * size * n_rows > MAX_CELLS_READ:
        raise ValueError(
            f"the growth function would read {n_rows:,} rows on every {size} of {n_points:,} "
            f"points: the limits are {MAX_SUBSETS:,} sets of points and {MAX_CELLS_READ:,} cells "
            "in all. len(restrict(points)) counts the labellings of one set"
        )
    ceiling = min(n_rows, (int(codes.max()) + 1) ** size)
    most = 1
    for points in combinations(range(n_points), size):
        most = max(most, len(distinct_rows(codes[:, list(points)])))
        if most == ceiling:
            break
    return most


def sauer_bound(n_points: int, vc_dimension: int) -> int:
    """Σ_{i ≤ D} C(m, i): the most labellings of m points by a binary class of VC dimension D."""
    m = integer("n_points", n_points, 0)
    d = integer("vc_dimension", vc_dimension, 0)
    return sum(math.comb(m, i) for i in range(min(d, m) + 1))


def massart_bound(n_labellings: int, n_points: int) -> float:
    """Massart's bound on the Rademacher complexity of that many vectors of ±1."""
    return math.sqrt(2 * math.log(n_labellings) / n_points)
