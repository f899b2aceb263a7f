"""Which known category a later cell stands for."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from linmc._base.messages import listed, quoted
from linmc._schema.coded import Coded
from linmc._schema.values import loosely

_WHOLE = re.compile(r"\+?(-?)0*([1-9][0-9]*|0)(?:\.0*)?")
_LONG_FRACTION = re.compile(r"-?[0-9]{1,9}\.[0-9]{8,}(?:e-[0-9]+)?")
_FEWEST_ROWS = 20  # to judge a column by
_MOST_UNSEEN = 0.2


class Categories:
    """The features of one column's categories, which are numbered from `start`.

    If `lenient`, a cell that training never had counts as the only category that looks like it.
    """

    def __init__(self, names: Sequence[str], start: int, lenient: bool) -> None:
        self._exact = dict(zip(names, range(start, start + len(names)), strict=True))
        self._lenient = lenient

    @cached_property
    def _alike(self) -> dict[str, int]:
        looks = {name: _look(name) for name in self._exact} if self._lenient else {}
        counts = Counter(looks.values())
        return {look: self._exact[name] for name, look in looks.items() if counts[look] == 1}

    def features(self, column: Coded) -> np.ndarray:
        """The feature of each cell, or −1."""
        exact = self._exact
        found = [
            exact[cell] if cell in exact else self._alike.get(_look(cell), -1)
            for cell in column.spellings
        ]
        return np.array([*found, -1])[column.codes]

    def doubt(self, name: str, column: Coded) -> str | None:
        """A warning, if many cells are unseen, and more than the number of categories explains."""
        n = len(column.codes)
        if n < _FEWEST_ROWS:
            return None
        filled = np.array([*map(bool, column.spellings)])[column.codes]
        unseen = column.codes[(self.features(column) < 0) & filled]
        if len(unseen) <= n * (_MOST_UNSEEN if len(self._exact) <= 100 else 1 - _MOST_UNSEEN):
            return None
        cells = listed([quoted(column.spellings[code]) for code in np.unique(unseen)], 3)
        return (
            f"{len(unseen):,} of {n:,} cells of {quoted(name)} count as nothing, since training "
            f"did not have them: {cells}. It had {listed([*map(quoted, self._exact)], 3)}."
        )


def _look(cell: str) -> str:
    """A cell without its case, spacing and width; a whole number without its idle zeros."""
    if _LONG_FRACTION.fullmatch(cell) and float(np.float32(cell)) == float(cell):
        cell = str(np.float32(cell))  # pandas widens the categories of a float32 column
    whole = _WHOLE.fullmatch(cell)
    return whole[1] + whole[2] if whole else loosely(unicodedata.normalize("NFKC", cell))
