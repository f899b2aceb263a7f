"""Hashes of examples. Model files rest on them, so their definitions are fixed.

They depend on the values alone: not on their type, their order in memory or their file's format.
"""

import hashlib
import os
from functools import partial

import numpy as np
from scipy import sparse

from linmc._base.arrays import Matrix
from linmc._base.background import in_background
from linmc._base.labelled import Labelled
from linmc._base.sequences import Sequences

_MOST_THREADS = 16
_FEW_NUMBERS = 2**21
_IN_CACHE = 2**16  # numbers


def digest(sample: Labelled) -> str:
    """SHA-256 of the labels and features. Pieces are hashed apart, in parallel."""
    X = sample.X
    if isinstance(X, Sequences):
        step, lengths = 256, X.lengths.tolist()
    else:
        step, lengths = 4096 if sample.is_sparse else max(1, 2**19 // sample.n_features), []

    def hash_pieces(starts: np.ndarray) -> bytes:
        pieces = (X[start : start + step] for start in starts.tolist())
        return b"".join(_sha256(p.rows if isinstance(p, Sequences) else p) for p in pieces)

    starts = np.arange(0, len(sample), step)
    n_threads = min(_MOST_THREADS, os.cpu_count() or 1) if is_worth_threads(sample) else 1
    own, *others = np.array_split(starts, n_threads)
    results = [in_background(partial(hash_pieces, share)) for share in others]
    total = hashlib.sha256(np.array([len(sample), sample.n_features, *lengths], "<i8").data)
    total.update(np.ascontiguousarray(sample.labels, "<i8").data)
    total.update(hash_pieces(own) + b"".join(result() for result in results))
    return total.hexdigest()


def is_worth_threads(sample: Labelled) -> bool:
    return sample.rows.size > _FEW_NUMBERS


def fingerprints(X: Matrix | Sequences) -> np.ndarray:
    """64 bits for each example, which are equal where the features are."""
    if isinstance(X, Sequences):
        places = np.arange(X.starts[-1]) - np.repeat(X.starts[:-1], X.lengths)
        return mixed(_segment_sums(mixed(fingerprints(X.rows) + mixed(places)), X.starts))
    m, n = X.shape
    factors, sums = mixed(np.arange(n)) | np.uint64(1), np.empty(m, np.uint64)
    step = max(1, _IN_CACHE * m // max(X.size, 1))
    for start in range(0, m, step):
        rows = slice(start, start + step)
        if isinstance(X, np.ndarray):
            sums[rows] = np.einsum("ij,j->i", _bits(X[rows]), factors)
        else:
            ends = X.indptr[start : start + step + 1]
            entries = slice(ends[0], ends[-1])
            terms = _bits(X.data[entries]) * factors[X.indices[entries]]
            sums[rows] = _segment_sums(terms, ends - ends[0])
    return mixed(sums)


def mixed(values: np.ndarray) -> np.ndarray:
    """Whole numbers, scattered over 64 bits by the SplitMix64 function."""
    bits = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits ^ bits >> np.uint64(31)


def _bits(values: np.ndarray) -> np.ndarray:
    """0 for a zero of either sign. A round number has only high bits, so those are folded down."""
    bits = np.add(values, 0.0, dtype=np.float64, order="C").view(np.uint64)
    bits ^= bits >> np.uint64(40)
    return bits


def _segment_sums(terms: np.ndarray, starts: np.ndarray) -> np.ndarray:
    return np.diff(np.append(np.uint64(0), terms).cumsum()[starts])


def _sha256(X: Matrix) -> bytes:
    if isinstance(X, np.ndarray):
        return hashlib.sha256(np.ascontiguousarray(X, "<f8").data).digest()
    X = sparse.csr_matrix(X, dtype=float, copy=True)
    X.sum_duplicates()
    X.eliminate_zeros()
    parts = X.indptr.astype("<i8"), X.indices.astype("<i8"), X.data.astype("<f8")
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()
