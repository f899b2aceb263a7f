"""Rows in batches of one shape, for a descent: which go together, and their two products."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array

from linmc._engine.jax import leaf, round_up

BATCH = 32  # rows, at most
_RUN = 8  # entries of a sparse row that are summed at once, since a scatter is dear
_FAMILY = 12  # rows, at most
_ALIKE = 0.3  # the least cosine that joins two families
_SEARCH = 32  # products spent on finding them, for each entry, at most


class Dense(NamedTuple):
    """A batch, or all of them along a first axis. The weights have a row for each feature."""

    x: Array

    def scores(self, w: Array) -> Array:
        return self.x @ w

    def added(self, w: Array, amounts: Array) -> Array:
        return w + self.x.T @ amounts


class Runs(NamedTuple):
    """The same for sparse rows, each of which is a few runs of entries."""

    indices: Array  # run × entry
    values: Array
    owners: Array  # the row of each run

    def scores(self, w: Array) -> Array:
        def entry(j: int) -> Array:  # one by one, a CPU need not store what it gathers
            return self.values[:, j, None] * w.at[self.indices[:, j]].get(mode="promise_in_bounds")

        sums = sum(map(entry, range(_RUN)))
        return jnp.zeros((BATCH, w.shape[1])).at[self.owners].add(sums, mode="promise_in_bounds")

    def added(self, w: Array, amounts: Array) -> Array:
        own = amounts.at[self.owners].get(mode="promise_in_bounds")[:, None]
        return w.at[self.indices].add(self.values[..., None] * own, mode="promise_in_bounds")


Batches = Dense | Runs


def products(batches: Batches, width: int) -> Array:
    """The Gram matrix of each batch."""

    def one(zeros: Array, batch: Batches) -> tuple[Array, Array]:
        transposed = batch.added(zeros, jnp.eye(BATCH))
        gram = batch.scores(transposed)
        # Waiting for the Gram matrix lets XLA clear the zeros in place.
        return batch.added(transposed, 0 * gram - jnp.eye(BATCH)), gram

    return jax.lax.scan(one, jnp.zeros((width, BATCH)), batches)[1]


def arrange(
    x: np.ndarray | sp.csr_array, size: int, in_families: bool
) -> tuple[Batches, np.ndarray]:
    """Batches with space for `size` rows, of which the first are used; and each row's place."""
    m, rng = x.shape[0], np.random.default_rng(0)
    least = -(-max(size, m) // BATCH)
    if isinstance(x, np.ndarray):
        rows, places = np.zeros((round_up(least, steps=2) * BATCH, x.shape[1])), rng.permutation(m)
        rows[places] = x
        return Dense(leaf(rows.reshape(-1, BATCH, x.shape[1]))), places
    families, lengths = _families(x) if in_families else rng.permutation(m), np.diff(x.indptr)
    order, counts = np.argsort(families), -(-lengths // _RUN)
    n_runs = round_up(int(max(counts.max(), 0.6 * BATCH * counts.mean())))
    ends = np.append(0, counts[order].cumsum())
    cuts = _cuts(ends, n_runs, families[order])
    batch = np.repeat(np.arange(len(cuts) - 1), np.diff(cuts))
    places, firsts = np.empty((2, len(order)), int)
    places[order] = batch * BATCH + np.arange(len(order)) - cuts[batch]
    firsts[order] = batch * n_runs + ends[:-1] - ends[cuts[batch]]

    shape = round_up(max(len(cuts) - 1, 7 * least // 4), steps=2), n_runs, _RUN
    indices, values = np.zeros(shape, np.uint32), np.zeros(shape)
    owners = np.zeros(shape[:2], np.uint32)
    at = np.arange(x.nnz) + np.repeat(firsts * _RUN - x.indptr[:-1], lengths)
    indices.ravel()[at], values.ravel()[at] = x.indices, x.data
    runs = np.arange(counts.sum()) + np.repeat(firsts - counts.cumsum() + counts, counts)
    owners.ravel()[runs] = np.repeat(places % BATCH, counts)
    return Runs(leaf(indices), leaf(values), leaf(owners)), places


def _cuts(ends: np.ndarray, n_runs: int, families: np.ndarray) -> np.ndarray:
    """Where batches begin, and the last ends. A family is split only if no batch can hold it."""
    cuts = [0]
    while (start := cuts[-1]) < len(families):
        stop = min(int(ends.searchsorted(ends[start] + n_runs, "right")) - 1, start + BATCH)
        whole = int(families.searchsorted(families[stop])) if stop < len(families) else stop
        cuts.append(whole if whole > start else stop)
    return np.array(cuts)


def _families(x: sp.csr_array) -> np.ndarray:
    """A number for each row, which near copies share. The closest families have the lowest.

    This is single linkage, on the entries that are large enough for how common their feature is.
    """
    m, telling = x.shape[0], _unit(x)
    telling.data[telling.data**2 * _SEARCH * x.nnz < m * np.bincount(x.indices)[x.indices]] = 0
    telling.eliminate_zeros()
    cosines = ((telling := _unit(telling)) @ telling.T).tocoo()
    alike = np.flatnonzero((abs(cosines.data) > _ALIKE) & (cosines.row < cosines.col))
    alike = alike[np.argsort(-abs(cosines.data[alike]))[: 2 * m]]
    numbers = (2 * m + np.random.default_rng(0).permutation(m)).tolist()
    members: dict[int, list[int]] = {}
    for rank, (i, j) in enumerate(np.c_[cosines.row[alike], cosines.col[alike]].tolist()):
        a, b = numbers[i], numbers[j]
        if a != b and len(rows := members.get(a, [i]) + members.get(b, [j])) <= _FAMILY:
            members[number := min(a, b, rank)] = rows
            for row in rows:
                numbers[row] = number
    return np.array(numbers)


def _unit(x: sp.csr_array) -> sp.csr_array:
    """A copy, with rows of length 1."""
    x = x.copy()
    x.data /= np.sqrt(x.power(2).sum(axis=1)).repeat(np.diff(x.indptr))
    return x
