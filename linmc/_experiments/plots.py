"""An experiment's picture: its panels side by side, measurements as markers and theory dashed."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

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
_LONGEST_LEGEND = 5
_DODGE = 0.005  # of the axis, for each series: points of one size are set apart so that all show


def draw(plan: Plan, results: Results, path: str | os.PathLike[str]) -> None:
    panels = [panel for panel in plan.panels if panel.inside is None]
    columns, rows = min(len(panels), _COLUMNS), -(-len(panels) // _COLUMNS)
    size = max(4.6 * columns, 6.6), 3.6 * rows + 0.7
    with figure(path, rows=rows, columns=columns, size=size) as (fig, axes):
        fig.suptitle(plan.title, fontweight="bold")
        every: dict[str, Any] = {}
        spare = axes[len(panels) :]
        for ax, panel in zip(axes, panels, strict=False):
            points = _shown(panel, results)
            handles = _draw_series(ax, points, panel.log_x)
            for guest in plan.panels:
                if guest.inside == panel.name:
                    _draw_guest(ax, guest.title, _shown(guest, results))
            _scale(ax, panel, points, plan.log_y)
            every |= handles
            if not spare:
                n_columns = 1 + (len(handles) > _LONGEST_LEGEND)
                ax.legend(handles=list(handles.values()), loc="upper left", ncols=n_columns)
        for ax in axes[::columns]:
            ax.set_ylabel(plan.y_name)
        for ax in spare:
            ax.set_axis_off()
        if spare:
            legend = spare[0].legend(handles=list(every.values()), loc=(0.2, 0.25), fontsize=11)
            legend.set_title("Hollow markers are real data")


def _shown(panel: Panel, results: Results) -> list[Point]:
    points = results[panel.name]
    return [Point.exact(p.series, p.x, p.y / p.x) for p in points] if panel.per_x else points


def _draw_series(ax: Axes, points: Sequence[Point], log_x: bool) -> dict[str, Any]:
    """A measured series is joined by a line unless its theory runs beside it."""
    series = by_series(points)
    handles: dict[str, Any] = {}
    uncertain = [name for name, line in series.items() if any(p.low < p.high for p in line)]
    for name, line in series.items():
        label, colour, shape = _LOOKS[name]
        x, y, low, high = np.array([point[1:] for point in line], float).T
        look: dict[str, Any] = {"color": colour, "label": label, "linewidth": 1.1}
        if name.startswith(THEORY):
            handles[name] = ax.plot(x, y, shape, zorder=1, **look)[0]
            continue
        if name in uncertain:
            shift = _DODGE * len(uncertain) * (uncertain.index(name) - (len(uncertain) - 1) / 2)
            x = x * (x.max() / x.min()) ** shift if log_x else x + shift * np.ptp(x)
            look["yerr"] = y - low, high - y
        style = shape if THEORY + name in series else shape + "-"
        handles[name] = ax.errorbar(x, y, fmt=style, markersize=5, **look)
    return handles


def _draw_guest(ax: Axes, title: str, points: Sequence[Point]) -> None:
    for point in points:
        _, colour, shape = _LOOKS[point.series]
        ax.plot(point.x, point.y, shape, color=colour, markerfacecolor="white", markersize=6)
    lowest = min(points, key=lambda point: point.y)
    ax.annotate(title, (lowest.x, lowest.y), (6, -4), textcoords="offset points", fontsize=9)


def _scale(ax: Axes, panel: Panel, points: Sequence[Point], log_y: bool) -> None:
    ax.set(title=panel.title, xlabel=panel.x_name)
    if panel.log_x:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(base=4))
    if log_y:
        ax.set_yscale("log")
        narrow = max(p.y for p in points) < 100 * min(p.y for p in points)
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,)))
    else:
        headroom = 1.1 if len(by_series(points)) <= _LONGEST_LEGEND else 1.45
        ax.set_ylim(0, headroom * max(point.high for point in points))
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.yaxis.set_major_formatter("{x:g} d" if panel.per_x else "{x:,g}")
    if panel.tick:
        sizes = sorted({point.x for point in points})
        ax.set_xticks(sizes, [panel.tick(size) for size in sizes], fontsize=9)
    ax.minorticks_off()
