"""Exact decoders that need no search.

Each takes the scores of the letters (example × position × letter) and a word to avoid for each
example, which is −1 beyond the word's end and need not be a real word. Each returns the best
other word, the first in dictionary order among equals.
"""

from functools import reduce

import jax
import jax.numpy as jnp
from jax import lax

from ._blocks import first_max, pick

_UNROLLED = 32  # up to this many letters, a maximum written out term by term is the quickest


def by_position(table: jax.Array, against: jax.Array) -> jax.Array:
    """Without transitions: the best letters, or the cheapest change to one of them."""
    real, position = against != -1, jnp.arange(table.shape[1])
    best, top = first_max(table)
    second, next_top = first_max(
        jnp.where(jnp.arange(table.shape[2]) == best[..., None], -jnp.inf, table)
    )
    regret = jnp.where(real, top - next_top, jnp.inf)
    cheapest = regret == regret.min(axis=1, keepdims=True)
    # A lower letter should come as early as it can, and a higher one as late.
    priority = jnp.where(second < best, 2 * len(position) - position, position)
    changed = first_max(jnp.where(cheapest, priority, -1))[0]
    avoid = ((best == against) | ~real).all(axis=1)
    return jnp.where(avoid[:, None] & (position == changed[:, None]), second, best)


def best_endings(table: jax.Array, pairs: jax.Array, real: jax.Array) -> jax.Array:
    """Viterbi's table, by position first: the best score of an ending, by its first letter."""

    def step(later: jax.Array, at: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        here, goes_on = at
        if len(pairs) > _UNROLLED:
            onward = (columns + later[:, :, None]).max(axis=1)
        else:
            options = (column + later[:, j, None] for j, column in enumerate(columns))
            onward = reduce(lambda a, b: jnp.where(a > b, a, b), options)
        ending = here + jnp.where(goes_on[:, None], onward, 0)
        return ending, ending

    # The barrier makes the transposition real, so that the steps read along rows.
    columns = lax.optimization_barrier(pairs.T.ravel()).reshape(pairs.shape)
    goes_on = jnp.pad(real.T[1:], ((0, 1), (0, 0)))
    start = jnp.zeros_like(table[:, 0])
    return lax.scan(step, start, (table.swapaxes(0, 1), goes_on), reverse=True)[1]


def viterbi(table: jax.Array, pairs: jax.Array, against: jax.Array) -> jax.Array:
    """With counted transitions: Viterbi's algorithm, in its 2-best form.

    A rival follows `against` for a while and then leaves it, after which it is free. So only
    the letters of `against` need a second entry: their best ending that still leaves.
    Endings are scored backwards and read forwards, which puts ties in dictionary order.
    """
    free = best_endings(table, pairs, against != -1)
    on_path = against.T[..., None] == jnp.arange(len(pairs))
    steps = pairs.at[against.T[:-1]].get(mode="clip")  # from each letter of `against`
    leave = jnp.where(on_path[1:] | (against.T[1:, :, None] == -1), -jnp.inf, steps + free[1:])
    stay = jnp.where(against.T[1:] >= 0, pick(steps, against.T[1:]), -jnp.inf)
    own = pick(table, against).T

    def back(later: jax.Array, at: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        own, leave, stay = at
        ending = own + jnp.maximum(leave, stay + later)
        return ending, ending

    never = jnp.full_like(own[0], -jnp.inf)
    leaving = lax.scan(back, never, (own[:-1], leave.max(axis=2), stay), reverse=True)[1]
    leaving = jnp.concatenate([leaving, never[None]])
    # The row of zeros stands for the start of the word.
    after = jnp.concatenate([pairs, jnp.zeros_like(pairs[:1])])

    def read(state: jax.Array, at: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        (last, following), (free, leaving, avoided) = state, at
        bound = (following > 0)[:, None] & (avoided[:, None] == jnp.arange(len(pairs)))
        values = after.at[last].get(mode="clip") + jnp.where(bound, leaving[:, None], free)
        letter = lax.argmax(values, 1, jnp.int32)
        return jnp.stack([letter, following * (letter == avoided)]), letter

    start = jnp.stack([jnp.full_like(against[:, 0], len(pairs)), jnp.ones_like(against[:, 0])])
    return lax.scan(read, start, (free, leaving, against.T))[1].T


def by_count(table: jax.Array, bonus: jax.Array, against: jax.Array) -> jax.Array:
    """Averaged words of two letters: for each count s of ones, the s positions that gain most."""

    def decode(table: jax.Array, bonus: jax.Array, against: jax.Array) -> jax.Array:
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

        def narrow(tied: jax.Array, letters: jax.Array) -> tuple[jax.Array, None]:
            return jnp.where((tied & ~letters).any(), tied & ~letters, tied), None

        first = lax.scan(narrow, values == values.max(), words.T)[0]
        return words[first.argmax()].astype(jnp.int32)

    return jax.vmap(decode)(table, bonus, against)
