"""`linmc demo`: the whole job on built-in data, for flat classes and for words."""

from pathlib import Path
from typing import Annotated

import typer

from linmc._cli import output
from linmc._cli.folders import prepare_folder
from linmc._cli.options import Delta, Json


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the two pictures.")
    ] = Path(),
    delta: Delta = 0.05,
    as_json: Json = False,
) -> None:
    """Learn noisy letters, digits and words, bound their errors, and draw what was learnt."""
    from linmc._cli import showcase

    pictures = prepare_folder(out, ["linmc-digits.png", "linmc-words.png"])
    parts = {
        "noisy": (lambda: showcase.noisy(delta), None),
        "digits": (lambda: showcase.digits(delta, pictures[0]), pictures[0]),
        "words": (lambda: showcase.words(delta, pictures[1]), pictures[1]),
    }
    results = {}
    for name, (run, picture) in parts.items():
        with output.progress(f"Learning the {name} part"):
            title, facts, results[name] = run()
        if picture:
            facts["Picture"] = results[name]["picture"] = str(picture)
        if not as_json:
            output.show(title)
            output.facts({f"  {key}": value for key, value in facts.items()})
            output.show()
    if as_json:
        output.print_json(results | {"delta": delta})
    else:
        output.show("Now try your own data: linmc train FILE --model my.linmc")
