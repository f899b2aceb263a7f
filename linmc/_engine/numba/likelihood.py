"""The logistic loss on a CPU, in tiles that stay in the cache from the scores to the gradient."""

import operator
from functools import cached_property, reduce
from itertools import pairwise

import numpy as np

from linmc._base.arrays import Matrix
from linmc._engine.eager import EagerVectors
from linmc._engine.examples import Examples
from linmc._engine.map_protocol import has_rows
from linmc._engine.protocol import Float, LogLoss

from .class_steps import score_rows
from .compiling import frozen, kernel
from .lanes import WIDTH, add_multiple, add_product, fill, load, padded, store, times, total
from .marginals import Links, links_of, messages_for, normalise
from .rows import SparseRows, rows_of
from .threads import in_pieces

_TILE = 2**17, 2**19  # scores, and inputs
_NORMAL = 1e-20  # is added to residuals in float32, since subnormal numbers are slow
_FEWEST = 64  # positions in a tile, which share the reading of the weights


class NumbaLikelihood:
    vectors = EagerVectors()

    def __init__(self, examples: Examples, costs: np.ndarray) -> None:
        assert has_rows(examples.psi)
        self.examples, self.psi, self.costs = examples, examples.psi, frozen(costs, np.float64)
        (n_positions, n), k = examples.X.shape, examples.n_labels
        self.rows = rows_of(examples.X, n, k, examples.constant) if examples.sparse else None
        self.starts, self.y = frozen(examples.offsets, np.int64), frozen(examples.y, np.int32)
        self.longest, self.cells = int(examples.lengths.max(initial=1)), k * (n + examples.constant)
        size = max(min(_TILE[0] // k, _TILE[1] // (1 if examples.sparse else n + 1)), _FEWEST)
        cuts = np.searchsorted(self.starts, np.arange(0, n_positions, size))
        self.cuts = np.unique(np.append(cuts, len(examples))).tolist()
        pairs = self.psi.dim - self.cells
        self.work: float = k * examples.n_numbers + n_positions * (32 * k + pairs)

    @cached_property
    def _in_float32(self) -> np.ndarray:
        X = self.examples.X
        if self.examples.mapped or X.itemsize <= 4:
            return X
        copy = np.empty(X.shape, np.float32)
        fill_in = np.errstate(all="ignore")(lambda a, b: np.copyto(copy[a:b], X[a:b]))
        in_pieces(fill_in, len(X), X.size)
        return copy

    def __call__(self, w: np.ndarray, dtype: Float) -> LogLoss:
        links, most = links_of(self.psi, w), int(min(self.work // (64 * len(w)), 16))
        X = self._in_float32 if self.rows is None and dtype is np.float32 else self.examples.X

        def run(start: int, stop: int) -> LogLoss:
            return self._over(self.cuts[start : stop + 1], w, links, X, dtype)

        found = in_pieces(run, len(self.cuts) - 1, self.work, most)
        return reduce(lambda a, b: LogLoss(*map(operator.iadd, a, b)), found)

    @np.errstate(all="ignore")  # the learner sees what is not finite
    def _over(
        self, cuts: list[int], w: np.ndarray, links: Links, X: Matrix, dtype: Float
    ) -> LogLoss:
        k, n, gradient = self.psi.n_labels, self.psi.n_features, np.zeros(len(w) + WIDTH)[:-WIDTH]
        sums = np.zeros(2)
        pairs = np.zeros_like(links.transposed)
        scratch = messages_for(self.longest, k)
        W, G = w[: self.cells].reshape(k, -1), gradient[: self.cells].reshape(k, -1)
        columns = W[:, :n].T.astype(dtype, order="C") if self.rows is None else W
        for start, stop in pairwise(cuts):
            first, last = self.starts[start], self.starts[stop]
            table = np.empty((last - first, padded(k)))
            if self.rows is None:  # dense, and perhaps in a file or of another type
                x: np.ndarray = np.asarray(X[first:last], dtype)
                np.add(x @ columns, W[:, n] if self.psi.intercept else 0, out=table[:, :k])
            else:
                score_rows(self.rows, w, first, table)
            tile = self.starts[start : stop + 1], self.y[first:last], self.costs[start:stop]
            sums += _residuals(table, links, *tile, pairs, scratch)
            if not np.isfinite(sums[0]):
                self.examples.check_finite(np.arange(first, last))
                break
            if self.rows is None:
                G[:, :n] += np.add(table[:, :k], _NORMAL * (dtype is np.float32), dtype=dtype).T @ x
                G[:, n:] += (np.ones(len(x)) @ table)[:k, None]
            else:
                assert isinstance(self.rows, SparseRows)
                _add_rows(self.rows, first, table, gradient)
        gradient[self.cells :] = pairs[:, :k].ravel()[: len(w) - self.cells]  # if they have weights
        return LogLoss(sums[0], gradient, sums[1])


@kernel
def _residuals(
    table: np.ndarray,
    links: Links,
    starts: np.ndarray,
    y: np.ndarray,
    costs: np.ndarray,
    pairs: np.ndarray,
    scratch: np.ndarray,
) -> tuple[float, float]:
    """The loss and the variance. The gradient replaces the scores, and is added to `pairs`."""
    k, loss, variance = links.n_letters, 0.0, 0.0
    for i in range(len(costs)):
        first, last, cost = starts[i] - starts[0], starts[i + 1] - starts[0], costs[i]
        for s in range(first, last):
            own = table[s, y[s]]
            if s > first and len(pairs):
                own += links.logs[y[s - 1], y[s]]
                pairs[y[s - 1], y[s]] -= cost
            for j in range(0, k, WIDTH):  # so that log Z is the loss, and nothing large cancels
                store(table[s], j, add_product(load(table[s], j), fill(own), fill(-1.0)))
        loss += cost * normalise(table[first:last], links, cost, pairs, scratch)
        squares = fill(0.0)
        for s in range(first, last):
            for j in range(0, k, WIDTH):
                shares = load(table[s], j)
                squares = add_product(squares, shares, shares)
                store(table[s], j, times(shares, fill(cost)))
            table[s, y[s]] -= cost
        variance += cost * (last - first - total(squares))
    return loss, variance


@kernel
def _add_rows(rows: SparseRows, first: int, amounts: np.ndarray, w: np.ndarray) -> None:
    """Add each row of X, from the first on, to every label's weights by its amount.

    Adding the zeros that fill the last lanes is quicker than leaving them out. w is padded for it.
    """
    k = rows.n_labels
    n = amounts.shape[1] if k % WIDTH > 2 else k
    for s in range(len(amounts)):
        for j in range(rows.indptr[first + s], rows.indptr[first + s + 1]):
            add_multiple(w, rows.indices[j] * k, rows.data[j], amounts[s], 0, n)
        if rows.constant:
            add_multiple(w, rows.n * k, 1.0, amounts[s], 0, n)
