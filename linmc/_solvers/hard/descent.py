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

from .atoms import Atoms
from .batches import BATCH, Batches, arrange, products
from .corrective import Approximation, padded

_SWEEPS = 200  # at most, for each digit of the goal
_N_ORDERS = 61
_MOST_STEPS, _MEAN_STEPS = 128, 8  # in a visit to a batch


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
    sizes, counts = _steps(grams, problem.n_batches)

    def sweep(now: _Sweeps) -> _Sweeps:
        order = problem.orders[now.n_sweeps.astype(int) % _N_ORDERS]

        def visit(i: Array, state: tuple[_Point, Array]) -> tuple[_Point, Array]:
            (multipliers, w), squares = state
            given = problem.batches, problem.labels, grams, sizes, counts, now.ahead.multipliers
            batch, labels, gram, size, count, old = take(given, order[i])
            size, scores = size / now.damping, batch.scores(w)
            new = _improved(old, scores, labels, gram, size, count)
            off = jnp.where(size > 0, jnp.maximum(_shortfalls(scores, labels), -old / size), 0)
            w = batch.added(w, _amounts(new - old, labels))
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


def _steps(grams: Array, n_batches: Array) -> tuple[Array, Array]:
    """The size of each row's steps, which is 0 for padding, and how many each batch takes."""
    squares = jnp.diagonal(grams, axis1=1, axis2=2)[..., None]
    scales = jnp.where(squares > 0, squares**-0.5, 0)
    spectra = jnp.linalg.eigvalsh(scales * grams * scales.mT)
    most, least = spectra[:, -1], jnp.where(spectra > 1e-9, spectra, 1).min(axis=1)
    extra = jnp.clip(2 * jnp.sqrt(most / least) - 4, 0, _MOST_STEPS)
    counts = 1 + (extra * jnp.minimum(1, _MEAN_STEPS * n_batches / (extra.sum() + 1))).astype(int)
    curvatures = jnp.maximum(jnp.where(counts > 2, most, 0.7 * most), 1)
    return scales**2 / curvatures[:, None, None], counts


def _improved(
    old: Array, scores: Array, labels: Array | None, gram: Array, size: Array, count: Array
) -> Array:
    """A batch's multipliers after `count` projected gradient steps, with momentum."""

    def step(i: Array, pair: tuple[Array, Array]) -> tuple[Array, Array]:
        last, ahead = pair
        new = ahead + size * _shortfalls(scores + gram @ _amounts(ahead - old, labels), labels)
        new = jnp.maximum(new if labels is None else _levelled(new, ahead, labels), 0)
        return new, new + i / (i + 3) * (new - last)

    return jax.lax.fori_loop(0, count, step, (old, old))[0]


def _levelled(new: Array, old: Array, labels: Array) -> Array:
    """Each rival's step lifts the true label for all, so each is lowered by the sum of all steps.

    That sum counts no multiplier as below zero, and Newton's method finds it.
    """
    total = old.sum(axis=1, keepdims=True)
    lifted = jnp.where(labels, -jnp.inf, new + total)

    def newton(level: Array) -> Array:
        above, ones = lifted > level, jnp.ones((labels.shape[1], 1))
        return jnp.where(above, lifted, 0) @ ones / (1 + above @ ones)

    _, level = jax.lax.while_loop(  # after the first step the level only rises, k times at most
        lambda pair: (pair[1] > pair[0]).any(),
        lambda pair: (pair[1], jnp.maximum(pair[1], newton(pair[1]))),
        (jnp.full_like(total, -jnp.inf), newton(total)),
    )
    return lifted - level


def _shortfalls(scores: Array, labels: Array | None) -> Array:
    """1 less each atom's margin."""
    if labels is None:
        return 1 - scores
    own = jnp.where(labels, scores, 0).sum(axis=1, keepdims=True)
    return jnp.where(labels, 0, 1 - own + scores)


def _amounts(multipliers: Array, labels: Array | None) -> Array:
    """How much of each row these add to each label's weights."""
    if labels is None:
        return multipliers
    return jnp.where(labels, multipliers.sum(axis=1, keepdims=True), -multipliers)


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
    orders = padded(
        np.random.default_rng(0).random((_N_ORDERS, n_batches)).argsort(), _N_ORDERS, shape[0]
    )
    counts = map(leaf, (orders, np.array(n_batches), np.array(len(places))))
    problem = _Problem(batches, leaf(labels) if atoms.factored else None, *counts)
    point, value = _Point(leaf(start), leaf(weights)), max(multipliers.sum() - w @ w / 2, 0)
    first = _Sweeps(point, point, *map(leaf, np.array([value, 0, 1, np.inf, 0])))
    found = descend(problem, first, np.float64(goal))
    table, error = jax.device_get((found.last.multipliers, found.error))
    table = table.reshape(-1, atoms.k)[places]
    if atoms.factored:
        atoms = _with_rivals(atoms, table > 0)
    multipliers = table[atoms.at, atoms.labels[:, -1]]
    return atoms, Approximation(
        atoms.combine(multipliers), multipliers, multipliers > 0, float(error)
    )


def _with_rivals(atoms: Atoms, wanted: np.ndarray) -> Atoms:
    """With the atoms of a mask, which has a row for each example and a column for each rival."""
    truths = np.zeros(len(wanted), int)
    truths[atoms.at], wanted[atoms.at, atoms.labels[:, 1]] = atoms.labels[:, 0], True
    at, rivals = np.nonzero(wanted)
    return replace(atoms, at=at, labels=np.column_stack([truths[at], rivals]))
