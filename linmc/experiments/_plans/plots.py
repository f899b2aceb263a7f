"""An experiment's picture: its panels side by side, measurements as markers and theory dashed."""

import os
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import Container
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from linmc._base.figures import BLUE, GREEN, GREY, ORANGE, PURPLE, RED, SKY, figure

from .panels import THEORY, Panel, Plan, Point, Results, by_series

Handle = Line2D | Container

_BLACK = "#222222"
# For each series: its name in the legend, its colour, and its marker or its dashes.
_LOOKS = {
    "bad-erm": ("bad ERM", RED, "o"),
    "random-erm": ("random ERM", _BLACK, "p"),
    "first-erm": ("first row that fits", GREEN, "^"),
    "good-erm": ("good ERM", GREEN, "^"),
    "perceptron": ("perceptron", ORANGE, "D"),
    "min-norm": ("minimum norm", BLUE, "s"),
    "proper": ("best proper learner", RED, "o"),
    "feasibility": ("linear program", PURPLE, "P"),
    "hinge": ("hinge loss", SKY, "v"),
    "logistic": ("logistic loss", GREY, "X"),
    "one-inclusion": ("one-inclusion learner", BLUE, "s"),
    "soft-margin": ("soft margin", ORANGE, "D"),
    "agnostic": ("agnostic scheme", GREEN, "^"),
    "agnostic-error": ("its true error", _BLACK, "."),
    "letter-by-letter": ("letter by letter", RED, "o"),
    "graph": ("graph dimension", ORANGE, "D"),
    "ds": ("DS dimension", SKY, "v"),
    "natarajan": ("Natarajan dimension", PURPLE, "P"),
    THEORY + "bad-erm": ("theory: bad ERM", RED, "--"),
    THEORY + "random-erm": ("theory: random ERM", _BLACK, "--"),
    THEORY + "good-erm": ("theory: good ERM", GREEN, "--"),
    THEORY + "proper": ("theory: best proper learner", RED, "--"),
    THEORY + "one-inclusion": ("guarantee: DS/(m + 1)", _BLACK, "--"),
    THEORY + "noise": ("the least possible error", GREY, ":"),
    THEORY + "d": ("theory: d", BLUE, "--"),
    THEORY + "d-log-d": ("theory: d ln d", GREY, ":"),
    THEORY + "4R": ("theory: 4R", ORANGE, "--"),
    THEORY + "m": ("the whole sample", GREY, "-."),
}
_ON_THEORY = "bad-erm", "random-erm", "good-erm", "proper"  # their theory is no mere bound
_DODGE = 0.01  # of the axis, for each series: points of one size are set apart so that all show


def draw(plan: Plan, results: Results, path: str | os.PathLike[str]) -> None:
    """With one legend for all: in the first spare cell of the grid, or else below it."""
    panels = [panel for panel in plan.panels if panel.inside is None]
    columns = min(len(panels), plan.columns)
    rows = -(-len(panels) // columns)
    size = (5.6 if columns <= 2 else 4.6) * columns, 3.5 * rows + 1
    with figure(path, rows=rows, columns=columns, size=size) as (fig, axes):
        fig.suptitle(plan.title, fontweight="bold")
        every: dict[str, Handle] = {}
        for i, (ax, panel) in enumerate(zip(axes, panels, strict=False)):
            points = _shown(panel, results)
            every |= _draw_series(ax, points, bool(panel.log_x))
            for guest in plan.panels:
                if guest.inside == panel.name:
                    _draw_guest(ax, guest.title, _shown(guest, results))
            _scale(ax, panel, points)
            if i % columns == 0 or panel.y_name != panels[i - 1].y_name:
                ax.set_ylabel(panel.y_name or plan.y_name)
        handles = [every[name] for name in _LOOKS if name in every]
        for ax in (spare := axes[len(panels) :]):
            ax.set_axis_off()
        if spare:
            title = "Hollow markers are real data" if len(panels) < len(plan.panels) else None
            spare[0].legend(handles=handles, loc="center", fontsize=11, title=title)
        else:
            n_columns = len(handles) if len(handles) <= 2 * columns else -(-len(handles) // 2)
            fig.legend(handles=handles, loc="outside lower center", ncols=n_columns, fontsize=10)


def _shown(panel: Panel, results: Results) -> list[Point]:
    points = results[panel.name]
    if not panel.per_x:
        return points
    return [Point(p.series, p.x, p.y / p.x, p.low / p.x, p.high / p.x) for p in points]


def _draw_series(ax: Axes, points: Sequence[Point], log_x: bool) -> dict[str, Handle]:
    """A measured series is joined by a line unless its theory runs beside it."""
    series = by_series(points)
    handles: dict[str, Handle] = {}
    measured = [name for name in series if not name.startswith(THEORY)]
    for name, line in series.items():
        label, colour, shape = _LOOKS[name]
        x, y, low, high = np.array([point[1:] for point in line], float).T
        if name not in measured:
            handles[name] = ax.plot(x, y, shape, color=colour, label=label, lw=1.1, zorder=1)[0]
            continue
        shift = _DODGE * (measured.index(name) - (len(measured) - 1) / 2)
        x = x * (x.max() / x.min()) ** shift if log_x else x + shift * np.ptp(x)
        style = shape if THEORY + name in series and name in _ON_THEORY else shape + "-"
        bars = (y - low, high - y) if (low < high).any() else None
        handles[name] = ax.errorbar(x, y, bars, fmt=style, color=colour, label=label, lw=1.1, ms=5)
    return handles


def _draw_guest(ax: Axes, title: str, points: Sequence[Point]) -> None:
    for point in points:
        _, colour, shape = _LOOKS[point.series]
        ax.plot(point.x, point.y, shape, color=colour, markerfacecolor="white", markersize=6)
    lowest = min(points, key=lambda point: point.y)
    ax.annotate(title, (lowest.x, lowest.y), (6, -4), textcoords="offset points", fontsize=9)


def _scale(ax: Axes, panel: Panel, points: Sequence[Point]) -> None:
    ax.set(title=panel.title, xlabel=panel.x_name)
    if panel.log_x:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(LogLocator(base=panel.log_x))
    if panel.log_y:
        ax.set_yscale("log")
        values = [point.y for point in points if point.y > 0]
        narrow = max(values) < 100 * min(values)
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,)))
    else:
        ax.set_ylim(0, 1.06 * max(point.high for point in points))
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.yaxis.set_major_formatter("{x:g} d" if panel.per_x else "{x:,g}")
    if panel.percent:
        ax.yaxis.set_major_formatter(lambda y, _: f"{100 * y:g}%")
    if panel.tick:
        sizes = sorted({point.x for point in points})
        ax.set_xticks(sizes, [panel.tick(size) for size in sizes], fontsize=9)
    ax.minorticks_off()
