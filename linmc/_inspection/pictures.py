"""What the inspections' pictures share. Checking a path imports no matplotlib."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from linmc._base.atomic import check_apart, check_writable
from linmc._base.frontend import DataWarning, option, warn
from linmc._base.messages import escaped
from linmc._training import is_path

_SUFFIXES = ".png", ".svg", ".pdf"


def check_picture(path: str | os.PathLike[str], data: object) -> None:
    if os.path.splitext(path)[1].lower() not in _SUFFIXES:
        raise ValueError(
            f"{option('plot')} needs a name that ends in one of {', '.join(_SUFFIXES)}."
        )
    check_apart([data] if is_path(data) else [], [path])
    check_writable(path)


@contextmanager
def one_warning_of_fonts() -> Iterator[None]:
    """In place of matplotlib's, for each character."""
    with warnings.catch_warnings(record=True) as caught:
        yield
    if any("missing from font" in str(warning.message) for warning in caught):
        warn(
            DataWarning(
                "The picture's font lacks characters of some labels. An .svg may show them."
            )
        )


def short(name: str, length: int = 22) -> str:
    name = escaped(name)
    return name if len(name) <= length else f"{name[: length - 1]}…"
