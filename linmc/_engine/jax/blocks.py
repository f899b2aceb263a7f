"""Blocks: the padded arrays that kernels see, and the few sizes in which they come."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias, TypeVar, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

T = TypeVar("T")
U = TypeVar("U")
Size = TypeVar("Size", int, np.ndarray)

NOTHING = -2  # a label that no example has
_SHORT = 32


class Sparse(NamedTuple):
    """Sparse vectors along the last axis, padded with zero values."""

    indices: Array
    values: Array


Inputs: TypeAlias = Array | Sparse


class Block(NamedTuple):
    """Examples of one shape, along the first axis. Padding has y = −1, and any valid x."""

    x: Inputs
    y: Array  # a label, or a row of letters, for each example


def leaf(array: np.ndarray) -> Array:
    """An array of the host, for a tree that JAX will move to a device as a whole."""
    return cast(Array, array)


def is_real(y: Array) -> Array:
    """Which examples of a block are not padding."""
    return y.reshape(len(y), -1)[:, 0] >= 0


def take(tree: T, index: Array) -> T:
    """The rows `index` of every array; −1 reads the first."""
    return jax.tree.map(lambda a: jnp.take(a, jnp.maximum(index, 0), axis=0, mode="clip"), tree)


def take_block(block: Block, index: Array) -> Block:
    """The examples `index`; −1 gives padding."""
    x, y = take(block, index)
    return Block(x, jnp.where(index >= 0, y.T, -1).T)


def put(tree: T, index: Array, new: T) -> T:
    """`tree` with `new` written in the rows `index`; −1 writes nothing."""

    def written(old: Array, rows: Array) -> Array:
        return old.at[jnp.where(index < 0, len(old), index)].set(rows, mode="drop")

    return jax.tree.map(written, tree, new)


def in_tiles(function: Callable[[T], U], examples: T, most: int) -> U:
    """`function(examples)`, on at most this many at a time, so that its temporaries stay small."""
    n = len(jax.tree.leaves(examples)[0])
    if n <= most:
        return function(examples)
    tiles = jax.lax.map(function, as_tiles(examples, most))
    return jax.tree.map(lambda a: a.reshape(n, *a.shape[2:]), tiles)


def as_tiles(examples: T, most: int) -> T:
    """With a new first axis, of tiles of at most this many examples."""
    n = len(jax.tree.leaves(examples)[0])
    size = n if n <= most else math.gcd(n, 1 << most.bit_length() - 1)
    return jax.tree.map(lambda a: a.reshape(-1, size, *a.shape[1:]), examples)


def over_tiles(tiles: Array, step: Callable[[T, Array], T], state: T) -> T:
    """A step for each row of indices, until the padding, −1, fills a whole row."""
    return jax.lax.fori_loop(0, (tiles[:, 0] >= 0).sum(), lambda j, s: step(s, tiles[j]), state)


def round_up(size: Size, steps: int = 1) -> Size:
    """The next of `steps` sizes in each octave, since every new shape compiles again."""
    octave = np.floor(np.log2(np.maximum(size, 1))).astype(np.int64)
    unit = np.maximum(2**octave // steps, 1)
    found = -(-size // unit) * unit
    return found if isinstance(size, np.ndarray) else int(found)


def argmax(values: Array) -> Array:
    """The lowest index of a maximum, along the last axis."""
    return jax.lax.argmax(values, values.ndim - 1, jnp.int32)


def pick(values: Array, index: Array) -> Array:
    """`values[..., index]`, with an index for each row. An index of −1 reads some entry."""
    return jnp.take_along_axis(values, index[..., None], axis=-1, mode="clip")[..., 0]


def first_max(values: Array, stored: bool = False) -> tuple[Array, Array]:
    """The lowest argmax along the last axis, and the maximum.

    On long rows a second pass for the maximum's place is far quicker. But XLA may compute the
    values anew for it and round them otherwise, unless they are `stored` numbers or sums of two.
    """
    top, n = values.max(axis=-1), values.shape[-1]
    if not (stored and _SHORT < n < 2**24):
        return argmax(values), top
    to_end = jnp.where(values == top[..., None], jnp.arange(n, 0, -1, np.float32), np.float32(1))
    return n - to_end.max(axis=-1).astype(jnp.int32), top
