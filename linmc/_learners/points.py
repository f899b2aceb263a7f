"""The soft margin's dual variables: for each example, a point in the simplex on its labels.

The point lies on a menu of candidates. Where that is affordable the menu is all labels; else it
is the true label and a few rivals, which the oracle renews. Everything here is pure JAX.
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


def admit(points: Points, rivals: jax.Array) -> tuple[Points, jax.Array]:
    """Put new rivals in the place of the worst idle candidates. Also says who found no room."""
    places, words = jnp.arange(points.mass.shape[1]), rivals.ndim == 2
    place, room = first_max(jnp.where((points.mass > 0) | (places == 0), -jnp.inf, -points.worth))
    same = points.menu == rivals[..., None]
    new = ~(same.all(axis=1) if words else same).any(axis=1)
    taken = (new & (room > -jnp.inf))[:, None] & (places == place[:, None])
    menu = jnp.where(taken[:, None] if words else taken, rivals[..., None], points.menu)
    worth = jnp.where(taken, 0, points.worth)
    return points._replace(menu=menu, worth=worth), new & (room == -jnp.inf)


def shortlist(scores: jax.Array, y: jax.Array, n: int) -> jax.Array:
    """The best label of each remainder modulo n: nearly the n best, and far quicker to find.

    Ties are broken by a hash of y. Otherwise all examples would begin with the same rivals.
    """
    (m, n_labels), n = scores.shape, min(n, scores.shape[1])
    scores = jnp.pad(scores, ((0, 0), (0, -n_labels % n)), constant_values=-jnp.inf)
    grid = scores.astype(jnp.float32).reshape(m, -1, n)
    remainders = jnp.arange(n, dtype=jnp.int32)
    salt = ((n * y[:, None] + remainders) * 1103515245 >> 12) & 0xFFFFF
    keys = jnp.arange(grid.shape[1], dtype=jnp.int32)[:, None] ^ salt[:, None]
    row = jnp.where(grid == grid.max(axis=1, keepdims=True), keys, 0).max(axis=1) ^ salt
    return jnp.clip(row * n + remainders, 0, n_labels - 1)


def restock(points: Points, rivals: jax.Array) -> Points:
    """Put a row of new rivals in the places of the idle candidates that it does not name."""
    same = points.menu[:, :, None] == rivals[:, None]
    needed = (points.mass > 0) | (points.worth == jnp.inf) | same.any(axis=2)
    idle = (~needed | (points.menu == points.menu[:, :1])) & (jnp.arange(needed.shape[1]) > 0)
    new = ~same.any(axis=1)
    rank, place = (jnp.where(mask, mask.cumsum(axis=1, dtype=jnp.int32), 0) for mask in (new, idle))
    taker = jnp.where(
        idle[..., None] & (place[..., None] == rank[:, None]), rivals[:, None], -1
    ).max(axis=2)
    return points._replace(
        menu=jnp.where(taker >= 0, taker, points.menu), worth=jnp.where(taker >= 0, 0, points.worth)
    )


def enlarged(points: Points) -> Points:
    """The same points, on menus of twice the length."""
    empty = jnp.broadcast_to(points.menu[..., :1], points.menu.shape)
    return Points(
        jnp.hstack([points.mass, jnp.zeros_like(points.mass)]),
        points.cost,
        jnp.concatenate([points.menu, empty], axis=-1),
        jnp.hstack([points.worth, jnp.full_like(points.worth, EMPTY)]),
    )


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
