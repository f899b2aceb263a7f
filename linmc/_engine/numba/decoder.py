"""Decoding with fixed weights, at a few microseconds a call."""

import numpy as np

from linmc._base.arrays import Matrix
from linmc._engine.map_protocol import SequenceMap
from linmc._engine.n_best import SequenceDecoder
from linmc._engine.protocol import Csr

from .compiling import frozen, inner, kernel
from .lanes import WIDTH, add_product, fill, load, max_sum, padded, store
from .marginals import links_of, marginals
from .oracle import find_best, structure_of
from .rows import Rows, SparseRows, rows_of
from .structures import scratch_for
from .threads import in_pieces

_SHORT = 512  # positions that are not worth handing to threads


class NumbaDecoder(SequenceDecoder):
    def __init__(self, psi: SequenceMap, weights: np.ndarray) -> None:
        super().__init__(psi, weights)
        self._is_chain = not (psi.needs_search() or psi.averaged)
        self._links, q = links_of(psi, self.weights), psi.n_letters
        self._steps = np.stack([self._links.logs] * 2)
        if len(self._links.logs):
            self._steps[1, :q, :q] = self._links.logs[:q, :q].T
        self._fixed = psi.n_features, q, int(psi.intercept), self.by_feature, self._steps

    def for_map(self, psi: SequenceMap, weights: np.ndarray) -> "NumbaDecoder":
        return NumbaDecoder(psi, weights)

    def decode(self, rows: Matrix | Csr, starts: np.ndarray) -> np.ndarray:
        psi, n_positions, n_words = self.psi, int(starts[-1]), len(starts) - 1
        letters, q = np.empty(n_positions, np.int32), psi.n_letters
        if psi.longest is not None and n_positions > psi.longest:
            psi.check_lengths(np.diff(starts))
        if type(rows) is tuple and self._is_chain and n_positions <= _SHORT:
            table = np.empty((n_positions, padded(q)))
            indptr, indices, data = rows
            _read_arrays(indptr, indices, data, *self._fixed, starts, table, letters)
            return letters
        (inputs, w), starts = self._inputs(rows), frozen(starts, np.int64)
        longest = n_positions if n_words <= 1 else int(np.diff(starts).max())

        def read(start: int, stop: int) -> None:
            table = np.zeros((longest, padded(q)))
            _read(inputs, w, self._steps, starts[start : stop + 1], table, letters)

        def search(start: int, stop: int) -> None:
            some = frozen(np.unique(starts[start : stop + 1]), np.int64)  # none is empty
            structure = structure_of(psi, inputs, np.zeros(n_positions, np.int32), some)
            scratch, n = scratch_for(longest, q, searching=True), len(some) - 1
            find_best(structure, w, 0.0, False, np.arange(n), letters, np.empty(n), scratch)

        in_pieces(read if self._is_chain else search, n_words, n_positions * q * (q + 32))
        return letters

    def marginals(self, rows: Matrix | Csr, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self.psi.longest is not None:
            self.psi.check_lengths(np.diff(starts))
        return marginals(*self._inputs(rows), self._links, frozen(starts, np.int64))

    def _inputs(self, rows: Matrix | Csr) -> tuple[Rows, np.ndarray]:
        """The rows as kernels take them, and the weights in the order that suits those."""
        inputs = rows_of(rows, self.psi.n_features, self.psi.n_letters, self.psi.intercept)
        return inputs, self.by_feature if isinstance(inputs, SparseRows) else self.weights


@inner
def _viterbi(
    rows: Rows,
    w: np.ndarray,
    steps: np.ndarray,
    starts: np.ndarray,
    endings: np.ndarray,
    letters: np.ndarray,
) -> None:
    """Viterbi's algorithm, as in `Chain.best`. `steps` has `Links.logs` and their transpose.

    That one, which weights in training cannot afford, gives eight letters' endings at a time.
    """
    q, linked, rightwards, leftwards = rows.n_labels, steps.shape[1] > 0, steps[0], steps[1]
    for i in range(len(starts) - 1):
        start, t = starts[i], starts[i + 1] - starts[i]
        for s in range(t):
            rows.score_all(start + s, w, endings[s])
        for s in range(t - 1 if linked else 0, 0, -1):
            here, later = endings[s - 1], endings[s]
            for a in range(0, q, WIDTH):
                best = fill(-np.inf)
                for b in range(q):
                    best = max_sum(best, load(leftwards[b], a), fill(later[b]))
                store(here, a, add_product(load(here, a), best, fill(1.0)))
        last = q
        for s in range(t):
            found, top = 0, -np.inf
            for b in range(q):
                score = endings[s, b] + (rightwards[last, b] if linked else 0.0)
                if score > top:
                    found, top = b, score
            letters[start + s] = last = found


_read = kernel(_viterbi)


@kernel
def _read_arrays(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    n_features: int,
    n_letters: int,
    constant: int,
    w: np.ndarray,
    steps: np.ndarray,
    starts: np.ndarray,
    endings: np.ndarray,
    letters: np.ndarray,
) -> None:
    """For Numba to find the type of a named tuple takes longer than to decode a sentence."""
    rows = SparseRows(indptr, indices, data, n_features, n_letters, constant)
    _viterbi(rows, w, steps, starts, endings, letters)
