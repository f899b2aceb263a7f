"""The dual variables of a block: for each example, a point in the simplex on its candidates.

Where that is affordable the candidates are all labels. Else they are the true label and a few
rivals, which the oracle renews. Everything here is pure JAX.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from .blocks import Block, first_max
from .listed import BatchedMap

_EMPTY = -1e20  # the value of an empty slot, which holds another copy of the true label


class Slots(NamedTuple):
    mass: Array  # example × candidate
    labels: Array | None  # example × (position ×) candidate, the true label first; None for all
    earlier: Array | None  # the mass at the last extrapolation, once there has been one


def distances(y: Array, variables: Slots) -> Array:
    """Δ(y, candidate)."""
    labels = variables.labels
    labels = jnp.arange(variables.mass.shape[1], dtype=y.dtype) if labels is None else labels
    wrong = (labels != y[..., None]).astype(float)
    return wrong if y.ndim == 1 else wrong.sum(axis=1)


def values(
    psi: BatchedMap, w: Array, block: Block, variables: Slots, loss: Array | float = 1.0
) -> Array:
    """Score + loss × Δ for each candidate, less the greatest."""
    return values_from(psi.scores(w, block.x, variables.labels), block.y, variables, loss)


def values_from(scores: Array, y: Array, variables: Slots, loss: Array | float = 1.0) -> Array:
    distance = distances(y, variables)
    scores += loss * distance
    if variables.labels is not None:
        scores += _EMPTY * loss * ((distance == 0) & (jnp.arange(scores.shape[1]) > 0))
    return scores - scores.max(axis=1, keepdims=True)


def admit(variables: Slots, rivals: Array, values: Array) -> tuple[Slots, Array]:
    """Put new rivals in the slots of the worst idle candidates. Also says who found no slot."""
    mass, labels, earlier = variables
    assert labels is not None
    slots, sequences = jnp.arange(mass.shape[1]), rivals.ndim == 2
    slot, idleness = first_max(jnp.where((mass > 0) | (slots == 0), -jnp.inf, -values))
    same = labels == rivals[..., None]
    new = ~(same.all(axis=1) if sequences else same).any(axis=1)
    taken = (new & (idleness > -jnp.inf))[:, None] & (slots == slot[:, None])
    labels = jnp.where(taken[:, None] if sequences else taken, rivals[..., None], labels)
    earlier = None if earlier is None else jnp.where(taken, 0, earlier)
    return Slots(mass, labels, earlier), new & (idleness == -jnp.inf)


def renew(variables: Slots, scores: Array) -> Slots:
    """Given all labels' scores, put the best in the slots of the other idle candidates."""
    mass, labels, earlier = variables
    assert labels is not None
    slots = jnp.arange(mass.shape[1])
    rivals = _shortlist(scores, labels[:, 0], min(len(slots) // 2, scores.shape[1]))
    same = labels[:, :, None] == rivals[:, None]
    idle = (~((mass > 0) | same.any(axis=2)) | (labels == labels[:, :1])) & (slots > 0)

    def numbered(mask: Array, otherwise: int) -> Array:
        return jnp.where(mask, mask.cumsum(axis=1, dtype=jnp.int32), otherwise)

    meet = numbered(idle, 0)[:, :, None] == numbered(~same.any(axis=1), -1)[:, None]
    comer = jnp.where(meet, rivals[:, None], -1).max(axis=2)
    earlier = None if earlier is None else jnp.where(comer >= 0, 0, earlier)
    return Slots(mass, jnp.where(comer >= 0, comer, labels), earlier)


def _shortlist(scores: Array, y: Array, n: int) -> Array:
    """The best label of each remainder modulo n: nearly the n best, and far quicker to find.

    Ties are broken by a hash of y. Otherwise all examples would begin with the same rivals.
    """
    n_labels, remainders = scores.shape[1], jnp.arange(n, dtype=jnp.int32)
    scores = jnp.pad(scores, ((0, 0), (0, -n_labels % n)), constant_values=-jnp.inf)
    grid = scores.astype(jnp.float32).reshape(len(y), -1, n)
    salt = ((n * y[:, None] + remainders) * 1103515245 >> 12) & 0xFFFFF
    keys = jnp.arange(grid.shape[1], dtype=jnp.int32)[:, None] ^ salt[:, None]
    row = jnp.where(grid == grid.max(axis=1, keepdims=True), keys, 0).max(axis=1) ^ salt
    return jnp.clip(row * n + remainders, 0, n_labels - 1)
