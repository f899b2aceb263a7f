"""The kernel of a sweep: steps of block-coordinate ascent on the dual, batch after batch.

The examples of a batch move together, and one line search settles their overlap. With a map in
loops they move in turn instead, each from the weights that the last one left.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from linmc.maps import FeatureMap
from linmc.maps._blocks import Block, Ragged, Sparse, first_max, is_real, narrowed, one_of, when
from linmc.maps._native import native

from .devices import updating_kernel
from .menus import admit
from .points import Points, distances, leaders, put, put_one, values
from .sample import take, take_block
from .simplex import project

_RELAXATION = 1.5  # an exact step times anything below 2 still gains, and this needs fewer sweeps
_OVERSHOOT = 1.7  # a whole step is taken unless it is this many times the best one


class Tally(NamedTuple):
    """A device's weights, and its sums since the round began."""

    w: Any
    gain: Any
    history: Any  # Σ w over the snapshots
    counts: Any  # of batches and of snapshots


class Run(NamedTuple):
    """What one call does: the batches from `start` to `stop`."""

    start: Any
    stop: Any
    period: Any  # batches between two snapshots
    crowd: Any  # devices that sweep at the same time


@updating_kernel
def sweep(psi: FeatureMap, run: Run, state: Any, part: Block, order: jax.Array) -> Any:
    """`state` is a tally and the part's points. Each row of `order` is a batch; −1 is padding."""
    if not psi._in_loops:
        return _sweep(_together, psi, run, state, part, order)
    return native(partial(_sweep, _in_turn, psi))(run, state, part, order)


def _sweep(move: Any, psi: FeatureMap, run: Run, state: Any, part: Block, order: jax.Array) -> Any:
    def step(i: jax.Array, state: tuple[Tally, Points]) -> tuple[Tally, Points]:
        (w, gain, history, counts), points = state
        block, batch = narrowed((take_block(part, order[i]), take(points, order[i])), w.dtype)
        batch = batch._replace(cost=run.crowd * batch.cost)
        w, points, gained = move(psi, w, points, order[i], block, batch)
        due = counts[0] % run.period == 0
        history = when(due, lambda history, zero: history + (1 + zero) * w, history)
        return Tally(w, gain + gained / run.crowd, history, counts + jnp.array([1, due])), points

    return jax.lax.fori_loop(run.start, run.stop, step, state)


# Each way to move takes the whole part's points, and the batch with its places among them.


def _together(psi: Any, w: Any, points: Points, index: Any, block: Block, batch: Points) -> Any:
    w, batch, gain = _ascend(psi, w, block, batch)
    return w, put(points, index, batch), gain


def _in_turn(psi: Any, w: Any, points: Points, index: Any, block: Block, batch: Points) -> Any:
    def turn(j: jax.Array, state: Any) -> Any:
        w, points, gain = state
        w, point, gained = _ascend(psi, w, *one_of((block, batch), j))
        return w, put_one(points, index[j], point), gain + gained

    return jax.lax.fori_loop(0, (index >= 0).sum(), turn, (w, points, jnp.zeros((), w.dtype)))


def _ascend(psi: FeatureMap, w: jax.Array, block: Block, batch: Points) -> Any:
    """A projected gradient step for each example. Returns weights, points and the gain."""
    flat = block.y.ndim == 1
    if not flat:
        batch = admit(batch, psi._rival(w, block, leaders(block.y, batch), 1)[0])[0]
    x, menu, mass, cost = block.x, batch.menu, batch.mass, batch.cost[:, None]
    before = values(psi, w, block, batch)
    exact = psi._in_loops and flat  # one row, as stiff in every direction

    def stiffness(direction: jax.Array) -> jax.Array:
        return cost * psi._stiffness(x, menu, direction)[:, None] + 1e-15

    to_best = (jnp.arange(mass.shape[1]) == first_max(before)[0][:, None]) - mass
    reach = (_RELAXATION if exact else 1) / stiffness(to_best)
    change = project(mass + reach * before, mass) - mass
    if not flat:  # rivals differ in length, so that step may be too long
        bend = stiffness(change) * jnp.square(change).sum(axis=1, keepdims=True)
        change *= _length((change * before).sum(axis=1, keepdims=True), bend)
    change = jnp.where(is_real(block.y)[:, None], change, 0)

    amounts = cost * change
    slope = (amounts * before).sum()
    if exact:
        w, length = psi._add(w, x, menu, -amounts), jnp.ones_like(slope)
    elif isinstance(x, Sparse | Ragged):  # try the whole step, to touch the batch's weights only
        w = psi._add(w, x, menu, -amounts)
        length = _length(slope, slope - (amounts * values(psi, w, block, batch)).sum())
        w = when(length < 1, lambda w, zero: psi._add(w, x, menu, (1 + zero - length) * amounts), w)
    else:
        direction = psi._add(jnp.zeros_like(w), x, menu, -amounts)
        length = _length(slope, jnp.square(direction).sum())
        w += length * direction
    gain = length * (amounts * distances(block.y, batch)).sum()
    worth = None if menu is None else before
    return w, batch._replace(mass=mass + length * change, worth=worth), gain


def _length(slope: jax.Array, bend: jax.Array) -> jax.Array:
    """A step along a parabola. Whole steps are preferred, since they reach the simplex's faces."""
    slope = jnp.maximum(slope, 0)
    return jnp.where(bend > _OVERSHOOT * slope, slope / bend, 1)
