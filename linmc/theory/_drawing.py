"""A picture of a small, oriented one-inclusion hypergraph."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from scipy.optimize import minimize
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import pdist, squareform

from linmc.theory._hypergraph import edge_sizes

MAX_DRAWN_ROWS = 64
MAX_DRAWN_POINTS = 10  # one colour each
LAYOUT_TRIALS = 8


def draw(table: np.ndarray, edges: np.ndarray, heads: np.ndarray, ax: Axes | None) -> Axes:
    """Rows are boxes. An edge is an arrow to its head, from a hub if it has more than two rows."""
    n_rows, n_points = table.shape
    if n_rows > MAX_DRAWN_ROWS or n_points > MAX_DRAWN_POINTS:
        raise ValueError(
            f"a class of {n_rows:,} rows on {n_points:,} points is too large to draw: the limits "
            f"are {MAX_DRAWN_ROWS} rows and {MAX_DRAWN_POINTS} points"
        )
    links, n_nodes = _links(edges, heads)
    places = _layout(links, n_nodes)
    if ax is None:
        side = 2.5 + 0.9 * np.sqrt(n_nodes)
        ax = plt.subplots(figsize=(1.3 * side, side), layout="constrained")[1]

    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": "0.4"}
    names = (" ".join(map(str, row)) for row in table.tolist())
    boxes = [
        ax.text(x, y, name, ha="center", va="center", size=8, bbox=box, parse_math=False)
        for (x, y), name in zip(places[:n_rows], names, strict=True)
    ]
    outline = {row: text.get_bbox_patch() for row, text in enumerate(boxes)}
    for tail, tip, point in links:
        arrow = FancyArrowPatch(
            tuple(places[tail]),
            tuple(places[tip]),
            arrowstyle="-|>" if tip < n_rows else "-",
            connectionstyle="arc3,rad=0.08",
            color=f"C{point}",
            mutation_scale=12,
            patchA=outline.get(tail),
            patchB=outline.get(tip),
            shrinkA=0,
            shrinkB=0,
            zorder=4,  # after the text, whose boxes find their places only as they are drawn
        )
        ax.add_patch(arrow)
        if tail >= n_rows:
            ax.plot(*places[tail], "o", color=f"C{point}", markersize=5)

    points = sorted({point for _, _, point in links})
    if points:
        keys = [Line2D([], [], color=f"C{point}", label=f"point {point}") for point in points]
        ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    (left, bottom), (right, top) = places.min(axis=0) - 0.4, places.max(axis=0) + 0.4
    ax.set(xlim=(left, right), ylim=(bottom, top))
    ax.set_axis_off()
    return ax


def _links(edges: np.ndarray, heads: np.ndarray) -> tuple[list[tuple[int, int, int]], int]:
    """The lines as (tail, tip, point), and the number of nodes: the rows, then the hubs."""
    links, n_nodes = [], len(edges)
    for edge in np.flatnonzero(edge_sizes(edges) > 1):
        rows, points = np.nonzero(edges == edge)
        point, head = int(points[0]), int(heads[rows[0], points[0]])
        tails = rows[rows != head].tolist()
        if len(tails) == 1:
            links.append((tails[0], head, point))
        else:
            links += [(tail, n_nodes, point) for tail in tails] + [(n_nodes, head, point)]
            n_nodes += 1
    return links, n_nodes


def _layout(links: list[tuple[int, int, int]], n_nodes: int) -> np.ndarray:
    """Kamada and Kawai's layout: distances on the page follow distances in the graph."""
    if n_nodes == 1:
        return np.zeros((1, 2))
    adjacent = np.zeros((n_nodes, n_nodes))
    for tail, tip, _ in links:
        adjacent[tail, tip] = 1
    steps = squareform(shortest_path(adjacent, directed=False))
    steps[np.isinf(steps)] = steps[np.isfinite(steps)].max(initial=0) + 1

    def stress(flat: np.ndarray) -> tuple[float, np.ndarray]:
        places = flat.reshape(-1, 2)
        apart = pdist(places)
        strain = apart / steps - 1
        pull = squareform(strain / (steps * apart))
        return strain @ strain / 2, (pull.sum(axis=1)[:, None] * places - pull @ places).ravel()

    starts = np.random.default_rng(0).normal(size=(LAYOUT_TRIALS, 2 * n_nodes))
    trials = (minimize(stress, start, jac=True, method="L-BFGS-B") for start in starts)
    return min(trials, key=lambda trial: trial.fun).x.reshape(-1, 2)
