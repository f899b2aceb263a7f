"""Exact decoding by branch and bound, for the maps whose score is no sum along the chain.

The arguments and results are those of `_decoding`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from linmc._engine import BUDGET, SURE_BITS, TIED
from linmc._engine.jax import argmax, pick


class _Node(NamedTuple):
    depth: Array
    word: Array  # read up to `depth`
    bounds: Array  # for each depth, the letters not yet tried there
    best: Array
    value: Array
    n_extended: Array


def _branch_and_bound(
    bounds: Callable[[Array, Array], Array], against: Array, size: Array
) -> Array:
    """Depth-first search, most promising letter first.

    `bounds(word, depth)` bounds from above the score of `word[:depth]` followed by each letter,
    and is exact at the last position. Its terms have about this `size` in all: if their rounding
    broke ties, every tied word would be visited.
    """
    position, last, slack = jnp.arange(len(against)), (against != -1).sum() - 1, TIED * size

    def step(node: _Node) -> _Node:
        letter, bound = argmax(node.bounds[node.depth]), node.bounds[node.depth].max()
        word = node.word.at[node.depth].set(letter)
        read = position <= node.depth
        differs = read & (word != node.best)
        earlier = ~differs.any() | (word < node.best)[differs.argmax()]
        close = (bound >= node.value - slack) & (bound > -jnp.inf)
        worthy = close & (earlier | (bound > node.value + slack))
        found = worthy & (node.depth == last) & (read & (word != against)).any()
        descend = worthy & (node.depth < last)
        untried = node.bounds.at[node.depth, letter].set(-jnp.inf)
        return _Node(
            depth=node.depth + descend - ~close,
            word=word,
            bounds=untried.at[node.depth + 1].set(bounds(word, node.depth + 1)),
            best=jnp.where(found, word, node.best),
            value=jnp.where(found, bound, node.value),
            n_extended=node.n_extended + descend,
        )

    blank, never = jnp.zeros_like(against), jnp.array(-jnp.inf, size.dtype)
    table = jnp.tile(bounds(blank, jnp.int32(0)), (len(against) + 1, 1))
    sure = (last + 1) * math.log2(table.shape[1]) <= SURE_BITS
    most = jnp.where(sure, 2**SURE_BITS, BUDGET // (last + 1))
    root = _Node(jnp.minimum(last, 0), blank, table, blank, never, jnp.int32(0))
    end = lax.while_loop(lambda node: (node.depth >= 0) & (node.n_extended <= most), step, root)
    return jnp.where(end.depth < 0, end.best, -1)


def with_presence(table: Array, pairs: Array, against: Array) -> Array:
    """A pair counts once, however often it occurs.

    A word earns no more than if each good pair counted every time, and each bad pair only at one
    place, where its letters score best: that is a chain, and nearly exact. Nor does an ending earn
    more than its best letters with all the good pairs not yet used, which helps on few letters.
    """
    real, position, q = against != -1, jnp.arange(len(table)), len(pairs)
    tops, allowed = jnp.where(real, table.max(axis=1), 0), pairs > -jnp.inf
    table, gains = table - tops[:, None], jnp.maximum(pairs, 0)
    fits = jnp.roll(table, 1, axis=0).T[:, None] + table.T
    places = argmax(jnp.where(real & (position > 0), fits, -jnp.inf))

    def back(later: Array, at: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        here, next_place, goes_on = at
        onward = (jnp.where((places == next_place) | ~allowed, pairs, gains) + later).max(axis=1)
        onward = jnp.where(goes_on, onward, 0)
        return here + onward, onward

    along = table, position + 1, jnp.append(real[1:], False)
    onward = lax.scan(back, jnp.zeros_like(table[0]), along, reverse=True)[1]

    def bounds(word: Array, depth: Array) -> Array:
        read, last = position < depth, word[depth - 1]
        used = jnp.zeros((q, q), bool).at[word[:-1], word[1:]].max(read[1:])
        so_far = jnp.where(read, pick(table, word), 0).sum() + jnp.where(used, pairs, 0).sum()
        step = jnp.where(used[last] | (depth == 0), 0, pairs[last])
        # A bad pair that is paid for already would be charged again at its place.
        refunds = jnp.where((places > depth) & allowed, gains - pairs, 0)
        refund = jnp.where(used, refunds, 0).sum() + jnp.where(step < 0, refunds[last], 0)
        spare = jnp.where(used, 0, gains).sum()
        return so_far + step + table[depth] + jnp.minimum(onward[depth] + refund, spare)

    size = abs(tops).sum() + real.sum() * jnp.where(allowed, abs(pairs), 0).max()
    return _branch_and_bound(bounds, against, size)


def with_averages(table: Array, bonus: Array, against: Array) -> Array:
    """Each letter earns the mean of its scores.

    No letter's mean can beat the one it would reach with a free pick of the positions left.
    """

    position, letter = jnp.arange(len(table)), jnp.arange(table.shape[1])
    left = (position > position[:, None]) & (against != -1)
    ranked = -jnp.sort(jnp.where(left[..., None], -table, jnp.inf), axis=1)
    picks = jnp.pad(ranked.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))  # depth × taken × letter
    bonus_left = jnp.where(left, bonus.max(axis=1), 0).sum(axis=1)

    def bounds(word: Array, depth: Array) -> Array:
        chosen = (word[:, None] == letter) & (position < depth)[:, None]
        sums = jnp.where(chosen, table, 0).sum(axis=0) + picks[depth]
        counts = chosen.sum(axis=0) + jnp.arange(len(table) + 1)[:, None]
        passed_over = (sums / jnp.maximum(counts, 1)).max(axis=0)
        given_this = ((sums + table[depth]) / (counts + 1)).max(axis=0)
        means = jnp.where(letter[:, None] == letter, given_this, passed_over).sum(axis=1)
        extra = jnp.where(chosen, bonus, 0).sum() + bonus[depth] + bonus_left[depth]
        return (means + extra).astype(table.dtype)

    size = jnp.where(against != -1, (abs(table) + bonus).max(axis=1), 0).sum()
    return _branch_and_bound(bounds, against, size)
