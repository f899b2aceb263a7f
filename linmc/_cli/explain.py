"""`linmc explain`: why one example got its label."""

from pathlib import Path
from typing import Annotated

import typer

import linmc
from linmc._base.atomic import check_apart
from linmc._cli import output
from linmc._cli.options import AnyData, Json, ModelFile, Reading, reads_data

_PLOT = "Draw the contributions, and the curves of the weightiest columns of numbers."


@reads_data
def explain(
    file: AnyData,
    *,
    model_file: ModelFile,
    row: Annotated[int, typer.Option(metavar="N", min=0, help="Which example, counted from 0.")],
    plot: Annotated[Path | None, typer.Option(metavar="PICTURE", help=_PLOT)] = None,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Show why an example got its label and not the runner-up.

    Each feature contributes its value times the difference between its two weights. A column of
    numbers counts once, with its curve. The contributions sum to the label's lead.
    """
    check_apart([model_file], [plot] if plot else [])
    model = linmc.load(model_file)
    output.result(linmc.explain(model, file, row, plot=plot, **reading), as_json)
