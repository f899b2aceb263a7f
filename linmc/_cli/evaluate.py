"""`linmc evaluate`: a model's error on a test file, and what that proves."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import linmc
from linmc._base.atomic import check_apart
from linmc._cli import output
from linmc._cli.failures import tidy_on_sigterm
from linmc._cli.options import Delta, Json, ModelFile, Reading, reads_data

_PLOT = "Draw the confusion matrix, and the curve that the model's guarantee lies on."


@reads_data
def evaluate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Labelled test data.")],
    *,
    model_file: ModelFile,
    plot: Annotated[Path | None, typer.Option(metavar="PICTURE", help=_PLOT)] = None,
    delta: Delta = 0.05,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Measure a model's error on held-out data, in all and by class."""
    check_apart([model_file], [plot] if plot else [])
    model = linmc.load(model_file)
    with tidy_on_sigterm() if plot else nullcontext():
        result = linmc.evaluate(model, file, delta=delta, plot=plot, **reading)
    output.result(result, as_json)
