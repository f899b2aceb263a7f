"""Cells that are lists of numbers, such as embeddings, given as lists or written as [0.1, 2]."""

import re
from collections.abc import Iterable, Sequence
from numbers import Real

import numpy as np

from linmc._base.limits import require_memory
from linmc._base.messages import counted, quoted
from linmc._schema.features import VECTOR, vector_length
from linmc._schema.numbers import PLAIN
from linmc._schema.values import MISSING, spell

_WRITTEN = re.compile(r"\[[^][]*\]")


class NoVector(ValueError):
    """A cell that is not the vector it should be."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


def vector_kind(cells: Iterable[object]) -> str | None:
    """The kind of a column whose first cells that are not blank are these, if it holds vectors."""
    found = [_items(cell) for cell in cells]
    lists = [items for items in found if items is not None and all(map(_is_number, items))]
    lengths = [len(items) for items in lists if len(items)]
    return f"{VECTOR}{lengths[0]}" if lengths and 2 * len(lists) > len(found) else None


def to_vectors(cells: Sequence[object], kind: str) -> np.ndarray:
    """A row for each cell, and one of zeros for a blank."""
    n = vector_length(kind)
    require_memory(8 * n * len(cells), f"A column of {len(cells):,} vectors")
    vectors = np.zeros((len(cells), n))
    for row, cell in enumerate(cells):
        items = _items(cell)
        if items is None and (cell is None or spell(cell).lower() in MISSING):
            continue
        if items is not None and len(items) != n:
            raise NoVector(row, f"the list has {counted(len(items), 'item')}, and not {n:,}")
        try:
            vectors[row] = np.nan if items is None else np.asarray(items, float)
        except (TypeError, ValueError, OverflowError):
            vectors[row] = np.nan
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        row = int(finite.argmin())
        raise NoVector(row, f"{quoted(spell(cells[row]))} is not a list of finite numbers")
    return vectors


def _items(cell: object) -> Sequence[object] | np.ndarray | None:
    if isinstance(cell, str) and _WRITTEN.fullmatch(cell := cell.strip()):
        return cell[1:-1].replace(",", " ").split()
    if isinstance(cell, np.ndarray):
        return cell if cell.ndim == 1 else None
    return cell if isinstance(cell, list | tuple) else None


def _is_number(item: object) -> bool:
    return bool(PLAIN.fullmatch(item)) if isinstance(item, str) else isinstance(item, Real)
