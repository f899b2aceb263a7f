"""`linmc verify`: the audit of a model against its training data."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linmc._cli import output
from linmc._cli.options import Delta, Json, ModelFile, Reading, reads_data

if TYPE_CHECKING:
    from linmc._models.audit import Check
    from linmc._models.labelled import Labelled
    from linmc._models.model import Model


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
    and recomputes the bound. Exits with 1 if the model is not verified.
    """
    from linmc._cli import reports
    from linmc._models.audit import Check
    from linmc._models.container import AlteredError
    from linmc._models.model_file import read_model

    try:
        model = read_model(model_file)
    except AlteredError as error:
        checks = [Check("model", False, str(error).rstrip("."))]
    else:
        checks, samples = _audit(model, paths, reading)
    verified = checks[-1].passed

    if as_json:
        result: dict[str, Any] = {"verified": verified, "risk_bound": None, "delta": delta}
        if verified:
            counts = {"examples": model.certificate.n_examples, "kept": len(model.kept)}
            result |= counts | {"risk_bound": reports.risk_bound(model, delta)}
        else:
            result["reason"] = checks[-1].detail
        output.print_json(result | {"checks": [asdict(check) for check in checks]})
    else:
        for check in checks:
            output.show(f"{'ok' if check.passed else 'FAILED':<8}{check.name}: {check.detail}")
        output.show("\nVerified." if verified else "\nNot verified.")
        if verified:
            bound, remarks = reports.describe_bound(model, delta, reports.guessing_error(samples))
            output.show("\n".join([f"Risk bound: {bound}.", *remarks]))
    if not verified:
        raise typer.Exit(1)


def _audit(
    model: "Model", paths: list[Path], reading: Reading
) -> tuple[list["Check"], list["Labelled"]]:
    from linmc._cli import files
    from linmc._models.audit import Check, audit

    if model.schema is None:
        datasets = [files.read_labelled(path, reading, model) for path in paths]
    else:
        # Read afresh, as training did: reading like the model would hide a feature that was added.
        datasets = files.read_training(paths, model.reading | reading)
        if datasets[0]._schema.features != model.schema.features:
            return [Check("data", False, "the model was trained on other features")], []
    samples = [files.as_sample(data, model.classes) for data in datasets]
    with output.progress("Auditing") as update:
        return audit(model, samples, lambda now: update(now.summary)), samples
