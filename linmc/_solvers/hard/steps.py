"""The steps of a descent within one batch, which need only its scores and its Gram matrix.

Multipliers have a row for each row of the batch. A whole atom has one column, and no `labels`. An
example of classes has a column for each label, of which `labels` marks the true one.
"""

import jax
import jax.numpy as jnp
from jax import Array

_MOST_STEPS, _MEAN_STEPS = 128, 8  # in a visit


def plan(grams: Array, n_batches: Array) -> tuple[Array, Array]:
    """The size of each row's steps, which is 0 for padding, and how many each batch takes.

    With momentum, a batch needs about the root of its condition number.
    """
    squares = jnp.diagonal(grams, axis1=1, axis2=2)[..., None]
    scales = jnp.where(squares > 0, squares**-0.5, 0)
    spectra = jnp.linalg.eigvalsh(scales * grams * scales.mT)
    most, least = spectra[:, -1], jnp.where(spectra > 1e-9, spectra, 1).min(axis=1)
    extra = jnp.clip(2 * jnp.sqrt(most / least) - 4, 0, _MOST_STEPS)
    counts = 1 + (extra * jnp.minimum(1, _MEAN_STEPS * n_batches / (extra.sum() + 1))).astype(int)
    curvatures = jnp.maximum(jnp.where(counts > 2, most, 0.7 * most), 1)
    return scales**2 / curvatures[:, None, None], counts


def improved(
    old: Array, scores: Array, labels: Array | None, gram: Array, size: Array, count: Array
) -> Array:
    """A batch's multipliers after `count` projected gradient steps, with momentum."""

    def step(i: Array, pair: tuple[Array, Array]) -> tuple[Array, Array]:
        last, ahead = pair
        new = ahead + size * shortfalls(scores + gram @ amounts(ahead - old, labels), labels)
        new = jnp.maximum(new if labels is None else _levelled(new, ahead, labels), 0)
        return new, new + i / (i + 3) * (new - last)

    return jax.lax.fori_loop(0, count, step, (old, old))[0]


def _levelled(new: Array, old: Array, labels: Array) -> Array:
    """Each rival's step lifts the true label for all, so each is lowered by the sum of all steps.

    That sum counts no multiplier as below zero, and Newton's method finds it.
    """
    total = old.sum(axis=1, keepdims=True)
    lifted = jnp.where(labels, -jnp.inf, new + total)

    def newton(level: Array) -> Array:
        above, ones = lifted > level, jnp.ones((labels.shape[1], 1))
        return jnp.where(above, lifted, 0) @ ones / (1 + above @ ones)

    _, level = jax.lax.while_loop(  # after the first step the level only rises, k times at most
        lambda pair: (pair[1] > pair[0]).any(),
        lambda pair: (pair[1], jnp.maximum(pair[1], newton(pair[1]))),
        (jnp.full_like(total, -jnp.inf), newton(total)),
    )
    return lifted - level


def shortfalls(scores: Array, labels: Array | None) -> Array:
    """1 less each atom's margin."""
    if labels is None:
        return 1 - scores
    own = jnp.where(labels, scores, 0).sum(axis=1, keepdims=True)
    return jnp.where(labels, 0, 1 - own + scores)


def amounts(multipliers: Array, labels: Array | None) -> Array:
    """How much of each row these add to each label's weights."""
    if labels is None:
        return multipliers
    return jnp.where(labels, multipliers.sum(axis=1, keepdims=True), -multipliers)
