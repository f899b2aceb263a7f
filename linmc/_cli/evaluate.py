"""`linmc evaluate`: a model's error on a test file, and what that proves."""

from pathlib import Path
from typing import Annotated

import typer

from linmc._cli import output
from linmc._cli.options import Delta, Json, ModelFile, Reading, reads_data

_PICTURES = (".png", ".svg", ".pdf")
_PLOT = "Draw the confusion matrix, and the error against the share answered."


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
    from linmc._base.atomic import check_writable
    from linmc._base.messages import listed, quoted
    from linmc._cli import files
    from linmc._cli.evaluation import Evaluation
    from linmc._models.model_file import read_model

    model = read_model(model_file)
    if plot:
        if plot.suffix.lower() not in _PICTURES:
            raise ValueError(f"--plot needs a name that ends in one of {', '.join(_PICTURES)}.")
        check_writable(plot)
    sample = files.sample_for(model, files.read_labelled(file, reading, model))
    evaluation = Evaluation(model, sample, delta)
    if evaluation.unseen:
        output.warn(
            "The model was not trained on these classes, so they all count as errors: "
            f"{listed([quoted(name) for name in evaluation.unseen], 20)}."
        )
    if model.was_trained_on(sample):
        output.warn("The model was trained on these data, so the hold-out bound does not hold.")
    if plot:
        from linmc._cli.evaluation_plot import draw

        draw(evaluation, plot)
    if as_json:
        output.print_json(evaluation.as_json())
    else:
        evaluation.show()
