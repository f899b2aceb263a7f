"""Keeping menus up to date: which rivals come in, and which make room. All pure JAX."""

import jax
import jax.numpy as jnp

from linmc.maps._blocks import first_max

from .points import EMPTY, Points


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


def restock(points: Points, scores: jax.Array) -> Points:
    """Given all labels' scores, put the best in the places of the other idle candidates."""
    menu, places = points.menu, jnp.arange(points.mass.shape[1])
    rivals = _shortlist(scores, menu[:, 0], min(len(places) // 2, scores.shape[1]))
    same = menu[:, :, None] == rivals[:, None]
    needed = (points.mass > 0) | (points.worth == jnp.inf) | same.any(axis=2)
    idle = (~needed | (menu == menu[:, :1])) & (places > 0)

    def numbered(mask: jax.Array, otherwise: int) -> jax.Array:
        return jnp.where(mask, mask.cumsum(axis=1, dtype=jnp.int32), otherwise)

    meet = numbered(idle, 0)[:, :, None] == numbered(~same.any(axis=1), -1)[:, None]
    comer = jnp.where(meet, rivals[:, None], -1).max(axis=2)
    worth = jnp.where(comer >= 0, 0, points.worth)
    return points._replace(menu=jnp.where(comer >= 0, comer, menu), worth=worth)


def enlarged(points: Points) -> Points:
    """The same points, on menus of twice the length."""
    empty = jnp.broadcast_to(points.menu[..., :1], points.menu.shape)
    return Points(
        jnp.hstack([points.mass, jnp.zeros_like(points.mass)]),
        points.cost,
        jnp.concatenate([points.menu, empty], axis=-1),
        jnp.hstack([points.worth, jnp.full_like(points.worth, EMPTY)]),
    )


def _shortlist(scores: jax.Array, y: jax.Array, n: int) -> jax.Array:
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
