"""L-BFGS in the compact form of Byrd, Nocedal and Schnabel (1994), which is matrix products.

Its first estimate of the inverse Hessian is a preconditioner, which may change at any step.
"""

from typing import NamedTuple, Self

import numpy as np

from linmc._engine import Examples, Float, Vector, Vectors

from .preconditioners import Preconditioner

_REMEMBERED = 5, 30  # steps: more where a pass costs far more than they do


def n_remembered(examples: Examples, n_numbers: float) -> int:
    """The steps that L-BFGS remembers, where the whole job's sample has so many numbers."""
    return int(np.clip(n_numbers * examples.n_labels / (8 * examples.psi.dim), *_REMEMBERED))


class History(NamedTuple):
    """The last steps s, and the changes y of the gradient, in a ring. An empty slot is zeros."""

    steps: Vector
    changes: Vector
    curvatures: Vector  # ⟨s, y⟩
    inverse: Vector  # of the matrix of ⟨sᵢ, yⱼ⟩ for i no later than j

    @classmethod
    def empty(cls, size: int, dim: int, dtype: Float) -> Self:
        shape = size, dim
        return cls(
            np.zeros(shape, dtype), np.zeros(shape, dtype), np.zeros(size), np.zeros((size, size))
        )


def direction(
    vectors: Vectors,
    history: History,
    preconditioner: Preconditioner,
    slot: int,
    step: Vector,
    old: Vector,
    new: Vector,
) -> tuple[History, Vector]:
    """Remember a step between these gradients, in the oldest slot, and give the next one."""
    xp, dtype, change = vectors.xp, history.steps.dtype, new - old
    steps = vectors.put(history.steps, slot, step)
    changes = vectors.put(history.changes, slot, change)
    curvature, latest = step @ change, xp.arange(len(steps)) == slot
    inverse = xp.where(latest | latest[:, None], 0, history.inverse)
    column = (latest - inverse @ (steps @ changes[slot])) / curvature
    inverse = xp.where(latest, column[:, None], inverse)
    curvatures = xp.where(latest, curvature, history.curvatures)

    gradient = xp.asarray(new, dtype)
    amounts = inverse @ (steps @ gradient)
    scale = curvature / (changes[slot] @ preconditioner.times(xp, changes[slot]))
    guess = preconditioner.times(xp, gradient - amounts.astype(dtype) @ changes)
    amounts = (scale * (changes @ guess) - curvatures * amounts) @ inverse
    found = amounts.astype(dtype) @ steps - scale.astype(dtype) * guess
    return History(steps, changes, curvatures, inverse), xp.asarray(found, float)
