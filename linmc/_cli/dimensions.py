"""`linmc dimensions`: the dimensions and the density of a finite class."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from linmc._cli import output
from linmc._cli.options import Json

if TYPE_CHECKING:
    import numpy as np

    from linmc.theory import Density, Dimension, FiniteClass, Orientation

MAX_FILE_BYTES = 64 * 2**20
LINES_SHOWN = 16
TITLES = {"natarajan": "Natarajan dimension", "ds": "DS dimension", "graph": "Graph dimension"}


def dimensions(
    table: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE",
            help="A CSV without a header: a hypothesis in each row, a point in each column.",
        ),
    ],
    time_limit: Annotated[
        float, typer.Option(metavar="SECONDS", help="For each search, which then gives bounds.")
    ] = 20,
    skip: Annotated[
        int, typer.Option(min=0, metavar="N", help="Leave out the first N lines, such as a header.")
    ] = 0,
    delimiter: Annotated[
        str | None,
        typer.Option(metavar="CHAR", help="A character, tab or space. Default: detected."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the text. Default: detected.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Find a finite class's dimensions, each with a witness."""
    from linmc.theory import FiniteClass

    lines, cells = _read_table(table, skip, delimiter, encoding)
    hypotheses = FiniteClass(_labels(cells))
    searches = (hypotheses.natarajan_dimension, hypotheses.ds_dimension, hypotheses.graph_dimension)
    found = {}
    with output.progress("Searching") as update:
        for (name, title), search in zip(TITLES.items(), searches, strict=True):
            update(title)
            found[name] = search(time_limit=time_limit)
        update("density")
        density, orientation = hypotheses.density(time_limit=time_limit), hypotheses.orientation()

    if as_json:
        output.print_json(_summary(hypotheses, found, density, orientation))
    else:
        _report(hypotheses, found, density, orientation, lines)


def _read_table(
    path: Path, skip: int, delimiter: str | None, encoding: str | None
) -> tuple[list[int], list[list[str]]]:
    """The line number and the cells of each row."""
    from linmc._base.messages import counted, fault
    from linmc.datasets._tables.cells import commonest, filled_width, read_cells

    name, size = str(path), path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise fault(name, f"it has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")
    rows = read_cells(path, delimiter=delimiter, encoding=encoding)
    rows = [(line, cells) for line, cells in rows if line > skip]
    if not rows:
        raise fault(name, "the table is empty: it has no rows.")

    # Spreadsheets leave empty columns on either side of a table.
    start = min(len(cells) - filled_width(cells[::-1]) for _, cells in rows)
    width = commonest(filled_width(cells) for _, cells in rows)
    top = next(line for line, cells in rows if filled_width(cells) == width)
    for line, cells in rows:
        if filled_width(cells) != width:
            own = counted(filled_width(cells) - start, "label")
            advice = f" If the table starts below, give --skip {top - 1}." if line < top else ""
            raise fault(name, f"this row has {own}, and others have {width - start}.{advice}", line)
        if "" in cells[start:width]:
            message = "the cell is empty. Each one needs a label; a class has no header or index."
            raise fault(name, message, line, cells.index("", start) + 1)

    table = [cells[start:width] for _, cells in rows]
    if _starts_with_names(table):
        output.warn(f"Line {top} looks like a header, but is read as a row. --skip {top} omits it.")
    return [line for line, _ in rows], table


def _labels(table: list[list[str]]) -> list[list[str]]:
    """Give each label one spelling, and warn of different labels that look the same."""
    from linmc._schema.labels import Classes

    spellings = list(dict.fromkeys(cell for cells in table for cell in cells))
    label_of = dict(zip(spellings, map(Classes(spellings).spelling, spellings), strict=True))
    by_look: dict[str, str] = {}
    for label in label_of.values():
        twin = by_look.setdefault(unicodedata.normalize("NFKC", label), label)
        if twin != label:
            output.warn(f"{twin!a} and {label!a} look alike, but are read as two labels.")
            break
    return [[label_of[cell] for cell in cells] for cells in table]


def _starts_with_names(table: list[list[str]]) -> bool:
    """Whether the first row could name the columns, and is unlike the rows below it."""
    first, *below = table
    if not below or len(set(first)) < max(len(first), 2):
        return False
    unseen = set(first).difference(*below)
    counting = any(first == [str(n + base) for n in range(len(first))] for base in (0, 1))
    return len(unseen) == len(first) or (counting and len(first) > 2 and bool(unseen))


def _summary(
    hypotheses: "FiniteClass",
    found: dict[str, "Dimension"],
    density: "Density",
    orientation: "Orientation",
) -> dict[str, object]:
    bounded: dict[str, Dimension | Density] = {**found, "density": density}
    proved: dict[str, Dimension | Density | Orientation] = {
        **bounded,
        "max_out_degree": orientation,
    }
    return {
        "rows": len(hypotheses),
        "points": hypotheses.n_points,
        "labels": len(hypotheses.labels),
        **{name: result.value for name, result in bounded.items()},
        "rho": density.rho,
        "max_out_degree": orientation.max_out_degree,
        "bounds": {name: [result.low, result.high] for name, result in bounded.items()},
        "shattered": {name: result.points for name, result in found.items()},
        "witness": {name: hypotheses.source_rows[proof.witness] for name, proof in proved.items()},
    }


def _report(
    hypotheses: "FiniteClass",
    found: dict[str, "Dimension"],
    density: "Density",
    orientation: "Orientation",
    lines: Sequence[int],
) -> None:
    from linmc._base.messages import counted, listed

    def on_lines(witness: "np.ndarray | None") -> str:
        numbers = [str(lines[row]) for row in hypotheses.source_rows[witness]]
        return listed(numbers, LINES_SHOWN)

    rows = [
        (TITLES[name], _value(d), ", ".join(map(str, d.points + 1)), on_lines(d.witness))
        for name, d in found.items()
    ]
    rows.append(("Density", _value(density), "", on_lines(density.witness)))
    rows.append(("Out-degree", str(orientation.max_out_degree), "", on_lines(orientation.witness)))

    points, labels = counted(hypotheses.n_points, "point"), counted(len(hypotheses.labels), "label")
    output.show(f"A class of {counted(len(hypotheses), 'row')} on {points}, with {labels}.\n")
    output.table(("", "Value", "Shattered points", "Witness lines"), rows, left=4)
    output.show(
        f"\nPoints count from 1. Predicting each point from the others, the optimal learner errs "
        f"on at most {orientation.max_out_degree} of the {hypotheses.n_points}."
    )
    if any(dimension.value is None for dimension in found.values()):
        output.show(
            "A search ran out of time and gave bounds. A larger --time-limit may finish it."
        )
    if density.value is None:
        output.show(
            "The density is only bounded: its exact search needed too many rows or seconds."
        )


def _value(result: "Dimension | Density") -> str:
    if result.value is None:
        return f"between {result.low:g} and {result.high:g}"
    return f"{result.value:g}"
