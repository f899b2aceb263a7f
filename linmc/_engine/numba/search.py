"""The word maps whose score is no sum along the chain. `linmc.maps._search` explains the bounds."""

import numpy as np

from linmc._engine.search_limits import BUDGET, BUDGET_SPENT, SURE_BITS, TIED

from .compiling import inner, with_methods
from .structures import Chain, Scratch, first_max, no_rival


@with_methods
class Presence(Chain):
    """`Words` whose pairs count once."""

    def pair(self, word: np.ndarray, s: int) -> int:
        for r in range(1, s):
            if word[r] == word[s] and word[r - 1] == word[s - 1]:
                return 0
        return self.pairs + word[s - 1] * self.rows.n_labels + word[s] if s else 0

    def best(self, i: int, w: np.ndarray, loss: float, rival: bool, scratch: Scratch) -> float:
        (start, t), q, scores = self.span(i), self.rows.n_labels, scratch.search[1]
        truth, steps, places = self.y[start : start + t], w[self.pairs :], scratch.by_pair[0]
        size = steepest = scratch.leaving[0] = 0.0
        for s in range(t):
            self.rows.score_all(start + s, w, scratch.table[s])
            for a in range(q):
                scores[s, a] = scratch.table[s, a] + loss * (a != truth[s])
                scores[s, a] += self.barrier(-1, a) if s == 0 else 0.0
            top = scores[s, first_max(scores[s], q)]
            size += abs(top)
            for a in range(q):
                scores[s, a] -= top
        for a in range(q):
            for b in range(q):
                place, top, step = 0, -np.inf, steps[a * q + b]
                for s in range(1, t if step < 0 else 0):
                    fit = scores[s - 1, a] + scores[s, b]
                    place, top = s if fit > top else place, max(fit, top)
                places[a * q + b], steepest = place, max(steepest, abs(step))
                scratch.leaving[0] += max(step, 0.0)  # all good pairs together
        for s in range(t - 1, -1, -1):  # `endings` leave out their own position
            for a in range(q):
                top = -np.inf if s + 1 < t else 0.0
                for b in range(q if s + 1 < t else 0):
                    step = steps[a * q + b]
                    step = (step if places[a * q + b] == s + 1 else max(step, 0.0)) + scores[
                        s + 1, b
                    ]
                    top = max(top, step + self.barrier(a, b) + scratch.endings[s + 1, b])
                scratch.endings[s, a] = top
        found = _branch_and_bound(self, w, loss, truth, rival, size + t * steepest, scratch)
        return self.value(start, w, loss, scratch.word[:t], scratch) if found > -np.inf else found

    def barrier(self, before: int, after: int) -> float:
        return self.barriers[before, after] if len(self.barriers) else 0.0

    def extend(
        self, w: np.ndarray, loss: float, truth: np.ndarray, depth: int, scratch: Scratch
    ) -> None:
        """Bound the score of `scratch.trial[:depth]` followed by each letter."""
        q = self.rows.n_labels
        word = scratch.trial
        steps = w[self.pairs :]
        scores = scratch.search[1]
        places, used = scratch.by_pair[0], scratch.by_pair[1]
        so_far, refund, spare = 0.0, 0.0, scratch.leaving[0]
        for s in range(depth):
            so_far, at = so_far + scores[s, word[s]], word[s - 1] * q + word[s]
            if s and not used[at]:
                used[at], so_far, spare = 1, so_far + steps[at], spare - max(steps[at], 0.0)
                refund -= steps[at] if places[at] > depth else 0.0
        for b in range(q):
            here, onward = scores[depth, b], scratch.endings[depth, b] + refund
            at = word[depth - 1] * q + b
            if depth and not used[at]:
                here += steps[at] + self.barrier(word[depth - 1], b)
                onward -= steps[at] if places[at] > depth else 0.0
            scratch.search[0, depth, b] = so_far + here + min(onward, max(spare, 0.0))
        for s in range(1, depth):
            used[word[s - 1] * q + word[s]] = 0


@with_methods
class Averages(Chain):
    """`AveragedWords`, which have no pairs."""

    def share(self, word: np.ndarray, s: int) -> float:
        peers = 0
        for letter in word:
            peers += letter == word[s]
        return 1 / (self.rows.n_labels * peers)

    def pair(self, word: np.ndarray, s: int) -> int:
        return 0

    def best(self, i: int, w: np.ndarray, loss: float, rival: bool, scratch: Scratch) -> float:
        (start, t), q, scores = self.span(i), self.rows.n_labels, scratch.search[1]
        truth, size = self.y[start : start + t], 0.0
        for s in range(t):
            self.rows.score_all(start + s, w, scratch.table[s])
            top = 0.0
            for a in range(q):
                scores[s, a] = scratch.table[s, a] / q
                top = max(top, abs(scores[s, a]))
            size += top + loss
        if q == 2:
            found = _by_count(loss, truth, rival, size, scratch)
        else:
            found = _branch_and_bound(self, w, loss, truth, rival, size, scratch)
        return self.value(start, w, loss, scratch.word[:t], scratch) if found > -np.inf else np.nan

    def extend(
        self, w: np.ndarray, loss: float, truth: np.ndarray, depth: int, scratch: Scratch
    ) -> None:
        word, bounds, t = scratch.trial, scratch.search[0, depth], len(truth)
        rest = loss * (t - depth - 1)
        for a in range(self.rows.n_labels):
            scores, total, count = scratch.search[1, :t, a], 0.0, 0
            for s in range(depth):
                if word[s] == a:
                    total, count, rest = total + scores[s], count + 1, rest + loss * (a != truth[s])
            passed_over = _best_mean(total, count, scores[depth + 1 :])
            given_this = _best_mean(total + scores[depth], count + 1, scores[depth + 1 :])
            bounds[a] = given_this - passed_over + loss * (a != truth[depth])
            rest += passed_over
        for a in range(self.rows.n_labels):
            bounds[a] += rest


@inner
def _best_mean(total: float, count: int, offered: np.ndarray) -> float:
    """Of `count` numbers with this total, and any of those offered. The mean of none is 0."""
    mean, best = total / max(count, 1), -np.inf
    while mean > best:  # Dinkelbach's method
        best, more, n_more = mean, 0.0, 0
        for score in offered:
            if score > best:
                more, n_more = more + score, n_more + 1
        mean = (total + more) / max(count + n_more, 1)
    return best


@inner
def _order(a: np.ndarray, b: np.ndarray, n: int) -> int:
    """Negative if the first n letters of a come before those of b in a dictionary; 0 if equal."""
    for s in range(n):
        if a[s] != b[s]:
            return a[s] - b[s]
    return 0


@inner
def _is_worthy(bound: float, value: float, slack: float, n: int, scratch: Scratch) -> bool:
    """Whether a word that begins with n letters of the trial may be better than the one in hand."""
    tied = bound >= value - slack
    return bound > value + slack or (tied and _order(scratch.trial, scratch.word, n) <= 0)


@inner
def _branch_and_bound(
    structure: Presence | Averages,
    w: np.ndarray,
    loss: float,
    truth: np.ndarray,
    rival: bool,
    size: float,
    scratch: Scratch,
) -> float:
    """Put the best word in `scratch.word`. Returns −inf if there is none, or NaN on overflow."""
    t, q, word, bounds = len(truth), structure.rows.n_labels, scratch.trial, scratch.search[0]
    left = 2**SURE_BITS if t * np.log2(q) <= SURE_BITS else BUDGET // t
    depth, value, slack, fresh = 0, no_rival(truth, scratch), TIED * size, True
    while depth >= 0:
        if fresh:
            structure.extend(w, loss, truth, depth, scratch)
        word[depth] = letter = first_max(bounds[depth], q)
        bound, bounds[depth, letter], fresh = bounds[depth, letter], -np.inf, False
        if not (bound >= value - slack and bound > -np.inf):
            depth -= 1
        elif not _is_worthy(bound, value, slack, depth + 1, scratch):
            continue
        elif depth + 1 < t:
            depth, left, fresh = depth + 1, left - 1, True
            if left < 0:
                raise ValueError(BUDGET_SPENT)
        elif not rival or _order(word, truth, t):
            value = bound
            for s in range(t):
                scratch.word[s] = word[s]
    return value if slack < np.inf else np.nan


@inner
def _by_count(loss: float, truth: np.ndarray, rival: bool, size: float, scratch: Scratch) -> float:
    """Two letters: for each count of ones, the positions that gain most, the later among equals."""
    t, word, scores, gains = len(truth), scratch.trial, scratch.search[1], scratch.leaving
    value, order = no_rival(truth, scratch), scratch.search[0, :, 0]
    for s in range(t):
        order[s] = s
    for ones in range(t + 1):
        total = 0.0
        for s in range(t):
            as_zero = scores[s, 0] / max(t - ones, 1) + loss * truth[s]
            gains[s] = scores[s, 1] / max(ones, 1) + loss * (1 - truth[s]) - as_zero
            total += as_zero
        for rank in range(1, t):  # insertion sort, since the order changes little with the count
            s, to = int(order[rank]), rank
            while to and (gains[int(order[to - 1])], int(order[to - 1])) < (gains[s], s):
                order[to], to = order[to - 1], to - 1
            order[to] = s
        for rank in range(t):
            word[int(order[rank])] = rank < ones
        if rival and not _order(word, truth, t):  # the next best swaps the two at the cut
            if ones == 0 or ones == t:
                continue
            word[int(order[ones - 1])], word[int(order[ones])] = 0, 1
        for s in range(t):
            total += gains[s] if word[s] else 0.0
        if _is_worthy(total, value, TIED * size, t, scratch):
            value = total
            for s in range(t):
                scratch.word[s] = word[s]
    return value
