"""Labels and other cells of text, stored as codes so that work is done once for each spelling."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Coded:
    """A column of text, as it is spelt."""

    spellings: tuple[str, ...]  # in order of first appearance
    codes: np.ndarray  # each cell's position among those

    @classmethod
    def of(cls, cells: Iterable[str]) -> Self:
        cells = cells if isinstance(cells, Sequence) else list(cells)
        spellings = tuple(dict.fromkeys(cells))
        code = dict(zip(spellings, range(len(spellings)), strict=True))
        return cls(spellings, np.fromiter(map(code.__getitem__, cells), np.intp, len(cells)))

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.spellings))

    def cells(self) -> list[str]:
        return list(map(self.spellings.__getitem__, self.codes.tolist()))

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def taken(self, rows: slice | np.ndarray) -> Self:
        """These rows, with only the spellings that they have."""
        used, first, codes = np.unique(self.codes[rows], return_index=True, return_inverse=True)
        order = first.argsort()
        spellings = tuple(self.spellings[code] for code in used[order].tolist())
        return type(self)(spellings, order.argsort()[codes])

    def respelt(self, spell: Callable[[str], str]) -> Self:
        spellings = tuple(map(spell, self.spellings))
        if spellings == self.spellings:
            return self
        merged = self.of(spellings)
        return type(self)(merged.spellings, merged.codes[self.codes])
