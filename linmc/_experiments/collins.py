"""Collins' question: does a margin bound need its factor log|Y|? It depends on the learner."""

from linmc.cantor import Margin

from . import gaps
from .plans import Panel, Plan, Results, Settings

_R = 5  # of one copy
_POINTS_IN_A_COPY = 4


def plan(settings: Settings) -> Plan:
    quick, good = settings.quick, ["perceptron"]
    doublings = 4 if quick else 6
    main = gaps.against_labels(
        "main",
        f"More labels, at a fixed margin (R = {_R})",
        Margin,
        (2, 6, 10) if quick else range(2, 17, 2),
        good,
        settings,
        doublings,
    )
    margin = Panel(
        "margin",
        f"A smaller margin, with {2**_POINTS_IN_A_COPY + 1} labels",
        "R, which is 1/margin²",
        (1, 2, 4) if quick else (1, 2, 4, 8, 16),
        lambda copies: gaps.measure(
            Margin(_POINTS_IN_A_COPY, copies=copies), _R * copies, good, settings, doublings=4
        ),
    )
    baselines = gaps.against_labels(
        "baselines",
        "Everyday training",
        Margin,
        (2, 6) if quick else (2, 4, 6, 8),
        gaps.BASELINES,
        settings,
        doublings,
    )
    return Plan(
        "Collins' question: some ERMs pay for log |Y|, and the perceptron does not",
        gaps.y_name(settings),
        [main, margin, baselines],
        _conclude,
    )


def _conclude(results: Results) -> str:
    main = results["main"]
    went = gaps.compare(main, ("bad-erm", "the bad ERM"), ("perceptron", "the perceptron"))
    return f"From {2 ** main[0].x + 1:,} to {2 ** main[-1].x + 1:,} labels at R = {_R}, {went}."
