"""Tables of the two Cantor classes, and of linear classes."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from linmc._base.arguments import integer
from linmc._engine import examples_of
from linmc.theory._table import MAX_POINTS, MAX_ROWS, check_size

if TYPE_CHECKING:
    from linmc.maps import FeatureMap

STAR = "*"


def first_cantor_table(n_points: int) -> np.ndarray:
    """Row A, for the set with the bits of A, is that set's name on the set and a star off it."""
    n_points = integer("n_points", n_points, 1, MAX_ROWS.bit_length() - 1)
    members = _subsets(n_points)
    names = ["{" + ",".join(map(str, np.flatnonzero(row))) + "}" for row in members]
    return np.where(members, np.array(names, dtype=object)[:, None], STAR)


def second_cantor_table(n_names: int, instances: Iterable[Iterable[int]] | None) -> np.ndarray:
    """Row y is y on the instances that hold y and a star on the others; row 0 is all stars."""
    if instances is None:
        most = MAX_POINTS.bit_length() - 1
        n_names = integer("without instances, n_names", n_names, 1, most)
        holds = np.vstack([np.zeros(2**n_names, dtype=bool), _subsets(n_names).T])
    else:
        n_names = integer("n_names", n_names, 1)
        instances = list(instances)
        check_size(n_names + 1, len(instances))
        holds = np.zeros((n_names + 1, len(instances)), dtype=bool)
        for point, names in enumerate(instances):
            if not isinstance(names, Iterable):
                raise ValueError(f"an instance is a set of names, not {names!r}")
            holds[[integer("a name", name, 1, n_names) for name in names], point] = True
    return np.where(holds, np.arange(n_names + 1).astype(str)[:, None], STAR)


def _subsets(size: int) -> np.ndarray:
    return (np.arange(2**size)[:, None] >> np.arange(size)) & 1 == 1


def linear_rows(
    psi: "FeatureMap", weights: ArrayLike, X: ArrayLike
) -> list[list[int | str] | None]:
    """The labels that each vector of weights gives to X, or None where it ties on some input."""
    vectors = np.asarray(weights, dtype=float)
    if vectors.ndim != 2 or vectors.shape[1] != psi.dim:
        raise ValueError(f"weights must have shape (hypotheses, {psi.dim}), not {vectors.shape}")
    check_size(len(vectors), len(examples_of(psi, X)))
    return [_row(psi.predict(vector, X)) for vector in vectors]


def _row(predictions: Iterable[np.ndarray]) -> list[int | str] | None:
    labels = [np.asarray(label) for label in predictions]
    if any((label < 0).any() for label in labels):
        return None
    return [" ".join(map(str, label)) if label.ndim else int(label) for label in labels]
