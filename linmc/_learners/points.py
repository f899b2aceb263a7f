"""The soft margin's dual variables: for each example, a point in the simplex on its labels.

The point lies on a menu of candidates. Where that is affordable the menu is all labels; else it
is the true label and a few rivals, which `menus` renews. Everything here is pure JAX.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from linmc.maps import FeatureMap
from linmc.maps._blocks import Block, first_max

EMPTY = -1e20  # the value of an empty place on a menu, which holds another copy of the true label


class Points(NamedTuple):
    mass: Any  # example × candidate
    cost: Any  # C × the sample weight; 0 for padding
    menu: Any  # example × (position ×) candidate, the true label first; None for all labels
    worth: Any  # the candidates' last values, by which a menu makes room


def distances(y: jax.Array, points: Points) -> jax.Array:
    """Δ(y, candidate)."""
    labels = jnp.arange(points.mass.shape[1], dtype=y.dtype) if points.menu is None else points.menu
    wrong = (labels != y[..., None]).astype(points.mass.dtype)
    return wrong if y.ndim == 1 else wrong.sum(axis=1)


def values(psi: FeatureMap, w: jax.Array, block: Block, points: Points, loss: Any = 1) -> jax.Array:
    """Score + loss × Δ for each candidate, up to a constant for each example."""
    distance = distances(block.y, points)
    scores = psi._scores(w, block.x, points.menu) + loss * distance
    if points.menu is not None:
        scores += EMPTY * loss * ((distance == 0) & (jnp.arange(scores.shape[1]) > 0))
    return scores - scores.max(axis=1, keepdims=True)


def leaders(y: jax.Array, points: Points) -> jax.Array:
    """Each example's heaviest candidate."""
    place = first_max(points.mass, stored=True)[0]
    if points.menu is None:
        return place
    return jnp.take_along_axis(points.menu, place.reshape(-1, *[1] * y.ndim), axis=-1)[..., 0]


def put(points: Points, index: jax.Array, new: Points) -> Points:
    """`points` with `new` written at `index`; −1 writes nothing."""
    rows = jnp.where(index < 0, len(points.mass), index)

    def written(name: str) -> Any:
        old = getattr(points, name)
        return None if old is None else old.at[rows].set(getattr(new, name), mode="drop")

    return Points(written("mass"), points.cost, written("menu"), written("worth"))


def put_one(points: Points, i: jax.Array, new: Points) -> Points:
    """`put` for one example, without a scatter."""
    write = partial(jax.lax.dynamic_update_slice_in_dim, start_index=i, axis=0)
    written = jax.tree.map(write, points._replace(cost=None), new._replace(cost=None))
    return written._replace(cost=points.cost)
