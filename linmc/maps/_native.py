"""Native pieces: parts of a program that XLA compiles for a CPU as one function.

XLA otherwise runs a program operation by operation, and on one example that costs far more than
the arithmetic. A native piece runs like C. It may hold loops, slices, reductions and a matrix
times a vector, but no scatter, sort or larger product.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata

from ._blocks import one_of

# Every program with a native piece must be compiled with these.
OPTIONS = {
    # A piece can call neither XLA's library of kernels nor its thread pool.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner,tree_reduction_rewriter",
    # The rest, like that second pass, is for short loops. Level 3 would unroll, not vectorise.
    "xla_backend_optimization_level": 2,
    "xla_cpu_prefer_vector_width": 512,
    "xla_cpu_enable_fast_min_max": True,
}


def native(function: Callable[..., Any]) -> Callable[..., Any]:
    """Ask XLA to compile `function` as one piece. The result is the same if it does not."""

    @wraps(function)
    def piece(*args: Any) -> Any:
        result = jax.jit(function)(*args)
        return set_xla_metadata(result, xla_cpu_small_call="true", inlineable="false")

    return piece


def one_by_one(function: Callable[..., Any], *examples: Any) -> Any:
    """`function(*examples)` in a native piece, which gives it one example at a time."""
    places = jnp.arange(len(jax.tree.leaves(examples)[0]))
    results = native(lambda: jax.lax.map(lambda i: function(*one_of(examples, i)), places))()
    return jax.tree.map(lambda array: array[:, 0], results)


@cache
def available() -> bool:
    """Whether this XLA takes the options and a native piece. It promises neither."""
    trial = jax.jit(native(lambda a: (a @ a[0]).max()), compiler_options=OPTIONS)
    try:
        trial.lower(jax.ShapeDtypeStruct((1024, 1024), jnp.float32)).compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True
