"""An experiment's results as tables and files."""

import csv
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .plans import Plan, Point, Results, Settings, by_series
from .plots import draw


def summarise(name: str, settings: Settings, plan: Plan, results: Results) -> dict[str, Any]:
    rows = [{"panel": panel, **p._asdict()} for panel, points in results.items() for p in points]
    conclusion = plan.conclude(results)
    return {"experiment": name, **asdict(settings), "conclusion": conclusion, "rows": rows}


def write(summary: dict[str, Any], plan: Plan, results: Results, paths: list[Path]) -> None:
    """Write the CSV, the JSON and the plot to these three paths."""
    with paths[0].open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, ["panel", *Point._fields], lineterminator="\n")
        writer.writeheader()
        writer.writerows(summary["rows"])
    paths[1].write_text(json.dumps(summary, indent=1) + "\n", encoding="utf-8")
    draw(plan, results, paths[2])


def tabulate(points: Sequence[Point]) -> tuple[list[str], list[list[str]]]:
    """A panel's header and rows: a row for each size, and a column for each series."""
    series = by_series(points)
    rows = [[f"{row[0].x:,}", *map(_cell, row)] for row in zip(*series.values(), strict=True)]
    return ["x", *series], rows


def _cell(point: Point) -> str:
    interval = f" ({point.low:,}-{point.high:,})" if point.low < point.high else ""
    return f"{point.y:,}{interval}"
