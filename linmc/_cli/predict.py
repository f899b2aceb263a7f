"""`linmc predict`: the labels of a file's examples."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from linmc._cli import output
from linmc._cli.options import Json, ModelFile, Reading, reads_data

_LINES_AT_ONCE = 4096


@reads_data
def predict(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The data. It may lack labels.")],
    *,
    model_file: ModelFile,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Print a label for each example, spelt as in training.

    For sequences, print a label for each position and a blank line after each sequence.
    """
    import numpy as np

    from linmc._cli.files import read_file
    from linmc._models.model_file import read_model

    model = read_model(model_file)
    schema = model.file_schema()
    best = model.predictor.predict(read_file(file, reading, schema).X)
    names = np.array(schema.spell(model.classes.tolist()), dtype=object)
    labels = [names[word].tolist() for word in best] if schema.sequential else names[best].tolist()
    if as_json:
        output.print_json({"labels": labels})
        return
    lines = [line for word in labels for line in (*word, "")] if schema.sequential else labels
    for start in range(0, len(lines), _LINES_AT_ONCE):
        text = "\n".join(lines[start : start + _LINES_AT_ONCE])
        if sys.stdout.isatty():
            output.show(text)
        else:  # for programs: exact, and in UTF-8 whatever the locale
            typer.echo(text.encode(errors="backslashreplace"))
