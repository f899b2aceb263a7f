"""The options of `read` that tell a reader about columns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, TypedDict

Column = str | int  # a name, or a number from 1


class GivenOptions(TypedDict, total=False):
    label: Column | None
    text: Column | Iterable[Column]
    ignore: Column | Iterable[Column]
    delimiter: str | None
    decimal: str | None
    header: bool | None
    group: Column | None
    independent: bool
    every_row: bool


@dataclass(frozen=True)
class ColumnOptions:
    label: Column | None = None
    text: tuple[Column, ...] = ()
    ignore: tuple[Column, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    group: Column | None = None
    independent: bool = False
    every_row: bool = False

    @classmethod
    def of(cls, given: GivenOptions) -> Self:
        text, ignore = (
            (columns,) if isinstance(columns, str | int) else tuple(columns or ())
            for columns in (given.get("text"), given.get("ignore"))
        )
        marks = given.get("delimiter"), given.get("decimal")
        grouping = given.get("group"), given.get("independent", False)
        return cls(
            given.get("label"),
            text,
            ignore,
            *marks,
            given.get("header"),
            *grouping,
            given.get("every_row", False),
        )

    @property
    def given(self) -> list[str]:
        """Those that say how to read the file."""
        names = "label", "text", "ignore", "delimiter", "decimal", "header"
        return [name for name in names if getattr(self, name) not in (None, ())]
