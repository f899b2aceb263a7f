"""`linmc suspects`: the examples whose labels look most wrong."""

from pathlib import Path
from typing import Annotated

import typer

import linmc
from linmc._cli import output
from linmc._cli.options import Json, ModelFile, Reading, reads_data


@reads_data
def suspects(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Labelled data, such as the training file.")
    ],
    *,
    model_file: ModelFile,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many to list.")] = 20,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """List the examples whose labels look most wrong.

    An example's margin is the score of its label less that of the best other one, which is
    suggested. The least margins come first, and before them labels that the model never saw.
    """
    output.result(linmc.suspects(linmc.load(model_file), file, top=top, **reading), as_json)
