"""The probabilities of letters, when a word's is exp(score)/Z. A class is a word of one letter.

The forward pass leaves each position's probabilities given the past, and the backward pass turns
them into marginals. They run on plain numbers unless one would underflow, and then on logarithms.
"""

from typing import NamedTuple

import numpy as np

from linmc._engine.map_protocol import RowMap, has_sequences

from .compiling import inner, kernel
from .exponential import exp_below
from .lanes import (
    WIDTH,
    add_product,
    fill,
    greatest,
    if_positive,
    load,
    max_sum,
    over,
    padded,
    store,
    times,
    total,
)
from .rows import Rows
from .threads import in_pieces

_TINY = 1e-150  # a product of two numbers above this has all its digits


class Links(NamedTuple):
    """The transitions, in rows of whole lanes. A last row is for the word's start."""

    logs: np.ndarray  # their scores; −inf if forbidden. There are no rows if letters are unlinked
    factors: np.ndarray  # exp(score − top)
    transposed: np.ndarray  # the factors, transposed
    top: float
    well_scaled: bool  # whether all factors are far from underflow
    n_letters: int


def links_of(psi: RowMap, w: np.ndarray) -> Links:
    q = psi.n_labels
    if not (has_sequences(psi) and (psi.transitions or psi.forbidden)):
        nothing = np.zeros((0, padded(q)))
        return Links(nothing, nothing, nothing, 0.0, True, q)
    logs, transposed = np.full((q + 1, padded(q)), -np.inf), np.zeros((q, padded(q)))
    logs[:, :q] = psi.barriers()
    if psi.transitions:
        logs[:q, :q] += w[-q * q :].reshape(q, q)
    top = float(logs.max())
    factors = np.exp(logs - top)
    transposed[:, :q] = factors[:q, :q].T
    return Links(logs, factors, transposed, top, bool(factors[logs > -np.inf].min() > _TINY), q)


def marginals(
    rows: Rows, w: np.ndarray, links: Links, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each letter's probability at each position, and log Z for each word."""
    q, n_words, n_positions = links.n_letters, len(starts) - 1, int(starts[-1])
    table, log_sums = np.empty((n_positions, padded(q))), np.empty(n_words)
    longest = n_positions if n_words <= 1 else int(np.diff(starts).max())

    def run(start: int, stop: int) -> None:
        scratch = messages_for(longest, q)
        _marginals(rows, w, links, starts, start, stop, table, log_sums, scratch)

    in_pieces(run, n_words, n_positions * q * (3 * q + 64))
    return table[:, :q], log_sums


def messages_for(longest: int, n_letters: int) -> np.ndarray:
    """Work arrays for forward-backward: two rows for each position, and two more."""
    return np.zeros((2, longest + 1, padded(n_letters)))


@kernel
def _marginals(
    rows: Rows,
    w: np.ndarray,
    links: Links,
    starts: np.ndarray,
    start: int,
    stop: int,
    table: np.ndarray,
    log_sums: np.ndarray,
    scratch: np.ndarray,
) -> None:
    for i in range(start, stop):
        for place in range(starts[i], starts[i + 1]):
            rows.score_all(place, w, table[place])
        log_sums[i] = normalise(table[starts[i] : starts[i + 1]], links, 0.0, scratch[0], scratch)


@inner
def normalise(
    table: np.ndarray, links: Links, cost: float, pairs: np.ndarray, scratch: np.ndarray
) -> float:
    """Turn one word's scores into marginals, and add cost × those of `pairs`. Returns log Z.

    The rest of each row's last lanes becomes 0.
    """
    found = 0.0
    if not len(links.logs) or not len(table):
        for s in range(len(table)):
            found += _softmax(table[s], links.n_letters, table[s])
        return found
    found = _forward(table, links, scratch[0], scratch[1]) if links.well_scaled else np.nan
    if not np.isnan(found):
        _backward(table, links, cost, pairs, scratch[0], scratch[1])
        return found
    return _in_logarithms(table, links, cost, pairs, scratch[0], scratch[1])


@inner
def _forward(table: np.ndarray, links: Links, arriving: np.ndarray, past: np.ndarray) -> float:
    """log Z, or NaN on underflow. `past` has the probabilities given the positions so far."""
    q, found, growth, lost = links.n_letters, 0.0, 1.0, fill(0.0)
    for j in range(0, q, WIDTH):
        store(arriving, j, load(links.factors[q], j))
    for s in range(len(table)):
        found += links.top + _exponentiate(table[s], q, past[s])
        for j in range(0, q, WIDTH):
            reached = load(arriving[s], j)
            here = times(load(past[s], j), reached)
            lost = max_sum(lost, if_positive(reached, fill(_TINY)), times(here, fill(-1.0)))
            store(past[s], j, here)
        growth *= _to_shares(past[s], q)
        if not _TINY < growth < 1 / _TINY:
            found, growth = found + np.log(growth), 1.0
        if s + 1 < len(table):
            _product(past[s], q, links.factors, arriving[s + 1])
    return np.nan if greatest(lost) > 0 else found + np.log(growth)


@inner
def _backward(
    table: np.ndarray,
    links: Links,
    cost: float,
    pairs: np.ndarray,
    arriving: np.ndarray,
    past: np.ndarray,
) -> None:
    q, last = links.n_letters, len(table) - 1
    for j in range(0, q, WIDTH):
        store(table[last], j, load(past[last], j))
    for s in range(last - 1, -1, -1):
        ratios = arriving[s + 1]
        for j in range(0, q, WIDTH):
            reached = load(ratios, j)
            store(ratios, j, if_positive(reached, over(load(table[s + 1], j), reached)))
        _product(ratios, q, links.transposed, table[s])
        for j in range(0, q, WIDTH):
            store(table[s], j, times(load(table[s], j), load(past[s], j)))
    for i in range(q if cost else 0):
        for j in range(0, q, WIDTH):
            sums, at = fill(0.0), i * pairs.shape[1] + j
            for s in range(last):
                sums = add_product(sums, fill(past[s, i]), load(arriving[s + 1], j))
            sums = times(sums, load(links.factors, at))
            store(pairs, at, add_product(load(pairs, at), fill(cost), sums))


@inner
def _in_logarithms(
    table: np.ndarray,
    links: Links,
    cost: float,
    pairs: np.ndarray,
    arriving: np.ndarray,
    past: np.ndarray,
) -> float:
    q, found, spare = links.n_letters, 0.0, past[len(table)]
    for s in range(len(table)):
        for j in range(q):
            before = _reaching(past[s - 1], links, j, spare) if s else links.logs[q, j]
            past[s, j] = table[s, j] + before
        growth = _softmax(past[s], q, table[s])
        found += growth
        for j in range(q):
            past[s, j] -= growth
    for s in range(len(table) - 2, -1, -1):
        for i in range(q):
            table[s, i] = 0.0
        for j in range(q):
            if table[s + 1, j] > 0:
                _reaching(past[s], links, j, spare)
                for i in range(q):
                    table[s, i] += table[s + 1, j] * spare[i]
                    if cost:
                        pairs[i, j] += cost * table[s + 1, j] * spare[i]
    return found


@inner
def _reaching(past: np.ndarray, links: Links, letter: int, sources: np.ndarray) -> float:
    """The logarithm of the mass that reaches this letter; `sources` gets each letter's share."""
    reached = False
    for i in range(links.n_letters):
        sources[i] = past[i] + links.logs[i, letter]
        reached |= sources[i] > -np.inf
    return _softmax(sources, links.n_letters, sources) if reached else -np.inf


@inner
def _softmax(scores: np.ndarray, n: int, out: np.ndarray) -> float:
    """Also returns log Σ exp(score)."""
    return _exponentiate(scores, n, out) + np.log(_to_shares(out, n))


@inner
def _exponentiate(scores: np.ndarray, n: int, out: np.ndarray) -> float:
    """exp(score − the greatest), which it returns. The rest of the last lanes becomes 0."""
    for j in range(n, len(scores)):
        scores[j] = -np.inf
    best = fill(-np.inf)
    for j in range(0, n, WIDTH):
        best = max_sum(best, load(scores, j), fill(0.0))
    top = greatest(best)
    for j in range(0, n, WIDTH):
        store(out, j, exp_below(load(scores, j), fill(top)))
    return top


@inner
def _to_shares(values: np.ndarray, n: int) -> float:
    """Divide them by their sum, which it returns."""
    sums = fill(0.0)
    for j in range(0, n, WIDTH):
        sums = add_product(sums, fill(1.0), load(values, j))
    whole = total(sums)
    for j in range(0, n, WIDTH):
        store(values, j, times(fill(1 / whole), load(values, j)))
    return whole


@inner
def _product(vector: np.ndarray, n: int, matrix: np.ndarray, out: np.ndarray) -> None:
    for j in range(0, n, WIDTH):
        sums = fill(0.0)
        for i in range(n):
            sums = add_product(sums, fill(vector[i]), load(matrix[i], j))
        store(out, j, sums)
