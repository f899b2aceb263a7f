"""Weights for some pairs of a feature and a class: those that an example's candidates can reach.

The soft margin's weights are a sum of its candidates' atoms, so all the others are zero. Common
features come first, with every class, and then the intercept. The weights of the rare ones follow,
and an index finds each in constant time. It has an entry for every 32 classes of a rare feature:
the low half says which of them have a weight, and the high half where the first of those lies.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from linmc._engine.examples import Examples
from linmc._engine.packing import common_features
from linmc._engine.protocol import Support
from linmc._engine.weights import Weights

from .candidates import Candidates
from .compiling import inner, kernel, with_methods
from .lanes import count_ones, prefetch
from .rows import SparseRows, rows_of

_LOW = 2**32 - 1


@with_methods
class PackedRows(NamedTuple):
    """Sparse rows whose weights are packed. Only `score_all` may meet a label that lacks some."""

    common: SparseRows
    rare: SparseRows
    entries: np.ndarray  # the index, and one more for where the weights end
    per_feature: np.uint64
    n_labels: int

    def score(self, row: int, w: np.ndarray, label: int) -> float:
        rare, found = self.rare, self.common.score(row, w, label)
        for j in range(rare.indptr[row], rare.indptr[row + 1]):
            first = rare.indices[j] * self.per_feature
            found += rare.data[j] * w[_find(self.entries, first, label)]
        return found

    def score_all(self, row: int, w: np.ndarray, out: np.ndarray) -> None:
        rare, entries, step = self.rare, self.entries, self.per_feature
        for j in range(rare.indptr[row], rare.indptr[row + 1]):
            prefetch(w, entries[rare.indices[j] * step] >> 32)
        self.common.score_all(row, w, out)
        for j in range(rare.indptr[row], rare.indptr[row + 1]):
            x, first = rare.data[j], rare.indices[j] * step
            at = entries[first] >> 32
            for part in range(np.uint64(0), step, np.uint64(2)):  # fewer loops, whose ends surprise
                bits = entries[first + part] & _LOW
                if part + np.uint64(1) < step:
                    bits |= entries[first + part + np.uint64(1)] << 32
                while bits:
                    out[np.uint64(32) * part + np.uint64(_lowest(bits))] += x * w[np.uint64(at)]
                    bits, at = bits & (bits - 1), at + 1

    def score_some(self, row: int, w: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
        rare, entries, step, last = self.rare, self.entries, self.per_feature, len(out) - 1
        for j in range(rare.indptr[row], rare.indptr[row + 1]):
            prefetch(w, _find(entries, rare.indices[j] * step, labels[0]))
        self.common.score_some(row, w, labels, out)
        for slot in range(0, len(out), 2):
            other = min(slot + 1, last)
            a, b, p, q = labels[slot], labels[other], out[slot], out[other]
            for j in range(rare.indptr[row], rare.indptr[row + 1]):
                x, first = rare.data[j], rare.indices[j] * step
                p, q = p + x * w[_find(entries, first, a)], q + x * w[_find(entries, first, b)]
            out[slot], out[other] = p, q

    def add(self, row: int, w: np.ndarray, label: int, amount: float) -> None:
        rare = self.rare
        self.common.add(row, w, label, amount)
        for j in range(rare.indptr[row], rare.indptr[row + 1]):
            first = rare.indices[j] * self.per_feature
            w[_find(self.entries, first, label)] += amount * rare.data[j]

    def square(self, row: int) -> float:
        return self.common.square(row) + self.rare.square(row)

    def fetch(self, row: int) -> None:
        self.common.fetch(row)
        self.rare.fetch(row)


@dataclass(frozen=True, eq=False)
class NumbaSupport:
    rows: PackedRows
    is_common: np.ndarray  # for each feature, and any intercept

    @classmethod
    def least(cls, examples: Examples) -> Self:
        """That of the common features alone. It holds a copy of the rows, which others share."""
        X, k, mask = examples.X, examples.n_labels, common_features(examples)
        common, rare = (
            rows_of(X[:, np.flatnonzero(some)], int(some.sum()), k, constant)
            for some, constant in [(mask, examples.constant), (~mask, False)]
        )
        assert isinstance(common, SparseRows) and isinstance(rare, SparseRows)
        per_feature, start = -(-k // 32), (common.n + common.constant) * k
        entries = np.full(rare.n * per_feature + 1, start << 32)
        rows = PackedRows(common, rare, entries, np.uint64(per_feature), k)
        return cls(rows, np.append(mask, np.ones(common.constant, bool)))

    def of(self, candidates: Candidates) -> Self:
        """That of these candidates, on the same rows."""
        rows, n_parts = self.rows, int(self.rows.per_feature)
        rows = rows._replace(entries=np.zeros_like(rows.entries))
        _mark(rows, candidates, np.zeros(n_parts, np.int64), np.empty(n_parts, np.uint64))
        return self._with(rows.entries)

    def joined(self, other: Support) -> Self:
        assert isinstance(other, NumbaSupport)
        return self._with((self.rows.entries | other.rows.entries) & _LOW)

    def _with(self, bits: np.ndarray) -> Self:
        _number(bits, self.rows.entries[0] >> 32)
        return type(self)(self.rows._replace(entries=bits), self.is_common)

    def __len__(self) -> int:
        return int(self.rows.entries[-1] >> 32)

    def spread(self, by_feature: np.ndarray) -> np.ndarray:
        rows, mask = self.rows, self.is_common
        counts = np.diff(rows.entries[:: rows.per_feature] >> 32)
        return np.append(by_feature[mask].repeat(rows.n_labels), by_feature[~mask].repeat(counts))

    def taken(self, w: np.ndarray, source: Support) -> np.ndarray:
        assert isinstance(source, NumbaSupport)
        out, n_common = np.zeros(len(self)), self.rows.entries[0] >> 32
        out[:n_common] = w[:n_common]
        _take(source.rows.entries, w, self.rows.entries, out)
        return out

    def to_map(self, w: np.ndarray) -> Weights:
        what, counts = (self.rows, self.is_common, w), np.zeros(self.rows.n_labels, np.int64)
        _transpose(*what, counts, np.zeros(0), np.zeros(0, np.int32))
        values, places = np.empty(counts.sum()), np.empty(counts.sum(), np.int32)
        _transpose(*what, counts.cumsum() - counts, values, places)
        return Weights(len(self.is_common) * len(counts), values, places)


@inner
def _find(entries: np.ndarray, first: np.uint64, label: int) -> np.uint64:
    """Where this label's weight lies, for the feature whose entries begin at `first`."""
    return _place(entries[first + np.uint64(label >> 5)], (1 << (label & 31)) - 1)


@inner
def _place(entry: int, below: int) -> np.uint64:
    """The same from its entry, and the bits of the labels before it there."""
    return np.uint64((entry >> 32) + count_ones(entry & below))


@inner
def _lowest(bits: int) -> int:
    return count_ones(~bits & (bits - 1))


@kernel
def _mark(rows: PackedRows, candidates: Candidates, bits: np.ndarray, parts: np.ndarray) -> None:
    """Set the bits of each example's candidates in each of its rare features."""
    rare, entries = rows.rare, rows.entries
    for i in range(len(candidates.used)):
        n_parts, first = 0, candidates.first_letter[i]
        for label in candidates.letters[first : first + candidates.used[i]]:
            if not bits[label >> 5]:
                parts[n_parts], n_parts = label >> 5, n_parts + 1
            bits[label >> 5] |= 1 << (label & 31)
        for part in parts[:n_parts]:
            own, bits[part] = bits[part], 0
            for j in range(rare.indptr[i], rare.indptr[i + 1]):
                entries[rare.indices[j] * rows.per_feature + part] |= own


@kernel
def _number(entries: np.ndarray, at: int) -> None:
    """Add to the bits of each entry where its weights begin, from this place on."""
    for j in range(len(entries)):
        entries[j], at = at << 32 | entries[j], at + count_ones(entries[j])


@kernel
def _take(source: np.ndarray, w: np.ndarray, target: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(source)):
        old, new = source[j], target[j]
        bits = old & new & _LOW
        while bits:
            below = ~bits & (bits - 1)
            out[_place(new, below)], bits = w[_place(old, below)], bits & (bits - 1)


@kernel
def _transpose(
    rows: PackedRows,
    is_common: np.ndarray,
    w: np.ndarray,
    ends: np.ndarray,
    values: np.ndarray,
    places: np.ndarray,
) -> None:
    """Append each weight that is not zero to its class's. With no room for values, only count."""
    k, width, step, n_common = rows.n_labels, len(is_common), np.int64(rows.per_feature), 0
    for feature in range(width):
        for part in range(step):
            if is_common[feature]:
                at, bits = n_common * k + 32 * part, (1 << min(k - 32 * part, 32)) - 1
            else:
                entry = rows.entries[(feature - n_common) * step + part]
                at, bits = entry >> 32, entry & _LOW
            while bits:
                label = 32 * part + _lowest(bits)
                if w[at] != 0:
                    if len(values):
                        values[ends[label]], places[ends[label]] = w[at], label * width + feature
                    ends[label] += 1
                bits, at = bits & (bits - 1), at + 1
        n_common += is_common[feature]
