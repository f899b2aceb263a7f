"""Cells that are lists of numbers, such as embeddings, given as lists or written as [0.1, 2]."""

import re
from collections.abc import Iterable, Sequence
from numbers import Real

import numpy as np

from linmc._schema.features import VECTOR
from linmc._schema.numbers import PLAIN

_WRITTEN = re.compile(r"\[[^][]*\]")


def vector_kind(cells: Iterable[object]) -> str | None:
    """The kind of a column whose first cells that are not blank are these, if it holds vectors."""
    found = [items_of(cell) for cell in cells]
    lists = [items for items in found if items is not None and all(map(_is_number, items))]
    lengths = [len(items) for items in lists if len(items)]
    return f"{VECTOR}{lengths[0]}" if lengths and 2 * len(lists) > len(found) else None


def items_of(cell: object) -> Sequence[object] | np.ndarray | None:
    if isinstance(cell, str) and _WRITTEN.fullmatch(cell := cell.strip()):
        return cell[1:-1].replace(",", " ").split()
    if isinstance(cell, np.ndarray):
        return cell if cell.ndim == 1 else None
    return cell if isinstance(cell, list | tuple) else None


def _is_number(item: object) -> bool:
    return bool(PLAIN.fullmatch(item)) if isinstance(item, str) else isinstance(item, Real)
