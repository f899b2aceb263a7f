"""Blocks: the padded arrays that kernels see, and the few sizes in which they come."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

Carry = TypeVar("Carry")

_SHORT = 32


class Sparse(NamedTuple):
    """Sparse vectors along the last axis, padded with zero values."""

    indices: Any
    values: Any


class Ragged(NamedTuple):
    """Sparse vectors without padding, for kernels in loops: each is a span of one long vector."""

    spans: Any  # where each begins and ends, along the last axis
    squares: Any  # their squared lengths
    entries: Sparse


class Block(NamedTuple):
    """Examples of one shape, along the first axis. Padding has y = −1, and any valid x."""

    x: Any  # an array, a Sparse or a Ragged
    y: Any  # a label, or a row of letters, for each example


def is_real(y: jax.Array) -> jax.Array:
    """Which examples of a block are not padding."""
    return y.reshape(len(y), -1)[:, 0] >= 0


def by_example(function: Callable[[Any], Any], tree: Any) -> Any:
    """`function` of every array in `tree` whose first axis is the examples."""

    def apply(x: Any) -> Any:
        if isinstance(x, Ragged):
            return Ragged(function(x.spans), function(x.squares), x.entries)
        return function(x)

    return jax.tree.map(apply, tree, is_leaf=lambda x: isinstance(x, Ragged))


def one_of(tree: Any, i: jax.Array) -> Any:
    """Example i alone."""
    return by_example(
        lambda a: jax.lax.dynamic_slice_in_dim(a, i, 1, allow_negative_indices=False), tree
    )


def narrowed(tree: Any, dtype: Any) -> Any:
    """`tree` with its floating-point arrays in `dtype`."""
    return by_example(lambda a: a.astype(dtype) if a.dtype.kind == "f" else a, tree)


def round_up(size: Any, steps: int = 1) -> Any:
    """The next of `steps` sizes in each octave, since every new shape compiles again."""
    octave = np.floor(np.log2(np.maximum(size, 1))).astype(np.int64)
    unit = np.maximum(2**octave // steps, 1)
    return -(-size // unit) * unit


def aligned(shape: tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
    """An empty array on a 64-byte boundary, which a CPU device adopts without a copy."""
    n_bytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.empty(n_bytes + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + n_bytes].view(dtype).reshape(shape)


def when(flag: jax.Array, update: Callable[[Carry, Any], Carry], carry: Carry) -> Carry:
    """`update(carry, 0) if flag else carry`, in the form that is cheap on the device at hand.

    Work that does not involve the carry should involve that zero, or XLA does it in either case.
    """

    def skip(carry: Carry) -> Carry:  # unlike a cond, a loop updates its carry in place
        return jax.lax.fori_loop(
            jnp.int32(0), flag.astype(jnp.int32), lambda i, c: update(c, i), carry
        )

    def mask(carry: Carry) -> Carry:  # a GPU would wait for the host at a branch
        return jax.tree.map(lambda new, old: jnp.where(flag, new, old), update(carry, 0), carry)

    return jax.lax.platform_dependent(carry, cpu=skip, default=mask)


def first_max(values: jax.Array, stored: bool = False) -> tuple[jax.Array, jax.Array]:
    """The lowest argmax along the last axis, and the maximum.

    On long rows a second pass for the maximum's place is far quicker. But XLA may compute the
    values anew for it and round them otherwise, unless they are `stored` numbers or sums of two.
    """
    top, n = values.max(axis=-1), values.shape[-1]
    if not (stored and _SHORT < n < 2**24):
        return jax.lax.argmax(values, values.ndim - 1, jnp.int32), top
    to_end = jnp.where(values == top[..., None], jnp.arange(n, 0, -1, np.float32), np.float32(1))
    return n - to_end.max(axis=-1).astype(jnp.int32), top


def pick(values: jax.Array, index: jax.Array) -> jax.Array:
    """`values[..., index]`, with an index for each row. An index of −1 reads the first."""
    return jnp.take_along_axis(values, index[..., None], axis=-1, mode="clip")[..., 0]
