"""The active examples, for Newton's method.

Every kernel is a loop over tiles of one size, which it gathers from a part. So its work follows
the number of active examples, while its shapes do not change and nothing is copied.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from types import ModuleType
from typing import NamedTuple, ParamSpec, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from linmc._engine.protocol import DualPoint, Product, Proposal, Scalar, Vector

from . import candidates, hessian
from .backend import in_float64
from .blocks import Block, over_tiles, put, take, take_block
from .candidates import Slots
from .devices import DeviceGroup, Kernel
from .listed import BatchedMap
from .simplex import project

T = TypeVar("T")
P = ParamSpec("P")
ByCandidate: TypeAlias = list[Array]  # for each part, example × candidate


class Active(NamedTuple):
    """Some examples of a part."""

    block: Block | None  # None while it is on the host
    variables: Slots
    costs: Array
    tiles: Array  # tile × example, as rows of the block; the padding, −1, comes last


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class JaxSubproblem:
    """On one process's devices, a whole step is one launch.

    Streaming, and sums across processes, need the host. A step is then Python over kernels.
    """

    parts: list[Active]
    psi: BatchedMap = field(metadata={"static": True})
    dtype: np.dtype = field(metadata={"static": True})
    group: DeviceGroup = field(metadata={"static": True})
    blocks: list[Callable[[], Block]] | None = field(metadata={"static": True})  # if on the host

    @property
    def centre(self) -> ByCandidate:
        return [part.variables.mass for part in self.parts]

    def recentred(self, centre: ByCandidate, weights: np.ndarray, gain: float) -> DualPoint:
        pairs = zip(self.parts, centre, strict=True)
        return DualPoint(
            [part.variables._replace(mass=mass) for part, mass in pairs], weights, gain
        )

    @property
    def xp(self) -> ModuleType:
        return jnp if self.blocks is None else np

    def compiled(self, function: Callable[P, T]) -> Callable[P, T]:
        @in_float64()
        @jax.default_matmul_precision("highest")
        def launch(*args: P.args, **kwargs: P.kwargs) -> T:
            if self.blocks is not None:
                return function(*args, **kwargs)
            return _vectors_on_host(_jitted(function, self.psi)(*args, **kwargs))

        return launch

    def repeat(
        self, goes_on: Callable[[T], Scalar], step: Callable[[T], T], state: T, chunk: int = 1
    ) -> T:
        def turn(_: int, old: T) -> T:
            return jax.tree.map(partial(jnp.where, goes_on(old)), step(old), old)

        if self.blocks is not None:
            while self.group.agree(goes_on(state)):
                state = step(state)
            return state
        if chunk == 1 or not self._waits:
            return jax.lax.while_loop(goes_on, step, state)
        return jax.lax.while_loop(goes_on, partial(jax.lax.fori_loop, 0, chunk, turn), state)

    def values(self, w: Vector, loss: float) -> ByCandidate:
        shared = w, np.float64(loss)
        return [self._done(_values(self.group, self.psi, shared, part)) for part in self._loaded()]

    def moved(self, values: ByCandidate, change: ByCandidate, length: Scalar) -> ByCandidate:
        return [old + length * new for old, new in zip(values, change, strict=True)]

    def propose(self, centre: ByCandidate, values: ByCandidate, sigma: Scalar) -> Proposal:
        p, sums = [], self._zeros(self.psi.dim + 2)
        for part, *arrays in zip(self._loaded(), centre, values, strict=True):
            one, more = _propose(self.group, self.psi, sigma, part, *arrays)
            sums = sums + self.xp.asarray(more)
            p.append(one)
        sums = self.group.total(sums)
        return Proposal(p, sums[:-2], sums[-2], sums[-1])

    def with_hessian(self, p: ByCandidate, solve: Callable[[Product], Vector]) -> Vector:
        group, static = self.group, (self.psi, self.dtype)
        pairs = zip(self.parts, p, strict=True)
        curved = [hessian.curved(group, None, (), part.tiles, one) for part, one in pairs]

        def parts() -> Iterator[tuple[hessian.Terms, Array]]:
            for (block, variables, costs, _), one, tiles in zip(
                self._loaded(), p, curved, strict=True
            ):
                assert block is not None
                yield hessian.Terms(block.x, variables.labels, one, costs), tiles

        def product(v: Vector) -> Vector:
            sums = self._zeros(self.psi.dim)
            for part in parts():
                sums = sums + self.xp.asarray(hessian.product(group, static, v, *part))
            return group.total(sums)

        if self._waits:
            return hessian.on_copies(group, *static, list(parts()), solve)
        return solve(product)

    def slope(
        self, centre: ByCandidate, values: ByCandidate, sigma: Scalar, change: ByCandidate
    ) -> tuple[Scalar, Scalar]:
        sums = self._zeros(3)
        for part, *arrays in zip(self.parts, centre, values, change, strict=True):
            more = _slope(self.group, None, sigma, part.tiles, part.costs, *arrays)
            sums = sums + self.xp.asarray(more)
        slope, squares, count = self.group.total(sums)
        return slope, squares / self.xp.maximum(count, 1)

    @property
    def _waits(self) -> bool:
        """Whether a compiled loop of unknown length waits for the host on every turn."""
        return self.blocks is None and not self.group.on_cpu

    def _loaded(self) -> Iterator[Active]:
        for i, part in enumerate(self.parts):
            yield part if self.blocks is None else part._replace(block=self.blocks[i]())

    def _done(self, array: Array) -> Array:
        """Streaming must not run ahead, or the blocks would pile up."""
        return array if self.blocks is None else array.block_until_ready()

    def _zeros(self, size: int) -> Vector:
        return self.xp.zeros(self.group.n_devices * size)


@lru_cache(12)
def _jitted(function: Callable[..., T], psi: BatchedMap) -> Callable[..., T]:
    """One for each map, so that the code of those that are no longer used is freed."""
    return jax.jit(partial(function))


def _vectors_on_host(tree: T) -> T:
    """One transfer. Matrices have a row for each example, and stay where they are."""
    fetched = iter(jax.device_get([leaf for leaf in jax.tree.leaves(tree) if leaf.ndim < 2]))
    return jax.tree.map(lambda leaf: next(fetched) if leaf.ndim < 2 else leaf, tree)


def _tile(part: Active, index: Array) -> tuple[Block, Slots, Array]:
    assert part.block is not None
    cost = jnp.where(index >= 0, take(part.costs, index), 0)
    return take_block(part.block, index), take(part.variables, index), cost[:, None]


@Kernel
def _values(psi: BatchedMap, shared: tuple[Array, Array], part: Active) -> Array:
    def step(found: Array, index: Array) -> Array:
        block, variables, _ = _tile(part, index)
        return put(found, index, candidates.values(psi, shared[0], block, variables, shared[1]))

    return over_tiles(part.tiles, step, jnp.zeros_like(part.variables.mass))


@Kernel
def _propose(
    psi: BatchedMap, sigma: Array, part: Active, centre: Array, values: Array
) -> tuple[Array, Array]:
    """p; and its weights, gain and complementarity in one vector."""

    def step(state: tuple[Array, Array, Array], index: Array) -> tuple[Array, Array, Array]:
        (all_p, w, sums), (block, variables, cost) = state, _tile(part, index)
        a, L = take((centre, values), index)
        p = project(a + sigma * L, a)
        amounts = cost * (p - a)
        gain = amounts * candidates.distances(block.y, variables)
        sums += jnp.stack([gain, -cost * p * L]).sum(axis=(1, 2))
        return put(all_p, index, p), psi.add(w, block.x, variables.labels, -amounts), sums

    p, w, sums = over_tiles(part.tiles, step, (centre, jnp.zeros(psi.dim), jnp.zeros(2)))
    return p, jnp.append(w, sums)


@Kernel
def _slope(
    _: None, sigma: Array, tiles: Array, costs: Array, centre: Array, values: Array, change: Array
) -> Array:
    def step(sums: Array, index: Array) -> Array:
        (cost, a, L, delta), real = take((costs, centre, values, change), index), index >= 0
        p = project(a + sigma * (L - L.max(axis=1, keepdims=True)), a)
        delta -= (p * delta).sum(axis=1, keepdims=True)
        terms = cost * ((p - a) * delta).sum(axis=1), jnp.square(delta).mean(axis=1), real
        return sums + jnp.where(real, jnp.stack(terms), 0).sum(axis=1)

    return over_tiles(tiles, step, jnp.zeros(3))
