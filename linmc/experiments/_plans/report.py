"""An experiment's results as tables and files."""

import csv
import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from .panels import Panel, Plan, Point, Results, Settings, by_series


def summarise(name: str, settings: Settings, plan: Plan, results: Results) -> dict[str, object]:
    options = {"quick": settings.quick, **asdict(settings.goal), "seed": settings.seed}
    conclusion = plan.conclude(results)
    return {"experiment": name, **options, "conclusion": conclusion, "rows": _rows(results)}


def file_names(name: str, plan: Plan) -> list[str]:
    return [*(f"{name}.{kind}" for kind in ("csv", "json", "png")), *plan.extras]


def write(summary: dict[str, object], plan: Plan, results: Results, paths: list[Path]) -> None:
    """Write the files of `file_names` to these paths."""
    from .plots import draw  # it imports Matplotlib

    with paths[0].open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["panel", *Point._fields], lineterminator="\n")
        writer.writeheader()
        writer.writerows(_rows(results))
    paths[1].write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
    draw(plan, results, paths[2])
    for write_extra, path in zip(plan.extras.values(), paths[3:], strict=True):
        write_extra(path)


def tabulate(panel: Panel, points: Sequence[Point]) -> tuple[list[str], list[list[str]]]:
    """A panel's header and rows: a row for each size, and a column for each series."""
    series, cell = by_series(points), partial(_cell, ".2%" if panel.percent else ",")
    rows = [[f"{row[0].x:,}", *map(cell, row)] for row in zip(*series.values(), strict=True)]
    return ["x", *series], rows


def _rows(results: Results) -> list[dict[str, object]]:
    return [{"panel": panel, **p._asdict()} for panel, points in results.items() for p in points]


def _cell(form: str, point: Point) -> str:
    interval = f" ({point.low:{form}}-{point.high:{form}})" if point.low < point.high else ""
    return f"{point.y:{form}}{interval}"
