"""About the most memory that a process holds while a solver runs, in bytes, beside the sample.

The numbers of copies are measured, on the whole of `linmc train`. On a GPU some of them lie there.
"""

import numpy as np

from linmc._engine import Examples, backend_for, index_size, is_on_numba, packed_size

from .logistic import n_remembered, size_of_blocks
from .records import Job
from .soft import saves_weights

_NUMBA, _JAX = 270e6, 370e6  # the libraries, and the compiled code
_LARGEST_ORDER = 8192  # of a matrix that the hard margin factorises
_MOST_IN_ATOMS = 2**26  # numbers, in its dense copy of them


def of_soft_margin(examples: Examples, job: Job, n_states: int) -> float:
    """While it sweeps. If that stalls, Newton's method takes three times as many weights."""
    weights, n_positions, k = 8 * examples.psi.dim, examples.X.shape[0], examples.n_labels
    states = n_states * (weights * saves_weights(examples) + 20 * min(k, 8) * len(examples))
    if not _is_without_jax(examples, job):
        return _JAX + 2 * _rows(examples) + 14 * weights + 64 * n_positions * min(k, 256) + states
    if examples.starts is None:
        candidates = 40 * n_positions * min(k, 32)
    else:
        slots = np.clip(2 * examples.lengths, 16, 64)
        candidates = int(slots @ (8 * slots + 4 * examples.lengths + 40))
    if size := packed_size(examples):
        packed = 7 * 8 * size + 3 * 8 * index_size(examples)  # the most is after the fit
        return _NUMBA + _rows(examples) + packed + candidates + states
    rows = 0 if examples.sparse else 4 * examples.n_numbers
    return _NUMBA + rows + 5 * weights + candidates + states


def of_hard_margin(examples: Examples) -> float:
    order = min(examples.psi.dim, 2 * len(examples), _LARGEST_ORDER)
    atoms = 0 if examples.sparse else min(order * examples.psi.dim, _MOST_IN_ATOMS)
    return _JAX + 3 * _rows(examples) + 8 * (5 * examples.psi.dim + 4 * order**2 + atoms)


def of_logistic(examples: Examples, job: Job, n_states: int) -> float:
    weights, pairs = 8 * examples.psi.dim, n_remembered(examples, examples.n_numbers)
    own = (14 + 2 * pairs + n_states) * weights + 2 * 8 * size_of_blocks(examples)
    if _is_without_jax(examples, job):
        return _NUMBA + own + _rows(examples) / 2
    return _JAX + own + 2 * _rows(examples) + 4 * weights


def of_perceptron(examples: Examples, job: Job, average: bool) -> float:
    weights = (7 if average else 5) * 8 * examples.psi.dim
    on_numba = is_on_numba(examples.psi, job.backend)
    return weights + (_NUMBA if on_numba else _JAX + _rows(examples))


def _is_without_jax(examples: Examples, job: Job) -> bool:
    split = job.across_processes or job.n_devices not in (None, 1)
    backend = backend_for(examples, job.backend, split)
    return backend == "host" or is_on_numba(examples.psi, backend)


def _rows(examples: Examples) -> int:
    """A copy of them, or of as many as are read at once."""
    return (12 if examples.sparse else 8) * (
        examples.page if examples.mapped else examples.n_numbers
    )
