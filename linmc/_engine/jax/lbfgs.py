"""L-BFGS from optax, one direction at a time."""

from functools import partial

import jax
import numpy as np
import optax
from jax import Array

from .backend import in_float64


class OptaxLbfgs:
    @in_float64()
    def __init__(self, dim: int, memory: int, device: jax.Device) -> None:
        shapes = jax.eval_shape(optax.scale_by_lbfgs(memory).init, np.empty(dim))
        blank = jax.tree.map(lambda like: np.zeros(like.shape, like.dtype), shapes)
        self.memory, self.state = memory, jax.device_put(blank, device)

    @in_float64()
    def direction(self, point: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        first = int(self.state.count) == 0  # optax would shorten that step to a length of 1
        found, self.state = _update(self.memory, self.state, point, gradient)
        return gradient if first else np.asarray(found)


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def _update(
    memory: int, state: optax.ScaleByLBFGSState, point: Array, gradient: Array
) -> tuple[Array, optax.ScaleByLBFGSState]:
    return optax.scale_by_lbfgs(memory).update(gradient, state, point)
