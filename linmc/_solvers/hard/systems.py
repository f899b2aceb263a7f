"""Newton's equations for the corrective step, in two forms of fixed shape.

Each form holds the atoms Z, padded with zeros, and has its own way to write the weights w. Given a
diagonal θ > 0, multipliers λ and a vector r, it finds the steps with w + dw = Zᵀ(λ + dλ) and
Z dw + θ dλ = r.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import cho_solve

Solver = Callable[[Array], tuple[Array, Array]]  # from r to dw and dλ

_RIDGE = 1e-14  # in units of the diagonal: rounding must not make a pivot negative


class WeightSpace(NamedTuple):
    """Factors I + Zᵀθ⁻¹Z, so that many atoms cost little more than a few.

    The atoms of a tile share two labels a < b, and each is (e_a − e_b) ⊗ x. Then Zᵀθ⁻¹Z is the
    Laplacian of a graph on the labels, with an n×n block for the weight of each edge. Only
    differences between the rows of weights matter, so w has each less the last.
    """

    x: Array  # tiles × atoms × n
    signs: Array  # e_a − e_b, without the last label
    edges: Array  # a × (k − 1) + b, or out of range if b is the last label
    metric: Array  # what I becomes: I − 1/k

    def margins(self, w: Array) -> Array:
        return (self.x * (self.signs @ w)[:, None]).sum(axis=2).ravel()

    def solver(self, theta: Array, w: Array, multipliers: Array) -> Solver:
        (k, n), by_tile = w.shape, (len(self.x), -1, 1)
        blocks = jnp.einsum("tin,tim->tnm", self.x / theta.reshape(by_tile), self.x)
        degrees = jnp.tensordot(self.signs**2, blocks, (0, 0))
        metric = self.metric[..., None, None]
        matrix = jnp.where(metric > 0, degrees, 0) + metric * jnp.eye(n)
        matrix = matrix.reshape(-1, n, n).at[self.edges].subtract(blocks, mode="drop")
        solve = _cholesky(matrix.reshape(k, k, n, n).swapaxes(1, 2).reshape(w.size, -1), 0.0)
        gradient = self.metric @ w

        def steps(r: Array) -> tuple[Array, Array]:
            amounts = (multipliers + r / theta).reshape(by_tile)
            pull = self.signs.T @ (amounts * self.x).sum(axis=1) - gradient
            dw = solve(pull.ravel()).reshape(k, n)
            return dw, (r - self.margins(dw)) / theta

        return steps


class Gram(NamedTuple):
    """Factors ZZᵀ + θ, for atoms that are fewer than the weights. λ stands for w = Zᵀλ."""

    matrix: Array

    def margins(self, w: Array) -> Array:
        return self.matrix @ w

    def solver(self, theta: Array, w: Array, multipliers: Array) -> Solver:
        solve = _cholesky(self.matrix, theta)
        return lambda r: (dx := solve(r), dx)


System = WeightSpace | Gram


def _cholesky(matrix: Array, extra: Array | float) -> Callable[[Array], Array]:
    """A solver for a symmetric matrix, of which the upper triangle is read, plus a diagonal."""
    lift = jnp.where(jnp.eye(len(matrix), dtype=bool), jnp.maximum(extra, _RIDGE * matrix.T), 0)
    factor = jax.lax.linalg.cholesky(matrix.T + lift, symmetrize_input=False)
    return lambda b: cho_solve((factor.T, False), b)  # LAPACK's order, which spares a copy
