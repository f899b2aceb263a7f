"""A solver's vectors on a group of devices, whole on each."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import jax
import jax.numpy as jnp

from linmc._engine.protocol import Vector

from .backend import in_float64
from .devices import DeviceGroup

T = TypeVar("T")


@dataclass(frozen=True)
class JaxVectors:
    group: DeviceGroup
    xp = jnp

    @in_float64()
    def held(self, arrays: T) -> T:
        return self.group.share(arrays)

    def launch(self, function: Callable[..., T], *arrays: object, updates: bool = False) -> T:
        with in_float64(), jax.default_matmul_precision("highest"):
            return _jitted(function, updates)(self, *arrays)

    def put(self, matrix: Vector, row: int, values: Vector) -> Vector:
        return jnp.asarray(matrix).at[row].set(values.astype(matrix.dtype))  # type: ignore[return-value]


@cache
def _jitted(function: Callable[..., T], updates: bool) -> Callable[..., T]:
    return jax.jit(function, static_argnums=0, donate_argnums=(1,) if updates else ())
