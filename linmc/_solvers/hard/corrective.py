"""The corrective step: the least ‖w‖ with Zw ≥ 1, for the atoms Z in hand.

Mehrotra's predictor–corrector method (SIAM J. Optimization, 1992) runs as one jitted loop. The
host only pads the atoms to one of a few shapes, which all maps share.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from linmc._engine.jax import leaf, round_up

from .atoms import Atoms
from .sizes import USUAL
from .systems import Gram, System, WeightSpace

USUAL_SIZE = 512  # atoms
_MOST_STEPS = 50
_DIVERGED = 1e20  # 1/margin², in units of the atoms


class Approximation(NamedTuple):
    weights: np.ndarray
    multipliers: np.ndarray
    active: np.ndarray  # a guess at which multipliers are positive at the optimum
    error: float  # relative, in the objective and in the margins


class _InteriorPoint(NamedTuple):
    w: Array
    x: Array  # the multipliers
    s: Array  # the slacks
    dx: Array  # the last step's direction
    ds: Array
    gap: Array
    total: Array  # of the multipliers, which is ‖w‖² at the optimum
    residual: Array
    n_steps: Array


@jax.jit
def interior_point(
    system: System, targets: Array, start: _InteriorPoint, goal: float, most: float
) -> _InteriorPoint:
    """Steps on Zw − s = targets, until the error is `goal` or the multipliers total `most`.

    Compiling takes a while for each reduction, so those that can be are made together.
    """

    def goes_on(now: _InteriorPoint) -> Array:
        error = jnp.maximum(now.gap / now.total, now.residual)  # NaN once a factorisation fails
        return (error > goal) & (now.total < most) & (now.n_steps < _MOST_STEPS)

    def step(now: _InteriorPoint) -> _InteriorPoint:
        w, x, s = now[:3]
        solve, residual = system.solver(s / x, w, x), targets + s - system.margins(w)

        def direction(_: int, last: tuple[Array, ...]) -> tuple[Array, ...]:
            """The predictor, after a whole step of nothing; and then the corrector, after that."""
            dx, ds, length = last[1:]
            aim = (1 - length) ** 3 * now.gap / len(x) - (x * s + dx * ds)  # for the change in x·s
            dw, dx = solve(residual + aim / x)
            ds = (aim - s * dx) / x
            falls = jax.lax.reduce((dx / x, ds / s), (-0.99, -0.99), _least, [0])
            return dw, dx, ds, -0.99 / jnp.minimum(*falls)

        nothing = w, x, np.zeros(len(x)), np.float64(1)
        dw, dx, ds, length = jax.lax.fori_loop(0, 2, direction, nothing)
        w, x, s = (jnp.where(length > 0, a + length * b, a) for a, b in [(w, dw), (x, dx), (s, ds)])
        left = (1 - length) * abs(residual)
        gap, total, worst = jax.lax.reduce((x * s, x, left), (0.0, 0.0, 0.0), _totals, [0])
        return _InteriorPoint(w, x, s, dx, ds, gap, total, worst, now.n_steps + 1)

    return jax.lax.while_loop(goes_on, step, start)


def _least(a: tuple[Array, ...], b: tuple[Array, ...]) -> tuple[Array, ...]:
    return jnp.minimum(a[0], b[0]), jnp.minimum(a[1], b[1])


def _totals(a: tuple[Array, ...], b: tuple[Array, ...]) -> tuple[Array, ...]:
    return a[0] + b[0], a[1] + b[1], jnp.maximum(a[2], b[2])


def solve(
    atoms: Atoms, size: int, w: np.ndarray, multipliers: np.ndarray, goal: float
) -> Approximation:
    """Improve on the last weights and multipliers. The atoms are padded to `size` or more."""
    (k, n), unit = (atoms.k, atoms.x.shape[1]), atoms.squares.mean() + 1e-200
    tiled = size > USUAL_SIZE and can_tile(atoms, size)
    order = ladder(len(atoms.columns) if atoms.sparse else k * n, 16)
    places, start = np.arange(len(atoms)), None
    system: System
    if tiled:
        (system, places), rows = _tiles(atoms, size), w.reshape(k, n)
        size, start = system.x[..., 0].size, rows[:-1] - rows[-1]
    elif order <= size // 2:  # forming that matrix costs more than factoring it
        size, one = max(size, USUAL_SIZE), np.ones((1, 1))
        x = padded(atoms.dense(), size, order)[None]
        system = WeightSpace(*map(leaf, (x, one, np.ones(1, np.uint32), one)))
        start = padded(w[atoms.columns], order)[None]
    else:
        system = Gram(leaf(padded(atoms.gram(), size, size)))

    # Begin inside, by as much as the new atoms fall short. Padding is the constraint 0 ≥ −1.
    targets, x, s = -np.ones(size), np.zeros(size), np.ones(size)
    targets[places], x[places], s[places] = 1, multipliers, atoms.margins(w) - 1
    push = np.clip(-s[s < 0].mean() if (s < 0).any() else 0, 1e-3, 1e3)
    x, s = x + min(push, 1) * (x[x > 0].mean() if x.any() else 1 / unit), s.clip(0) + 2 * push
    fields = x if start is None else start, x, s, x, s, x @ s, x.sum(), np.inf, 0
    first = _InteriorPoint(*(leaf(np.asarray(field)) for field in fields))
    last = jax.device_get(interior_point(system, targets, first, goal, _DIVERGED / unit))

    if start is None:
        w = atoms.combine(last.w[places])
    elif tiled:
        w = (padded(last.w, k, n) - last.w.sum(axis=0) / k).ravel()
    else:
        w = np.bincount(atoms.columns, last.w[0, : len(atoms.columns)], len(w))
    # Near the end, whichever of a multiplier and its slack falls faster is bound for zero.
    active = np.where(
        np.isfinite(last.dx), last.dx / last.x > last.ds / last.s, last.x > last.s * last.x.mean()
    )
    error = float(np.maximum(last.gap / last.total, last.residual))
    return Approximation(w, last.x[places], active[places], error)


def ladder(size: int, least: int = 64) -> int:
    """The next of few sizes: far apart where compiling costs more than padding, and close above."""
    for small in 16, 64, 256, 512, 1024:
        if max(size, least) <= small:
            return small
    return round_up(int(size), steps=2 if size <= 2048 else 4)


def can_tile(atoms: Atoms, size: int) -> bool:
    """Whether they are dense rows of classes, with a weight space of this order at most."""
    order = (atoms.k - 1) * atoms.x.shape[1]
    return atoms.factored and not atoms.sparse and order <= min(size, USUAL.largest)


def _tiles(atoms: Atoms, size: int) -> tuple[WeightSpace, np.ndarray]:
    """The atoms sorted by their pair of labels and padded to whole tiles, and their places."""
    k, n = atoms.k, atoms.x.shape[1]
    (truth, rival), n_pairs = atoms.labels.T, k * (k - 1) // 2
    tile = round_up(size // (4 * n_pairs) + 1)
    n_tiles = min((size + n_pairs * (tile - 1)) // tile, size)
    keys = np.minimum(truth, rival) * k + np.maximum(truth, rival)
    spare, places = -np.bincount(keys) % tile, np.empty(len(keys), int)
    places[np.argsort(keys * len(keys) + np.arange(len(keys)))] = np.arange(len(keys))
    places += (spare.cumsum() - spare)[keys]
    sources, signs = np.zeros((2, n_tiles * tile), int)
    pairs = np.full(n_tiles, k * k - 1)
    sources[places], signs[places], pairs[places // tile] = atoms.at, np.sign(rival - truth), keys
    x = atoms.x.take(sources, axis=0)
    x *= signs.astype(float)[:, None]
    (a, b), one_hot = np.divmod(pairs, k), np.eye(k, k - 1)
    edges = np.where(b < k - 1, a * (k - 1) + b, k * k).astype(np.uint32)
    x, metric = x.reshape(n_tiles, tile, n), np.eye(k - 1) - 1 / k
    return WeightSpace(*map(leaf, (x, one_hot[a] - one_hot[b], edges, metric))), places


def padded(array: np.ndarray, *shape: int) -> np.ndarray:
    padded = np.zeros(shape, array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded
