"""Results that print themselves: as text, as a table in a notebook, and as JSON."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from linmc._base.messages import escaped

if TYPE_CHECKING:
    from typing import Any

Json: TypeAlias = "bool | int | float | str | list[Json] | dict[str, Json] | None"


class TextTable(NamedTuple):
    """The first `left` columns are aligned left, and the others right."""

    header: Sequence[str] | None
    rows: Sequence[Sequence[object]]
    left: int = 1

    @classmethod
    def of(cls, facts: Mapping[str, object]) -> "TextTable":
        """Names and values in two columns."""
        return cls(None, list(facts.items()), left=2)

    def lines(self) -> Iterator[str]:
        rows = self._cells()
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        if self.header:
            rows.insert(1, ["-" * width for width in widths])
        for row in rows:
            cells = []
            for column, (cell, width) in enumerate(zip(row, widths, strict=True)):
                padding = " " * (width - _width(cell))
                cells.append(cell + padding if column < self.left else padding + cell)
            yield "  ".join(cells).rstrip()

    def html(self) -> str:
        def cell(row: int, column: int, text: str) -> str:
            tag = "th" if self.header and not row else "td"
            return _tagged(tag, text, f"text-align: {'left' if column < self.left else 'right'}")

        rows = (
            "".join(cell(row, column, text) for column, text in enumerate(cells))
            for row, cells in enumerate(self._cells())
        )
        return f"<table>{''.join(f'<tr>{row}</tr>' for row in rows)}</table>"

    def _cells(self) -> list[list[str]]:
        rows = [self.header, *self.rows] if self.header else self.rows
        return [[escaped(str(cell)) for cell in row] for row in rows]


Section: TypeAlias = Sequence[str | TextTable]  # its lines and tables; a blank line follows it


class Result:
    """Its attributes are the keys of `to_dict()`, and `str` gives what the command prints."""

    def to_dict(self) -> dict[str, Json]:
        """What the command prints with ``--json``."""
        return {key: plain(value) for key, value in self._facts().items()}

    def _facts(self) -> Mapping[str, object]:
        raise NotImplementedError

    def _sections(self) -> Iterable[Section]:
        raise NotImplementedError

    def __getattr__(self, name: str) -> "Any":  # each key has a type of its own
        if name.startswith("_") or name not in self._values:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self._values[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._values]

    def __repr__(self) -> str:
        return "\n\n".join(
            "\n".join(line for part in section for line in _lines(part))
            for section in self._sections()
            if section
        )

    def _repr_html_(self) -> str:
        parts = (part for section in self._sections() for part in section)
        body = (p.html() if isinstance(p, TextTable) else _tagged("p", escaped(p)) for p in parts)
        # These classes keep notebooks from typesetting a label such as $x$.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(body)}</div>'

    @cached_property
    def _values(self) -> dict[str, Json]:
        return self.to_dict()


def plain(value: object) -> Json:
    """NumPy's values become Python's, and NaN and infinity None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    assert isinstance(value, list | tuple)
    return [plain(item) for item in value]


def _lines(part: str | TextTable) -> Iterable[str]:
    return part.lines() if isinstance(part, TextTable) else [escaped(part)]


def _tagged(tag: str, text: str, style: str = "") -> str:
    from html import escape

    return f'<{tag} style="{style}">{escape(text)}</{tag}>'


def _width(text: str) -> int:
    """In the cells of a terminal."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
