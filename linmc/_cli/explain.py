"""`linmc explain`: why one example got its label."""

from typing import Annotated

import typer

import linmc
from linmc._cli import output
from linmc._cli.options import AnyData, Json, ModelFile, Reading, reads_data


@reads_data
def explain(
    file: AnyData,
    *,
    model_file: ModelFile,
    row: Annotated[int, typer.Option(metavar="N", min=0, help="Which example, counted from 0.")],
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Show why an example got its label and not the runner-up.

    Each feature contributes its value times the difference between its two weights. The
    contributions sum to the label's lead.
    """
    output.result(linmc.explain(linmc.load(model_file), file, row, **reading), as_json)
