"""The second moments of the features, in the order of the engines' weights."""

import numpy as np

from .examples import Examples
from .processes import Processes
from .protocol import Support

_WIDEST_BASIS = 2048  # an eigendecomposition for more features costs more than it saves
_CHEAP_BASIS = 256


def mean_square(examples: Examples) -> float:
    """The mean of ‖x‖² over the positions, where the map's structure is known."""
    if not examples.row_wise:
        return 1.0
    some = examples.X[some_rows(examples.X.shape[0], 1024)]
    values = np.asarray(some if isinstance(some, np.ndarray) else some.data, float)
    return float(np.vdot(values, values)) / max(some.shape[0], 1) + examples.constant


def spectrum(
    examples: Examples, processes: Processes, support: Support | None = None
) -> tuple[np.ndarray | None, np.ndarray, np.ndarray]:
    """The features' eigenbasis, their moments in it for each label, and the other weights'.

    Without a basis, all weights are among the others.
    """
    X, k, dim = examples.X, examples.n_labels, examples.psi.dim
    if not examples.row_wise:
        return None, np.zeros(0), np.ones(dim)
    n, width = X.shape[1], X.shape[1] + examples.constant
    pairs = np.full(dim - k * width, 2 / k)  # two for each wrong letter
    if isinstance(X, np.ndarray):
        # A basis takes about 5n³ products, and is worth some tens of passes, of m n k each.
        widest = np.clip((8 * k * processes.add(len(X))) ** 0.5, _CHEAP_BASIS, _WIDEST_BASIS)
        some = X[some_rows(len(X), max(2**21 // n, 2 * _WIDEST_BASIS) if n <= widest else 256)]
        x = np.column_stack([some, np.ones(len(some))])
        sums = processes.add(x.T @ x if n <= widest else np.square(x).sum(axis=0))
    else:
        squares = np.bincount(X.indices, np.square(X.data, dtype=float), minlength=n)
        sums = processes.add(np.append(squares, X.shape[0]))
    moments = sums / sums.flat[-1]
    if support is not None:
        return None, np.zeros(0), support.spread(moments[:width])
    if moments.ndim == 1:
        return None, np.zeros(0), examples.to_engine(np.append(np.tile(moments[:width], k), pairs))
    values, basis = np.linalg.eigh(moments[:width, :width])
    return basis, np.tile(np.maximum(values, 0), (k, 1)), pairs


def some_rows(m: int, most: int) -> np.ndarray:
    """Row numbers in order, the same each time."""
    return np.sort(np.random.default_rng(0).choice(m, min(m, most), replace=False))
