"""The row-wise maps' products as plain loops, for a CPU.

XLA runs a program operation by operation, and on one example that costs far more than the
arithmetic. But it can compile a piece of a program into one native function, which then runs
like C. Such a piece may hold loops, slices, reductions and a matrix times a vector, but no
scatter, sort or larger product. The loops here keep to that, and skip padding and zeros.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

from ._blocks import Ragged, Sparse, one_of

# Every program with a native piece must be compiled with these.
OPTIONS = {
    # A native piece can call neither that library nor the thread pool.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,tree_reduction_rewriter",
    # The rest, like the second pass above, is for the speed of short loops.
    "xla_backend_optimization_level": 2,
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_enable_fast_min_max": True,
}
_GROUP = 4  # entries of a sparse row that are summed in one turn


def native(function: Callable[..., Any]) -> Callable[..., Any]:
    """Ask XLA to compile `function` as one piece. The result is the same if it does not."""

    @wraps(function)
    def piece(*args: Any) -> Any:
        result = jax.jit(function)(*args)
        return set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")

    return piece


@cache
def available() -> bool:
    """Whether this XLA takes the options and a native piece. Neither is promised to last."""
    square = jax.ShapeDtypeStruct((256, 256), jnp.float32)
    trial = jax.jit(native(lambda a: (a @ a[0]).max()), compiler_options=OPTIONS)
    try:
        trial.lower(square).compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True


def one_by_one(function: Callable[..., Any], *examples: Any) -> Any:
    """`function(*examples)` in a native piece, which gives it one example at a time."""
    places = jnp.arange(len(jax.tree.leaves(examples)[0]))
    results = native(lambda: lax.map(lambda i: function(*one_of(examples, i)), places))()
    return jax.tree.map(lambda array: array[:, 0], results)


def table(w: jax.Array, x: Any, n_labels: int) -> jax.Array:
    """⟨row of w, x⟩ for each input, in a new last axis."""
    if not isinstance(x, Ragged):
        rows, inputs = w[: n_labels * x.shape[-1]].reshape(n_labels, -1), x.reshape(-1, x.shape[-1])
        scores = lax.map(lambda one: jnp.dot(rows, one, precision="highest"), inputs)
        return scores.reshape(*x.shape[:-1], n_labels)

    @native
    def loops(w: jax.Array, entries: Sparse, spans: jax.Array) -> jax.Array:
        def scores(span: jax.Array) -> jax.Array:
            def group(g: jax.Array, total: jax.Array) -> jax.Array:
                for offset in range(_GROUP):
                    j = span[0] + _GROUP * g + offset
                    value = jnp.where(j < span[1], _at(entries.values, j), 0).astype(w.dtype)
                    total += value * _run(w, n_labels * _at(entries.indices, j), n_labels)
                return total

            n_groups = lax.div(span[1] - span[0] + _GROUP - 1, jnp.int32(_GROUP))
            return _repeat(0, n_groups, group, jnp.zeros(n_labels, w.dtype))

        return lax.map(scores, spans)

    return loops(w, x.entries, x.spans.reshape(-1, 2)).reshape(*x.squares.shape, n_labels)


@native
def chosen_scores(w: jax.Array, x: jax.Array, labels: jax.Array) -> jax.Array:
    """⟨row of w, x⟩ for each dense input and its own few labels."""

    def scores(one: tuple[jax.Array, jax.Array]) -> jax.Array:
        x, labels = one
        return lax.map(lambda label: (_run(w, label * len(x), len(x)) * x).sum(), labels)

    return lax.map(scores, (x, labels))


def add_rows(w: jax.Array, x: Any, amounts: jax.Array, chosen: Any = None) -> jax.Array:
    """w, with each input added to every label's row by its amount."""
    n_labels = amounts.shape[-1]
    amounts = amounts.reshape(-1, n_labels)

    @native
    def sparse(w: jax.Array, entries: Sparse, spans: jax.Array, amounts: jax.Array) -> jax.Array:
        def one(i: jax.Array, w: jax.Array) -> jax.Array:
            span, by_label = _at(spans, i), _at(amounts, i)

            def entry(j: jax.Array, w: jax.Array) -> jax.Array:
                start = n_labels * _at(entries.indices, j)
                return _add_run(w, start, _at(entries.values, j).astype(w.dtype) * by_label)

            return _repeat(span[0], span[1], entry, w)

        return _repeat(0, len(spans), one, w)

    @native
    def dense(w: jax.Array, inputs: jax.Array, amounts: jax.Array, chosen: Any) -> jax.Array:
        def one(i: jax.Array, w: jax.Array) -> jax.Array:
            by_label = _at(amounts, i)
            labels, count = _nonzero(by_label)

            def label(j: jax.Array, w: jax.Array) -> jax.Array:
                row = _at(by_label, _at(labels, j)) * _at(inputs, i)
                at = _at(labels, j) if chosen is None else _at(_at(chosen, i), _at(labels, j))
                return _add_run(w, at * len(row), row)

            return _repeat(0, count, label, w)

        return _repeat(0, len(inputs), one, w)

    if not isinstance(x, Ragged):
        return dense(w, x.reshape(len(amounts), -1), amounts, chosen)
    idle = jnp.abs(amounts).sum(axis=1, keepdims=True) == 0
    return sparse(w, x.entries, jnp.where(idle, 0, x.spans.reshape(-1, 2)), amounts)


def add_at(w: jax.Array, index: jax.Array, values: jax.Array) -> jax.Array:
    """`w.at[index].add(values)`."""

    @native
    def loop(w: jax.Array, index: jax.Array, values: jax.Array) -> jax.Array:
        return _repeat(
            0, len(index), lambda j, w: _add_run(w, _at(index, j), _run(values, j, 1)), w
        )

    return loop(w, *(a.ravel() for a in jnp.broadcast_arrays(index, values.astype(w.dtype))))


def _nonzero(values: jax.Array) -> tuple[jax.Array, jax.Array]:
    """An array that begins with the places of the values other than 0, and their number."""

    def look(found: Any, at: Any) -> Any:  # without a branch, which would often be mispredicted
        (places, count), (place, value) = found, at
        places = lax.dynamic_update_slice(
            places, place[None], [count], allow_negative_indices=False
        )
        return (places, count + (value != 0)), None

    places = jnp.arange(len(values), dtype=jnp.int32)
    return lax.scan(look, (places, jnp.int32(0)), (places, values), unroll=8)[0]


def _repeat(start: Any, stop: Any, step: Callable[[jax.Array, Any], Any], carry: Any) -> Any:
    return lax.fori_loop(jnp.int32(start), jnp.int32(stop), step, carry)


def _at(array: jax.Array, i: jax.Array) -> jax.Array:
    return lax.dynamic_index_in_dim(array, i, keepdims=False, allow_negative_indices=False)


def _run(w: jax.Array, start: jax.Array, length: int) -> jax.Array:
    return lax.dynamic_slice(w, [start], [length], allow_negative_indices=False)


def _add_run(w: jax.Array, start: jax.Array, values: jax.Array) -> jax.Array:
    total = _run(w, start, len(values)) + values
    return lax.dynamic_update_slice(w, total, [start], allow_negative_indices=False)
