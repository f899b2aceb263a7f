"""`linmc evaluate`: a model's error on a test file, and what that proves."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from linmc._cli import output
from linmc._cli.options import Delta, Json, ModelFile, Reading, reads_data

if TYPE_CHECKING:
    import numpy as np

    from linmc._models.labelled import Labelled
    from linmc._models.model import Model

CLASSES_SHOWN = 60


@reads_data
def evaluate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Labelled test data.")],
    *,
    model_file: ModelFile,
    delta: Delta = 0.05,
    as_json: Json = False,
    reading: Reading,
) -> None:
    """Measure a model's error on held-out data, in all and by class."""
    import numpy as np

    from linmc._cli import files, reports
    from linmc._models.bounds import holdout_bound
    from linmc._models.model_file import read_model
    from linmc.datasets._messages import listed, quoted

    model = read_model(model_file)
    sample = files.as_sample(files.read_labelled(file, reading, model), model.classes)
    best = model.predictor.predict(sample.X)
    errors = sample.errors(best)
    names = model.file_schema().spell(sample.classes.tolist())
    by_class = _by_class(names, sample.labels, np.concatenate(best) if sample.sequential else best)
    wrong_labels, n_labels = int(errors.sum()), len(sample.labels)
    wrong_examples = int(np.count_nonzero(errors))
    bound = holdout_bound(wrong_examples, len(sample), delta)

    if unseen := names[len(model.classes) :]:
        output.warn(
            "The model was not trained on these classes, so they all count as errors: "
            f"{listed([quoted(name) for name in unseen], 20)}."
        )
    if _was_trained_on(model, sample):
        output.warn("The model was trained on these data, so the hold-out bound does not hold.")
    if as_json:
        result = {"examples": len(sample), "error": wrong_labels / n_labels}
        if sample.sequential:
            result |= {"positions": n_labels, "sequence_error": wrong_examples / len(sample)}
        rest = {"holdout_bound": bound, "delta": delta, "unseen_classes": unseen}
        output.print_json(result | rest | {"by_class": by_class})
        return

    noun = "position" if sample.sequential else "row"
    facts = {"Error": reports.describe_errors(wrong_labels, n_labels, noun)}
    if sample.sequential:
        facts["Sequence error"] = reports.describe_errors(wrong_examples, len(sample), "sequence")
    output.facts(facts | {"Hold-out bound": reports.at_most(bound, delta, model)})
    output.show()
    _show_classes(by_class, noun)


def _by_class(names: list[str], true: "np.ndarray", best: "np.ndarray") -> list[dict[str, Any]]:
    import numpy as np

    counts = [np.bincount(v, minlength=len(names)) for v in (true, true[true != best], best)]
    return [
        {"class": name, "count": int(count), "errors": int(errors), "predicted": int(predicted)}
        for name, count, errors, predicted in zip(names, *counts, strict=True)
        if count or predicted
    ]


def _show_classes(by_class: list[dict[str, Any]], noun: str) -> None:
    rows = []
    worst = sorted(by_class, key=lambda row: -row["errors"])[:CLASSES_SHOWN]
    for row in by_class if len(by_class) <= CLASSES_SHOWN else worst:
        right = row["count"] - row["errors"]
        shares = [output.percent(right / n) if n else "-" for n in (row["count"], row["predicted"])]
        rows.append([row["class"], f"{row['count']:,}", f"{row['errors']:,}", *shares])
    output.table(["class", f"{noun}s", "errors", "recall", "precision"], rows)
    if len(rows) < len(by_class):
        output.show(f"These have the most errors. --json lists all {len(by_class):,} classes.")


def _was_trained_on(model: "Model", sample: "Labelled") -> bool:
    digests = [digest for size, digest in model.shares if size == len(sample)]
    return bool(digests) and sample.stored(as_sparse=model.is_sparse).digest in digests
