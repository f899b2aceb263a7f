"""The built-in maps, one example at a time. A class is a word of one letter.

Each structure can find the best word, give the values of some words, and add their atoms. `words`
holds them one after another. A value is a word's score less the true one's, plus `loss` × Δ.
"""

from typing import NamedTuple, Protocol

import numpy as np

from .compiling import inner, with_methods
from .lanes import WIDTH, add_product, fill, greatest, load, load_some, max_sum, padded
from .rows import Rows

_ROUNDING = 4 * np.finfo(float).eps


class Scratch(NamedTuple):
    """Work arrays for one example. Each thread has its own."""

    table: np.ndarray  # position × letter: the scores, or NaN where they are not known yet
    endings: np.ndarray  # the same for Viterbi's algorithm; −inf beyond the last letter
    leaving: np.ndarray  # by position
    sums: np.ndarray  # by letter; zeros between uses
    word: np.ndarray
    search: np.ndarray  # two more tables, if the map needs a search
    trial: np.ndarray  # the word that it is building
    by_pair: np.ndarray  # two integers for each pair of letters; the second is 0 between uses


def scratch_for(longest: int, n_labels: int, searching: bool = False) -> Scratch:
    shape, (word, trial) = (longest, padded(n_labels)), np.zeros((2, longest), np.int32)
    plain = np.empty(shape), np.full(shape, -np.inf), np.empty(longest), np.zeros(n_labels), word
    by_pair = np.zeros((2 * searching, n_labels * n_labels), np.int32)
    return Scratch(*plain, np.empty((2 * searching, *shape)), trial, by_pair)


class Structure(Protocol):
    @property
    def rows(self) -> Rows: ...

    def span(self, i: int) -> tuple[int, int]:
        """Where example i starts, and its length."""

    def best(self, i: int, w: np.ndarray, loss: float, rival: bool, scratch: Scratch) -> float:
        """Put the best word, or the best `rival`, in `scratch.word`. Returns its value."""

    def values(
        self,
        i: int,
        w: np.ndarray,
        loss: float,
        words: np.ndarray,
        out: np.ndarray,
        scratch: Scratch,
    ) -> None: ...

    def add_atoms(
        self, i: int, w: np.ndarray, words: np.ndarray, amounts: np.ndarray, scratch: Scratch
    ) -> None: ...


@with_methods
class Classes(NamedTuple):
    """`Multivector` and `Explicit`."""

    rows: Rows
    y: np.ndarray

    def span(self, i: int) -> tuple[int, int]:
        return i, 1

    def best(self, i: int, w: np.ndarray, loss: float, rival: bool, scratch: Scratch) -> float:
        scores, truth = scratch.table[0], self.y[i]
        self.rows.score_all(i, w, scores)
        own = scores[truth]
        scores[truth] = -np.inf if rival else own - loss
        found = first_max(scores, self.rows.n_labels)
        scratch.word[0] = found + (rival and found == truth)  # every score may have overflowed
        return scores[found] - own + loss

    def values(
        self,
        i: int,
        w: np.ndarray,
        loss: float,
        words: np.ndarray,
        out: np.ndarray,
        scratch: Scratch,
    ) -> None:
        truth = self.y[i]
        own = self.rows.score(i, w, truth)
        for j in range(len(out)):
            out[j] = 0.0 if words[j] == truth else self.rows.score(i, w, words[j]) - own + loss

    def add_atoms(
        self, i: int, w: np.ndarray, words: np.ndarray, amounts: np.ndarray, scratch: Scratch
    ) -> None:
        truth, own = self.y[i], 0.0
        for j in range(len(amounts)):
            if amounts[j] != 0 and words[j] != truth:
                self.rows.add(i, w, words[j], -amounts[j])
                own += amounts[j]
        if own != 0:
            self.rows.add(i, w, truth, own)


@with_methods
class Chain(NamedTuple):
    """`Words` with counted transitions, or none."""

    rows: Rows
    y: np.ndarray
    starts: np.ndarray
    pairs: int  # where the weights of the transitions begin; 0 if there are none
    barriers: np.ndarray  # those of the map, in rows of whole lanes; no rows if it has none

    def span(self, i: int) -> tuple[int, int]:
        return self.starts[i], self.starts[i + 1] - self.starts[i]

    def share(self, word: np.ndarray, s: int) -> float:
        """The factor by which image s enters its letter's row."""
        return 1.0

    def pair(self, word: np.ndarray, s: int) -> int:
        """The index of the weight of the pair that ends at s; 0 if it does not count."""
        return self.pairs + word[s - 1] * self.rows.n_labels + word[s] if s and self.pairs else 0

    def best(self, i: int, w: np.ndarray, loss: float, rival: bool, scratch: Scratch) -> float:
        (start, t), q = self.span(i), self.rows.n_labels
        truth = self.y[start : start + t]
        for s in range(t):
            self.rows.score_all(start + s, w, scratch.table[s])
        for s in range(t - 1, -1, -1):
            for letter in range(q):
                onward = self.onward(w, letter, scratch.endings[s + 1]) if s + 1 < t else 0.0
                bonus = 0.0 if letter == truth[s] else loss
                scratch.endings[s, letter] = scratch.table[s, letter] + bonus + onward
        if rival:
            self.bar_truth(w, truth, scratch)
        following = rival
        for s in range(t):
            endings, free = scratch.endings[s], scratch.endings[s, truth[s]]
            if following:
                endings[truth[s]] = scratch.leaving[s]
            scratch.word[s], top = self.next_letter(w, scratch.word[s - 1] if s else -1, endings)
            if top == -np.inf and len(self.barriers):
                return no_rival(truth, scratch)
            endings[truth[s]], following = free, following and scratch.word[s] == truth[s]
        return self.value(start, w, loss, scratch.word[:t], scratch)

    def onward(self, w: np.ndarray, letter: int, endings: np.ndarray) -> float:
        """The best score of what follows this letter."""
        q, best = self.rows.n_labels, fill(-np.inf)
        at, n_pairs = self.pairs + letter * q, q * (self.pairs > 0)
        for j in range(0, q, WIDTH):
            steps = load_some(w, at + j, n_pairs - j)
            if len(self.barriers):
                steps = add_product(steps, load(self.barriers[letter], j), fill(1.0))
            best = max_sum(best, steps, load(endings, j))
        return greatest(best)

    def bar_truth(self, w: np.ndarray, truth: np.ndarray, scratch: Scratch) -> None:
        """The 2-best form: for each true letter, its best ending that still leaves the truth."""
        scratch.leaving[len(truth) - 1] = -np.inf
        for s in range(len(truth) - 2, -1, -1):
            endings, free = scratch.endings[s + 1], scratch.endings[s + 1, truth[s + 1]]
            endings[truth[s + 1]] = scratch.leaving[s + 1]
            scratch.leaving[s] = scratch.table[s, truth[s]] + self.onward(w, truth[s], endings)
            endings[truth[s + 1]] = free

    def next_letter(self, w: np.ndarray, last: int, endings: np.ndarray) -> tuple[int, float]:
        """Endings are scored backwards and read forwards, which puts ties in dictionary order."""
        q, found, top = self.rows.n_labels, 0, -np.inf
        steps, linked = w[self.pairs + max(last, 0) * q :], last >= 0 and self.pairs > 0
        for letter in range(q):
            score = endings[letter] + (steps[letter] if linked else 0.0)
            if score > top and not (len(self.barriers) and self.barriers[last, letter] < 0):
                found, top = letter, score
        return found, top

    def value(
        self, start: int, w: np.ndarray, loss: float, word: np.ndarray, scratch: Scratch
    ) -> float:
        """Only the positions that differ from the truth are scored, and each score is kept."""
        truth, found, size, distance = self.y[start : start + len(word)], 0.0, 0.0, 0
        for s in range(len(word)):
            their_share, our_share = self.share(word, s), self.share(truth, s)
            if word[s] != truth[s] or their_share != our_share:
                scores = scratch.table[s]
                for letter in (word[s], truth[s]):
                    if np.isnan(scores[letter]):
                        scores[letter] = self.rows.score(start + s, w, letter)
                theirs, ours = their_share * scores[word[s]], our_share * scores[truth[s]]
                found, size = found + (theirs - ours), size + abs(theirs) + abs(ours)
                distance += word[s] != truth[s]
            a, b = self.pair(word, s), self.pair(truth, s)
            if a != b:
                theirs, ours = w[a] if a else 0.0, w[b] if b else 0.0
                found, size = found + (theirs - ours), size + abs(theirs) + abs(ours)
        # Two words may have one Ψ, with their terms in another order. Rounding is no lead.
        return (0.0 if abs(found) <= _ROUNDING * size < np.inf else found) + loss * distance

    def values(
        self,
        i: int,
        w: np.ndarray,
        loss: float,
        words: np.ndarray,
        out: np.ndarray,
        scratch: Scratch,
    ) -> None:
        start, t = self.span(i)
        for j in range(len(out)):
            for s in range(t):
                scratch.table[s, words[j * t + s]] = scratch.table[s, self.y[start + s]] = np.nan
        for j in range(len(out)):
            out[j] = self.value(start, w, loss, words[j * t : (j + 1) * t], scratch)

    def add_atoms(
        self, i: int, w: np.ndarray, words: np.ndarray, amounts: np.ndarray, scratch: Scratch
    ) -> None:
        (start, t), sums = self.span(i), scratch.sums
        truth = self.y[start : start + t]
        for s in range(t):
            own, our_share, ours = 0.0, self.share(truth, s), self.pair(truth, s)
            for j in range(len(amounts)):
                word, amount = words[j * t : (j + 1) * t], amounts[j]
                if amount == 0:
                    continue
                their_share, theirs = self.share(word, s), self.pair(word, s)
                if word[s] != truth[s] or their_share != our_share:
                    sums[word[s]] += amount * their_share
                    own += amount * our_share
                if theirs and theirs != ours:
                    w[theirs] -= amount
                if ours and theirs != ours:
                    w[ours] += amount
            if own != 0:
                self.rows.add(start + s, w, truth[s], own)
            for j in range(len(amounts)):
                letter = words[j * t + s]
                if sums[letter] != 0:
                    self.rows.add(start + s, w, letter, -sums[letter])
                    sums[letter] = 0


@inner
def no_rival(truth: np.ndarray, scratch: Scratch) -> float:
    for s in range(len(truth)):
        scratch.word[s] = truth[s]
    return -np.inf


@inner
def first_max(values: np.ndarray, n: int) -> int:
    """The lowest argmax of the first n values."""
    found, top = 0, values[0]
    for j in range(1, n):
        if values[j] > top:
            found, top = j, values[j]
    return found
