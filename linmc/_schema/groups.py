"""Rows that belong together, such as a customer's. Groups, not rows, are then independent."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

ID_NAME = re.compile(r"(?i:(.*[_ .])?(id|uuid)|index)|.*[a-z](Id|ID)")

_FEWEST_VALUES = 100  # a column with no more than these is a category
_MOST_ROWS = 50  # to a value, on average


@dataclass(frozen=True, eq=False)
class Groups:
    """What is known of a sample's groups. By default there are none."""

    codes: np.ndarray | None = None  # of each example, numbered in order of first appearance
    name: str | None = None  # of their column
    candidates: tuple[str, ...] = ()  # if none was named, the columns that may hold them

    @classmethod
    def of(cls, values: np.ndarray, name: str | None = None) -> Self:
        """From a value for each example. Any values will do that can be sorted."""
        _, first, codes = np.unique(values, return_index=True, return_inverse=True)
        return cls(first.argsort().argsort()[codes].astype(np.int64), name)

    @classmethod
    def guess(cls, columns: Mapping[str, np.ndarray]) -> Self:
        """From the values of each column that is named like an id, whether a feature or not."""
        found = {}
        for name, values in columns.items():
            if _FEWEST_VALUES < (n_values := len(np.unique(values))) < len(values):
                found[name] = len(values) / n_values
        if len(found) == 1 and max(found.values()) <= _MOST_ROWS:
            [name] = found
            return cls(cls.of(columns[name]).codes, name, (name,))
        return cls(candidates=tuple(found))

    @property
    def guessed(self) -> bool:
        return self.codes is not None and bool(self.candidates)

    @property
    def unknown(self) -> bool:
        """Whether the rows may come in groups, and it is not clear which."""
        return self.codes is None and bool(self.candidates)
