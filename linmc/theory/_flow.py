"""Dense sets of rows, by maximum flow.

Rows have gains and edges have costs. The surplus of a set U of rows is its gains less the costs of
the edges it touches. With a gain of 1 for each edge of a row and a cost of 1 for each edge, the
surplus is Σ max(|edge ∩ U| − 1, 0), and its greatest ratio to |U| is ρ.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from linmc.theory._hypergraph import degrees, edge_sizes


class Flow(NamedTuple):
    """A maximum flow: `rows[i]` sends to `edges[i]`. The `excess` rows beat the level together."""

    rows: np.ndarray
    edges: np.ndarray
    excess: np.ndarray


@dataclass(frozen=True)
class Network:
    """A hypergraph with a gain for each row and a cost for each edge."""

    edges: np.ndarray
    gains: np.ndarray
    costs: np.ndarray

    @classmethod
    def of_out_degrees(cls, edges: np.ndarray) -> Self:
        """The network whose surplus is the least total out-degree within a set of rows."""
        return cls(edges, degrees(edges), (edge_sizes(edges) > 1).astype(int))

    def ratio(self, rows: np.ndarray) -> Fraction:
        """The surplus of these rows, divided by their number."""
        surplus = self.gains[rows].sum() - self.costs[np.unique(self.edges[rows])].sum()
        return Fraction(int(surplus), len(rows))

    def densest(self) -> tuple[Fraction, np.ndarray]:
        """The greatest ratio and rows that attain it, by Dinkelbach's iteration."""
        rows = np.arange(len(self.edges))
        while (excess := self.flow(self.ratio(rows)).excess).size:
            rows = excess
        return self.ratio(rows), rows

    def flow(self, level: Fraction) -> Flow:
        """Let each row pass its gain above `level` to its edges, each taking at most its cost.

        By Hall's theorem that succeeds unless some set of rows has a ratio above `level`.
        """
        n_rows = len(self.edges)
        supply = np.maximum(self.gains * level.denominator - level.numerator, 0)
        rows, points = np.nonzero((self.costs[self.edges] > 0) & (supply > 0)[:, None])
        used, slots = np.unique(self.edges[rows, points], return_inverse=True)
        exits = self.costs[used] * level.denominator

        edge_nodes = n_rows + np.arange(len(used))
        source, sink = n_rows + len(used), n_rows + len(used) + 1
        tails = np.concatenate([np.full(n_rows, source), rows, edge_nodes])
        heads = np.concatenate([np.arange(n_rows), edge_nodes[slots], np.full(len(used), sink)])
        # An arc from a row to an edge is wider than the edge's exit, so no least cut crosses it.
        widths = np.concatenate([supply, exits[slots] + 1, exits])
        arcs = (tails.astype(np.int32), heads.astype(np.int32))
        capacity = sparse.csr_array((widths.astype(np.int32), arcs), shape=(sink + 1, sink + 1))

        flow = maximum_flow(capacity, source, sink).flow
        reached = breadth_first_order(capacity - flow > 0, source, return_predecessors=False)
        senders, receivers = (flow[:n_rows, n_rows:source] > 0).nonzero()
        return Flow(senders, used[receivers], np.sort(reached[reached < n_rows]).astype(np.intp))
