"""Carathéodory's reduction: the same point from linearly independent atoms."""

import numpy as np
import scipy.linalg

_DEPENDENT = 1e-13  # a pivot this small, in units of the largest, is rounding


def reduce(atoms: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
    """Multipliers ≥ 0 for the same Σ multiplier × atom, at most rank(atoms) of them non-zero.

    Each atom outside a basis is a combination of the basis, which gives a null vector. Moving
    along it empties either that atom or one of the basis, whose place it then takes.
    """
    scale = np.abs(atoms).max(axis=0, initial=0)
    atoms = atoms[:, scale > 0] / scale[scale > 0]  # dependence does not depend on the units
    if atoms.size == 0:
        return np.zeros_like(multipliers)
    r, order = scipy.linalg.qr(atoms.T, mode="r", pivoting=True, check_finite=False)
    pivots = np.abs(np.diag(r))
    rank = np.count_nonzero(pivots > _DEPENDENT * pivots[0])
    tableau = scipy.linalg.solve_triangular(r[:rank, :rank], r[:rank, rank:]).T.copy()
    basis, multipliers = order[:rank].copy(), np.array(multipliers, float)

    for i, outsider in enumerate(order[rank:]):
        combination = tableau[i]
        limits = np.full(rank, np.inf)
        falling = combination < -_DEPENDENT * np.abs(combination).max()
        limits[falling] = multipliers[basis[falling]] / -combination[falling]
        j = limits.argmin()
        step = min(limits[j], multipliers[outsider])
        multipliers[basis] = np.maximum(multipliers[basis] + step * combination, 0)
        multipliers[outsider] -= step
        if multipliers[outsider] > 0:
            multipliers[basis[j]], basis[j] = 0, outsider
            later = tableau[i + 1 :]
            shares = later[:, j] / combination[j]
            if len(later):  # later −= shares ⊗ combination, in place
                scipy.linalg.blas.dger(-1, combination, shares, a=later.T, overwrite_a=True)
            later[:, j] = shares
    return multipliers
