"""When the soft margin keeps only the weights that its candidates reach, and how many those are."""

import numpy as np

from .examples import Examples
from .map_protocol import MapKind

_FEWEST = 2**20  # weights; fewer stay in a processor's cache
_MOST_FILLED = 0.4
_NEW_CLASSES = 8  # for a rare feature, from the candidates of each row that has it


def common_features(examples: Examples) -> np.ndarray:
    """A mask of those in so many rows that they may as well have a weight for every class."""
    return _are_common(_counts(examples), examples.n_labels)


def packed_size(examples: Examples) -> float | None:
    """About how many weights a support will have; None where it is better to keep them all."""
    dim, k = examples.psi.dim, examples.n_labels
    is_sparse = examples.sparse and examples.psi.map_kind is MapKind.CLASSES
    if not is_sparse or dim < max(_FEWEST, examples.n_numbers):  # packing copies the rows
        return None
    counts = _counts(examples)
    shares = np.where(_are_common(counts, k), 1, -np.expm1(-_NEW_CLASSES / k * counts))
    size = k * (float(shares.sum()) + examples.constant)
    return size if size + index_size(examples) <= _MOST_FILLED * dim else None


def index_size(examples: Examples) -> int:
    """At most the number of entries in a support's index."""
    return examples.X.shape[1] * -(-examples.n_labels // 32)


def _counts(examples: Examples) -> np.ndarray:
    assert not isinstance(examples.X, np.ndarray)
    counts = np.zeros(examples.X.shape[1], np.int64)
    np.add.at(counts, examples.X.indices, 1)  # `bincount` would copy the indices
    return counts


def _are_common(counts: np.ndarray, n_classes: int) -> np.ndarray:
    return counts >= 24 + n_classes // 12
