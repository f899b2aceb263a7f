"""The senses in which distinct rows can shatter all of their points.

Each test returns the numbers of rows that prove it, or None.
"""

from collections import defaultdict
from collections.abc import Set
from itertools import combinations

import numpy as np

from linmc.theory._hypergraph import core, degrees, one_inclusion_edges

PIVOTS_AT_ONCE = 32

Labelling = tuple[int, ...]


def binary_witness(codes: np.ndarray) -> np.ndarray | None:
    """Every labelling by 0 and 1: row i has 1 on the points in the bits of i."""
    return np.lexsort(codes.T) if len(codes) == 2 ** codes.shape[1] else None


def natarajan_witness(codes: np.ndarray) -> np.ndarray | None:
    """Every mixture of two labellings: row i follows the second on the points in the bits of i."""
    row_of = {labelling: row for row, labelling in enumerate(map(tuple, codes.tolist()))}
    cube = _cube(row_of.keys(), codes.shape[1])
    return None if cube is None else np.array([row_of[corner] for corner in cube])


def _cube(labellings: Set[Labelling], n_points: int) -> list[Labelling] | None:
    """Find two labels for the first point that go on in enough common ways to hold a cube."""
    if n_points == 0:
        return [()]
    needed = 2 ** (n_points - 1)
    tails = defaultdict(set)
    for labelling in labellings:
        tails[labelling[0]].add(labelling[1:])
    frequent = sorted(label for label in tails if len(tails[label]) >= needed)
    for a, b in combinations(frequent, 2):
        common = tails[a] & tails[b]
        if len(common) >= needed and (face := _cube(common, n_points - 1)):
            return [(label, *tail) for tail in face for label in (a, b)]
    return None


def ds_witness(codes: np.ndarray) -> np.ndarray | None:
    """The largest set of rows in which each has a neighbour at every point."""
    rows = core(one_inclusion_edges(codes), codes.shape[1])
    return rows if rows.size else None


def graph_witness(codes: np.ndarray) -> np.ndarray | None:
    """Rows of which row i differs from row 0, the pivot, on just the points in the bits of i."""
    n_points = codes.shape[1]
    # A pivot is itself a row, and has a neighbour at every point.
    pivots = codes[degrees(one_inclusion_edges(codes)) == n_points]
    for start in range(0, len(pivots), PIVOTS_AT_ONCE):
        batch = pivots[start : start + PIVOTS_AT_ONCE]
        differences = np.zeros((len(batch), len(codes)), dtype=np.int32)
        for point in range(n_points):
            differences |= (batch[:, point, None] != codes[:, point]) * np.int32(1 << point)
        occurs = np.zeros((len(batch), 2**n_points), dtype=bool)
        np.put_along_axis(occurs, differences, True, axis=1)
        if (complete := occurs.all(axis=1)).any():
            return np.unique(differences[complete.argmax()], return_index=True)[1]
    return None
