"""One look for every picture, without pyplot and without touching matplotlib's settings.

with figure("plot.png", columns=2) as (fig, (left, right)):
    left.plot(x, y, color=COLOURS[0])
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, whose colours stay distinct with colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY = "#CC79A7", "#56B4E9", "#6E6E6E"
COLOURS = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY, GREY)

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "figure.facecolor": "white",
    "figure.titlesize": 13,
    "font.size": 10,
    "grid.color": "#E6E6E6",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "text.usetex": False,
}


@contextmanager
def figure(
    path: str | os.PathLike[str] | None = None,
    *,
    rows: int = 1,
    columns: int = 1,
    size: tuple[float, float] | None = None,
    **subplots: Any,
) -> Iterator[tuple[Figure, list[Axes]]]:
    """Yield a figure and its axes, row by row; then save it, if there is a `path`.

    `size` is in inches. Further options go to `Figure.subplots`.
    """
    with matplotlib.rc_context(_STYLE):
        fig = Figure(figsize=size or (5.2 * columns, 3.9 * rows), dpi=130, layout="constrained")
        yield fig, list(fig.subplots(rows, columns, squeeze=False, **subplots).flat)
        if path is not None:
            fig.savefig(path)


def literal(text: object) -> str:
    """A label or file name in a form that matplotlib draws as it is, not as mathematics."""
    return str(text).replace("$", r"\$")
