"""The one-inclusion hypergraph of a table of distinct rows.

It is held as an array `edges` of the table's shape. `edges[row, point]` numbers the edge of the
rows that agree with `row` away from `point`. Selecting rows of it gives a sub-hypergraph.
"""

import heapq

import numpy as np

from linmc.theory._table import KEY_LIMIT, prefix_keys


def one_inclusion_edges(codes: np.ndarray) -> np.ndarray:
    """Number the edges from 0, point by point. Edges of a single row are numbered too."""
    before = prefix_keys(codes)[:-1]
    after = prefix_keys(codes[:, ::-1])[-2::-1]
    elsewhere = before * KEY_LIMIT + after
    order = np.argsort(elsewhere, axis=1)
    starts = np.diff(np.take_along_axis(elsewhere, order, axis=1), axis=1, prepend=-1) != 0
    edges = np.empty_like(order)
    np.put_along_axis(edges, order, starts.cumsum().reshape(order.shape) - 1, axis=1)
    return edges.T


def edge_sizes(edges: np.ndarray) -> np.ndarray:
    """The number of rows in each edge."""
    return np.bincount(edges.ravel())


def degrees(edges: np.ndarray) -> np.ndarray:
    """For each row, the number of edges that it shares with another row."""
    return (edge_sizes(edges)[edges] > 1).sum(axis=1)


def core(edges: np.ndarray, least_degree: int) -> np.ndarray:
    """The largest set of rows within which every row has at least that degree."""
    rows = np.arange(len(edges))
    while not (stay := degrees(edges[rows]) >= least_degree).all():
        rows = rows[stay]
    return rows


def peeling_order(edges: np.ndarray) -> np.ndarray:
    """The rows in the order they go when one of least degree is removed again and again."""
    sizes = edge_sizes(edges)
    # Once a single row is left in an edge, this sum of row numbers names it.
    row_sums = np.zeros_like(sizes)
    np.add.at(row_sums, edges, np.arange(len(edges))[:, None])
    size, row_sum, degree = sizes.tolist(), row_sums.tolist(), degrees(edges).tolist()

    heap = sorted((d, row) for row, d in enumerate(degree))
    order = []
    while heap:
        queued_degree, row = heapq.heappop(heap)
        if queued_degree != degree[row]:
            continue
        order.append(row)
        for edge in edges[row].tolist():
            size[edge] -= 1
            row_sum[edge] -= row
            if size[edge] == 1:
                last = row_sum[edge]
                degree[last] -= 1
                heapq.heappush(heap, (degree[last], last))
    return np.array(order)


def last_rows(edges: np.ndarray, order: np.ndarray) -> np.ndarray:
    """For each edge, its row that comes last in `order`."""
    last = np.zeros(edges.max() + 1, dtype=np.intp)
    np.maximum.at(last, edges[order], np.arange(len(order))[:, None])
    return order[last]
