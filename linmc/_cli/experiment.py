"""`linmc experiment`: measure a result of the theory, and draw it."""

import sys
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from linmc._cli import output
from linmc._cli.options import Json

NAMES = (
    "collins",
    "erm-gap",
    "structured-gap",
    "proper-gap",
    "compression-size",
    "ocr",
    "agnostic",
    "one-inclusion",
)


def experiment(
    name: Annotated[str, typer.Argument(metavar="NAME", help=", ".join(NAMES))],
    quick: Annotated[
        bool, typer.Option("--quick", help="Smaller sizes and fewer trials: about 30 seconds.")
    ] = False,
    epsilon: Annotated[float, typer.Option(help="The error that a learner must reach.")] = 0.1,
    delta: Annotated[float, typer.Option(help="The chance that it may fail to.")] = 0.1,
    seed: Annotated[int, typer.Option(help="The same seed gives the same numbers.")] = 0,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for NAME.csv, NAME.json and NAME.png.")
    ] = Path("results"),
    as_json: Json = False,
) -> None:
    """Measure how many examples learners need or keep."""
    if name not in NAMES:
        raise ValueError(f"there is no experiment {name!r}. Choose from {', '.join(NAMES)}.")
    from linmc._cli.folders import prepare_folder
    from linmc.experiments import Goal, Settings, plan_of, report

    settings = Settings(quick=quick, goal=Goal(epsilon, delta), seed=seed)
    plan = plan_of(name, settings)
    paths = prepare_folder(out, report.file_names(name, plan))

    with output.progress(name, total=plan.n_steps) as update:
        steps = count(1)

        def announce(detail: str) -> None:
            step = next(steps)
            update(detail, advance=int(step > 1))
            if not sys.stderr.isatty():  # a log has no bar, and the run takes minutes
                output.note(f"[{step}/{plan.n_steps}] {detail}")

        results = plan.run(announce)

    summary = report.summarise(name, settings, plan, results)
    report.write(summary, plan, results, paths)
    if as_json:
        output.print_json(summary)
        return
    output.show(f"{plan.title}.")
    if any(point.low < point.high for points in results.values() for point in points):
        output.show(f"Brackets hold {plan.intervals}.")
    for panel in plan.panels:
        output.show(f"\n{panel.title}. x: {panel.x_name}; cells: {panel.y_name or plan.y_name}")
        output.table(*report.tabulate(panel, results[panel.name]), left=0)
    output.show(f"\n{summary['conclusion']}\nWrote {', '.join(map(str, paths))}.")
