"""Telling whether a file has training rows in it, from sums that name no row.

Each distinct row adds 1 or −1 to one counter. The inner product of two files' counters estimates
how many rows they share.
"""

import math

import numpy as np

_FEWEST, _MOST = 256, 4096  # counters
_ROWS_TO_A_COUNTER = 16


def n_counters(n_rows: int) -> int:
    """With more rows there are more counters, so that a small part of them still shows."""
    return min(max(n_rows // _ROWS_TO_A_COUNTER, _FEWEST), _MOST)


def sketch(fingerprints: np.ndarray) -> np.ndarray:
    distinct = np.unique(fingerprints)
    return _counters(distinct, n_counters(len(distinct)))


def overlaps(training: np.ndarray, fingerprints: np.ndarray) -> bool:
    """Whether over a quarter of these rows are in the sketch, beyond four deviations of chance."""
    distinct = np.unique(fingerprints)
    shared = training.astype(float) @ _counters(distinct, len(training))
    return bool(shared > max(_chance(training, len(distinct)), len(distinct) / 4))


def would_show(training: np.ndarray, n_rows: int) -> bool:
    """Whether so many training rows are sure to stand out from chance."""
    return n_rows > 1.5 * _chance(training, n_rows)


def _chance(training: np.ndarray, n_rows: int) -> float:
    return 4 * math.sqrt(np.square(training, dtype=float).mean() * n_rows)


def _counters(distinct: np.ndarray, size: int) -> np.ndarray:
    places, signs = (distinct >> np.uint64(1)) % np.uint64(size), distinct & np.uint64(1)
    return np.bincount(places.astype(np.intp), 2.0 * signs - 1, size).astype(np.int32)
