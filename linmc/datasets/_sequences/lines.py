"""The lines of a CoNLL file split into cells, by NumPy rather than one token at a time."""

import numpy as np

from linmc._schema.coded import Coded
from linmc.datasets._text import Text

_TAB, _LINE_FEED, _FORM_FEED, _SPACE, _HASH = b"\t\n\f #"


def split_columns(line: str) -> list[str]:
    """The cells between tabs, so that a token may hold a space; without tabs, between spaces."""
    line = line.strip(" \t\f")
    cells = [cell.strip(" ") for cell in line.split("\t")] if "\t" in line else line.split(" ")
    return [cell for cell in cells if cell]


class Lines:
    """The cells that `split_columns` gives for each line. Lines and columns count from 0."""

    def __init__(self, text: Text) -> None:
        self.path = text.path
        self._split(bytes(text.data), _TAB if b"\t" in text else _SPACE)
        if not self._is_tidy():
            tidied = ("\t".join(split_columns(line)) + "\n" for _, line in text.lines())
            self._split("".join(tidied).encode(), _TAB)

    def _split(self, content: bytes, separator: int) -> None:
        self._data = data = np.frombuffer(content, np.uint8)
        self._ends = np.flatnonzero((data == separator) | (data == _LINE_FEED))
        self._starts = np.concatenate([[0], self._ends[:-1] + 1])
        lasts = np.flatnonzero(data[self._ends] == _LINE_FEED)
        self._firsts = np.concatenate([[0], lasts[:-1] + 1])
        opening = data[self._starts[self._firsts]]
        self.widths = np.where(opening == _LINE_FEED, 0, lasts - self._firsts + 1)
        self.hashed = opening == _HASH

    def _is_tidy(self) -> bool:
        """Whether one separator, and nothing else, stands between cells."""
        odd = self._starts == self._ends
        for edge in self._data[self._starts], self._data[self._ends - 1]:
            odd |= (edge == _SPACE) | (edge == _FORM_FEED)
        odd[self._firsts[(self.widths == 0) | (self.hashed & (self.widths == 1))]] = False
        lone = np.flatnonzero((self.widths == 1) & ~self.hashed)
        return not odd.any() and _SPACE not in self._joined(self._firsts[lone])

    def column(self, lines: np.ndarray, column: int | np.ndarray) -> Coded:
        """The cells of these lines in a column, which each of them has."""
        return Coded.of(self._joined(self._firsts[lines] + column).decode().split("\n")[:-1])

    def _joined(self, cells: np.ndarray) -> bytes:
        """These cells, each on a line."""
        sizes = self._ends[cells] - self._starts[cells] + 1
        ends = sizes.cumsum()
        joined = self._data[np.arange(sizes.sum()) + (self._ends[cells] + 1 - ends).repeat(sizes)]
        joined[ends - 1] = _LINE_FEED
        return joined.tobytes()
