"""The density μ: the greatest average degree within a set of rows."""

import math
import time
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from linmc.theory._flow import Network
from linmc.theory._hypergraph import core, degrees, edge_sizes, peeling_order

MAX_PROGRAM_ROWS = 1_000


@dataclass(frozen=True, eq=False)
class Density:
    """The density μ of a one-inclusion hypergraph, or bounds on it.

    Attributes:
        low, high: μ lies between them. They are equal when it is known exactly.
        witness: Rows whose average degree among themselves is `low`.
        rho: ρ, the greatest Σ max(|edge ∩ U| − 1, 0) / |U| over sets U of rows. Always exact.
    """

    low: float
    high: float
    witness: np.ndarray
    rho: float

    @property
    def value(self) -> float | None:
        """μ, or None where it is only bounded."""
        return self.low if self.low == self.high else None


def density(edges: np.ndarray, time_limit: float) -> Density:
    """Bound μ by flows and peeling, and close the gap by integer programming if few rows matter."""
    deadline = time.monotonic() + time_limit
    # An edge with s rows of the set adds s to their degrees, or 0 if s = 1. That is at most
    # 2(s − 1), with equality on edges of two rows. For larger edges, s may be the better bound.
    rho, best = Network.of_out_degrees(edges).densest()
    high = 2 * rho
    if _average_degree(edges[best]) < high:
        is_pair = edge_sizes(edges) == 2
        mixed = Network(edges, degrees(edges) + is_pair[edges].sum(axis=1), 2 * is_pair)
        mixed_bound, mixed_rows = mixed.densest()
        high = min(high, mixed_bound)
        candidates = (best, mixed_rows, _densest_peeled(edges))
        best = max(candidates, key=lambda rows: _average_degree(edges[rows]))

    while (low := _average_degree(edges[best])) < high:
        # Taking a row from a densest set lowers its total degree by μ or more, and by at most
        # twice that row's degree.
        rows = core(edges, math.floor(low / 2) + 1)
        if len(rows) > MAX_PROGRAM_ROWS:
            break
        try:
            denser = rows[_denser_rows(edges[rows], low, deadline)]
        except TimeoutError:
            break
        if denser.size:
            best = denser
        else:
            high = low
    return Density(float(low), float(high), best, float(rho))


def _average_degree(edges: np.ndarray) -> Fraction:
    return Fraction(int(degrees(edges).sum()), len(edges))


def _densest_peeled(edges: np.ndarray) -> np.ndarray:
    """The densest of the sets of rows that remain in the course of peeling."""
    order = peeling_order(edges)[::-1]
    size = np.zeros(edges.max() + 1, dtype=int)
    gained = np.empty(len(order))
    for step, row in enumerate(order):
        present = size[edges[row]]
        gained[step] = np.count_nonzero(present) + np.count_nonzero(present == 1)
        size[edges[row]] += 1
    count = np.argmax(gained.cumsum() / np.arange(1, len(order) + 1)) + 1
    return np.sort(order[:count])


def _denser_rows(edges: np.ndarray, level: Fraction, deadline: float) -> np.ndarray:
    """Rows whose average degree exceeds `level`; none if there is no such set.

    Binary x chooses the rows, and z ≥ 2 x[row] − Σ x[rows of the edge] marks the edges with just
    one of them. The total degree is then degrees · x − Σ z.
    """
    rows, points = np.nonzero(edge_sizes(edges)[edges] > 1)
    if not rows.size:
        return rows
    shared, slots = np.unique(edges[rows, points], return_inverse=True)
    row_of = sparse.eye_array(len(edges), format="csr")[rows]
    edge_of = sparse.eye_array(len(shared), format="csr")[slots]
    alone = sparse.hstack([2 * row_of - edge_of @ (edge_of.T @ row_of), -edge_of])
    p, q = level.as_integer_ratio()
    surplus = np.concatenate([q * degrees(edges) - p, np.full(len(shared), -q)])

    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    result = milp(
        -surplus,
        integrality=np.ones(len(surplus)),
        bounds=Bounds(0, 1),
        constraints=LinearConstraint(alone, ub=0),
        options={"time_limit": seconds},
    )
    if result.x is not None and surplus @ result.x.round() > 0:
        return np.flatnonzero(result.x[: len(edges)].round())
    if not result.success:
        raise TimeoutError
    return rows[:0]
