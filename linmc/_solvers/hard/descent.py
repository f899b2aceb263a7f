"""A corrective step for many atoms, which needs no factorisation.

It is block-coordinate descent on the dual, min ½‖Zᵀλ‖² − Σλ over λ ≥ 0, in small batches. A batch
has far less curvature than all the atoms together, so it takes far longer steps. Near copies would
take thousands of sweeps to settle, so they share a batch, which takes many steps on its own Gram
matrix. Sweeps have momentum, which restarts when one goes uphill (O'Donoghue and Candès, 2015).

An example of classes moves the multipliers of all its rivals at once, whether in hand or not.
"""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from linmc._engine.jax import leaf, round_up, take

from . import steps
from .atoms import Atoms
from .batches import BATCH, Batches, arrange, products
from .corrective import Approximation, padded

_SWEEPS = 200  # at most, for each digit of the goal
_N_ORDERS = 61


class _Problem(NamedTuple):
    batches: Batches
    labels: Array | None  # batch × row × label: whether it is the true one; None for whole atoms
    orders: Array  # of the batches in use, which come first
    n_batches: Array
    n_rows: Array


class _Point(NamedTuple):
    multipliers: Array  # batch × row × rival
    w: Array  # feature × label


class _Sweeps(NamedTuple):
    last: _Point
    ahead: _Point
    value: Array  # the dual's, at `last`
    age: Array  # sweeps since the momentum restarted
    damping: Array
    error: Array  # the root mean square of the margins' projected residuals
    n_sweeps: Array


@jax.jit
def descend(problem: _Problem, start: _Sweeps, goal: float) -> _Sweeps:
    grams = products(problem.batches, len(start.last.w))
    sizes, counts = steps.plan(grams, problem.n_batches)

    def sweep(now: _Sweeps) -> _Sweeps:
        order = problem.orders[now.n_sweeps.astype(int) % _N_ORDERS]

        def visit(i: Array, state: tuple[_Point, Array]) -> tuple[_Point, Array]:
            (multipliers, w), squares = state
            given = problem.batches, problem.labels, grams, sizes, counts, now.ahead.multipliers
            batch, labels, gram, size, count, old = take(given, order[i])
            size, scores = size / now.damping, batch.scores(w)
            new = steps.improved(old, scores, labels, gram, size, count)
            off = jnp.where(size > 0, jnp.maximum(steps.shortfalls(scores, labels), -old / size), 0)
            w = batch.added(w, steps.amounts(new - old, labels))
            return _Point(multipliers.at[order[i]].set(new), w), squares + jnp.vdot(off, off)

        new, squares = jax.lax.fori_loop(0, problem.n_batches, visit, (now.ahead, jnp.zeros(())))
        value = new.multipliers.sum() - jnp.vdot(new.w, new.w) / 2
        uphill = (value < now.value - 1e-13 * abs(now.value)) & (now.n_sweeps > 0)
        # Near the end the value has too few digits, but a sweep against the momentum still shows.
        moves = (new.multipliers - point.multipliers for point in (now.ahead, now.last))
        age = jnp.where(uphill | (jnp.vdot(*moves) < 0), 0, now.age + 1)
        ahead = jax.tree.map(lambda a, b: a + age / (age + 3) * (a - b), new, now.last)
        damping = now.damping * jnp.where(uphill & (now.age < 3), 1.5, 1)  # momentum is not why
        error = jnp.sqrt(squares / problem.n_rows)
        return _Sweeps(new, ahead, value, age, damping, error, now.n_sweeps + 1)

    def goes_on(now: _Sweeps) -> Array:
        """A value that keeps rising is a sign of a witness, or of badly scaled features."""
        hopeful = (now.n_sweeps < 50) | (now.value < 4 * start.value)
        return (now.error > goal) & hopeful & (now.n_sweeps < -_SWEEPS * jnp.log10(goal))

    return jax.lax.while_loop(goes_on, sweep, start)


def solve(
    atoms: Atoms, multipliers: np.ndarray, size: int, goal: float
) -> tuple[Atoms, Approximation]:
    """Improve on these multipliers until the error is `goal`, or the sweeps are spent.

    There is space for `size` rows of x. The atoms come back with those of any new rivals.
    """
    x, w = atoms.x, atoms.combine(multipliers)
    weights = w.reshape(atoms.k, -1).T
    if not isinstance(x, np.ndarray):
        used = np.flatnonzero(np.bincount(x.indices))
        width = round_up(max(len(used), size * x.nnz // (4 * x.shape[0])))  # which seldom changes
        if width < x.shape[1]:
            x, weights = x[:, used], padded(weights[used], width, atoms.k)
    batches, places = arrange(x, size, atoms.factored)
    shape, n_batches = (len(batches[0]), BATCH, atoms.k), places.max() // BATCH + 1
    cells = places[atoms.at, None] * atoms.k + atoms.labels
    start, labels = np.zeros(shape), np.zeros(shape, bool)
    start.put(cells[:, -1], multipliers)
    labels.put(cells[:, 0], True)
    orders = np.random.default_rng(0).random((_N_ORDERS, n_batches)).argsort()
    counts = map(leaf, (padded(orders, _N_ORDERS, shape[0]), n_batches, np.array(len(places))))
    problem = _Problem(batches, leaf(labels) if atoms.factored else None, *counts)
    point, value = _Point(leaf(start), leaf(weights)), max(multipliers.sum() - w @ w / 2, 0)
    first = _Sweeps(point, point, *map(leaf, np.array([value, 0, 1, np.inf, 0])))
    found = descend(problem, first, np.float64(goal))
    table, error = jax.device_get((found.last.multipliers, found.error))
    table = table.reshape(-1, atoms.k)[places]
    if atoms.factored:
        atoms = _with_rivals(atoms, table > 0)
    multipliers = table[atoms.at, atoms.labels[:, -1]]
    w = atoms.combine(multipliers)
    return atoms, Approximation(w, multipliers, multipliers > 0, float(error))


def _with_rivals(atoms: Atoms, wanted: np.ndarray) -> Atoms:
    """With the atoms of a mask, which has a row for each example and a column for each rival."""
    truths = np.zeros(len(wanted), int)
    truths[atoms.at], wanted[atoms.at, atoms.labels[:, 1]] = atoms.labels[:, 0], True
    at, rivals = np.nonzero(wanted)
    return replace(atoms, at=at, labels=np.column_stack([truths[at], rivals]))
