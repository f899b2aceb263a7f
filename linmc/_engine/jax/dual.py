"""The soft margin's dual on a group of devices."""

from collections.abc import Callable
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from linmc._engine.examples import Examples
from linmc._engine.protocol import DualPoint, Multipliers, OraclePass, Packed

from . import candidates, conversion, rounding
from .backend import in_float64
from .blocks import Block, as_tiles, first_max, in_tiles, pick, round_up
from .candidates import Slots
from .devices import DeviceGroup, Kernel, updating_kernel
from .listed import GPU_SCALE, BatchedMap
from .packing import input_size
from .sample import Part, Sample
from .simplex import project
from .subproblem import Active, JaxSubproblem
from .sweeps import Schedule, Swept, sweep

Point: TypeAlias = DualPoint[list[Slots]]

_MANY_LABELS = 200
_LISTED = 2**26  # masses that are affordable whatever the size of the data
_ARRAYS = 8  # with an entry for each candidate, which Newton's method holds at once
_HELD = 2**26  # numbers of a streamed sample that a Newton step holds; the rest is read again
_TILE = 2**18  # numbers of input in a tile of active examples
_SNAPSHOTS = 4  # in a sweep
# The curvatures up to which float32 serves sweeps, and Newton's method. Sweeps stall at a gap of
# about 1e-7 times it. Newton's gradients stay in float64, and correct its directions, but at 1e7
# that takes up to twice the steps on wide data.
_IN_FLOAT32 = 1e2, 1e6


class JaxDual:
    @in_float64()
    def __init__(self, examples: Examples, costs: np.ndarray, group: DeviceGroup) -> None:
        self.examples, self.group, self.flat = examples, group, examples.starts is None
        m, n_numbers = group.add([len(examples), examples.n_numbers])
        self.n_examples = int(m)
        k, dim = examples.n_labels, examples.psi.dim
        self.listed = self.flat and _can_list(k * m, n_numbers + dim)
        curvature = group.stack(rounding.curvature(examples, costs)).max()  # all must round alike
        self.sweep_type, self.step_type = (
            np.dtype(np.float32 if curvature < limit else float) for limit in _IN_FLOAT32
        )
        width = k if self.listed else conversion.least_slots(examples)
        solver_bytes = width * (8 * _ARRAYS * len(examples) + 8 * len(examples.y)) + 8 * 16 * dim
        copied = 12 if examples.sparse else self.step_type.itemsize  # for the Hessian
        solver_bytes += copied * examples.n_numbers
        self.sample = Sample(examples, group, np.flatnonzero(costs), solver_bytes)
        self.psi, self.parts = self.sample.psi, self.sample.parts
        self.costs = [group.split(np.append(costs, 0)[part.rows]) for part in self.parts]
        self.sweep_rounds = self._sweep_rounds(wide=n_numbers > m * m)

    def _sweep_rounds(self, wide: bool) -> float:
        """Batches work while their examples seldom meet in the same weights.

        Words do meet, but Newton's method is slower still while their candidates keep changing.
        """
        examples, many = self.examples, self.examples.n_labels >= _MANY_LABELS
        if not self.psi.suits_sweeps:
            return 0
        if wide or examples.sparse or (examples.row_wise and (many or not self.flat)):
            return np.inf
        return 0 if self.listed else 2

    @in_float64()
    def point(self, multipliers: Multipliers) -> Point:
        found = conversion.variables_of(self.sample, multipliers, self.listed)
        return self.recomputed(DualPoint(self.group.split(found), np.zeros(0), 0.0))

    def multipliers(self, point: Point) -> Multipliers:
        return conversion.multipliers_of(self.sample, point.variables)

    @in_float64()
    def recomputed(self, point: Point) -> Point:
        sums = self.group.split(np.zeros(self.group.n_devices * (self.psi.dim + 1)))
        for part, variables, costs in zip(self.parts, point.variables, self.costs, strict=True):
            sums = _totals(self.group, self.psi, (), sums, part.block(), variables, costs)
            sums.block_until_ready()
        total = self.group.total(jax.device_get(sums))
        return DualPoint(point.variables, total[:-1], float(total[-1]))

    @in_float64()
    def extrapolated(self, point: Point, factor: float) -> Point:
        moved = [_onward(self.group, None, np.float64(factor), one) for one in point.variables]
        point = point._replace(variables=moved)
        return self.recomputed(point) if factor else point

    @in_float64()
    def evaluate(self, point: Point, w: Packed, reach: float) -> tuple[Point, OraclePass]:
        shared, found = self.group.share(w.values), np.zeros((4, len(self.examples) + 1))

        def launch(i: int, part: Part) -> tuple[Slots, Array]:
            given = point.variables[i], part.block(), self.costs[i]
            return _evaluate(self.group, self.psi, shared, *given)

        results = self.sample.each(launch)
        for part, rows in zip(self.parts, jax.device_get([r[1] for r in results]), strict=True):
            found[:, part.rows] = rows.T
        losses, excluded, values, slack = found[:, :-1]
        loss, excluded = self.group.add([losses.sum(), excluded.sum()])
        point = point._replace(variables=[variables for variables, _ in results])
        return point, OraclePass(loss, excluded, values, slack)

    @in_float64()
    def sweep(
        self, point: Point, active: np.ndarray, reach: float, budget: int, seed: int
    ) -> tuple[Point, np.ndarray]:
        """Shapes are fixed, so `reach` drops no example, and a pass may visit one several times."""
        group, random, variables = self.group, np.random.default_rng(seed), list(point.variables)
        n_sweeping, w, gain = group.add(group.n_devices), point.weights, point.gain
        numbers = list(range(len(self.parts)))
        launches = [[i] for i in numbers] if self.sample.streamed else [numbers] * bool(numbers)
        history, n_snapshots = np.zeros_like(w), 0
        for _ in range(-(-budget // self.n_examples)):
            each, zeros = np.tile(w, group.n_devices), np.zeros(group.n_devices)
            swept = Swept(*map(group.split, (each, zeros, np.zeros_like(each))))
            for chosen in (launches[j] for j in random.permutation(len(launches))):
                n_turns = self._n_turns([self.parts[i] for i in chosen])
                schedules = [self._schedule(i, active, n_turns, random) for i in chosen]
                state = swept, [variables[i] for i in chosen]
                swept, moved = jax.block_until_ready(
                    sweep(group, (self.psi, self.sweep_type), n_sweeping, state, schedules)
                )
                for i, new in zip(chosen, moved, strict=True):
                    variables[i] = new
            total, more, snapshots = (group.total(sums) for sums in jax.device_get(swept))
            w, gain, history = total / n_sweeping, gain + float(more[0]), history + snapshots
            n_snapshots += _SNAPSHOTS * int(group.add(group.n_devices * len(launches)))
        return DualPoint(variables, w, gain), history / n_snapshots

    def _n_turns(self, parts: list[Part]) -> int:
        """Enough for small batches, whose examples seldom overlap."""
        n_batches = 0.0
        for part in parts:
            size = 256 if self.examples.n_labels >= _MANY_LABELS and not part.shape else 16
            size = int(np.clip(2048 // np.prod(part.shape), 1, 32)) if part.shape else size
            size = min(size * (1 if self.group.on_cpu else 8), len(part.rows) // 32 + 1)
            n_batches += len(part.rows) / (self.group.n_devices * size * len(parts))
        return _SNAPSHOTS * round_up(int(n_batches / _SNAPSHOTS) + 1, steps=2)

    def _schedule(
        self, i: int, active: np.ndarray, n_turns: int, random: np.random.Generator
    ) -> Schedule:
        """Part i's active examples, shuffled again and again. No batch has one of them twice."""
        part, orders = self.parts[i], []
        for share in self._shares(part, active):
            size = -(-len(share) // n_turns)
            rows = np.flatnonzero(share).astype(np.int32)
            once = np.append(rows, np.full(-len(rows) % size if len(rows) else size, -1, np.int32))
            order = np.tile(once, (-(-n_turns * size // len(once)), 1))
            order = random.permuted(order, axis=1).ravel()[: n_turns * size]
            orders.append(order.reshape(_SNAPSHOTS, -1, size))
        return Schedule(part.block(), self.costs[i], self.group.split(np.concatenate(orders)))

    @in_float64()
    def subproblem(self, point: Point, active: np.ndarray) -> JaxSubproblem:
        parts, blocks, held = [], [], 0
        for part, variables, costs in zip(self.parts, point.variables, self.costs, strict=True):
            shares, size = self._shares(part, active), input_size(self.examples, part.shape)
            most = (
                _TILE * (1 if self.group.on_cpu else GPU_SCALE) // (size + variables.mass.shape[1])
            )
            tile = max(min(round_up(most + 1) // 2, round_up(shares.shape[1] // 8 + 1)), 1)
            tiles = np.full((len(shares), -(-shares.shape[1] // tile) * tile), -1, np.int32)
            for index, share in zip(tiles, shares, strict=True):
                index[: share.sum()] = np.flatnonzero(share)
            held += len(part.rows) * size
            blocks.append(_kept(part.block) if held < _HELD else part.block)
            parts.append(Active(None, variables, costs, self.group.split(tiles.reshape(-1, tile))))
        if self.sample.streamed or self.group.size > 1:
            return JaxSubproblem(parts, self.psi, self.step_type, self.group, blocks)
        parts = [part._replace(block=block()) for part, block in zip(parts, blocks, strict=True)]
        return JaxSubproblem(parts, self.psi, self.step_type, self.group, None)

    @in_float64()
    def is_right(self, w: Packed, evaluation: OraclePass) -> np.ndarray:
        return self.sample.oracle(w.values).values < 0

    def _shares(self, part: Part, active: np.ndarray) -> np.ndarray:
        """A mask of the part's active examples, with a row for each device."""
        return np.append(active, False)[part.rows].reshape(self.group.n_devices, -1)


def _can_list(n_masses: float, problem_size: float) -> bool:
    """Whether to keep a mass for every label."""
    return bool(n_masses <= max(_LISTED, 2 * problem_size))


def _kept(load: Callable[[], Block]) -> Callable[[], Block]:
    block = load()
    return lambda: block


@updating_kernel
def _totals(
    psi: BatchedMap, _: tuple[()], sums: Array, block: Block, variables: Slots, costs: Array
) -> Array:
    """Add the weights and the gain, from the rivals' masses alone."""

    def add(sums: tuple[Array, Array], tile: tuple[Block, Slots, Array]) -> tuple[tuple, None]:
        block, variables, cost = tile
        distance = candidates.distances(block.y, variables)
        rivals = jnp.where(distance > 0, jnp.maximum(variables.mass, 0), 0)
        amounts = cost[:, None] * rivals / jnp.maximum(rivals.sum(axis=1, keepdims=True), 1)
        own = distance == 0 if variables.labels is None else jnp.arange(distance.shape[1]) == 0
        atoms = own * amounts.sum(axis=1, keepdims=True) - amounts
        w = psi.add(sums[0], block.x, variables.labels, atoms)
        return (w, sums[1] + (amounts * distance).sum()), None

    tiles = as_tiles((block, variables, costs), psi.tile(block.x))
    return jnp.append(*jax.lax.scan(add, (sums[:-1], sums[-1]), tiles)[0])


@updating_kernel
def _evaluate(
    psi: BatchedMap, w: Array, variables: Slots, block: Block, costs: Array
) -> tuple[Slots, Array]:
    """New candidates, and for each example its loss, what is excluded, the rival's value, slack."""

    def evaluate(tile: tuple[Slots, Block, Array]) -> tuple[Slots, Array]:
        variables, block, cost = tile
        rival, value = psi.best_rivals(w, block, block.y, 1)  # XLA scores the labels only once
        mass, excluded = variables.mass, jnp.zeros_like(value)
        if variables.labels is not None:
            if block.y.ndim == 1:
                variables = candidates.renew(variables, psi.table(w, block.x))
            values = candidates.values(psi, w, block, variables)
            variables, full = candidates.admit(variables, rival, values)
            excluded = full * jnp.maximum(value + values[:, 0], 0)
        if block.y.ndim == 1:
            values, heaviest = candidates.values(psi, w, block, variables), first_max(mass)[0]
            others = jnp.where(jnp.arange(mass.shape[1]) == heaviest[:, None], -jnp.inf, values)
            slack = pick(values, heaviest) - others.max(axis=1)
        else:
            slack = jnp.where(mass[:, 0] > 0, -value, 0)
        slack = jnp.where((mass > 0).sum(axis=1) > 1, jnp.minimum(slack, 0), slack)
        sums = jnp.where(cost > 0, cost * jnp.stack([jnp.maximum(value, 0), excluded]), 0)
        return variables, jnp.stack([*sums, value, slack], axis=1)

    return in_tiles(evaluate, (variables, block, costs), psi.tile(block.x))


@Kernel
def _onward(_: None, factor: Array, variables: Slots) -> Slots:
    mass, labels, earlier = variables
    step = 0 if earlier is None else factor * (mass - earlier)
    return Slots(project(jnp.where(mass > 0, mass + step, -2), mass), labels, jnp.copy(mass))
