"""The features of free text: its words, its pairs of words, and short runs of characters.

A model stores `NGRAMS`, the name of this recipe. What the name computes therefore never changes.
"""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import count, repeat
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linmc._schema.values import is_ideograph

NGRAMS = "words-1"
_RUNS = 3, 4  # characters, counting a mark at either end of the word


class _Spacing(dict[int, str]):
    """For `str.translate`: makes a word of each symbol, mark of punctuation and ideograph.

    A pattern with \\w would not do: it breaks Hindi, Thai and others at each vowel sign.
    """

    def __missing__(self, point: int) -> str:
        character = chr(point)
        alone = unicodedata.category(character)[0] in "PS" or is_ideograph(character)
        self[point] = f" {character} " if alone else character
        return self[point]


_SPACING = _Spacing({ord("’"): " ' ", ord("“"): ' " ', ord("”"): ' " ', 0x200B: " "})


def _of_word(word: str) -> list[str]:
    marked = f"<{word}>"
    runs = [
        marked[at : at + n] for n in _RUNS if n < len(marked) for at in range(len(marked) - n + 1)
    ]
    return [f"word={word}", *["chars=" + run for run in runs]]


class Ngrams(NamedTuple):
    """The distinct n-grams of each of some texts."""

    names: list[str]
    entries: np.ndarray  # positions among the names, text after text
    sizes: np.ndarray  # how many each text has

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Ngrams":
        number: dict[str, int] = defaultdict(count().__next__)
        numbered = number.__getitem__
        of_word = cache(lambda word: tuple(map(numbered, _of_word(word))))
        entries, sizes = array("i"), []
        for text in texts:
            words = unicodedata.normalize("NFKC", text).casefold().translate(_SPACING).split()
            found = set(map(numbered, map("pair={} {}".format, words, words[1:])))
            found.update(*map(of_word, words))
            entries.fromlist(list(found))
            sizes.append(len(found))
        return cls(list(number), np.frombuffer(entries, np.intc), np.array(sizes, np.int64))

    def take(self, rows: np.ndarray) -> "Ngrams":
        sizes = self.sizes[rows]
        shifts = self.sizes.cumsum()[rows] - sizes.cumsum()
        return Ngrams(
            self.names, self.entries[np.arange(sizes.sum()) + shifts.repeat(sizes)], sizes
        )

    def vocabulary(self, chosen: np.ndarray) -> tuple[str, ...]:
        """The n-grams of the texts that this mask chooses."""
        occurs = np.zeros(len(self.names), bool)
        occurs[self.entries[chosen.repeat(self.sizes)]] = True
        return tuple(sorted(self.names[at] for at in np.flatnonzero(occurs).tolist()))

    def rows(self, columns: Mapping[str, int]) -> sparse.csr_matrix:
        """A row for each text, which would have length 1 if each n-gram had a column.

        So a row does not depend on which other texts were trained on, as compression requires.
        """
        indices = np.fromiter(map(columns.get, self.names, repeat(-1)), np.int32)[self.entries]
        values = (1 / np.sqrt(np.maximum(self.sizes, 1))).repeat(self.sizes)
        starts = np.concatenate([[0], self.sizes.cumsum()])
        if (unseen := indices < 0).any():
            starts -= np.flatnonzero(unseen).searchsorted(starts)
            values, indices = values[~unseen], indices[~unseen]
        rows = sparse.csr_matrix((values, indices, starts), shape=(len(self.sizes), len(columns)))
        rows.sort_indices()
        return rows
