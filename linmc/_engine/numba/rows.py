"""The inputs, and how one row meets the weights of a label."""

from typing import NamedTuple, Protocol

import numpy as np

from linmc._base.arrays import Matrix
from linmc._engine.protocol import Csr

from .compiling import frozen, with_methods
from .lanes import (
    WIDTH,
    add_multiple,
    add_product,
    dot,
    fill,
    load,
    load_some,
    prefetch,
    store,
    total,
)

_AHEAD = 256  # numbers of a row to prefetch; the CPU sees by itself that the rest will follow
_LONG = 256  # labels, whose weights are read sooner in one run than some of each feature at a time


class Rows(Protocol):
    @property
    def n_labels(self) -> int: ...

    def score(self, row: int, w: np.ndarray, label: int) -> float: ...

    def score_all(self, row: int, w: np.ndarray, out: np.ndarray) -> None:
        """`out` has room for whole lanes."""

    def score_some(self, row: int, w: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None: ...

    def add(self, row: int, w: np.ndarray, label: int, amount: float) -> None: ...

    def square(self, row: int) -> float: ...

    def fetch(self, row: int) -> None: ...


@with_methods
class DenseRows(NamedTuple):
    """Rows of n numbers, one after another. The weights go label by label."""

    X: np.ndarray
    n: int
    n_labels: int
    constant: int  # 1 if a last feature 1 is implied, else 0

    def score(self, row: int, w: np.ndarray, label: int) -> float:
        n, at = self.n, label * (self.n + self.constant)
        return dot(self.X, row * n, w, at, n) + (w[at + n] if self.constant else 0.0)

    def score_all(self, row: int, w: np.ndarray, out: np.ndarray) -> None:
        """Four labels at a time, which share the loading of x. The sums are those of `score`."""
        n, width, last = self.n, self.n + self.constant, self.n_labels - 1
        whole, rest = n & -WIDTH, n % WIDTH
        for label in range(0, self.n_labels, 4):
            a, b = label * width, min(label + 1, last) * width
            c, d = min(label + 2, last) * width, min(label + 3, last) * width
            p = q = r = s = fill(0.0)
            for j in range(0, whole, WIDTH):
                x = load(self.X, row * n + j)
                p, q = add_product(p, x, load(w, a + j)), add_product(q, x, load(w, b + j))
                r, s = add_product(r, x, load(w, c + j)), add_product(s, x, load(w, d + j))
            if rest:
                x = load_some(self.X, row * n + whole, rest)
                p = add_product(p, x, load_some(w, a + whole, rest))
                q = add_product(q, x, load_some(w, b + whole, rest))
                r = add_product(r, x, load_some(w, c + whole, rest))
                s = add_product(s, x, load_some(w, d + whole, rest))
            out[label], out[label + 1] = total(p), total(q)
            out[label + 2], out[label + 3] = total(r), total(s)
        for label in range(self.n_labels * self.constant):
            out[label] += w[label * width + n]

    def score_some(self, row: int, w: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
        """Two labels at a time, since one sum would wait for its own additions."""
        n, width, last = self.n, self.n + self.constant, len(out) - 1
        whole, rest = n & -WIDTH, n % WIDTH
        for place in range(0, len(out), 2):
            other = min(place + 1, last)
            a, b = labels[place] * width, labels[other] * width
            p, q = load_some(w, a + n, self.constant), load_some(w, b + n, self.constant)
            for j in range(0, whole, WIDTH):
                x = load(self.X, row * n + j)
                p, q = add_product(p, x, load(w, a + j)), add_product(q, x, load(w, b + j))
            if rest:
                x = load_some(self.X, row * n + whole, rest)
                p = add_product(p, x, load_some(w, a + whole, rest))
                q = add_product(q, x, load_some(w, b + whole, rest))
            out[place], out[other] = total(p), total(q)

    def add(self, row: int, w: np.ndarray, label: int, amount: float) -> None:
        n, at = self.n, label * (self.n + self.constant)
        add_multiple(w, at, amount, self.X, row * n, n)
        if self.constant:
            w[at + n] += amount

    def square(self, row: int) -> float:
        return dot(self.X, row * self.n, self.X, row * self.n, self.n) + self.constant

    def fetch(self, row: int) -> None:
        for j in range(0, min(self.n, _AHEAD), 64 // self.X.itemsize):
            prefetch(self.X, row * self.n + j)


@with_methods
class SparseRows(NamedTuple):
    """A CSR matrix. The weights go feature by feature, so that a row reads whole cache lines."""

    indptr: np.ndarray  # unsigned, like the indices, which spares a test for each use
    indices: np.ndarray
    data: np.ndarray
    n: int
    n_labels: int
    constant: int

    def score(self, row: int, w: np.ndarray, label: int) -> float:
        k, first = np.uint64(self.n_labels), np.uint64(label)
        found = w[self.n * self.n_labels + label] if self.constant else 0.0
        for j in range(self.indptr[row], self.indptr[row + 1]):
            found += self.data[j] * w[self.indices[j] * k + first]
        return found

    def score_all(self, row: int, w: np.ndarray, out: np.ndarray) -> None:
        """Both ways add the same terms in the same order."""
        k = self.n_labels
        if k >= _LONG:
            for label in range(k):
                out[label] = w[self.n * k + label] if self.constant else 0.0
            for j in range(self.indptr[row], self.indptr[row + 1]):
                add_multiple(out, 0, self.data[j], w, self.indices[j] * k, k)
            return
        for label in range(0, k, 2 * WIDTH):
            left = k - label
            p = load_some(w, self.n * k + label, left * self.constant)
            q = load_some(w, self.n * k + label + WIDTH, left * self.constant - WIDTH)
            for j in range(self.indptr[row], self.indptr[row + 1]):
                x, at = fill(self.data[j]), self.indices[j] * k + label
                p = add_product(p, x, load_some(w, at, left))
                q = add_product(q, x, load_some(w, at + WIDTH, left - WIDTH))
            store(out, label, p)
            if left > WIDTH:
                store(out, label + WIDTH, q)

    def score_some(self, row: int, w: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
        k, last, ones = np.uint64(self.n_labels), len(out) - 1, w[self.n * self.n_labels :]
        for place in range(0, len(out), 4):
            places = place, min(place + 1, last), min(place + 2, last), min(place + 3, last)
            a, b = np.uint64(labels[places[0]]), np.uint64(labels[places[1]])
            c, d = np.uint64(labels[places[2]]), np.uint64(labels[places[3]])
            p, q, r, s = (
                (ones[a], ones[b], ones[c], ones[d]) if self.constant else (0.0, 0.0, 0.0, 0.0)
            )
            for j in range(self.indptr[row], self.indptr[row + 1]):
                x, at = self.data[j], self.indices[j] * k
                p, q, r, s = (
                    p + x * w[at + a],
                    q + x * w[at + b],
                    r + x * w[at + c],
                    s + x * w[at + d],
                )
            out[places[0]], out[places[1]], out[places[2]], out[places[3]] = p, q, r, s

    def add(self, row: int, w: np.ndarray, label: int, amount: float) -> None:
        k, first = np.uint64(self.n_labels), np.uint64(label)
        for j in range(self.indptr[row], self.indptr[row + 1]):
            w[self.indices[j] * k + first] += amount * self.data[j]
        if self.constant:
            w[self.n * self.n_labels + label] += amount

    def square(self, row: int) -> float:
        values = self.data[self.indptr[row] : self.indptr[row + 1]]
        return dot(values, 0, values, 0, len(values)) + self.constant

    def fetch(self, row: int) -> None:
        for j in range(self.indptr[row], self.indptr[row + 1], np.uint64(WIDTH)):
            prefetch(self.indices, j)
            prefetch(self.data, j)


@with_methods
class Tables(NamedTuple):
    """The inputs of `Explicit`: n numbers for each label, which all meet the same weights."""

    X: np.ndarray
    n: int
    n_labels: int

    def score(self, row: int, w: np.ndarray, label: int) -> float:
        return dot(self.X, (row * self.n_labels + label) * self.n, w, 0, self.n)

    def score_all(self, row: int, w: np.ndarray, out: np.ndarray) -> None:
        for label in range(self.n_labels):
            out[label] = self.score(row, w, label)

    def score_some(self, row: int, w: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
        for place in range(len(out)):
            out[place] = self.score(row, w, labels[place])

    def add(self, row: int, w: np.ndarray, label: int, amount: float) -> None:
        add_multiple(w, 0, amount, self.X, (row * self.n_labels + label) * self.n, self.n)

    def square(self, row: int) -> float:
        size = self.n_labels * self.n
        return dot(self.X, row * size, self.X, row * size, size)

    def fetch(self, row: int) -> None:
        prefetch(self.X, row * self.n_labels * self.n)


def rows_of(X: Matrix | Csr, n_features: int, n_labels: int, constant: bool) -> Rows:
    if isinstance(X, np.ndarray):
        flat = frozen(X, np.float64).reshape(-1)
        if X.ndim == 3:
            return Tables(flat, n_features, n_labels)
        return DenseRows(flat, n_features, n_labels, int(constant))
    indptr, indices, data = X if isinstance(X, tuple) else (X.indptr, X.indices, X.data)
    return SparseRows(
        frozen(indptr, np.int64).view(np.uint64),
        frozen(indices, np.int32).view(np.uint32),
        frozen(data, np.float64),
        n_features,
        n_labels,
        int(constant),
    )
