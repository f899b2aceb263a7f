"""Products with the Hessian of the soft margin's loss, which are most of a Newton step's work.

Only the examples with mass on several candidates are curved. A product gathers them tile by tile,
or reads a copy of the tiles.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from linmc._engine.protocol import Product, Vector

from .blocks import Inputs, over_tiles, put, take
from .devices import DeviceGroup, Kernel
from .listed import BatchedMap
from .rounding import rounded

_HALVINGS = 4  # of a copy's size, at most: each compiles the solver again


class Terms(NamedTuple):
    """What the Hessian needs of each example."""

    x: Inputs
    labels: Array | None
    p: Array
    costs: Array


@Kernel
def curved(_: None, __: tuple[()], tiles: Array, p: Array) -> Array:
    """The tiles of the curved examples among these."""
    index = tiles.ravel()
    chosen = (index >= 0) & (take((p > 0).sum(axis=1), index) > 1)
    at = jnp.where(chosen, chosen.cumsum() - 1, -1)
    return put(jnp.full_like(index, -1), at, index).reshape(tiles.shape)


@Kernel
def product(static: tuple[BatchedMap, np.dtype], v: Array, terms: Terms, tiles: Array) -> Array:
    psi, dtype = static

    def step(total: Array, index: Array) -> Array:
        return _added(psi, v, total, _gathered(terms, index, dtype))

    return over_tiles(tiles, step, jnp.zeros(psi.dim))


def on_copies(
    group: DeviceGroup,
    psi: BatchedMap,
    dtype: np.dtype,
    parts: Sequence[tuple[Terms, Array]],
    solve: Callable[[Product], Vector],
) -> Vector:
    """`solve`, given products of a fixed length, in which a GPU never waits for the host.

    The tiles are copied once, in the products' type: all of them, or the first half, quarter and
    so on, if the rest is padding on every device.
    """

    def solved(halvings: int) -> Vector:
        copies = [_copy(group, (dtype, halvings), (), *part) for part in parts]

        def product(v: Vector) -> Vector:
            sums = sum(_product_of_copy(group, psi, v, copy) for copy in copies)
            return group.total(cast(Vector, sums))

        return solve(product)

    used = [tiles[:, 0].reshape(group.n_devices, -1) >= 0 for _, tiles in parts]
    most = min((max(one.shape[1] for one in used) - 1).bit_length(), _HALVINGS)
    halvings = sum(
        ~jnp.hstack([one[:, _halved(one.shape[1], h) :] for one in used]).any()
        for h in range(1, most + 1)
    )
    return jax.lax.switch(halvings, [partial(solved, h) for h in range(most + 1)])


@Kernel
def _copy(static: tuple[np.dtype, int], _: tuple[()], terms: Terms, tiles: Array) -> Terms:
    dtype, halvings = static
    return _gathered(terms, tiles[: _halved(len(tiles), halvings)], dtype)


@Kernel
def _product_of_copy(psi: BatchedMap, v: Array, copy: Terms) -> Array:
    def step(total: Array, tile: Terms) -> tuple[Array, None]:
        return _added(psi, v, total, tile), None

    return jax.lax.scan(step, jnp.zeros(psi.dim), copy)[0]


def _halved(n: int, times: int) -> int:
    return -(-n >> times)


def _gathered(terms: Terms, index: Array, dtype: np.dtype) -> Terms:
    """Of p, only its face is kept."""
    x, labels, p, costs = take(terms, index)
    return Terms(rounded(x, dtype), labels, p > 0, jnp.where(index >= 0, costs, 0))


def _added(psi: BatchedMap, v: Array, total: Array, tile: Terms) -> Array:
    """A projection's derivative centres the scores on its face."""
    x, labels, face, costs = tile
    scores = psi.scores(v, x, labels)
    centred = face * (scores - scores.mean(axis=1, where=face, keepdims=True))
    return psi.add(total, x, labels, costs[:, None] * centred)
