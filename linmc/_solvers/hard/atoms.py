"""Atoms on the host, and how far their arithmetic can be trusted."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

ROUNDING = 16 * np.finfo(float).eps
SLACK = 1e-9  # how far below 1 a margin may be, besides rounding
ZERO = 1e-13  # a mean of atoms this small, in units of each column, is the origin
DENSE = 2**26  # numbers in the largest dense copy that is not needed


class Answer(NamedTuple):
    """Multipliers for the atoms, and the weights Σ multiplier × atom; a witness has no weights."""

    multipliers: np.ndarray
    weights: np.ndarray | None
    stable: bool = True  # whether other rounding would give the same weights


@dataclass(frozen=True)
class Atoms:
    """Atom i is signs[i] ⊗ x[at[i]], and comes from the example rows[i].

    Factored atoms are the multivector map's: x has the dense inputs, once each and in order, and
    the signs are 1 at the label and −1 at the rival. Otherwise x has the whole atoms, sparse unless
    they are short, and each has one sign.
    """

    signs: np.ndarray
    x: np.ndarray | sp.csr_array
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: np.ndarray) -> "Atoms":
        """The atoms of a mask, or of rising indices."""
        used = np.flatnonzero(np.bincount(self.at[index]))
        x = self.x if len(used) == self.x.shape[0] else self.x[used]
        return Atoms(self.signs[index], x, self.rows[index])

    @staticmethod
    def join(*groups: "Atoms") -> "Atoms":
        groups = tuple(filter(len, groups)) or groups[:1]
        if len(groups) == 1:
            return groups[0]
        signs, inputs, rows = zip(*((g.signs, g.x, g.rows) for g in groups), strict=True)
        if groups[0].factored:
            examples = _distinct(np.concatenate(rows))
            x = np.empty((len(examples), inputs[0].shape[1]))
            for own, some in zip(inputs, rows, strict=True):
                x[np.searchsorted(examples, _distinct(some))] = own
        else:
            x = sp.vstack(inputs, format="csr") if sp.issparse(inputs[0]) else np.vstack(inputs)
        return Atoms(np.vstack(signs), x, np.concatenate(rows))

    @cached_property
    def at(self) -> np.ndarray:
        return np.unique_inverse(self.rows)[1] if self.factored else np.arange(len(self))

    @property
    def factored(self) -> bool:
        return self.signs.shape[1] > 1

    @cached_property
    def magnitudes(self) -> "Atoms":
        return Atoms(abs(self.signs), abs(self.x), self.rows)

    @cached_property
    def squares(self) -> np.ndarray:
        if isinstance(self.x, np.ndarray):
            return (1 + self.factored) * np.vecdot(self.x, self.x)[self.at]
        return self.x.power(2).sum(axis=1)

    @cached_property
    def columns(self) -> np.ndarray:
        """The coordinates in which some atom is not zero."""
        return np.flatnonzero(self.magnitudes.combine(np.ones(len(self))))

    def margins(self, w: np.ndarray) -> np.ndarray:
        scores = self.x @ w.reshape(-1, self.x.shape[1]).T
        return np.einsum("ik,ik->i", self.signs, scores.take(self.at, axis=0))

    def combine(self, multipliers: np.ndarray) -> np.ndarray:
        (m, _), k = self.x.shape, self.signs.shape[1]
        cells = self.at + m * np.arange(k)[:, None]
        amounts = np.bincount(cells.ravel(), (multipliers * self.signs.T).ravel(), k * m)
        return (amounts.reshape(k, m) @ self.x).ravel()

    def tolerance(self, w: np.ndarray) -> np.ndarray:
        """For each atom, the violation in its margin that counts as none."""
        return SLACK + ROUNDING * self.magnitudes.margins(abs(w))

    def dense(self) -> np.ndarray:
        """The atoms written out, in their `columns` alone."""
        if isinstance(self.x, np.ndarray):
            label, feature = np.divmod(self.columns, self.x.shape[1])
            return self.signs[:, label] * self.x[:, feature][self.at]
        return self.x[:, self.columns].toarray()

    def gram(self) -> np.ndarray:
        if self.factored:
            products = (self.x @ self.x.T).take(self.at, 0).take(self.at, 1)
            return products * (self.signs @ self.signs.T)
        if isinstance(self.x, np.ndarray):
            return self.x @ self.x.T
        counts, size = np.bincount(self.x.indices).astype(float), len(self) * len(self.columns)
        if size > DENSE or 100 * counts @ counts < len(self) * size:
            return (self.x @ self.x.T).toarray()
        Z = self.dense()
        return Z @ Z.T

    def equilibrated(self) -> "Atoms":
        """With each column scaled by a power of 2, to a largest entry between ½ and 1."""
        if isinstance(self.x, np.ndarray):
            return replace(
                self, x=np.ldexp(self.x, -np.frexp(abs(self.x).max(axis=0, initial=0))[1])
            )
        x, sizes = self.x.copy(), np.zeros(self.x.shape[1])
        np.maximum.at(sizes, x.indices, abs(x.data))
        x.data = np.ldexp(x.data, -np.frexp(sizes[x.indices])[1])
        return replace(self, x=x)

    def fingerprints(self) -> np.ndarray:
        """Hashes, which are equal for copies of an atom."""
        if isinstance(self.x, np.ndarray):
            return _hashes(self.x, seed=0)[self.at] + _hashes(self.signs, seed=1)
        indices, data, ends = self.x.indices.astype(int), self.x.data, self.x.indptr.tolist()
        spans = map(slice, ends, ends[1:])
        prints = [hash(indices[span].tobytes() + data[span].tobytes()) for span in spans]
        return np.array(prints, np.int64)


def _distinct(rows: np.ndarray) -> np.ndarray:
    return np.unique_counts(rows).values  # which sorts: np.unique hashes, and is far slower


def _hashes(matrix: np.ndarray, seed: int) -> np.ndarray:
    """Multilinear in the rows' 16-bit words, so two rows collide with probability 2⁻⁴⁹ at most."""
    words = np.ascontiguousarray(matrix).view(np.uint16)
    keys = np.random.default_rng(seed).integers(-(2**63), 2**63, words.shape[1])
    return np.einsum("ij,j->i", words, keys)
