"""The picture of `linmc explain --plot`."""

import os
from collections.abc import Sequence

from matplotlib.axes import Axes

from linmc._base.figures import BLUE, GREY, RED, figure, literal
from linmc._inspection.contributions import Contribution, Effect
from linmc._inspection.pictures import one_warning_of_fonts, short

_BARS = 15
_CURVES = 4
_LONG = 34  # characters


def draw(
    terms: Sequence[Contribution],
    effects: Sequence[Effect],
    names: Sequence[str],
    path: str | os.PathLike[str],
) -> None:
    """Both lists have the weightiest first. `names` are the label and its rival."""
    label, rival = (literal(short(name, _LONG)) for name in names)
    effects = effects[:_CURVES]
    columns = (len(effects) + 1) // 2
    with one_warning_of_fonts(), figure(path, size=(7.5 + 3.2 * columns, 6)) as (fig, (unused,)):
        unused.remove()
        grid = fig.add_gridspec(2, 1 + columns, width_ratios=[1.6] + [1] * columns)
        _bars(fig.add_subplot(grid[:, 0]), terms, label, rival)
        for at, effect in enumerate(effects):
            axes = fig.add_subplot(grid[at // columns, 1 + at % columns])
            _curve(axes, effect)
            axes.set_ylabel("" if at % columns else "contribution")
        fig.suptitle(f"Why {label}, and not {rival}")


def _bars(axes: Axes, terms: Sequence[Contribution], label: str, rival: str) -> None:
    bars = [(_name(term), term.contribution) for term in terms[:_BARS]]
    if rest := terms[_BARS:]:
        bars.append((f"({len(rest):,} more)", sum(term.contribution for term in rest)))
    for name, colour, sign in (label, BLUE, 1), (rival, RED, -1):
        if places := [at for at, (_, part) in enumerate(bars) if sign * part > 0]:
            axes.barh(places, [bars[at][1] for at in places], color=colour, label=f"for {name}")
    axes.set_yticks(range(len(bars)), [literal(short(name, _LONG)) for name, _ in bars])
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_ylim(max(len(bars), 1) - 0.4, -0.6)
    axes.grid(False, axis="y")
    lead = sum(term.contribution for term in terms)
    axes.set_xlabel(f"contribution to the lead of {lead:.3g}")
    if axes.containers:
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=2)


def _curve(axes: Axes, effect: Effect) -> None:
    term = effect.term
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.plot(effect.values, effect.contributions, color="black", linewidth=1.3)
    colour = BLUE if term.contribution > 0 else RED
    axes.plot(effect.value, term.contribution, "o", color=colour, markersize=8, zorder=3)
    axes.locator_params(axis="x", nbins=4)
    axes.set_title(literal(short(_name(term), _LONG)))


def _name(term: Contribution) -> str:
    return f"{term.feature} = {term.cell}" if term.cell else term.feature
