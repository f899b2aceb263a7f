"""In a fixed dimension, some ERMs pay for the number of labels and the minimum norm does not."""

from collections.abc import Iterator

from linmc.cantor import Circle

from . import gaps
from .plans import Panel, Plan, Point, Results, Settings


def plan(settings: Settings) -> Plan:
    def measure(copies: int) -> Iterator[Point]:
        psi = Circle(gaps.POINTS_IN_A_COPY, copies=copies)
        return gaps.measure(psi, psi.dim, ["min-norm"], settings, 2 if settings.quick else 3)

    # Descent slows with the margin, which falls as 4⁻ⁿ.
    fixed = "More labels, in a fixed dimension (d = 3)"
    main, everyday = gaps.against_labels(Circle, "min-norm", fixed, settings, most_for_baselines=6)
    more = f"More dimensions, with {2**gaps.POINTS_IN_A_COPY + 1} labels"
    copies = (1, 2) if settings.quick else (1, 2, 4, 8)
    panels = [main, Panel("dimension", more, "dimension d", copies, measure), everyday]
    title = "ERMs of one linear class can need very different numbers of examples"
    return Plan(title, gaps.y_name(settings), panels, _conclude)


def _conclude(results: Results) -> str:
    main = results["main"]
    went = gaps.compare(main, ("bad-erm", "the bad ERM"), ("min-norm", "the minimum norm"))
    return f"From {2 ** main[0].x + 1:,} to {2 ** main[-1].x + 1:,} labels at d = 3, {went}."
