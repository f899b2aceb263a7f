"""Collins' question: does a margin bound need its factor log|Y|? It depends on the learner."""

from linmc.cantor import Margin

from . import gaps
from .plans import Panel, Plan, Results, Settings

_R = 5  # of one copy


def plan(settings: Settings) -> Plan:
    n, fixed = gaps.POINTS_IN_A_COPY, f"More labels, at a fixed margin (R = {_R})"
    main, everyday = gaps.against_labels(
        Margin, "perceptron", fixed, settings, most_for_baselines=8
    )
    margin = Panel(
        "margin",
        f"A smaller margin, with {2**n + 1} labels",
        "R, which is 1/margin²",
        (1, 2, 4) if settings.quick else (1, 2, 4, 8, 16),
        lambda j: gaps.measure(Margin(n, copies=j), _R * j, ["perceptron"], settings, doublings=4),
    )
    title = "Collins' question: some ERMs pay for log |Y|, and the perceptron does not"
    return Plan(title, gaps.y_name(settings), [main, margin, everyday], _conclude)


def _conclude(results: Results) -> str:
    main = results["main"]
    went = gaps.compare(main, ("bad-erm", "the bad ERM"), ("perceptron", "the perceptron"))
    return f"From {2 ** main[0].x + 1:,} to {2 ** main[-1].x + 1:,} labels at R = {_R}, {went}."
