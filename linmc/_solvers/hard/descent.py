"""A corrective step for many atoms, which needs no factorisation.

It is block-coordinate descent on the dual, min ½‖Zᵀλ‖² − Σλ over λ ≥ 0, in small random batches.
A batch has far less curvature than all the atoms together, so it takes far longer steps. Sweeps
have momentum, which restarts when one goes uphill (O'Donoghue and Candès, 2015).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array

from linmc._engine.jax import leaf, round_up, take

from .atoms import Atoms
from .corrective import Approximation, padded

_SWEEPS = 200  # at most, for each digit of the goal
_BATCH = 32  # atoms
_RUN = 8  # entries of a sparse atom that are summed at once, since a scatter is dear
_N_ORDERS = 61


class _Batches(NamedTuple):
    """Along the first axis. An atom is a few runs, and a run adds `values` to some rows of w."""

    indices: Array  # run × entry
    values: Array  # run × entry × the length of a row
    owners: Array  # the atom of each run
    steps: Array  # for each atom, 1 / (‖atom‖² × the batch's curvature); 0 for padding


class _Point(NamedTuple):
    multipliers: Array
    w: Array


class _Sweeps(NamedTuple):
    last: _Point
    ahead: _Point
    value: Array  # the dual's, at `last`
    age: Array  # sweeps since the momentum restarted
    damping: Array
    error: Array  # the root mean square of the margins' projected residuals
    n_sweeps: Array


@jax.jit
def descend(batches: _Batches, orders: Array, start: _Sweeps, goal: float) -> _Sweeps:
    def sweep(now: _Sweeps) -> _Sweeps:
        def visit(point: _Point, j: Array) -> tuple[_Point, Array]:
            (indices, values, owners, steps), old = take((batches, point.multipliers), j)
            rows, steps = point.w.at[indices], steps / now.damping
            terms = (rows.get(mode="promise_in_bounds") * values).reshape(len(owners), -1)
            sums = terms @ jnp.ones(terms.shape[1])  # on a CPU, thrice as quick as a sum
            excess = jnp.full_like(old, -1).at[owners].add(sums, mode="promise_in_bounds")
            change = -jnp.minimum(steps * excess, old)
            amounts = change.at[owners].get(mode="promise_in_bounds")[:, None, None]
            w = rows.add(amounts * values, mode="promise_in_bounds")
            residuals = jnp.where(steps > 0, change / steps, 0)
            return _Point(point.multipliers.at[j].set(old + change), w), residuals

        new, residuals = jax.lax.scan(
            visit, now.ahead, orders[now.n_sweeps.astype(int) % len(orders)]
        )
        value = new.multipliers.sum() - jnp.vdot(new.w, new.w) / 2
        uphill = (value < now.value - 1e-13 * abs(now.value)) & (now.n_sweeps > 0)
        age = jnp.where(uphill, 0, now.age + 1)
        ahead = jax.tree.map(lambda a, b: a + age / (age + 3) * (a - b), new, now.last)
        damping = now.damping * jnp.where(uphill & (now.age < 3), 1.5, 1)  # momentum is not why
        error = jnp.sqrt(jnp.mean(residuals**2))
        return _Sweeps(new, ahead, value, age, damping, error, now.n_sweeps + 1)

    def goes_on(now: _Sweeps) -> Array:
        """A value that keeps rising is a sign of a witness, or of badly scaled features."""
        hopeful = (now.n_sweeps < 50) | (now.value < 4 * start.value)
        return (now.error > goal) & hopeful & (now.n_sweeps < -_SWEEPS * jnp.log10(goal))

    return jax.lax.while_loop(goes_on, sweep, start)


def solve(atoms: Atoms, multipliers: np.ndarray, size: int, goal: float) -> Approximation:
    """Improve on these multipliers until the error is `goal`, or the sweeps are spent.

    The atoms are padded to `size`, a multiple of the batch.
    """
    rng = np.random.default_rng(0)
    places, w = rng.permutation(size)[: len(atoms)], atoms.combine(multipliers)
    some = atoms[np.sort(np.argsort(places)[:_BATCH])]
    curvature = 0.7 * np.linalg.eigvalsh(some.gram() / np.sqrt(np.outer(*[some.squares] * 2)))[-1]
    steps, start = np.zeros((2, size // _BATCH, _BATCH))
    steps.flat[places], start.flat[places] = 1 / (max(curvature, 1) * atoms.squares), multipliers
    if atoms.factored:
        runs, rows = _dense_runs(atoms, places, size), w.reshape(atoms.signs.shape[1], -1)
    else:
        runs = _sparse_runs(sp.csr_array(atoms.x)[:, atoms.columns], places, size)
        rows = padded(w[atoms.columns], round_up(len(atoms.columns)))[:, None]
    orders, point = rng.random((_N_ORDERS, len(steps))).argsort(), _Point(leaf(start), leaf(rows))
    value = max(multipliers.sum() - w @ w / 2, 0)
    first = _Sweeps(point, point, *map(leaf, np.array([value, 0, 1, np.inf, 0])))
    found = descend(_Batches(*map(leaf, (*runs, steps))), orders, first, np.float64(goal))
    multipliers, error = jax.device_get((found.last.multipliers, found.error))
    multipliers = multipliers.flat[places]
    return Approximation(atoms.combine(multipliers), multipliers, multipliers > 0, float(error))


def _dense_runs(atoms: Atoms, places: np.ndarray, size: int) -> list[np.ndarray]:
    """One run for each atom: x in its label's row, and −x in its rival's."""
    indices, values = np.zeros((size, 2), np.uint32), np.zeros((size, 2, atoms.x.shape[1]))
    indices[places] = np.c_[atoms.signs.argmax(axis=1), atoms.signs.argmin(axis=1)]
    values[places] = atoms.x[atoms.at, None] * [[1], [-1]]
    owners = np.arange(size, dtype=np.uint32) % _BATCH
    return [a.reshape(-1, _BATCH, *a.shape[1:]) for a in (indices, values, owners)]


def _sparse_runs(Z: sp.csr_array, places: np.ndarray, size: int) -> list[np.ndarray]:
    lengths, counts = np.diff(Z.indptr), np.zeros((size // _BATCH, _BATCH), int)
    counts.flat[places] = -(-lengths // _RUN)
    most = max(counts.sum(axis=1).max(), 1.2 * _BATCH * counts.sum() / len(places))  # once full
    shape = len(counts), round_up(int(most), steps=2), _RUN
    firsts = counts.cumsum(axis=1) - counts + shape[1] * np.arange(len(counts))[:, None]
    at = np.arange(Z.nnz) + np.repeat(firsts.flat[places] * _RUN - Z.indptr[:-1], lengths)
    indices, values = np.zeros(shape, np.uint32), np.zeros((*shape, 1))
    owners = np.zeros(shape[:2], np.uint32)
    indices.put(at, Z.indices)
    values.put(at, Z.data)
    owners.put(at // _RUN, np.repeat(places % _BATCH, lengths))
    return [indices, values, owners]
