"""The soft margin's candidates for a map in plain NumPy, held as sparse atoms.

Once a rival is known, the learner needs neither of the user's functions for it again.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp

from linmc._base.sequences import offsets
from linmc._engine.structured.rivals import Atom, Rivals

_IDLE = 8  # rivals without mass that an example keeps
_STEPS = 8  # in a visit
_ENOUGH = 0.1  # of a visit's first difference in values


class Simplex:
    """One example's candidates, the true label first, and its masses on them."""

    def __init__(self, rivals: Rivals, cost: float) -> None:
        self.rivals, self.cost = rivals, cost
        self.mass, self.earlier, self.gram = np.ones(1), np.ones(1), np.zeros((1, 1))
        self._hold([rivals.atom(rivals.y)])

    def values(self, w: np.ndarray) -> np.ndarray:
        """Each candidate's score less the true label's, plus Δ."""
        return self.distances - self._products(w)

    def admit(self, atom: Atom, w: np.ndarray, zeros: np.ndarray) -> int:
        """Make it a candidate, in place of the worst idle one if those are many. Gives its slot."""
        if (key := atom.label.tobytes()) in self._slots:
            return self._slots[key]
        stay = np.arange(len(self.mass))
        if len(idle := 1 + np.flatnonzero(self.mass[1:] == 0)) >= _IDLE:
            stay = np.delete(stay, idle[self.values(w)[idle].argmin()])
        self._hold([*(self.atoms[j] for j in stay), atom])
        self.mass, self.earlier = np.append(self.mass[stay], 0), np.append(self.earlier[stay], 0)
        gram = np.empty((len(stay) + 1, len(stay) + 1))
        zeros[atom.indices] = atom.values
        gram[:-1, :-1] = self.gram[stay[:, None], stay]
        gram[-1] = gram[:, -1] = self._products(zeros)
        zeros[atom.indices], self.gram = 0, gram
        return len(stay)

    def ascend(self, w: np.ndarray) -> float:
        """Pairwise Frank–Wolfe steps, which change w too. Returns what they add to the gain."""
        values, mass, gram, enough = self.values(w), self.mass.copy(), self.gram, 0.0
        for _ in range(_STEPS):
            up, down = values.argmax(), np.where(mass > 0, values, np.inf).argmin()
            if (rise := values[up] - values[down]) <= enough:
                break
            pull = self.cost * (gram[up] - gram[down])
            curvature, enough = pull[up] - pull[down], enough or _ENOUGH * rise
            step = mass[down] if curvature * mass[down] <= rise else rise / curvature
            mass[up], mass[down] = mass[up] + step, mass[down] - step
            values -= step * pull
        if not enough:
            return 0.0
        amounts, self.mass = self.cost * (mass - self.mass), mass
        np.add.at(w, self.indices, amounts.repeat(self.counts) * self.entries)
        return float(amounts @ self.distances)

    def _hold(self, atoms: list[Atom]) -> None:
        labels, indices, entries, differs, _ = zip(*atoms, strict=True)
        self.atoms, self._slots = atoms, {label.tobytes(): j for j, label in enumerate(labels)}
        self.indices, self.entries = np.concatenate(indices), np.concatenate(entries)
        self.counts = np.array([len(some) for some in indices])
        self.distances = np.array([bits.bit_count() for bits in differs], float)

    def _products(self, w: np.ndarray) -> np.ndarray:
        owners = np.arange(len(self.counts)).repeat(self.counts)
        return np.bincount(owners, w[self.indices] * self.entries, len(self.counts))


class Table(NamedTuple):
    """Several simplices, as arrays of example × slot."""

    simplices: Sequence[Simplex]
    used: np.ndarray  # whether a slot has a candidate
    atoms: sp.csr_array  # a row for each slot
    costs: np.ndarray  # a column

    @classmethod
    def of(cls, simplices: Sequence[Simplex], dim: int) -> Self:
        sizes = np.array([len(one.mass) for one in simplices], int)
        used = np.arange(sizes.max(initial=1)) < sizes[:, None]
        counts, indices, entries = np.zeros(used.shape, int), np.zeros(0, int), np.zeros(0)
        if simplices:
            parts = zip(*((a.counts, a.indices, a.entries) for a in simplices), strict=True)
            counts[used], indices, entries = map(np.concatenate, parts)
        atoms = sp.csr_array((entries, indices, offsets(counts.ravel())), (used.size, dim))
        return cls(simplices, used, atoms, np.array([one.cost for one in simplices])[:, None])

    def stacked(self, name: str) -> np.ndarray:
        """An attribute that has a number for each candidate, with 0 in the other slots."""
        found = np.zeros(self.used.shape)
        found[self.used] = np.concatenate([[], *(getattr(one, name) for one in self.simplices)])
        return found

    def assign(self, masses: np.ndarray) -> None:
        for one, mass in zip(self.simplices, masses, strict=True):
            one.mass = mass[: len(one.mass)].copy()

    def sum_of_atoms(self, amounts: np.ndarray) -> np.ndarray:
        """Σ cost × amount × atom."""
        return (self.costs * amounts).ravel() @ self.atoms


def project(v: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The nearest point to each row, in the simplex on its allowed slots."""
    v = np.where(allowed, v, -np.inf)
    v -= v.max(axis=1, keepdims=True)
    sums = np.sort(v, axis=1)[:, ::-1].cumsum(axis=1)
    threshold = ((sums - 1) / np.arange(1, v.shape[1] + 1)).max(axis=1, keepdims=True)
    return np.maximum(v - threshold, 0)
