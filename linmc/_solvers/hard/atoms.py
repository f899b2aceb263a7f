"""Atoms on the host, and how far their arithmetic can be trusted."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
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
    """Atom i is x[at[i]], times each of the signs, in the weights' rows labels[i].

    Factored atoms are the multivector map's: x has the inputs, once each, and the signs are 1 for
    the label and −1 for the rival. Otherwise the weights are one row, and x has the whole atoms,
    sparse unless they are short.
    """

    x: np.ndarray | sp.csr_array
    examples: np.ndarray  # from which each row of x comes
    at: np.ndarray
    labels: np.ndarray  # atoms × signs
    signs: tuple[int, ...]
    k: int  # rows of weights

    @staticmethod
    def of(
        x: np.ndarray | sp.csr_array,
        examples: np.ndarray,
        labels: np.ndarray | None = None,
        k: int = 1,
    ) -> "Atoms":
        """One for each row of x: whole, or factored with a label and a rival out of k."""
        labels = np.zeros((len(examples), 1), int) if labels is None else labels
        return Atoms(x, examples, np.arange(len(examples)), labels, (1, -1) if k > 1 else (1,), k)

    def __len__(self) -> int:
        return len(self.at)

    def __getitem__(self, index: np.ndarray) -> "Atoms":
        """The atoms of a mask, or of rising indices."""
        at = self.at[index]
        used = np.bincount(at, minlength=len(self.examples)) > 0
        x, at = _rows(self.x, used), used.cumsum()[at] - 1
        return Atoms(x, self.examples[used], at, self.labels[index], self.signs, self.k)

    @staticmethod
    def join(*groups: "Atoms") -> "Atoms":
        first, *others = groups = tuple(filter(len, groups)) or groups[:1]
        if not others:
            return first
        examples = np.concatenate([g.examples for g in groups])
        starts, own = np.cumsum([0, *(len(g.examples) for g in groups)]), np.arange(len(examples))
        copies = first_copies(examples) if first.factored else own
        masks = np.split(new := copies == own, starts[1:-1])
        inputs = [_rows(g.x, mask) for g, mask in zip(groups, masks, strict=True) if mask.any()]
        stack = partial(sp.vstack, format="csr") if first.sparse else np.vstack
        x = stack(inputs) if len(inputs) > 1 else first.x
        at = np.concatenate([g.at + start for g, start in zip(groups, starts, strict=False)])
        labels = np.vstack([g.labels for g in groups])
        return Atoms(x, examples[new], new.cumsum()[copies[at]] - 1, labels, first.signs, first.k)

    @property
    def factored(self) -> bool:
        return self.k > 1

    @property
    def sparse(self) -> bool:
        return not isinstance(self.x, np.ndarray)

    @cached_property
    def magnitudes(self) -> "Atoms":
        return replace(self, x=abs(self.x), signs=tuple(map(abs, self.signs)))

    @cached_property
    def squares(self) -> np.ndarray:
        x = self.x
        squares = np.vecdot(x, x) if isinstance(x, np.ndarray) else x.power(2).sum(axis=1)
        return len(self.signs) * squares[self.at]

    @cached_property
    def columns(self) -> np.ndarray:
        """The coordinates in which some atom is not zero."""
        return np.flatnonzero(self.magnitudes.combine(np.ones(len(self))))

    def margins(self, w: np.ndarray) -> np.ndarray:
        scores = self.x @ w.reshape(self.k, -1).T
        return np.array(self.signs, float) @ scores.take(self._cells)

    def combine(self, multipliers: np.ndarray) -> np.ndarray:
        terms, size = np.outer(self.signs, multipliers).ravel(), self.x.shape[0] * self.k
        return (
            np.bincount(self._cells.ravel(), terms, size).reshape(-1, self.k).T @ self.x
        ).ravel()

    def tolerance(self, w: np.ndarray) -> np.ndarray:
        """For each atom, the violation in its margin that counts as none."""
        return SLACK + ROUNDING * self.magnitudes.margins(abs(w))

    def dense(self) -> np.ndarray:
        """The atoms written out, in their `columns` alone."""
        label, feature = np.divmod(self.columns, self.x.shape[1])
        x = self.x[:, feature] if isinstance(self.x, np.ndarray) else self.x[:, feature].toarray()
        return self._by_label()[:, label] * x[self.at] if self.factored else x

    def gram(self) -> np.ndarray:
        products = _products(self.x)
        if not self.factored:
            return products
        signs = self._by_label()
        return products.take(self.at, 0).take(self.at, 1) * (signs @ signs.T)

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
        x = self.x
        if isinstance(x, np.ndarray):
            inputs = _hashes(x, seed=0)
        else:
            entries = _mixed(_mixed(x.data.view(np.uint64)) + x.indices.astype(np.uint64))
            inputs = np.diff(np.append(np.uint64(0), entries.cumsum())[x.indptr]).view(np.int64)
        return inputs[self.at] + _hashes(self.labels, seed=1)

    @cached_property
    def _cells(self) -> np.ndarray:
        """Signs × atoms: places in a table with a row for each row of x, and k columns."""
        return self.labels.T + self.at * self.k

    def _by_label(self) -> np.ndarray:
        signs = np.zeros((len(self), self.k))
        np.put_along_axis(signs, self.labels, self.signs, axis=1)
        return signs


def first_copies(keys: np.ndarray) -> np.ndarray:
    """For each key, where it first occurs."""
    inverse, firsts = np.unique_inverse(keys)[1], np.full(len(keys), len(keys))
    np.minimum.at(firsts, inverse, np.arange(len(keys)))  # a stable sort would be far slower
    return firsts[inverse]


def _rows(x: np.ndarray | sp.csr_array, mask: np.ndarray) -> np.ndarray | sp.csr_array:
    return x if mask.all() else x[np.flatnonzero(mask)]


def _products(x: np.ndarray | sp.csr_array) -> np.ndarray:
    """Of every row with every other."""
    if not isinstance(x, np.ndarray):
        counts = np.bincount(x.indices).astype(float)
        size = x.shape[0] * np.count_nonzero(counts)
        if size > DENSE or 100 * counts @ counts < x.shape[0] * size:
            return (x @ x.T).toarray()
        x = x[:, np.flatnonzero(counts)].toarray()
    return x @ x.T


def _hashes(matrix: np.ndarray, seed: int) -> np.ndarray:
    """Multilinear in the rows' 16-bit words, so two rows collide with probability 2⁻⁴⁹ at most."""
    words = np.ascontiguousarray(matrix).view(np.uint16)
    keys = np.random.default_rng(seed).integers(-(2**63), 2**63, words.shape[1])
    return np.einsum("ij,j->i", words, keys)


def _mixed(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return bits ^ bits >> 31
