"""`linmc verify`: the audit of a model against its training data."""

from pathlib import Path
from typing import Annotated

import typer

import linmc
from linmc._cli import output
from linmc._cli.options import Delta, Json, ModelFile, Reading, reads_data


@reads_data
def verify(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE",
            help="The training file; after a job on several machines, theirs in process order.",
        ),
    ],
    *,
    model_file: ModelFile,
    delta: Delta = 0.05,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Audit a model against its training data.

    Rebuilds the weights from the kept examples alone, compares them, checks every other example,
    and recomputes the bound. With a reserve, also trains again, round by round. Exits with 1 if the
    model is not verified.
    """
    from linmc._inspection import Verification
    from linmc._model import container

    try:
        result = linmc.verify(linmc.load(model_file), paths, delta=delta, **reading)
    except container.AlteredError as error:
        result = Verification.failed("model", str(error).rstrip("."), delta)
    output.result(result, as_json)
    if not result:
        raise typer.Exit(1)
