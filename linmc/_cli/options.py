"""Options that several commands take."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer


def _probability(value: float) -> float:
    if not 0 < value < 1:
        raise typer.BadParameter("it must lie strictly between 0 and 1.")
    return value


Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Delta = Annotated[
    float, typer.Option(callback=_probability, help="The chance that the bound may fail.")
]
AnyData = Annotated[
    Path,
    typer.Argument(metavar="FILE", help="The data, or - for standard input. It may lack labels."),
]
ModelFile = Annotated[Path, typer.Option("--model", "-m", metavar="M", help="The model file.")]

if TYPE_CHECKING:
    from linmc._inspection import HowToRead as Reading
else:
    Reading = dict  # the keyword arguments of `linmc.datasets.read` that were given

_FORMATS = "Such as csv, jsonl, parquet, xlsx, svmlight, fasttext or conll"
_LABEL = "The column of labels or tags: a name, or a number from 1."
_TEXT = "A column of free text, or that of CoNLL's tokens. Repeatable."
_GROUP = "Rows with one value belong together, as a customer's do. Default: guessed from ids."
_INDEPENDENT = "Your word that the rows are independent draws, copies included."
_READING = {
    "format": (str, typer.Option(metavar="NAME", help=f"{_FORMATS}. Default: detected.")),
    "label": (str, typer.Option(metavar="COLUMN", help=_LABEL)),
    "text": (list[str], typer.Option(metavar="COLUMN", help=_TEXT)),
    "ignore": (list[str], typer.Option(metavar="COLUMN", help="Leave a column out. Repeatable.")),
    "group": (str, typer.Option(metavar="COLUMN", help=_GROUP)),
    "independent": (bool, typer.Option("--independent", help=_INDEPENDENT)),
    "delimiter": (str, typer.Option(metavar="CHAR", help="Of a table. Default: detected.")),
    "decimal": (str, typer.Option(metavar="CHAR", help="A table's decimal point or comma.")),
    "header": (bool, typer.Option("--header/--no-header", help="Whether a table has one.")),
    "encoding": (str, typer.Option(metavar="NAME", help="Of a text file. Default: detected.")),
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the readers' options, which it receives together as `reading`."""

    @functools.wraps(command)
    def run(**arguments: object) -> None:
        given = {name: arguments.pop(name) for name in _READING}
        command(reading={k: v for k, v in given.items() if v not in (None, [])}, **arguments)

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "reading"]
    for name, (kind, option) in _READING.items():
        annotation: object = Annotated[kind | None, option]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
        )
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
