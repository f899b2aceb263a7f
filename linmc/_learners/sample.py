"""A sample on its devices, or streamed to them, in parts of a few fixed shapes."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from linmc.maps import FeatureMap
from linmc.maps._blocks import Block, by_example, narrowed, round_up
from linmc.maps._examples import Examples, Shape
from linmc.maps._native import one_by_one

from .devices import Kernel, Team

RESIDENT_ROOM = 2**26  # numbers in a part that stays on its device
STREAMED_ROOM = 2**21  # and in one that is read afresh on each pass
_TILE_ROOM = 2**20  # and in a tile, which is a selection from a part
_GPU_SCALE = 64  # a GPU needs this much more work in a call to be kept busy
_SMALLEST = 64


@dataclass(frozen=True)
class Part:
    """Examples of one shape. Each device has an equal share, which ends in its padding."""

    rows: np.ndarray  # numbered within the process; −1 for padding
    shape: Shape
    block: Callable[[], Block]


class Verdict(NamedTuple):
    """What the oracle says of each of this process's examples."""

    values: np.ndarray  # its best rival's value; −inf for an example outside the sample
    rivals: np.ndarray  # that rival, as flat labels


class Sample:
    """This process's share of the examples, ready for kernels."""

    def __init__(
        self,
        psi: FeatureMap,
        examples: Examples,
        team: Team,
        order: np.ndarray | None = None,
        padded: bool = False,  # whether sparse rows must be padded, as they must to give atoms
    ) -> None:
        self.stepper = psi if padded else for_steps(psi, examples, team)
        self.in_turn = self.stepper._in_loops and team.n_processes == 1  # no two steps overlap
        self.psi = self.stepper if examples.ragged else psi
        self.examples, self.team = examples, team
        sizes = team.stack(len(examples))
        self.n_examples = int(sizes.sum())
        self.first_row = int(sizes[: team.rank].sum())
        self.streamed = is_streamed(examples, team)
        order = np.arange(len(examples)) if order is None else order
        self.members = np.zeros(len(examples), bool)  # rows of weight zero are left out
        self.members[order] = True
        self.parts = self._pack(order, self.streamed)

    def local(self, rows: np.ndarray) -> np.ndarray:
        """A mask of this process's examples among the job's `rows`."""
        return self.members & np.isin(np.arange(len(self.examples)) + self.first_row, rows)

    def subset(self, chosen: np.ndarray) -> "Sample":
        """The examples in the mask `chosen`, which must fit on the devices."""
        subset = copy.copy(self)
        subset.streamed, subset.members = False, chosen & self.members
        if self.streamed:
            subset.parts = self._pack(np.flatnonzero(subset.members), streamed=False)
        else:
            subset.parts = [
                self.tile(part, index)
                for part in self.parts
                for index in self.cut(part, chosen[part.rows], self.tile_size(part))
            ]
        return subset

    def tile_size(self, part: Part) -> int:
        """How many examples of `part` each device takes in a tile."""
        room = _TILE_ROOM * (1 if self.team.on_cpu else _GPU_SCALE)
        share = len(part.rows) // self.team.n_devices
        fitting = int(round_up(room // self.examples.size(part.shape) + 1))
        return min(fitting, share, max(int(round_up(share // 16)), 2 * _SMALLEST))

    def cut(self, part: Part, chosen: np.ndarray, size: int, first: Any = True) -> np.ndarray:
        """Positions within each device's share of `part`, tile by tile; −1 is padding.

        Those also in the mask `first` come before the others.
        """
        shares = (chosen & (part.rows >= 0)).reshape(self.team.n_devices, -1)
        n_tiles = -(-shares.sum(axis=1).max() // size)
        index = np.full((len(shares), n_tiles * size), -1, np.int32)
        firsts = np.broadcast_to(first, chosen.shape).reshape(shares.shape)
        for positions, share, early in zip(index, shares, firsts, strict=True):
            found = np.append(np.flatnonzero(share & early), np.flatnonzero(share & ~early))
            positions[: len(found)] = found
        by_tile = index.reshape(len(shares), n_tiles, size).swapaxes(0, 1)
        return by_tile.reshape(n_tiles, len(shares) * size)

    def rows_at(self, part: Part, index: np.ndarray) -> np.ndarray:
        shares = part.rows.reshape(self.team.n_devices, -1)
        rows = np.take_along_axis(shares, index.reshape(len(shares), -1), axis=1).ravel()
        return np.where(index >= 0, rows, -1)

    def tile(
        self, part: Part, index: np.ndarray, dtype: Any = np.float64, keep: bool = True
    ) -> Part:
        """The examples of `part` at one row of `cut`. A streamed one is held only if `keep`."""
        rows = self.rows_at(part, index)
        if self.streamed or self.examples.ragged:  # then the host selects them
            return self._part(rows, part.shape, keep, dtype)
        block = _take(self.team, dtype, (), part.block(), index)
        return Part(rows, part.shape, lambda: block)

    def oracle(self, w: np.ndarray, loss: float = 0.0) -> Verdict:
        """One pass: the best rival of every example, in float64."""
        verdict = Verdict(np.full(len(self.examples) + 1, -np.inf), self.examples.y.copy())
        shared = self.team.share((w, np.float64(loss)))

        def ask(_: int, part: Part) -> Any:
            block = part.block()
            return oracle(self.team, self.psi, shared, block, block.y)

        for part, (rivals, values, _) in zip(self.parts, self.each(ask), strict=True):
            verdict.values[part.rows] = values
            verdict.rivals[self.examples.places(part.rows, part.shape)] = rivals
        return Verdict(verdict.values[:-1], verdict.rivals)

    def each(self, launch: Callable[[int, Part], Any]) -> Iterator[Any]:
        """`launch(number, part)` for every part. Streaming reads one part ahead, and no more."""
        pending: list[Any] = []
        for i, part in enumerate(self.parts):
            pending.append(launch(i, part))
            if self.streamed and len(pending) > 1:
                yield jax.block_until_ready(pending.pop(0))
        yield from pending

    def _pack(self, rows: np.ndarray, streamed: bool) -> list[Part]:
        scale, n_devices = 1 if self.team.on_cpu else _GPU_SCALE, self.team.n_devices
        room = STREAMED_ROOM * (1 if self.team.on_cpu else 16) if streamed else RESIDENT_ROOM
        parts = []
        for shape, bucket in self.examples.buckets(rows):
            most = self.psi._capacity(self.examples, shape, room, scale)
            for piece in divide(bucket, most, n_devices):
                dealt = piece.reshape(-1, n_devices).T.ravel()
                parts.append(self._part(dealt, shape, keep=not streamed))
        return parts

    def _part(self, rows: np.ndarray, shape: Shape, keep: bool, dtype: Any = np.float64) -> Part:
        load = partial(_load, self.examples, self.team, rows, shape, dtype)
        if not keep:
            return Part(rows, shape, load)
        block = load()
        return Part(rows, shape, lambda: block)


def _load(examples: Examples, team: Team, rows: np.ndarray, shape: Shape, dtype: Any) -> Block:
    block = examples.pack(rows, shape)
    return team.split(block if dtype == np.float64 else narrowed(block, dtype))


def for_steps(psi: FeatureMap, examples: Examples, team: Team) -> FeatureMap:
    """The map for steps on single examples: in loops, where it can be.

    Sparse rows are then packed without padding, and every kernel must use that map.
    """
    stepper = psi._looped() if team.on_cpu and team.n_devices == 1 else psi
    examples.ragged = examples.sparse and stepper._in_loops
    return stepper


def is_streamed(examples: Examples, team: Team) -> bool:
    return examples.mapped or (20 if examples.sparse else 8) * examples.n_numbers > team.room()


def divide(rows: np.ndarray, most: int, n_devices: int = 1) -> np.ndarray:
    """`rows` in pieces of one standard size, about `most` for each device; −1 is padding."""
    n_pieces = -(-len(rows) // (most * n_devices))
    share = -(-len(rows) // (n_pieces * n_devices))
    share = max(share, min(_SMALLEST, most))
    size = n_devices * int(round_up(share, steps=16 if share > 4096 else 4 if share > 256 else 1))
    return np.append(rows, np.full(-len(rows) % size, -1)).reshape(-1, size)


@Kernel
def oracle(psi: FeatureMap, shared: Any, block: Block, against: jax.Array) -> Any:
    w, loss = shared
    if psi._in_loops:
        return one_by_one(lambda one, label: psi._rival(w, one, label, loss), block, against)
    return psi._rival(w, block, against, loss)


def take(tree: Any, index: jax.Array) -> Any:
    """The rows `index` of every array; −1 reads the first."""
    return by_example(lambda a: jnp.take(a, index, axis=0, mode="clip"), tree)


def take_block(block: Block, index: jax.Array) -> Block:
    """The examples `index`; −1 gives an input that no label belongs to."""
    x, y = take(block, jnp.maximum(index, 0))
    return Block(x, jnp.where(index >= 0, y.T, -1).T)


@Kernel
def _take(dtype: Any, _: Any, block: Block, index: jax.Array) -> Block:
    return narrowed(take_block(block, index), dtype)
