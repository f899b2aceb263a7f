"""An experiment's picture: its panels side by side, measurements in colour and theory in lines."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import StrMethodFormatter

from linmc._figures import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, figure

from .plans import THEORY, Panel, Plan, Point, Results, by_series

# For each series: its name in the legend, its colour, and its marker or its dashes.
_LOOKS = {
    "bad-erm": ("bad ERM", RED, "o"),
    "good-erm": ("good ERM", GREEN, "^"),
    "perceptron": ("perceptron", ORANGE, "D"),
    "min-norm": ("minimum norm", BLUE, "s"),
    "proper": ("best proper learner", RED, "o"),
    "feasibility": ("linear program", PURPLE, "P"),
    "hinge": ("hinge loss", SKY, "v"),
    "logistic": ("logistic loss", GREY, "X"),
    THEORY + "bad-erm": ("theory: bad ERM", RED, "--"),
    THEORY + "good-erm": ("theory: good ERM", GREEN, "--"),
    THEORY + "proper": ("theory: best proper learner", RED, "--"),
    THEORY + "d": ("theory: d", BLUE, "--"),
    THEORY + "d-log-d": ("theory: d ln d", GREY, ":"),
    THEORY + "4R": ("theory: 4R", ORANGE, "--"),
    THEORY + "m": ("the whole sample", GREY, "-."),
}
_COLUMNS = 3
_DODGE = 0.011  # of the axis: how far apart points of one size are drawn, so that all show


def draw(plan: Plan, results: Results, path: str | os.PathLike[str]) -> None:
    panels = [panel for panel in plan.panels if panel.inside is None]
    columns, rows = min(len(panels), _COLUMNS), -(-len(panels) // _COLUMNS)
    size = max(4.6 * columns, 6.6), 3.8 * rows + 0.5
    with figure(path, rows=rows, columns=columns, size=size) as (fig, axes):
        fig.suptitle(plan.title)
        for ax, panel in zip(axes, panels, strict=False):
            _draw_panel(ax, panel, results[panel.name], plan.log_y)
            for guest in plan.panels:
                if guest.inside == panel.name:
                    _draw_guest(ax, guest, results[guest.name])
        for ax in axes[::columns]:
            ax.set_ylabel(plan.y_name)
        for ax in axes[len(panels) :]:
            ax.remove()


def _draw_panel(ax: Axes, panel: Panel, points: Sequence[Point], log_y: bool) -> None:
    series = by_series(points)
    dodged = [name for name, line in series.items() if any(p.low < p.high for p in line)]
    handles: list[Any] = []
    for name, line in series.items():
        label, colour, shape = _LOOKS[name]
        x, y, low, high = np.array([point[1:] for point in line], float).T
        if name.startswith(THEORY):
            handles += ax.plot(x, y, shape, color=colour, linewidth=1.1, label=label, zorder=1)
        elif name in dodged:
            x = _shifted(x, _DODGE * (dodged.index(name) - (len(dodged) - 1) / 2), panel.log_x)
            bars, look = (y - low, high - y), {"color": colour, "label": label, "elinewidth": 1}
            handles.append(ax.errorbar(x, y, bars, fmt=shape, markersize=5, **look))  # type: ignore[arg-type]
        else:
            handles += ax.plot(x, y, marker=shape, color=colour, label=label)

    ax.set(title=panel.title, xlabel=panel.x_name)
    if panel.log_x:
        ax.set_xscale("log")
    if log_y:
        ax.set_yscale("log")
    else:
        ax.set_ylim(0, max(point.high for point in points) * (1.1 if len(series) < 6 else 1.6))
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    if panel.tick:
        sizes = sorted({point.x for point in points})
        ax.set_xticks(sizes, [panel.tick(size) for size in sizes], fontsize=9)
    ax.minorticks_off()
    ax.legend(handles=handles, loc="upper left", ncols=1 if len(series) < 6 else 2)


def _draw_guest(ax: Axes, panel: Panel, points: Sequence[Point]) -> None:
    """Hollow markers, with the panel's title below the lowest."""
    for point in points:
        _, colour, shape = _LOOKS[point.series]
        ax.plot(point.x, point.y, shape, color=colour, markerfacecolor="white", markersize=6)
    lowest = min(points, key=lambda point: point.y)
    place = {"textcoords": "offset points", "ha": "center", "va": "top", "fontsize": 9}
    ax.annotate(panel.title, (lowest.x, lowest.y), (0, -6), **place)  # type: ignore[arg-type]


def _shifted(x: np.ndarray, share: float, log: bool) -> np.ndarray:
    return x * (x.max() / x.min()) ** share if log else x + share * np.ptp(x)
