"""`linmc explain`: why one example got its label."""

from typing import Annotated

import typer

from linmc._cli import output
from linmc._cli.options import AnyData, Json, ModelFile, Reading, reads_data

FEATURES_SHOWN = 15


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
    from linmc._base.messages import counted
    from linmc._cli import answers, files, reports
    from linmc._models import explaining
    from linmc._models.model_file import read_model

    model = read_model(model_file)
    data = files.read_file(file, reading, model.file_schema())
    sequential, unit, names = (
        model.options.sequential,
        reports.unit(model),
        answers.class_names(model),
    )
    if row >= (size := data.n_examples):
        raise ValueError(f"{file} has {counted(size, unit)}, so --row goes from 0 to {size - 1}.")
    x = data.X[row] if sequential else model.encode(data.X[row : row + 1])
    *words, lead, terms = explaining.explain(model, x, names)
    label, rival = ([names[letter] for letter in word] for word in words)

    if as_json:
        pair = (label, rival) if sequential else (label[0], rival[0])
        result = {"label": pair[0], "rival": pair[1], "lead": lead}
        output.print_json(result | {"contributions": [term._asdict() for term in terms]})
        return
    line = "" if data.lines is None else f", on line {data.lines[row]}"
    facts = {unit.title(): f"{row}{line}", "Label": " ".join(label), "Runner-up": " ".join(rival)}
    facts["Lead"] = f"{lead:.4g}"
    if model.abstains and not model.answers(x)[0]:
        facts["Lead"] += ", which is too little: predict answers ?"
    output.facts(facts)
    output.show()
    shown, rest = terms[:FEATURES_SHOWN], terms[FEATURES_SHOWN:]
    rows = [[name, f"{value:.4g}", f"{part:+.4f}"] for name, value, part in shown]
    if rest:
        rows.append([f"({len(rest):,} more)", "", f"{sum(t.contribution for t in rest):+.4f}"])
    output.table(["feature", "value", "contribution"], rows)
    output.show("\nA positive contribution speaks for the label, a negative one for the runner-up.")
