"""`linmc predict`: the labels of a file's examples."""

from typing import Annotated

import typer

import linmc
from linmc._cli import output
from linmc._cli.options import AnyData, Json, ModelFile, Reading, reads_data


@reads_data
def predict(
    file: AnyData,
    *,
    model_file: ModelFile,
    top: Annotated[
        int | None,
        typer.Option(metavar="K", min=1, help="The K best answers, with scores or probabilities."),
    ] = None,
    sets: Annotated[
        bool, typer.Option("--sets", help="The sets of labels of a model trained with --max-miss.")
    ] = False,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Print a label for each example, spelt as in training.

    For sequences, print a label for each position and a blank line after each sequence. A model
    trained with --max-error prints ? where it does not know. Lines of text, fastText's format and
    JSON Lines are answered as they arrive.
    """
    from linmc import _inspection

    facts: dict[str, list[object]] = {"labels": []}
    for batch in _inspection.predict(linmc.load(model_file), file, top, sets, reading):
        if as_json:
            for key, values in batch.to_dict().items():
                assert isinstance(values, list)
                facts.setdefault(key, []).extend(values)
        else:
            output.records(batch.lines())
    if as_json:
        output.print_json(facts)
