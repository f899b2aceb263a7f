"""The row-wise maps' products as plain loops, for native pieces. They skip padding and zeros.

Dense inputs meet the weights label by label, and ragged ones feature by feature.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from ._blocks import Ragged
from ._native import native

_GROUP = 4  # entries of a sparse row that are summed in one turn


def dense_table(rows: jax.Array, x: jax.Array) -> jax.Array:
    """⟨row, x⟩ for each input and row, in a new last axis."""
    inputs = x.reshape(-1, x.shape[-1])
    scores = lax.map(lambda one: jnp.dot(rows, one, precision="highest"), inputs)
    return scores.reshape(*x.shape[:-1], len(rows))


@native
def dense_scores(w: jax.Array, x: jax.Array, labels: jax.Array) -> jax.Array:
    """⟨row of w, x⟩ for each input and its own few labels."""

    def scores(one: tuple[jax.Array, jax.Array]) -> jax.Array:
        x, labels = one
        return lax.map(lambda label: (_run(w, label * len(x), len(x)) * x).sum(), labels)

    return lax.map(scores, (x, labels))


@native
def dense_add(w: jax.Array, x: jax.Array, labels: Any, amounts: jax.Array) -> jax.Array:
    """w, with each input added to its labels' rows by their amounts. None is all labels."""
    inputs, amounts = x.reshape(-1, x.shape[-1]), amounts.reshape(-1, amounts.shape[-1])

    def add_input(i: jax.Array, w: jax.Array) -> jax.Array:
        own = _at(amounts, i)
        places, count = _nonzero(own)

        def add_to_row(j: jax.Array, w: jax.Array) -> jax.Array:
            place = _at(places, j)
            label = place if labels is None else _at(_at(labels, i), place)
            return _add_run(w, label * x.shape[-1], _at(own, place) * _at(inputs, i))

        return _repeat(0, count, add_to_row, w)

    return _repeat(0, len(inputs), add_input, w)


def ragged_table(w: jax.Array, x: Ragged, n_labels: int) -> jax.Array:
    """⟨row of w, x⟩ for each input and label, in a new last axis."""
    indices, values = x.entries

    def scores(span: jax.Array) -> jax.Array:
        def add_group(group: jax.Array, total: jax.Array) -> jax.Array:
            for offset in range(_GROUP):
                j = span[0] + _GROUP * group + offset
                value = jnp.where(j < span[1], _at(values, j), 0).astype(w.dtype)
                total += value * _run(w, n_labels * _at(indices, j), n_labels)
            return total

        n_groups = lax.div(span[1] - span[0] + _GROUP - 1, jnp.int32(_GROUP))
        return _repeat(0, n_groups, add_group, jnp.zeros(n_labels, w.dtype))

    table = native(lambda: lax.map(scores, x.spans.reshape(-1, 2)))()
    return table.reshape(*x.squares.shape, n_labels)


@native
def ragged_add(w: jax.Array, x: Ragged, amounts: jax.Array) -> jax.Array:
    """w, with each input added to every label's row by its amount."""
    (indices, values), n_labels = x.entries, amounts.shape[-1]
    spans, amounts = x.spans.reshape(-1, 2), amounts.reshape(-1, n_labels)

    def add_input(i: jax.Array, w: jax.Array) -> jax.Array:
        (start, stop), own = _at(spans, i), _at(amounts, i)

        def add_entry(j: jax.Array, w: jax.Array) -> jax.Array:
            return _add_run(w, n_labels * _at(indices, j), _at(values, j).astype(w.dtype) * own)

        return _repeat(start, jnp.where(jnp.abs(own).sum() == 0, start, stop), add_entry, w)

    return _repeat(0, len(spans), add_input, w)


@native
def add_at(w: jax.Array, index: jax.Array, values: jax.Array) -> jax.Array:
    """`w.at[index].add(values)`."""
    index, values = (a.ravel() for a in jnp.broadcast_arrays(index, values.astype(w.dtype)))
    return _repeat(0, len(index), lambda j, w: _add_run(w, _at(index, j), _run(values, j, 1)), w)


def _nonzero(values: jax.Array) -> tuple[jax.Array, jax.Array]:
    """An array that begins with the places of the values other than 0, and their number."""

    def look(found: Any, at: Any) -> Any:  # without a branch, which would often be mispredicted
        (places, count), (place, value) = found, at
        return (_put_run(places, count, place[None]), count + (value != 0)), None

    places = jnp.arange(len(values), dtype=jnp.int32)
    return lax.scan(look, (places, jnp.int32(0)), (places, values), unroll=8)[0]


def _repeat(start: Any, stop: Any, step: Callable[[jax.Array, Any], Any], carry: Any) -> Any:
    return lax.fori_loop(jnp.int32(start), jnp.int32(stop), step, carry)


def _at(array: jax.Array, i: jax.Array) -> jax.Array:
    return lax.dynamic_index_in_dim(array, i, keepdims=False, allow_negative_indices=False)


def _run(w: jax.Array, start: jax.Array, length: int) -> jax.Array:
    return lax.dynamic_slice(w, [start], [length], allow_negative_indices=False)


def _put_run(w: jax.Array, start: jax.Array, values: jax.Array) -> jax.Array:
    return lax.dynamic_update_slice(w, values, [start], allow_negative_indices=False)


def _add_run(w: jax.Array, start: jax.Array, values: jax.Array) -> jax.Array:
    return _put_run(w, start, _run(w, start, len(values)) + values)
