"""All that the commands print: results on standard output, the rest on standard error.

Text is never taken as markup, and control characters in it are shown as escapes.
"""

import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice

from linmc._base.messages import escaped
from linmc._base.results import Result, TextTable, plain

_LINES_AT_ONCE = 4096


def buffer_results() -> None:
    """Under PYTHONUNBUFFERED, Python drops without a word what a full disk does not take."""
    out = sys.stdout
    if isinstance(getattr(out, "buffer", None), io.RawIOBase):
        buffer = open(out.fileno(), "wb", closefd=False)  # noqa: SIM115
        sys.stdout = io.TextIOWrapper(buffer, out.encoding, out.errors, line_buffering=True)


def show(text: str = "") -> None:
    """Print a result."""
    print(printable(text))


def result(found: Result, as_json: bool) -> None:
    if as_json:
        print_json(found.to_dict())
    else:
        show(str(found))


def records(lines: Iterable[str]) -> None:
    """Print lines that are escaped already, at once. For programs they are always in UTF-8."""
    lines = iter(lines)
    while some := list(islice(lines, _LINES_AT_ONCE)):
        text = "\n".join([*some, ""])
        if sys.stdout.isatty():
            print(_encodable(text), end="")
        else:
            sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()


def note(text: str) -> None:
    """Tell the user something that is not a result."""
    print(printable(text), file=sys.stderr)


def warn(text: str) -> None:
    note(f"Warning: {text}")


def error(text: str) -> None:
    note(f"Error: {text}")


def print_json(facts: Mapping[str, object]) -> None:
    """Print one JSON object. NumPy values are converted, and NaN and infinity become null."""
    print(json.dumps(plain(facts), allow_nan=False))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> None:
    """Print a table whose first `left` columns are aligned left, and the others right."""
    show("\n".join(TextTable(header, list(rows), left).lines()))


def facts(pairs: Mapping[str, object]) -> None:
    """Print names and values in two columns."""
    show("\n".join(TextTable.of(pairs).lines()))


@contextmanager
def progress(title: str, *, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a line of progress while the block runs, if standard error is a terminal.

    Yields `update(detail="", advance=0)`. With a `total` the line has a bar, which `advance` moves.
    """
    if not sys.stderr.isatty():
        yield lambda detail="", advance=0: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = [
        bars.SpinnerColumn() if total is None else bars.BarColumn(20),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
    ]
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    with bars.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, refresh_per_second=5
    ) as display:
        task = display.add_task(printable(title), total=total)

        def update(detail: str = "", advance: int = 0) -> None:
            text = f"{title}: {detail}" if detail else title
            display.update(task, description=printable(text), advance=advance)

        yield update


def printable(text: str) -> str:
    """With control characters, and those that the terminal lacks, as escapes."""
    return _encodable("\n".join(map(escaped, text.split("\n"))))


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
