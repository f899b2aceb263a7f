"""Block-coordinate ascent on the dual, a small batch of examples at a time.

Each example of a batch takes the step that would be exact alone, and one line search settles
their overlap. That is the quickest way while examples seldom meet in the same weights: with
sparse rows, or with very many labels.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from linmc.maps import FeatureMap
from linmc.maps._blocks import Block, Sparse, is_real, narrowed, when

from .devices import updating_kernel
from .dual import Dual, Points, Survey, distances, values
from .sample import Part, take, take_block
from .simplex import project

_SWEEPS = 3  # between two passes of the oracle
_MANY_LABELS = 200


def suits(dual: Dual) -> bool:
    sample = dual.sample
    alone = dual.team.n_devices * dual.team.n_processes == 1
    listed = all(points.menu is None for points in dual.points)
    apart = sample.examples.sparse or sample.psi._n_listed(sample.examples) >= _MANY_LABELS
    return alone and listed and apart and not sample.psi._exact_inputs


class Sweeps:
    def __init__(self, dual: Dual) -> None:
        self.dual, self.rng = dual, np.random.default_rng(0)

    def improve(self, w: np.ndarray, survey: Survey, goal: float) -> np.ndarray:
        """Some sweeps over the examples in play. Returns the weights to be tried next."""
        dual, team = self.dual, self.dual.team
        playing = [
            np.flatnonzero((slack < 0.05) & (part.rows >= 0))
            for part, slack in zip(dual.sample.parts, survey.slack, strict=True)
        ]
        state = team.split((dual.weights.astype(dual.dtype), np.zeros(1)))
        mean = jnp.zeros_like(state[0])
        for _ in range(_SWEEPS):
            for i in self.rng.permutation(len(playing)):
                part, size = dual.sample.parts[i], self._batch_size(dual.sample.parts[i])
                order = np.full(-(-len(part.rows) // size) * size, -1, np.int32)
                order[: len(playing[i])] = self.rng.permutation(playing[i])
                count = np.int32(-(-len(playing[i]) // size))
                state, dual.points[i] = _sweep(
                    team, dual.psi, count, (state, dual.points[i]), part.block(), order.reshape(-1, size)
                )
                if dual.sample.streamed:
                    jax.block_until_ready(state)
            mean += state[0] / _SWEEPS
        dual.weights = np.asarray(state[0], np.float64)
        dual.gain += float(state[1][0])
        return np.asarray(mean, np.float64)

    def _batch_size(self, part: Part) -> int:
        size = int(np.clip(2048 // part.shape[0], 1, 32)) if part.shape else 256
        return min(size * (1 if self.dual.team.on_cpu else 8), len(part.rows))


@updating_kernel
def _sweep(psi: FeatureMap, count: Any, state: Any, part: Block, order: jax.Array) -> Any:
    def step(i: jax.Array, state: Any) -> Any:
        (w, gain), points = state
        block = narrowed(take_block(part, order[i]), w.dtype)
        batch: Points = narrowed(take(points, order[i]), w.dtype)
        x, cost = block.x, batch.cost[:, None]
        before = values(psi, w, block, batch)
        squares = jnp.square(x.values if isinstance(x, Sparse) else x).sum(axis=1, keepdims=True)
        change = project(batch.mass + before / (cost * squares + 1e-20)) - batch.mass
        change = jnp.where(is_real(block.y)[:, None], change, 0)
        amounts = cost * change
        slope = (amounts * before).sum()
        if isinstance(x, Sparse):  # try the whole step, so as to touch the batch's weights only
            w = psi._add(w, x, None, -amounts)
            curvature = slope - (amounts * values(psi, w, block, batch)).sum()
            length = jnp.where(slope < 0.6 * curvature, jnp.maximum(slope, 0) / curvature, 1)
            length = jnp.where(curvature > 0, length, 1)
            w = when(length < 1, lambda w: psi._add(w, x, None, (1 - length) * amounts), w)
        else:
            direction = psi._add(jnp.zeros_like(w), x, None, -amounts)
            curvature = jnp.square(direction).sum()
            length = jnp.where(slope < 0.6 * curvature, jnp.maximum(slope, 0) / (curvature + 1e-30), 1)
            w += length * direction
        gain += length * (amounts * distances(block.y, batch)).sum()
        rows = jnp.where(order[i] < 0, len(points.mass), order[i])
        mass = points.mass.at[rows].set(batch.mass + length * change, mode="drop")
        return (w, gain), points._replace(mass=mass)

    return jax.lax.fori_loop(0, count, step, state)
