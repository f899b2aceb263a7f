"""Newton's equations, (I + Hessian) step = downhill, by preconditioned conjugate gradients."""

from functools import partial
from typing import NamedTuple

import numpy as np

from linmc._engine import Product, Scalar, Subproblem, Vector

_MOST_PRODUCTS = 1000
_CHUNK = 8  # of them, between two questions whether to go on


class Preconditioner(NamedTuple):
    """In the features' eigenbasis, the Hessian is roughly a multiple of their second moments."""

    basis: Vector | None  # None for the standard one
    rows: Vector  # the moments of the weights that it turns, label by label
    others: Vector
    probe: Vector  # a random vector, whose product with the Hessian gives the multiple


def preconditioner(
    basis: np.ndarray | None, rows: np.ndarray, others: np.ndarray
) -> Preconditioner:
    moments = np.append(rows, others)
    signs = np.random.default_rng(0).choice([-1, 1], len(moments))
    probe = signs / np.sqrt(moments + 1e-6 * moments.mean() + 1e-300)
    probe /= np.sqrt(np.square(probe) @ moments + 1e-300)
    if basis is not None:
        probe[: rows.size] = (probe[: rows.size].reshape(rows.shape) @ basis.T).ravel()
    return Preconditioner(basis, rows, others, probe)


class _Recurrence(NamedTuple):
    step: Vector
    residual: Vector
    direction: Vector
    size: Scalar
    n_products: Scalar


def solve(
    problem: Subproblem,
    preconditioner: Preconditioner,
    hessian: Product,
    downhill: Vector,
    tolerance: Scalar,
) -> Vector:
    """Until the residual has shrunk by `tolerance`."""
    xp, (basis, rows, others, probe) = problem.xp, preconditioner
    rough = partial(xp.asarray, dtype=problem.dtype)
    basis = None if basis is None else rough(basis)
    multiple = xp.maximum(probe @ hessian(probe), 0)
    row_scales, other_scales = 1 / (1 + multiple * rows), 1 / (1 + multiple * others)

    def precondition(v: Vector) -> Vector:
        if basis is None:
            return v * other_scales
        turned = rough(v[: rows.size].reshape(rows.shape)) @ basis
        scaled = rough(turned * row_scales) @ basis.T
        return xp.append(scaled, v[rows.size :] * other_scales)

    def improve(last: _Recurrence) -> _Recurrence:
        step, residual, direction, size, n_products = last
        image = direction + hessian(direction)
        length = size / xp.maximum(direction @ image, direction @ direction)
        step, residual = step + length * direction, residual - length * image
        scaled = precondition(residual)
        new_size = residual @ scaled
        return _Recurrence(
            step, residual, scaled + new_size / size * direction, new_size, n_products + 1
        )

    direction = precondition(downhill)
    first = _Recurrence(xp.zeros_like(downhill), downhill, direction, downhill @ direction, 0)

    def goes_on(last: _Recurrence) -> Scalar:
        return (last.size > tolerance**2 * first.size) & (last.n_products < _MOST_PRODUCTS)

    return problem.repeat(goes_on, improve, first, _CHUNK).step
