"""A pass of block-coordinate ascent on the dual, in one launch with a known trip count.

The examples of a batch move together, and one line search settles their overlap. K devices sweep
their shares apart, each as if its steps counted K times, and then average their weights. By
convexity the dual gains at least what they expected (Ma et al., ICML 2015).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .blocks import Block, Sparse, first_max, put, take, take_block
from .candidates import Slots, admit, distances, values
from .devices import updating_kernel
from .listed import BatchedMap
from .rounding import rounded
from .simplex import project

_OVERSHOOT = 1.7  # a whole step is taken unless it is this many times the best one


class Schedule(NamedTuple):
    """What a sweep does with one part."""

    block: Block
    costs: Array
    order: Array  # snapshot × turn × batch; −1 is padding


class Swept(NamedTuple):
    """One device's results."""

    w: Array
    gain: Array
    history: Array  # Σ w over the snapshots


@updating_kernel
def sweep(
    static: tuple[BatchedMap, np.dtype],
    n_sweeping: Array,
    state: tuple[Swept, list[Slots]],
    schedules: list[Schedule],
) -> tuple[Swept, list[Slots]]:
    """Each turn takes a batch from every part. Taking the parts whole needs far more sweeps."""
    psi, dtype = static

    def turn(
        state: tuple[Swept, list[Slots]], batches: list[Array]
    ) -> tuple[tuple[Swept, list[Slots]], None]:
        (w, gain, history), moved = state[0], []
        for variables, (block, costs, _), index in zip(state[1], schedules, batches, strict=True):
            cost = jnp.where(index >= 0, n_sweeping * take(costs, index), 0)
            x, y = take_block(block, index)
            w, new, more = _ascend(
                psi, w, Block(rounded(x, dtype), y), take(variables, index), cost
            )
            gain += more / n_sweeping
            moved.append(put(variables, index, new))
        return (Swept(w, gain, history), moved), None

    def stretch(
        state: tuple[Swept, list[Slots]], orders: list[Array]
    ) -> tuple[tuple[Swept, list[Slots]], None]:
        (w, gain, history), variables = jax.lax.scan(turn, state, orders)[0]
        return (Swept(w, gain, history + w), variables), None

    return jax.lax.scan(stretch, state, [schedule.order for schedule in schedules])[0]


def _ascend(
    psi: BatchedMap, w: Array, block: Block, batch: Slots, cost: Array
) -> tuple[Array, Slots, Array]:
    """A projected gradient step for each example. Returns weights, variables and the gain."""
    words, before, cost = block.y.ndim > 1, values(psi, w, block, batch), cost[:, None]
    if words:
        batch = admit(batch, psi.best_rivals(w, block, block.y, 1)[0], before)[0]
        before = values(psi, w, block, batch)
    x, (mass, labels, _) = block.x, batch

    def curvature(direction: Array) -> Array:
        return cost * psi.curvature(x, labels, direction)[:, None] + 1e-15

    to_best = (jnp.arange(mass.shape[1]) == first_max(before)[0][:, None]) - mass
    change = project(mass + before / curvature(to_best), mass) - mass
    if words:  # rivals differ in length, so that step may be too long
        bend = curvature(change) * jnp.square(change).sum(axis=1, keepdims=True)
        change *= _length((change * before).sum(axis=1, keepdims=True), bend)
    change = jnp.where(cost > 0, change, 0)

    amounts = cost * change
    slope = (amounts * before).sum()
    if isinstance(x, Sparse):  # try the whole step, so as to touch the batch's weights only
        w = psi.add(w, x, labels, -amounts)
        length = _length(slope, slope - (amounts * values(psi, w, block, batch)).sum())
        w = psi.add(w, x, labels, (1 - length) * amounts)
    else:
        direction = psi.add(jnp.zeros_like(w), x, labels, -amounts)
        length = _length(slope, jnp.square(direction).sum())
        w += length * direction
    gain = length * (amounts * distances(block.y, batch)).sum()
    return w, batch._replace(mass=mass + length * change), gain


def _length(slope: Array, curvature: Array) -> Array:
    """A step along a parabola. Whole steps are preferred, since they reach the simplex's faces."""
    slope = jnp.maximum(slope, 0)
    return jnp.where(curvature > _OVERSHOOT * slope, slope / curvature, 1)
