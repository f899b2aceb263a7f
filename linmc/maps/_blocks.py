"""Blocks: the padded arrays that kernels see, and the few sizes in which they come."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

Carry = TypeVar("Carry")


class Sparse(NamedTuple):
    """Sparse vectors along the last axis, padded with zero values."""

    indices: Any
    values: Any


class Block(NamedTuple):
    """Examples of one shape, along the first axis. Padding has y = −1, and any valid x."""

    x: Any  # an array or a Sparse
    y: Any  # a label, or a row of letters, for each example


def is_real(y: jax.Array) -> jax.Array:
    """Which examples of a block are not padding."""
    return y.reshape(len(y), -1)[:, 0] >= 0


def narrowed(tree: Any, dtype: Any) -> Any:
    """`tree` with its floating-point arrays in `dtype`."""
    return jax.tree.map(lambda a: a.astype(dtype) if a.dtype.kind == "f" else a, tree)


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


def first_max(values: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The lowest argmax along the last axis, and the maximum."""
    return jax.lax.argmax(values, values.ndim - 1, jnp.int32), values.max(axis=-1)


def pick(values: jax.Array, index: jax.Array) -> jax.Array:
    """`values[..., index]`, with an index for each row. An index of −1 reads the first."""
    return jnp.take_along_axis(values, index[..., None], axis=-1, mode="clip")[..., 0]
