"""The definitions, written for plainness and not for speed, and seeded tables to try them on."""

from collections import Counter
from fractions import Fraction
from itertools import combinations, product

import numpy as np

HEXAGON = ["12", "32", "34", "54", "56", "16"]


def grid(n_labels, n_points):
    return list(product(range(n_labels), repeat=n_points))


def random_table(seed, *, most_rows, most_points=4, most_labels=4):
    """Distinct rows in random order, from a grid small enough for many to be neighbours."""
    rng = np.random.default_rng(seed)
    rows = np.array(grid(rng.integers(2, most_labels + 1), rng.integers(2, most_points + 1)))
    return rng.permutation(rows)[: rng.integers(most_rows // 3, most_rows + 1)]


def subsets(items):
    items = list(items)
    return (chosen for size in range(len(items) + 1) for chosen in combinations(items, size))


def project(table, points):
    return {tuple(row[point] for point in points) for row in np.asarray(table).tolist()}


def differences(f, g):
    return tuple(point for point in range(len(f)) if f[point] != g[point])


def n_shatters(rows, size):
    apart = ((f, g) for f in rows for g in rows if len(differences(f, g)) == size)
    return any(rows.issuperset(product(*zip(f, g, strict=True))) for f, g in apart)


def g_shatters(rows, size):
    pivots = product(*({row[point] for row in rows} for point in range(size)))
    return any(len({differences(f, row) for row in rows}) == 2**size for f in pivots)


def is_pseudo_cube(rows, size):
    directions = {(point,) for point in range(size)}
    return bool(rows) and all(directions <= {differences(f, g) for g in rows} for f in rows)


def ds_shatters(rows, size):
    return any(is_pseudo_cube(chosen, size) for chosen in subsets(rows))


def dimension(table, shatters):
    all_sets = subsets(range(len(table[0])))
    return max(len(points) for points in all_sets if shatters(project(table, points), len(points)))


def edge_of(row, point):
    return point, tuple(row[:point]), tuple(row[point + 1 :])


def edge_sizes(rows):
    return Counter(edge_of(row, point) for row in rows for point in range(len(row)))


def average_degree(rows):
    return Fraction(sum(size for size in edge_sizes(rows).values() if size > 1), len(rows))


def average_out_degree(rows):
    return Fraction(sum(size - 1 for size in edge_sizes(rows).values()), len(rows))


def greatest(average, table):
    return max(average(rows) for rows in subsets(np.asarray(table).tolist()) if rows)


def least_max_out_degree(table):
    """Try every choice of heads."""
    rows = np.asarray(table).tolist()
    edges = [
        [number for number, row in enumerate(rows) if edge_of(row, edge[0]) == edge]
        for edge in edge_sizes(rows)
    ]
    return min(
        len(rows[0]) - min(heads.count(number) for number in range(len(rows)))
        for heads in product(*edges)
    )


def half_planes(points):
    """All labellings of points in general position by half-planes: sweep a direction round."""
    dx, dy = (points[:, None] - points).reshape(-1, 2).T
    turns = np.unique(np.arctan2(dx, -dy))
    angles = (turns + np.append(turns[1:], turns[0] + 2 * np.pi)) / 2
    heights = np.column_stack([np.cos(angles), np.sin(angles)]) @ points.T
    ranks = heights.argsort(axis=1).argsort(axis=1)
    return np.unique(np.vstack([ranks >= cut for cut in range(len(points) + 1)]), axis=0)


def thresholds(values):
    """All labellings of distinct values by x ≥ t."""
    return np.asarray(values) >= np.append(values, np.inf)[:, None]
