"""The perceptron's passes, as a scan over pages of examples.

Rounding depends on shape, so each example is scored alone, in a padded shape that is its own.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from linmc._engine.examples import Examples
from linmc._engine.protocol import PerceptronWeights

from . import sample
from .backend import in_float64
from .batching import batched
from .blocks import Block, is_real, leaf, round_up, take
from .devices import DeviceGroup, updating_kernel
from .listed import BatchedMap
from .packing import buckets, pack

Pair: TypeAlias = tuple[Array, Array]  # `PerceptronWeights`, on the device
Visited: TypeAlias = tuple[Pair, Array]


class Page(NamedTuple):
    """Consecutive examples: a block for each shape, and where each example is in them."""

    blocks: tuple[Block, ...]
    which: Array  # −1 for padding
    place: Array


def visit(
    psi: BatchedMap, weights: Pair, example: Block, time: Array | float, learn: Array | bool = True
) -> Visited:
    """The perceptron's step on a block of one example, and its rival's value.

    The atom is added position by position, which touches no other weights and fixes the order.
    """
    rival, value = psi.mistakes(weights[0], example)
    value = jnp.where(is_real(example.y), value, -jnp.inf)[0]
    letters = example.y if psi.atoms_by_position else example.y[:, 0]
    indices, values = (a.reshape(letters.size, -1) for a in psi.atoms(example, rival))

    def add(position: Array, weights: Pair) -> Pair:
        last, lag = weights
        at, terms = indices[position], values[position]
        lag = lag.at[at].add(time * terms, mode="promise_in_bounds") if len(lag) else lag
        return last.at[at].add(terms, mode="promise_in_bounds"), lag

    n_positions = (~(value < 0) & learn) * (letters >= 0).sum()
    return jax.lax.fori_loop(0, n_positions, add, weights), value


@updating_kernel
def read_page(psi: BatchedMap, how: Pair, weights: Pair, page: Page) -> tuple[Pair, Array]:
    """A step for each example of the page, in order. `how` is the time, and whether to learn.

    A value of NaN says that the oracle has failed, perhaps slowly, so it is not asked again.
    """
    time, learn = how

    def step(carry: Visited, at: tuple[Array, Array, Array]) -> tuple[Visited, Array]:
        (which, index, now), failed = at, jnp.isnan(carry[1])

        def from_block(block: Block, i: Array, carry: Visited) -> Visited:
            return visit(psi, carry[0], take(block, i[None]), now, learn)

        carry = carry[0], jnp.where(failed, carry[1], -jnp.inf)
        for b, block in enumerate(page.blocks):  # unlike a switch, a loop updates in place
            carry = jax.lax.fori_loop(
                index, index + ((which == b) & ~failed), partial(from_block, block), carry
            )
        return carry, carry[1]

    times = time + jnp.arange(len(page.place))
    start = weights, jnp.zeros((), weights[0].dtype)
    (weights, _), values = jax.lax.scan(step, start, (page.which, page.place, times))
    return weights, values


class JaxPasses:
    def __init__(self, examples: Examples, order: np.ndarray, group: DeviceGroup) -> None:
        self.examples, self.group, self.psi = examples, group, batched(examples.psi, group.on_cpu)
        self.psi.check_sample(examples)
        streamed = sample.is_streamed(examples, group, solver_bytes=32 * examples.psi.dim)
        most = examples.page * len(order) // (examples.n_numbers + 1)
        self.pages: list[tuple[np.ndarray, Callable[[], Page]]] = []
        for rows in sample.divide(order, max(most, 1) if streamed else len(order)):
            load = partial(self._load, rows)
            self.pages.append((rows, load if streamed else cache(load)))

    @in_float64()
    def run(
        self, weights: PerceptronWeights, time: int, learn: bool
    ) -> tuple[PerceptronWeights, np.ndarray]:
        held, wrong = self.group.share((leaf(weights.last.copy()), leaf(weights.lag.copy()))), []
        for rows, page in self.pages:
            how = np.float64(time), np.bool_(learn)
            held, values = read_page(self.group, self.psi, how, held, page())
            self.psi.check_results(self.examples, values)
            wrong.append(rows[~(np.asarray(values) < 0) & (rows >= 0)])
            time += int(np.count_nonzero(rows >= 0))
        return PerceptronWeights(*map(np.array, held)), np.concatenate(wrong)

    def _load(self, rows: np.ndarray) -> Page:
        which, index = np.full(len(rows), -1, np.int32), np.zeros(len(rows), np.int32)
        blocks, real = [], rows[rows >= 0]
        sorter, found = np.argsort(real), buckets(self.examples, real, rigid=True)
        for b, (shape, bucket) in enumerate(found):
            at = sorter[np.searchsorted(real, bucket, sorter=sorter)]
            which[at], index[at] = b, np.arange(len(bucket))
            size = len(rows) if len(found) == 1 else round_up(len(bucket), steps=2)
            padded = np.append(bucket, np.full(size - len(bucket), -1))
            blocks.append(pack(self.examples, padded, shape))
        return self.group.split(Page(tuple(blocks), leaf(which), leaf(index)))
