"""From an estimate to an exact answer, which is checked: an optimum, or a witness.

The estimate shows which atoms are active, and their equations give the answer. Where a Gram
matrix has too few digits for that, `pivoting` decides.
"""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_solve, lapack
from scipy.sparse.linalg import LinearOperator, cg

from . import caratheodory, pivoting
from .atoms import DENSE, ROUNDING, SLACK, ZERO, Answer, Atoms
from .corrective import Approximation
from .sizes import Sizes

ERROR = 1e-11  # of an estimate that may pass the check as it is
_DEPENDENT = 1e-12  # a squared distance from the span of other atoms, in units of the atom's own
_CHEAP = 512  # atoms, among which a witness is worth seeking however unlikely


def solve(
    atoms: Atoms, estimate: Approximation, sizes: Sizes, pivots: bool = True
) -> Answer | None:
    """An optimum of at most d atoms, or a witness of d + 1; or None, if neither can be had."""
    _, multipliers, active, error = estimate
    answer = _optimum(atoms, estimate, sizes) if error <= (1e-3 if pivots else 1e-5) else None
    for least in 1e-2, 1e-9:  # a few atoms in conflict soon stand out, and make a better witness
        answer = answer or _witness(
            atoms, multipliers * (multipliers > least * multipliers.max()), sizes
        )
    if answer or not pivots:
        return answer
    # Whether there is a witness does not depend on the columns' units, but rounding does.
    for scaled in False, True:
        answer = pivoting.solve(atoms.equilibrated() if scaled else atoms, active)
        if answer and answer.weights is not None:
            return None if scaled else answer
        if answer and (answer := _witness(atoms, answer.multipliers, sizes)):
            return answer
    return None


def _optimum(atoms: Atoms, estimate: Approximation, sizes: Sizes) -> Answer | None:
    """Give the active atoms margin 1, mend the guess a few times, and check optimality."""
    _, multipliers, active, error = estimate
    for _ in range(8):
        if not active.any():
            break
        held, mine = atoms[active], multipliers[active]
        w, coordinates = held.combine(mine), None
        ready = error <= ERROR and sizes.large < len(held) <= len(w)  # at most d, as promised
        if not ready or abs(1 - held.margins(w)).max() > SLACK / 2:
            inverse, coordinates = _factor(held, sizes)
            for _ in range(4):
                change = inverse(1 - held.margins(w))
                mine, w = mine + change, w + held.combine(change)
        multipliers = np.zeros(len(atoms))
        multipliers[active] = mine
        excess, allowed = atoms.margins(w) - 1, atoms.tolerance(w) / 2
        wrong = (multipliers < -1e-12 * mine.max()) | (np.where(active, excess, -excess) > allowed)
        if not wrong.any():
            # Weights that cancel this much of their atoms have lost digits that QR would keep.
            sound = np.linalg.norm(held.magnitudes.combine(mine)) < 1e7 * np.linalg.norm(w)
            multipliers[active] = _reduced(held, coordinates, mine.clip(0))
            return Answer(multipliers, w) if sound and (excess >= -allowed).all() else None
        active = active ^ wrong
    return None


def _witness(atoms: Atoms, multipliers: np.ndarray, sizes: Sizes) -> Answer | None:
    """Refine multipliers that diverge to a combination that is zero in every column's own units."""
    chosen = np.flatnonzero(multipliers > 0)
    mine = multipliers[chosen] / multipliers[chosen].sum()
    for least in ZERO, 0:  # before Carathéodory's reduction, and after it
        held = atoms[chosen].equilibrated()
        if not len(chosen) or (len(chosen) > _CHEAP and abs(held.combine(mine)).max() > 1e-3):
            return None
        inverse, coordinates = _factor(held, sizes)
        for _ in range(4):
            if abs(rest := held.combine(mine)).max() > ROUNDING:
                mine = mine - inverse(held.margins(rest))
        mine = mine.clip(0)
        if not (mine.sum() > 0.5 and abs(held.combine(mine)).max() <= ZERO * mine.sum()):
            return None
        mine = _reduced(held, coordinates, mine, convex=True)
        chosen, mine = chosen[mine > least], mine[mine > least]
    # A column whose entries differ only in their last digits may hide a margin in them.
    entries = abs(sp.csc_array(atoms.x[:, np.unique(held.columns % atoms.x.shape[1])]))
    low, high = (f.reduceat(entries.data, entries.indptr[:-1]) for f in (np.minimum, np.maximum))
    if ((high - low > ROUNDING * high) & (high - low < 1e-8 * high)).any():
        return None
    return Answer(np.bincount(chosen, mine, len(atoms)), None)


def _factor(
    atoms: Atoms, sizes: Sizes
) -> tuple[Callable[[np.ndarray], np.ndarray], np.ndarray | None]:
    """A solver for the Gram matrix; and the atoms' coordinates in a basis, if they are too many."""
    if sizes.largest < len(atoms) <= len(atoms.columns):  # at most d, as promised
        ridge, jacobi = 1e-9 * atoms.squares, sp.diags_array(1 / atoms.squares)
        gram = LinearOperator(jacobi.shape, lambda v: atoms.margins(atoms.combine(v)) + ridge * v)
        return lambda b: cg(gram, b, rtol=1e-3, maxiter=2000, M=jacobi)[0], None
    norms, gram = np.sqrt(atoms.squares), atoms.gram()
    gram /= norms
    gram /= norms[:, None]
    factor, order, rank, _ = lapack.dpstrf(gram.T, _DEPENDENT, lower=True, overwrite_a=True)
    basis, square = order[:rank] - 1, np.asfortranarray(factor[:rank, :rank])

    def inverse(b: np.ndarray) -> np.ndarray:
        solution = cho_solve((square, True), (b / norms)[basis], check_finite=False)
        return np.bincount(basis, solution, len(b)) / norms

    if rank == len(atoms):
        return inverse, None
    return inverse, np.tril(factor[:, :rank])[np.argsort(order)] * norms[:, None]


def _reduced(
    atoms: Atoms, coordinates: np.ndarray | None, multipliers: np.ndarray, convex: bool = False
) -> np.ndarray:
    """Multipliers for at most d atoms; or for d + 1, if their total must stay too."""
    if coordinates is not None:
        Z = atoms.dense() if len(atoms.columns) * len(atoms) <= DENSE else coordinates
        multipliers = caratheodory.reduce(np.c_[Z, np.ones(len(Z))] if convex else Z, multipliers)
    # What rounding leaves of an emptied multiplier must not keep its example.
    totals = atoms.magnitudes.combine(multipliers)
    shares = multipliers * atoms.magnitudes.margins(1 / np.where(totals > 0, totals, np.inf))
    return multipliers * (shares > 1e-14)
