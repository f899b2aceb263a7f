"""`linmc demo`: the whole job on built-in data, for flat classes and for words."""

from pathlib import Path
from typing import Annotated

import typer

from linmc._cli import output
from linmc._cli.options import Delta, Json


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the two pictures.")
    ] = Path(),
    delta: Delta = 0.05,
    as_json: Json = False,
) -> None:
    """Learn handwritten digits and words, and draw what was learnt."""
    from linmc._cli import files, showcase

    parts = {"digits": showcase.digits, "words": showcase.words}
    pictures = files.prepare_folder(out, [f"linmc-{name}.png" for name in parts])
    results = {}
    for (name, run), picture in zip(parts.items(), pictures, strict=True):
        with output.progress(f"Learning {name}"):
            title, facts, result = run(delta, picture)
        results[name] = result | {"picture": str(picture)}
        if not as_json:
            output.show(title)
            output.facts({f"  {key}": v for key, v in (facts | {"Picture": picture}).items()})
            output.show()
    if as_json:
        output.print_json(results | {"delta": delta})
    else:
        output.show("Now try your own data: linmc train FILE --model my.linmc")
