"""Orientations of the one-inclusion hypergraph: a head for every edge."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from linmc.theory._flow import Network
from linmc.theory._hypergraph import last_rows, one_inclusion_edges, peeling_order
from linmc.theory._table import distinct_rows


@dataclass(frozen=True, eq=False)
class Orientation:
    """A head for every edge of the one-inclusion hypergraph.

    Attributes:
        heads: `heads[row, point]` is the head of the edge through `row` at `point`.
        witness: For an optimal orientation, rows U that prove it so: Σ max(|edge ∩ U| − 1, 0)
            exceeds `max_out_degree − 1` times |U|. None for the peeling orientation.
    """

    heads: np.ndarray
    witness: np.ndarray | None

    @property
    def out_degrees(self) -> np.ndarray:
        """For each row, the number of its edges whose head is another row."""
        return (self.heads != np.arange(len(self.heads))[:, None]).sum(axis=1)

    @property
    def max_out_degree(self) -> int:
        """The most leave-one-out mistakes that this orientation makes on any hypothesis."""
        return int(self.out_degrees.max())


def orient(codes: np.ndarray, method: str = "optimal") -> Orientation:
    """Orient a table of distinct rows. Sorting them first makes their given order irrelevant."""
    if method not in ("optimal", "peeling"):
        raise ValueError(f"method must be 'optimal' or 'peeling', not {method!r}")
    order = distinct_rows(codes)
    edges = one_inclusion_edges(codes[order])
    if method == "optimal":
        head_of, dense = _optimal_heads(edges)
        witness = np.sort(order[dense])
    else:
        head_of, witness = last_rows(edges, peeling_order(edges)), None
    return Orientation(order[head_of[edges]][np.argsort(order)], witness)


def _optimal_heads(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Raise the out-degree allowed until every row can head enough of its edges."""
    network = Network.of_out_degrees(edges)
    dense = np.arange(len(edges))
    while (flow := network.flow(Fraction(math.ceil(network.ratio(dense))))).excess.size:
        dense = flow.excess
    # An edge that no row needs may point anywhere: it goes to its row of greatest degree.
    head_of = last_rows(edges, np.argsort(network.gains, kind="stable"))
    head_of[flow.edges] = flow.rows
    return head_of, dense
