"""Built-in features of the tokens of a sentence.

A model stores the name of its templates. What a name computes therefore never changes: better
features get a new name, and become `CURRENT`.
"""

import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from itertools import chain, groupby, repeat

import numpy as np
from scipy import sparse

from linmc._schema.coded import Coded

# For each offset from a token, the features that the word found there gives to that token.
# Beyond either end of the sentence the word is "".
Templates = dict[int, Callable[[str], list[str]]]


class _Kinds(dict[int, str]):
    """For `str.translate`: X for a capital, x for another letter, d for a digit."""

    def __missing__(self, point: int) -> str:
        c = chr(point)
        self[point] = "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c
        return self[point]


_KINDS = _Kinds()


def _shape(word: str) -> str:
    """The runs of capitals, other letters and digits: Xx-d for Boeing-747."""
    return _runs(word.translate(_KINDS))


@lru_cache(maxsize=1024)
def _runs(kinds: str) -> str:
    return "".join(kind for kind, _ in groupby(kinds))


def _own(word: str) -> list[str]:
    lower = word.lower()
    prefixes = "prefix=" + lower[:1], "prefix=" + lower[:2], "prefix=" + lower[:3]
    suffixes = ["suffix=" + lower[-n:] for n in (1, 2, 3, 4)[: len(lower)]]
    return [f"word={lower}", f"shape={_shape(word)}", *prefixes[: len(lower)], *suffixes]


def _neighbour(word: str) -> list[str]:
    return [f"word={word.lower()}", f"shape={_shape(word)}"]


# A token has about a dozen features. This value makes its row about 1 long, which suits C = 1.
_VALUE = 0.25

CURRENT = "window-1"
TEMPLATES: dict[str, Templates] = {"window-1": {-1: _neighbour, 0: _own, 1: _neighbour}}


def token_features(
    tokens: Coded, starts: np.ndarray, templates: str, vocabulary: Sequence[str] | None
) -> tuple[sparse.csr_matrix, tuple[str, ...]]:
    """A row for each token, and the names of the columns.

    Sentences begin at `starts`. Without a vocabulary the columns are all features that occur.
    Features are computed once for each distinct word, and gathered for the tokens.
    """
    coded = tokens.codes + 1
    words = ["", *(unicodedata.normalize("NFC", word) for word in tokens.spellings)]
    lengths = np.diff(starts, append=len(coded))
    before = np.arange(len(coded)) - starts.repeat(lengths)  # tokens in the same sentence
    after = lengths.repeat(lengths) - before - 1

    found = []
    described = cache(lambda describe: _described(words, describe))
    for offset, describe in TEMPLATES[templates].items():
        there = np.roll(coded, -offset) * ((before >= -offset) & (after >= offset))
        features, of_words = described(describe)
        rows = of_words[there]
        occurring = np.flatnonzero(np.bincount(rows.indices, minlength=len(features)))
        found.append((rows, occurring, [f"{offset}:{features[at]}" for at in occurring.tolist()]))

    if vocabulary is None:
        vocabulary = sorted(name for _, _, names in found for name in names)
    columns = dict(zip(vocabulary, range(len(vocabulary)), strict=True))
    moved = []
    for rows, occurring, names in found:
        moved.append(np.zeros(rows.shape[1], np.int32))
        moved[-1][occurring] = np.fromiter(map(columns.get, names, repeat(-1)), np.int32)
    joined = sparse.hstack([rows for rows, _, _ in found], format="csr")
    indices = np.concatenate(moved).take(joined.indices)
    shape = len(coded), len(vocabulary)
    X = sparse.csr_matrix((_VALUE * (indices >= 0), indices.clip(0), joined.indptr), shape=shape)
    X.eliminate_zeros()
    X.sort_indices()
    return X, tuple(vocabulary)


def _described(
    words: list[str], describe: Callable[[str], list[str]]
) -> tuple[tuple[str, ...], sparse.csr_matrix]:
    """The names of the features of these words, and a row of indicators for each word."""
    rows = list(map(describe, words))
    names = Coded.of(chain.from_iterable(rows))
    entries = np.ones(len(names.codes), bool), names.codes, np.cumsum([0, *map(len, rows)])
    return names.spellings, sparse.csr_matrix(entries, shape=(len(words), len(names.spellings)))
