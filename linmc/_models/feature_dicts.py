"""Sequences of feature dicts, as sklearn-crfsuite takes them, as sparse matrices."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

_COLLECTIONS = (list, tuple, set, frozenset)


def are_feature_dicts(sequence: Any) -> bool:
    """Whether the positions of a sequence are dicts or lists of names, rather than numbers."""
    if isinstance(sequence, np.ndarray) and sequence.dtype == object:
        sequence = sequence.tolist()
    return isinstance(sequence, list | tuple) and any(
        isinstance(item, Mapping)
        or (isinstance(item, _COLLECTIONS) and isinstance(next(iter(item), None), str))
        for item in sequence
    )


def vectorise(
    sequences: Sequence[Any], known: Mapping[str, int] | None = None
) -> tuple[list[sparse.csr_matrix], Mapping[str, int]]:
    """A matrix for each sequence, and the column of each feature.

    Features that are not among the `known` are dropped. Without those, all that occur get a column.
    """
    names: list[str] = []
    values: list[float] = []
    ends, starts = [0], [0]
    for number, sequence in enumerate(sequences):
        for position, item in enumerate(sequence):
            try:
                for name, value in _features(item, ""):
                    names.append(name)
                    values.append(value)
            except TypeError as error:
                raise ValueError(f"Sequence {number}, position {position}: {error}") from None
            ends.append(len(names))
        starts.append(len(ends) - 1)

    columns = {name: i for i, name in enumerate(sorted(set(names)))} if known is None else known
    if not columns:
        raise ValueError("The feature dicts are all empty.")
    # Unknown features get a weight of zero in the first column, and are then removed.
    indices = np.fromiter((columns.get(name, -1) for name in names), np.int64, len(names))
    data = np.where(indices < 0, 0.0, values)
    X = sparse.csr_matrix((data, indices.clip(0), ends), shape=(len(ends) - 1, len(columns)))
    X.sum_duplicates()
    X.eliminate_zeros()
    return [X[start:stop] for start, stop in pairwise(starts)], columns


def _features(item: Any, prefix: str) -> Iterator[tuple[str, float]]:
    if isinstance(item, dict | Mapping):
        for key, value in item.items():
            if isinstance(value, str):
                yield f"{prefix}{key}:{value}", 1.0
            elif isinstance(value, float | int | Real | np.bool_):
                yield f"{prefix}{key}", float(value)
            else:
                yield from _features(value, f"{prefix}{key}:")
    elif isinstance(item, _COLLECTIONS) and all(isinstance(name, str) for name in item):
        for name in item:
            yield prefix + name, 1.0
    elif prefix:
        raise TypeError(
            f"the feature {prefix[:-1]!r} is {item!r:.40}, not a number, a text, a list of texts "
            "or a dict."
        )
    else:
        raise TypeError(f"expected a dict of features or a list of their names, not {item!r:.40}.")
