"""A sample on its devices, or streamed to them, in parts of a few fixed shapes."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from linmc._engine.examples import Examples

from .batching import batched
from .blocks import NOTHING, Block, in_tiles, round_up
from .devices import DeviceGroup, Kernel
from .listed import BatchedMap
from .packing import Shape, buckets, input_size, pack, places

T = TypeVar("T")

_SMALLEST = 64


@dataclass(frozen=True)
class Part:
    """Examples of one shape. Each device has an equal share, which ends in its padding."""

    rows: np.ndarray  # numbered within the process; −1 for padding
    shape: Shape
    block: Callable[[], Block]


class BestRivals(NamedTuple):
    """What the oracle says of each of this process's examples."""

    values: np.ndarray  # its best rival's value; −inf for an example outside the sample
    labels: np.ndarray  # that rival, held as `Examples.y` is


class Sample:
    """Some rows of this process's examples, ready for kernels.

    If they stay on the devices, each shape is one part. That depends on the memory, of which a
    solver needs `solver_bytes` besides.
    """

    def __init__(
        self,
        examples: Examples,
        group: DeviceGroup,
        rows: np.ndarray | None = None,
        solver_bytes: float = 0,
    ) -> None:
        self.examples, self.group, self.psi = examples, group, batched(examples.psi, group.on_cpu)
        self.psi.check_sample(examples)
        self.streamed = is_streamed(examples, group, solver_bytes)
        self._hold(np.arange(len(examples)) if rows is None else rows)

    def subset(self, chosen: np.ndarray) -> Self:
        """The examples in the mask `chosen`, which must fit on the devices."""
        subset = copy.copy(self)
        subset.streamed = False
        subset._hold(np.flatnonzero(chosen & self.members))
        return subset

    def oracle(self, w: np.ndarray, loss: float = 0.0, rivals: bool = True) -> BestRivals:
        """One pass: the best rival of every example, or else its best label."""
        found = BestRivals(np.full(len(self.examples) + 1, -np.inf), self.examples.y.copy())
        shared = self.group.share((w, np.float64(loss), np.bool_(rivals)))
        answers = self.each(lambda _, part: oracle(self.group, self.psi, shared, part.block()))
        for part, (labels, values) in zip(self.parts, jax.device_get(answers), strict=True):
            found.values[part.rows] = values
            found.labels[places(self.examples, part.rows, part.shape)] = labels
        return BestRivals(found.values[:-1], found.labels)

    def each(self, launch: Callable[[int, Part], T]) -> list[T]:
        """`launch(number, part)` for every part. Streaming reads one part ahead, and no more."""
        results: list[T] = []
        for number, part in enumerate(self.parts):
            results.append(launch(number, part))
            if self.streamed:
                jax.block_until_ready(results[-2:-1])
        self.psi.check_results(self.examples, results)
        return results

    def part(self, rows: np.ndarray, shape: Shape, resident: bool) -> Part:
        """These rows, in this order."""
        load = partial(_load, self.examples, self.group, rows, shape)
        if not resident:
            return Part(rows, shape, load)
        block = load()
        return Part(rows, shape, lambda: block)

    def _hold(self, rows: np.ndarray) -> None:
        self.members = np.zeros(len(self.examples), bool)
        self.members[rows] = True
        self.parts = [self.part(*piece, not self.streamed) for piece in self._pieces(rows)]

    def _pieces(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Shape]]:
        capacity = self.examples.page * (1 if self.group.on_cpu else 16)
        n_devices = self.group.n_devices
        for shape, bucket in buckets(self.examples, rows):
            most = (
                capacity // (input_size(self.examples, shape) or 1)
                if self.streamed
                else len(bucket)
            )
            for piece in divide(bucket, max(most, 1), n_devices):
                yield piece.reshape(-1, n_devices).T.ravel(), shape


def _load(examples: Examples, group: DeviceGroup, rows: np.ndarray, shape: Shape) -> Block:
    return group.split(pack(examples, rows, shape))


def is_streamed(examples: Examples, group: DeviceGroup, solver_bytes: float = 0) -> bool:
    inputs = (20 if examples.sparse else 9) * examples.n_numbers  # with indices and padding
    return examples.mapped or inputs + solver_bytes > group.capacity()


def divide(rows: np.ndarray, most: int, n_devices: int = 1) -> np.ndarray:
    """`rows` in pieces of one standard size, about `most` for each device; −1 is padding."""
    n_pieces = -(-len(rows) // (most * n_devices))
    share = -(-len(rows) // (n_pieces * n_devices))
    share = max(share, _SMALLEST if n_pieces == 1 else 1)
    size = n_devices * round_up(share, steps=16 if share > 4096 else 4 if share > 256 else 1)
    return np.append(rows, np.full(-len(rows) % size, -1)).reshape(-1, size)


@Kernel
def oracle(
    psi: BatchedMap, shared: tuple[Array, Array, Array], block: Block
) -> tuple[Array, Array]:
    w, loss, rivals = shared

    def ask(tile: Block) -> tuple[Array, Array]:
        return psi.best_rivals(w, tile, jnp.where(rivals, tile.y, NOTHING), loss)

    return in_tiles(ask, block, psi.tile(block.x))
