"""In a fixed dimension, some ERMs pay for the number of labels and the minimum norm does not."""

from linmc.cantor import Circle

from . import gaps
from .plans import Panel, Plan, Results, Settings

_POINTS_IN_A_COPY = 4


def plan(settings: Settings) -> Plan:
    quick, good = settings.quick, ["min-norm"]
    doublings = 4 if quick else 6
    main = gaps.against_labels(
        "main",
        "More labels, in a fixed dimension (d = 3)",
        Circle,
        (2, 6, 10) if quick else range(2, 17, 2),
        good,
        settings,
        doublings,
    )
    dimension = Panel(
        "dimension",
        f"More dimensions, with {2**_POINTS_IN_A_COPY + 1} labels",
        "dimension d",
        (1, 2) if quick else (1, 2, 4, 8),
        lambda copies: gaps.measure(
            Circle(_POINTS_IN_A_COPY, copies=copies), 3 * copies, good, settings, 2 if quick else 3
        ),
    )
    baselines = gaps.against_labels(
        "baselines",
        "Everyday training",
        Circle,
        (2, 6) if quick else (2, 4, 6),  # descent slows with the margin, which falls as 4⁻ⁿ
        gaps.BASELINES,
        settings,
        doublings,
    )
    return Plan(
        "ERMs of one linear class can need very different numbers of examples",
        gaps.y_name(settings),
        [main, dimension, baselines],
        _conclude,
    )


def _conclude(results: Results) -> str:
    main = results["main"]
    went = gaps.compare(main, ("bad-erm", "the bad ERM"), ("min-norm", "the minimum norm"))
    return f"From {2 ** main[0].x + 1:,} to {2 ** main[-1].x + 1:,} labels at d = 3, {went}."
