"""The parts of the protocol that are the same wherever vectors are NumPy's."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

from .protocol import Product, Scalar, Vector

T = TypeVar("T")
P = ParamSpec("P")


class EagerVectors:
    xp = np

    def held(self, arrays: T) -> T:
        return arrays

    def launch(self, function: Callable[..., T], *arrays: object, updates: bool = False) -> T:
        return function(self, *arrays)

    def put(self, matrix: Vector, row: int, values: Vector) -> Vector:
        matrix[row] = values
        return matrix


class EagerSubproblem:
    xp = np
    dtype = np.dtype(float)

    def compiled(self, function: Callable[P, T]) -> Callable[P, T]:
        return function

    def repeat(
        self, goes_on: Callable[[T], Scalar], step: Callable[[T], T], state: T, chunk: int = 1
    ) -> T:
        while goes_on(state):
            state = step(state)
        return state

    def hessian(self, p: np.ndarray) -> Product:
        raise NotImplementedError

    def with_hessian(self, p: np.ndarray, solve: Callable[[Product], Vector]) -> Vector:
        return solve(self.hessian(p))

    def moved(self, values: np.ndarray, change: np.ndarray, length: Scalar) -> np.ndarray:
        return values + length * change
