"""The least ‖v‖ with Zv ≥ 1, by Goldfarb and Idnani's dual method.

It takes one atom at a time, and works on a QR factorisation of the atoms themselves. That is
slow, but stays exact at margins whose square is lost in a Gram matrix.
"""

import numpy as np
import scipy.linalg

from .atoms import ROUNDING, SLACK, ZERO, Answer, Atoms

_LARGEST = 2**28  # numbers in the dense atoms


class _ActiveSet:
    """Independent atoms with margin exactly 1: the columns of QR, and their multipliers."""

    def __init__(self, dim: int) -> None:
        self.members = np.zeros(0, np.intp)
        self.multipliers = np.zeros(0)
        self.q, self.r = np.zeros((dim, 0)), np.zeros((0, 0))

    def resolve(self, atom: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The atom's coordinates in Q, and what is left of it. Twice is enough."""
        inside = atom @ self.q
        outside = atom - self.q @ inside
        again = outside @ self.q
        return inside + again, outside - self.q @ again

    def divide(self, vector: np.ndarray, transposed: bool = False) -> np.ndarray:
        if not len(vector):
            return vector
        return scipy.linalg.solve_triangular(self.r, vector, int(transposed), check_finite=False)

    def add(self, member: int, multiplier: float, inside: np.ndarray, outside: np.ndarray) -> None:
        length = np.linalg.norm(outside)
        self.members = np.append(self.members, member)
        self.multipliers = np.append(self.multipliers, multiplier)
        self.q = np.column_stack([self.q, outside / length])
        self.r = np.block([[self.r, inside[:, None]], [np.zeros(len(inside)), length]])

    def drop(self, i: int) -> None:
        self.members, self.multipliers = np.delete(self.members, i), np.delete(self.multipliers, i)
        n = len(self.members)
        if n:
            self.q, self.r = scipy.linalg.qr_delete(self.q, self.r, i, which="col")
        self.q, self.r = self.q[:, :n], self.r[:n, :n]

    def weights(self, Z: np.ndarray) -> np.ndarray:
        v, atoms = np.zeros(Z.shape[1]), Z[self.members]
        for _ in range(3):
            v += self.q @ self.divide(1 - atoms @ v, transposed=True)
        return v


def solve(atoms: Atoms, first: np.ndarray) -> Answer | None:
    """The answer or a likely witness, unless rounding prevents it. The mask `first` goes first."""
    dim = len(atoms.columns)
    if dim * len(atoms) > _LARGEST:
        return None
    Z = atoms.dense()
    magnitudes, norms = abs(Z), np.sqrt(atoms.squares)
    active, v, sizes = _ActiveSet(dim), np.zeros(dim), ZERO * magnitudes.max(axis=0)
    multipliers, longest, n_idle = np.zeros(len(Z)), 0.0, 0

    while n_idle < dim + 20:  # every step lengthens v, unless rounding makes it go in circles
        longest, n_idle = max(longest, float(v @ v)), 0 if v @ v > longest else n_idle + 1
        violation = 1 - Z @ v - (SLACK + ROUNDING * (magnitudes @ abs(v))) / 2
        violation[active.members] = 0
        if (violation <= 0).all():
            multipliers[active.members] = active.multipliers
            return _checked(atoms, Z, multipliers, v)
        candidates = first if (violation[first] > 0).any() else True
        new = int(np.argmax(np.where(candidates, violation / norms, 0)))
        gained, missing = 0.0, 1 - Z[new] @ v
        while True:
            inside, outside = active.resolve(Z[new])
            rates = active.divide(inside)
            total = 1 + np.abs(rates).sum()
            spanned = len(rates) == dim or (abs(outside) <= total * sizes).all()
            to_add = np.inf if spanned else missing / (outside @ outside)
            to_drop = np.full(len(rates) + 1, np.inf)
            falling = np.flatnonzero(rates > 0)
            to_drop[falling] = active.multipliers[falling] / rates[falling]
            if (
                spanned
                and (abs(rates[falling] @ Z[active.members[falling]]) <= total * sizes).all()
            ):
                multipliers[active.members], multipliers[new] = np.maximum(-rates, 0), 1
                return Answer(multipliers, None)
            step = min(to_add, to_drop.min())
            active.multipliers = np.maximum(active.multipliers - step * rates, 0)
            gained += step
            if step == to_add:
                break
            missing -= 0 if spanned else step * (outside @ outside)
            active.drop(int(to_drop.argmin()))
        active.add(new, gained, inside, outside)
        v = active.weights(Z)
    return None


def _checked(atoms: Atoms, Z: np.ndarray, multipliers: np.ndarray, v: np.ndarray) -> Answer:
    """The answer, compared with what its atoms give again when they are rounded otherwise."""
    again = _ActiveSet(len(v))
    members, by_size = np.flatnonzero(multipliers), np.argsort(-abs(Z).max(axis=0))
    # Sorting and pivoting keep large columns' rounding out of small ones (Cox and Higham, 1998).
    q, again.r, order = scipy.linalg.qr(Z[members].T[by_size], mode="economic", pivoting=True)
    again.q, again.members = q[np.argsort(by_size)], members[order]
    both = np.zeros((2, atoms.k, atoms.x.shape[1]))
    both.reshape(2, -1)[:, atoms.columns] = v, again.weights(Z)
    if atoms.factored:  # the rows sum to zero, and a large column leaks its rounding into that sum
        both -= both.mean(axis=1, keepdims=True)
    w, other = both.reshape(2, -1)
    near = np.linalg.norm(w - other) <= 1e-7 * np.linalg.norm(w)
    stable = (
        near
        and (
            abs(atoms.margins(w - other)) + atoms.tolerance(w) / 8 <= 3e-6 * abs(atoms.margins(w))
        ).all()
    )
    return Answer(multipliers, w, bool(stable))
