"""Products in float32, for steps on which no result rests. Most GPUs are far slower in float64."""

import numpy as np
from jax import Array

from linmc._engine.examples import Examples

from .blocks import Inputs

_RANGE = 1e8  # of ‖x‖² and its inverse, within which nothing overflows or vanishes


def curvature(examples: Examples, costs: np.ndarray) -> float:
    """The greatest C times the greatest ‖x‖², by which the rounding of a product is magnified.

    It is infinite where float32 is ruled out: for all but dense rows in memory, of moderate size.
    """
    if not examples.row_wise or examples.sparse or examples.mapped:
        return np.inf
    squares = np.einsum("ij,ij->i", examples.X, examples.X, dtype=float, casting="same_kind")
    square = float(squares.max(initial=0)) + examples.constant
    found = square * float(costs.max(initial=0))
    return found if min(square, found) > 1 / _RANGE and square < _RANGE else np.inf


def rounded(x: Inputs, dtype: np.dtype) -> Inputs:
    """A map's products with dense rows are taken in their type."""
    return x.astype(dtype) if isinstance(x, Array) else x
