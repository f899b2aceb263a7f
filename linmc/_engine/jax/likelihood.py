"""The logistic loss on a group of devices. The marginals are the gradient of log Z."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from linmc._engine.examples import Examples
from linmc._engine.protocol import Float, LogLoss, Vector

from .backend import in_float64
from .blocks import Block, Sparse, as_tiles, in_tiles, pick
from .devices import DeviceGroup, Kernel
from .packing import places
from .rows import BatchedClasses, BatchedWords
from .sample import Sample
from .vectors import JaxVectors

_NEVER = -1e200  # a score of −inf would make the gradient NaN
_VECTORS = 64  # of the weights' size, with those that L-BFGS remembers
_SPEED_UP = 32  # a guess at a GPU's, over the host


class JaxLikelihood:
    @in_float64()
    def __init__(self, examples: Examples, costs: np.ndarray, group: DeviceGroup) -> None:
        self.sample = Sample(
            examples, group, np.flatnonzero(costs), 8 * _VECTORS * examples.psi.dim
        )
        self.costs = [group.split(np.append(costs, 0)[part.rows]) for part in self.sample.parts]
        self.vectors = JaxVectors(group)
        # Elsewhere matrix products are little of the time, and a second type compiles again.
        self.is_matrix = examples.starts is None and not examples.sparse
        self.zeros = group.split(np.zeros(group.n_devices * (examples.psi.dim + 2)))
        work = examples.n_labels * (examples.n_numbers + 32 * len(examples.y))
        self.work = work / (1 if group.on_cpu else _SPEED_UP)

    @in_float64()
    def __call__(self, w: Vector, dtype: Float) -> LogLoss:
        group, sums = self.sample.group, self.zeros
        static = self.sample.psi, np.dtype(dtype if self.is_matrix else float)
        for part, costs in zip(self.sample.parts, self.costs, strict=True):
            block = part.block()  # a streamed one is read while the last is at work
            if self.sample.streamed:
                sums.block_until_ready()
            sums = _log_loss(group, static, w, sums, block, costs)
        if group.size > 1:
            return self.vectors.launch(_totals, group.share(group.total(np.asarray(sums))), w)
        return self.vectors.launch(_totals, sums, w)


def _totals(_: JaxVectors, sums: Vector, w: Vector) -> LogLoss:
    total = sums.reshape(-1, len(w) + 2).sum(axis=0)
    return LogLoss(total[-2], total[:-2], total[-1])


@in_float64()
def marginals(
    examples: Examples, w: np.ndarray, group: DeviceGroup
) -> tuple[np.ndarray, np.ndarray]:
    """Each letter's probability at each position, and log Z for each word. None may be empty."""
    sample, shared = Sample(examples, group), group.share(w)
    table, log_sums = np.empty((len(examples.y), examples.n_labels)), np.empty(len(examples) + 1)
    found = sample.each(lambda _, part: _marginals(group, sample.psi, shared, part.block()))
    for part, answer in zip(sample.parts, jax.device_get(found), strict=True):
        log_sums[part.rows], table[places(examples, part.rows, part.shape)] = answer
    return table[:-1], log_sums[:-1]


@Kernel
def _log_loss(
    static: tuple[BatchedClasses | BatchedWords, np.dtype],
    w: Array,
    sums: Array,
    block: Block,
    costs: Array,
) -> Array:
    """Add the gradient, the loss and the variance."""
    psi, dtype = static

    def add(sums: list[Array], tile: tuple[Block, Array]) -> tuple[list[Array], None]:
        (gradient, loss, variance), ((x, y), cost) = sums, tile
        x = x if isinstance(x, Sparse) else x.astype(dtype)
        table, pairs = psi.table(w.astype(dtype), x).astype(float), w[psi.cells :]
        shares = cost.reshape(-1, *[1] * y.ndim) * (y >= 0)[..., None]
        truth = jnp.arange(table.shape[-1]) == y[..., None]

        def total(table: Array, pairs: Array) -> Array:
            return (cost * (_log_sums(psi, table, pairs, y) - _pair_scores(psi, pairs, y))).sum()

        leads = table - pick(table, y)[..., None]  # so that nothing large cancels
        more, (mass, by_pair) = jax.value_and_grad(total, (0, 1))(leads, pairs)
        residuals = (mass - shares * truth).astype(dtype)
        gradient = psi.add_rows(gradient, x, residuals).at[psi.cells :].add(by_pair)
        spread = mass * (1 - mass / jnp.where(shares > 0, shares, 1))
        return [gradient, loss + more, variance + spread.sum()], None

    tiles = as_tiles((block, costs), _tile(psi, block))
    return jnp.concatenate(jax.lax.scan(add, jnp.split(sums, [len(w), len(sums) - 1]), tiles)[0])


@Kernel
def _marginals(psi: BatchedWords, w: Array, block: Block) -> tuple[Array, Array]:
    def ask(tile: Block) -> tuple[Array, Array]:
        table, pairs = psi.table(w, tile.x), w[psi.cells :]
        found, derive = jax.vjp(lambda table: _log_sums(psi, table, pairs, tile.y), table)
        return found, derive(jnp.ones_like(found))[0]

    return in_tiles(ask, block, _tile(psi, block))


def _tile(psi: BatchedClasses | BatchedWords, block: Block) -> int:
    """The forward algorithm holds a number for each pair of letters, at one position."""
    most = psi.tile(block.x)
    return max(min(most, most * psi.work(block.x) // (psi.dim - psi.cells + 1)), 1)


def _log_sums(psi: BatchedClasses | BatchedWords, table: Array, pairs: Array, y: Array) -> Array:
    """log Z for each example. Only the padding of `y` is read."""
    if not (isinstance(psi, BatchedWords) and (len(pairs) or psi.psi.forbidden)):
        terms = jnp.where(y >= 0, jax.nn.logsumexp(table, axis=-1), 0)
        return terms.reshape(len(y), -1).sum(axis=1)
    steps = jnp.maximum(psi.psi.barriers(), _NEVER)
    if len(pairs):
        steps = steps.at[:-1].add(pairs.reshape(-1, table.shape[-1]))
    return jax.vmap(_forward, (0, None, 0))(table, steps, y >= 0)


def _forward(table: Array, steps: Array, real: Array) -> Array:
    """The forward algorithm in logarithms. The last row of `steps` is for the word's start."""

    @jax.checkpoint
    def step(arriving: Array, scores: Array) -> tuple[Array, Array]:
        growth = jax.nn.logsumexp(arriving + scores)
        leaving = arriving + scores - jax.lax.stop_gradient(growth)
        return jax.nn.logsumexp(leaving[:, None] + steps[:-1], axis=0), growth

    # Derived through the last position alone, a marginal is a sum of positive terms.
    growths = jnp.where(real, jax.lax.scan(step, steps[-1], table)[1], 0)
    return jnp.where(jnp.append(real[1:], False), jax.lax.stop_gradient(growths), growths).sum()


def _pair_scores(psi: BatchedClasses | BatchedWords, pairs: Array, y: Array) -> Array | float:
    if not (isinstance(psi, BatchedWords) and len(pairs)):
        return 0.0
    indices, counted = jax.vmap(psi.psi.counted_pairs)(y)
    return (pairs[indices] * counted).sum(axis=1)
