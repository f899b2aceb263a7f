"""Projection on the probability simplex."""

import jax
import jax.numpy as jnp


def project(v: jax.Array) -> jax.Array:
    """The nearest point of the simplex to each row: the row less a threshold, cut off at zero."""
    v = jnp.maximum(v - v.max(axis=1, keepdims=True), -1)
    threshold = jax.lax.platform_dependent(v, cpu=_by_raising, default=_by_sorting)
    return jnp.maximum(v - threshold, 0)


def _by_raising(v: jax.Array) -> jax.Array:
    """Michelot's method. On a CPU its few passes cost far less than a sort."""

    def raised(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        old = state[0]
        above = (v > old).astype(v.dtype)
        new = ((above * v).sum(axis=1, keepdims=True) - 1) / above.sum(axis=1, keepdims=True)
        return jnp.maximum(new, old), (new > old).any()

    lowest = jnp.full((len(v), 1), -1, v.dtype)
    return jax.lax.while_loop(lambda state: state[1], raised, (lowest, jnp.array(True)))[0]


def _by_sorting(v: jax.Array) -> jax.Array:
    """A fixed amount of work, so that a GPU never waits for the host."""
    sums = jnp.sort(v, axis=1, descending=True).cumsum(axis=1)
    return ((sums - 1) / jnp.arange(1, v.shape[1] + 1, dtype=v.dtype)).max(axis=1, keepdims=True)
