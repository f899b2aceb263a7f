"""The features of free text: its words, its pairs of words, and short runs of characters.

A model stores `NGRAMS`, the name of this recipe. What the name computes therefore never changes.
"""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, count, repeat
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linmc._schema.values import is_ideograph

NGRAMS = "words-1"
_RUNS = 3, 4  # characters, counting a mark at either end of the word
_FEW = 100  # up to so many texts are done sooner one by one than in arrays
_ROWS_AT_ONCE = 1024
_LONGEST_REMEMBERED = 20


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


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFKC", text).casefold().translate(_SPACING).split()


def _spelt_out(word: str) -> tuple[str, ...]:
    marked = f"<{word}>"
    runs = [
        marked[at : at + n] for n in _RUNS if n < len(marked) for at in range(len(marked) - n + 1)
    ]
    return f"word={word}", *["chars=" + run for run in runs]


_remembered = lru_cache(2**12)(_spelt_out)


def _of_word(word: str) -> tuple[str, ...]:
    """Common words come again in every batch. Long ones would fill the memory."""
    return _remembered(word) if len(word) <= _LONGEST_REMEMBERED else _spelt_out(word)


def _numbering() -> dict[str, int]:
    return defaultdict(count().__next__)


def _numbered_words(texts: Iterable[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The distinct words; the place among them of each word of the texts; and where texts start.

    Normalising never reaches across a space, so what stands between spaces is looked at once.
    """
    number = _numbering()
    of_piece = cache(lambda piece: array("i", map(number.__getitem__, _words(piece))).tobytes())
    packed = [b"".join(map(of_piece, text.split())) for text in texts]
    places = np.frombuffer(b"".join(packed), np.intc)
    return list(number), places, _starts(map(len, packed)) // places.itemsize


def _starts(sizes: Iterable[int]) -> np.ndarray:
    return np.fromiter(chain([0], sizes), np.int64).cumsum()


def _incidence(entries: np.ndarray, starts: np.ndarray, width: int) -> sparse.csr_matrix:
    return sparse.csr_matrix(
        (np.ones(len(entries), bool), entries, starts), (len(starts) - 1, width)
    )


class Ngrams(NamedTuple):
    """The distinct n-grams of each of some texts."""

    names: list[str]
    entries: np.ndarray  # positions among the names, text after text
    sizes: np.ndarray  # how many each text has

    @classmethod
    def of(cls, texts: Sequence[str]) -> "Ngrams":
        return cls._one_by_one(texts) if len(texts) <= _FEW else cls._together(texts)

    @classmethod
    def _one_by_one(cls, texts: Iterable[str]) -> "Ngrams":
        number = _numbering()
        numbered = number.__getitem__
        entries, sizes = array("i"), []
        for words in map(_words, texts):
            found = set(map("pair={} {}".format, words, words[1:]))
            found.update(*map(_of_word, set(words)))
            entries.extend(map(numbered, found))
            sizes.append(len(found))
        return cls(list(number), np.frombuffer(entries, np.intc), np.array(sizes, np.int64))

    @classmethod
    def _together(cls, texts: Iterable[str]) -> "Ngrams":
        """A product of truth values: which words and pairs a text has, by which n-grams they do."""
        words, places, starts = _numbered_words(texts)
        n = len(words)
        is_first = np.zeros(len(places) + 1, bool)
        is_first[starts] = True
        seconds = np.flatnonzero(~is_first)
        pairs, which = np.unique(
            places[seconds - 1] * np.int64(n) + places[seconds], return_inverse=True
        )
        held = places.repeat(2)  # each word, and the pair that it ends, or else the word again
        held[2 * seconds + 1] = n + which
        of_texts = _incidence(held, 2 * starts, n + len(pairs))

        number, of_words = _numbering(), list(map(_of_word, words))
        own = np.fromiter(map(number.__getitem__, chain.from_iterable(of_words)), np.intc)
        halves = zip((pairs // n).tolist(), (pairs % n).tolist(), strict=True)
        names = [*number, *[f"pair={words[a]} {words[b]}" for a, b in halves]]
        entries = np.append(own, np.arange(len(number), len(names), dtype=np.intc))
        sizes = chain(map(len, of_words), repeat(1, len(pairs)))
        found = of_texts @ _incidence(entries, _starts(sizes), len(names))
        return cls(names, found.indices, np.diff(found.indptr).astype(np.int64))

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
        m, n = len(self.sizes), len(columns)
        indices = np.fromiter(map(columns.get, self.names, repeat(-1)), np.int32)[self.entries]
        starts = np.concatenate([[0], self.sizes.cumsum()])
        if (unseen := indices < 0).any():
            starts -= np.flatnonzero(unseen).searchsorted(starts)
            indices = indices[~unseen]
        _sort_rows(indices, starts, n)
        values = (1 / np.sqrt(np.maximum(self.sizes, 1))).repeat(starts[1:] - starts[:-1])
        return sparse.csr_matrix((values, indices, starts), shape=(m, n))


def _sort_rows(indices: np.ndarray, starts: np.ndarray, width: int) -> None:
    """Many rows as one, each shifted past the last: several times as fast as `sort_indices`."""
    if len(starts) == 2:
        indices.sort()
        return
    step = max(1, min(_ROWS_AT_ONCE, (2**31 - 1) // max(width, 1)))
    for first in range(0, len(starts) - 1, step):
        own = starts[first : first + step + 1]
        shifts = (np.arange(len(own) - 1, dtype=np.int32) * width).repeat(np.diff(own))
        some = indices[own[0] : own[-1]]
        some += shifts
        some.sort()
        some -= shifts
