"""Exact decoders that need no search.

Each takes the scores of one word's letters (position × letter) and a word to avoid, which is −1
beyond the end and need not be a real word. Each returns the best other word, the first in
dictionary order among equals.
"""

from functools import reduce

import jax.numpy as jnp
from jax import Array, lax

from linmc._engine.jax import argmax, pick

_UNROLLED = 32  # up to this many letters, a maximum written out term by term is the quickest


def by_position(table: Array, against: Array) -> Array:
    """Without transitions: the best letters, or the cheapest change to one of them."""
    real, position, best = against != -1, jnp.arange(len(table)), argmax(table)
    others = jnp.where(jnp.arange(table.shape[1]) == best[:, None], -jnp.inf, table)
    second = argmax(others)
    regret = jnp.where(real, table.max(axis=1) - others.max(axis=1), jnp.inf)
    # A lower letter should come as early as it can, and a higher one as late.
    priority = jnp.where(second < best, 2 * len(position) - position, position)
    changed = argmax(jnp.where(regret == regret.min(), priority, -1))
    avoid = ((best == against) | ~real).all()
    return jnp.where(avoid & (position == changed), second, best)


def best_endings(table: Array, pairs: Array, real: Array) -> Array:
    """Viterbi's table: the best score of an ending, by its first position and letter."""

    def step(later: Array, at: tuple[Array, Array]) -> tuple[Array, Array]:
        here, goes_on = at
        if len(pairs) > _UNROLLED:
            onward = (columns + later[:, None]).max(axis=0)
        else:
            options = (column + later[j] for j, column in enumerate(columns))
            onward = reduce(lambda a, b: jnp.where(a > b, a, b), options)
        ending = here + jnp.where(goes_on, onward, 0)
        return ending, ending

    # The barrier makes the transposition real, so that the steps read along rows.
    columns = lax.optimization_barrier(pairs.T.ravel()).reshape(pairs.shape)
    goes_on = jnp.append(real[1:], False)
    return lax.scan(step, jnp.zeros_like(table[0]), (table, goes_on), reverse=True)[1]


def viterbi(table: Array, pairs: Array, against: Array) -> Array:
    """With counted transitions: Viterbi's algorithm, in its 2-best form.

    A rival follows `against` for a while and then leaves it, after which it is free. So only
    the letters of `against` need a second entry: their best ending that still leaves.
    Endings are scored backwards and read forwards, which puts ties in dictionary order.
    """
    letters, free = jnp.arange(len(pairs)), best_endings(table, pairs, against != -1)
    steps, onward = pairs.at[against[:-1]].get(mode="clip"), against[1:, None]
    leave = jnp.where((onward == letters) | (onward == -1), -jnp.inf, steps + free[1:]).max(axis=1)
    stay = jnp.where(against[1:] >= 0, pick(steps, against[1:]), -jnp.inf)

    def back(later: Array, at: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        own, leave, stay = at
        ending = own + jnp.maximum(leave, stay + later)
        return ending, ending

    never, own = jnp.array(-jnp.inf, table.dtype), pick(table, against)
    leaving = jnp.append(lax.scan(back, never, (own[:-1], leave, stay), reverse=True)[1], never)
    after = jnp.vstack([pairs, jnp.zeros_like(pairs[0])])  # the last row is for the word's start

    def read(state: Array, at: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        (last, following), (free, leaving, avoided) = state, at
        endings = jnp.where((following > 0) & (avoided == letters), leaving, free)
        letter = argmax(after.at[last].get(mode="clip") + endings)
        return jnp.stack([letter, following * (letter == avoided)]), letter

    return lax.scan(read, jnp.array([len(pairs), 1], jnp.int32), (free, leaving, against))[1]


def by_count(table: Array, bonus: Array, against: Array) -> Array:
    """Averaged words of two letters: for each count s of ones, the s positions that gain most."""
    real, position = against != -1, jnp.arange(len(table), dtype=jnp.int32)
    length, ones = real.sum(), jnp.arange(len(table) + 1)[:, None]
    as_zero = table[:, 0] / jnp.maximum(length - ones, 1) + bonus[:, 0]
    as_one = table[:, 1] / jnp.maximum(ones, 1) + bonus[:, 1]
    cost = jnp.where(real, as_zero - as_one, jnp.inf)
    later_first = jnp.broadcast_to(-position, cost.shape)
    order = -lax.sort((cost, later_first), num_keys=2)[1]
    last_in = pick(order, ones[:, 0] - 1)[:, None]
    first_out = pick(order, ones[:, 0])[:, None]
    edge = pick(cost, last_in[:, 0])[:, None]
    words = (ones > 0) & ((cost < edge) | ((cost == edge) & (position >= last_in)))
    # The next best word with the same count swaps the two positions at the cut.
    avoid = ((words == against) | ~real).all(axis=1, keepdims=True)
    words ^= avoid & ((position == last_in) | (position == first_out))
    possible = jnp.where(avoid, (ones > 0) & (ones < length), ones <= length)[:, 0]
    values = jnp.where(real, jnp.where(words, as_one, as_zero), 0).sum(axis=1)
    values = jnp.where(possible, values, -jnp.inf)

    def narrow(tied: Array, letters: Array) -> tuple[Array, None]:
        return jnp.where((tied & ~letters).any(), tied & ~letters, tied), None

    first = lax.scan(narrow, values == values.max(), words.T)[0]
    return words[first.argmax()].astype(jnp.int32)
