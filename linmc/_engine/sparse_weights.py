"""The scores of sparse rows under sparse weights, by SciPy alone."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from .examples import Examples, spans
from .weights import Weights

_FEW = 2**21  # weights, which may as well all be dense
_AT_ONCE = 2**18  # scores, or numbers in the rows
_DENSE_FROM = 1 / 8  # of the classes: a feature with so many weights is scored sooner with all


class SparseWeights:
    """The weights of `Multivector`, with a row for each feature."""

    def __init__(self, weights: Weights, n_features: int, n_classes: int, intercept: bool) -> None:
        assert weights.places is not None
        width = n_features + intercept
        starts = weights.places.searchsorted(width * np.arange(n_classes + 1, dtype=np.int32))
        places, values = weights.places[: starts[-1]], weights.values[: starts[-1]]
        entries = np.asarray(values, np.float64), places % width, starts.astype(np.int32)
        self.table = sparse.csc_array(entries, shape=(width, n_classes)).tocsr()
        self.intercept = self.table[[-1]].toarray()[0] if intercept else np.zeros(n_classes)
        self.table.resize(n_features, n_classes)

    def batch_size(self, X: sparse.csr_array | sparse.csr_matrix) -> int:
        """How many of these rows `product` should get at once."""
        return max(1, _AT_ONCE // max(self.table.shape[1], X.nnz // max(X.shape[0], 1)))

    def product(self, X: sparse.csr_array | sparse.csr_matrix) -> np.ndarray:
        """The scores without the intercept. NaN spreads to them even where it meets no weight."""
        m, (n, k) = X.shape[0], self.table.shape
        if m == 1:  # as a server gets them
            _, labels, terms = self._terms(X.indices, X.data)
            return np.bincount(labels, terms, k)[None] + 0.0 * X.data.sum()
        if n * k <= _FEW:
            return X @ self._dense
        slots, table = self._common
        slots = slots.take(X.indices)
        common, rare = np.flatnonzero(slots >= 0), np.flatnonzero(slots < 0)
        starts = rare.searchsorted(X.indptr).astype(X.indptr.dtype)
        entries = X.data.take(common), slots.take(common), X.indptr - starts
        scores = sparse.csr_array(entries, (m, len(table))) @ table
        rows, data = np.arange(0, m * k, k).repeat(np.diff(starts)), X.data.take(rare)
        sizes, labels, terms = self._terms(X.indices.take(rare), data)
        np.add.at(scores.reshape(-1), rows.repeat(sizes) + labels, terms)
        scores.flat[rows[~np.isfinite(data)]] = np.nan
        return scores

    def _terms(self, features: np.ndarray, data: np.ndarray) -> tuple[np.ndarray, ...]:
        """How many weights each feature has; and their classes, and products with its value."""
        table = self.table
        starts = table.indptr.take(features)
        sizes = table.indptr[1:].take(features) - starts
        entries = spans(starts, sizes)
        return sizes, table.indices.take(entries), table.data.take(entries) * data.repeat(sizes)

    @cached_property
    def _dense(self) -> np.ndarray:
        return self.table.toarray()

    @cached_property
    def _common(self) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's row in a dense table, or −1; and that table."""
        is_common = np.diff(self.table.indptr) >= _DENSE_FROM * self.table.shape[1]
        slots = (is_common.cumsum() * is_common - 1).astype(np.int32)
        return slots, self.table[np.flatnonzero(is_common)].toarray()


_shared: WeakKeyDictionary[Weights, dict[tuple[int, int, bool], SparseWeights]] = (
    WeakKeyDictionary()
)


def arranged(weights: Weights, n_features: int, n_classes: int, intercept: bool) -> SparseWeights:
    """One for all the predictors that have these very weights."""
    known, shape = _shared.setdefault(weights, {}), (n_features, n_classes, intercept)
    if shape not in known:
        known[shape] = SparseWeights(weights, *shape)
    return known[shape]


def sparse_leads(examples: Examples, weights: Weights) -> np.ndarray:
    """Each label's lead over its best rival, for sparse rows of `Multivector`."""
    X, leads = examples.X, np.empty(len(examples))
    assert not isinstance(X, np.ndarray)
    if weights.size != examples.psi.dim:
        raise ValueError(f"weights must be a vector of length {examples.psi.dim}")
    if not np.isfinite(weights.values).all():
        raise ValueError("weights contain NaN or infinity")
    examples.check_finite(X.indptr.searchsorted(np.flatnonzero(~np.isfinite(X.data)), "right") - 1)
    table = SparseWeights(weights, X.shape[1], examples.n_labels, examples.constant)
    for start in range(0, len(leads), step := table.batch_size(X)):
        rows = slice(start, min(start + step, len(leads)))
        with np.errstate(over="ignore", invalid="ignore"):
            scores = table.product(X[rows]) + table.intercept
            true = np.arange(len(scores)), examples.y[rows]
            own, scores[true] = scores[true], -np.inf
            leads[rows] = own - scores.max(axis=1)
    return leads
