"""What the multivector and word maps share: a row of weights for each label.

Dense inputs meet those rows in a matrix product. For sparse inputs the kernels hold the matrix
transposed, so that the weights of one feature lie together. Any further weights, such as a
word map's transitions, follow the matrix in rows of `n_labels`.
"""

import copy
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from linmc._arguments import integer

from . import _loops, _native
from ._base import BuiltIn, FeatureMap
from ._blocks import Block, Ragged, Sparse
from ._examples import Examples, Shape

_WIDEST_BASIS = 2048  # an eigendecomposition for more features costs more than it saves
_WINDOWS = jax.lax.ScatterDimensionNumbers((1,), (), (0,))  # runs of a vector, by their starts


class RowWise(BuiltIn):
    _exact_inputs = False
    _stores_scores = True

    def __init__(self, n_features: int, n_labels: int, intercept: bool, extra: int = 0) -> None:
        self.n_features = integer("n_features", n_features)
        self.intercept = bool(intercept)
        self._width = self.n_features + self.intercept
        self._cells = self._width * n_labels
        super().__init__(self._cells + extra, n_labels)
        if self.dim >= 2**31:
            raise ValueError(f"{self.dim:,} weights are too many: the limit is {2**31 - 1:,}")

    def features(self, x: Any, y: Any) -> jax.Array:
        labels = jnp.asarray(y, jnp.int32)[None, ..., None]
        return self._add(jnp.zeros(self.dim), self._complete(x)[None], labels, jnp.ones((1, 1)))

    def scores(self, w: jax.Array, x: Any) -> jax.Array:
        return self._table(w, self._complete(x))

    def _complete(self, x: Any) -> jax.Array:
        ones = jnp.ones((*x.shape[:-1], self._width - x.shape[-1]))
        return jnp.concatenate([x, ones], axis=-1)

    def _looped(self) -> FeatureMap:
        twin = copy.copy(self)
        twin._in_loops = _native.available()
        return twin

    def _work(self, examples: Examples, shape: Shape) -> int:
        return self.n_labels * int(np.prod(shape))

    def _inward(self, w: np.ndarray, examples: Examples) -> np.ndarray:
        return self._transposed(w, self.n_labels) if examples.sparse else w

    def _outward(self, w: np.ndarray, examples: Examples) -> np.ndarray:
        return self._transposed(w, self._width) if examples.sparse else w

    def _transposed(self, w: np.ndarray, n_rows: int) -> np.ndarray:
        return np.concatenate([w[: self._cells].reshape(n_rows, -1).T.ravel(), w[self._cells :]])

    def _moments(self, examples: Examples) -> np.ndarray:
        """Σ x xᵀ over some of the inputs, or only its diagonal; the last entry counts them."""
        X, n = examples.X, self.n_features
        if examples.sparse:
            squares = np.bincount(X.indices, np.square(X.data, dtype=float), minlength=n)
            return np.append(squares, X.shape[0])
        some = _some_rows(X, max(2**21 // n, 2 * _WIDEST_BASIS))
        x = np.column_stack([some, np.ones(len(some))])
        return x.T @ x if n <= _WIDEST_BASIS else np.square(x).sum(axis=0)

    def _mean_square(self, examples: Examples) -> float:
        some = _some_rows(examples.X, 1024)
        values = np.asarray(some.data if examples.sparse else some, float)
        return float(np.vdot(values, values)) / max(some.shape[0], 1) + self.intercept

    def _spectrum(self, moments: np.ndarray, examples: Examples) -> tuple[Any, np.ndarray]:
        moments, basis = moments / moments.flat[-1], None
        if moments.ndim == 2:
            values, basis = np.linalg.eigh(moments[: self._width, : self._width])
        else:
            values = moments[: self._width]
        rows = np.tile(np.maximum(values, 0), self.n_labels)
        pairs = np.full(self.dim - self._cells, 2 / self.n_labels)  # two for each wrong letter
        return basis, self._inward(np.concatenate([rows, pairs]), examples)

    def _table(self, w: jax.Array, x: Any) -> jax.Array:
        """⟨row of w, x⟩ for each input, in a new last axis."""
        if isinstance(x, Ragged):
            return _loops.ragged_table(w, x, self.n_labels)
        if not isinstance(x, Sparse):
            rows = w[: self._cells].reshape(self.n_labels, -1)
            if self._in_loops:
                return _loops.dense_table(rows, x)
            return jnp.einsum("...n,kn->...k", x, rows, precision="highest")
        met = w.reshape(-1, self.n_labels).at[x.indices].get(mode="promise_in_bounds")
        return jnp.einsum("...n,...nk->...k", x.values, met, precision="highest")

    def _add_rows(self, w: jax.Array, x: Any, labels: Any, amounts: jax.Array) -> jax.Array:
        """w, with each input added to its candidates' rows by their amounts."""
        if labels is not None and labels.shape[-1] <= 2 and not self._in_loops:  # touch two rows
            amounts = jnp.where(labels >= 0, amounts, 0)
            if isinstance(x, Sparse):
                indices, values = self._entries(x, labels.clip(0), amounts)
                return w.at[indices].add(values, mode="promise_in_bounds")
            starts = self._width * labels.clip(0).reshape(-1, 1)
            rows = (amounts[..., None] * x[..., None, :]).reshape(-1, self._width)
            return jax.lax.scatter_add(w, starts, rows, _WINDOWS, mode="promise_in_bounds")
        amounts = amounts if labels is None else self._spread(labels, amounts)
        if isinstance(x, Ragged):
            return _loops.ragged_add(w, x, amounts)
        if self._in_loops:
            return _loops.dense_add(w, x, None, amounts)
        if isinstance(x, Sparse):
            terms = x.values[..., None] * amounts[..., None, :]
            by_feature = w.reshape(-1, self.n_labels).at[x.indices]
            return by_feature.add(terms, mode="promise_in_bounds").ravel()
        amounts, x = amounts.reshape(-1, self.n_labels), x.reshape(-1, self._width)
        rows = jnp.einsum("bk,bn->kn", amounts, x, precision="highest")
        return w + jnp.pad(rows.ravel(), (0, self.dim - self._cells))

    def _squares(self, x: Any) -> jax.Array:
        if isinstance(x, Ragged):
            return x.squares
        return jnp.square(x.values if isinstance(x, Sparse) else x).sum(axis=-1)

    def _spread(self, labels: jax.Array, amounts: jax.Array) -> jax.Array:
        """The candidates' amounts, summed by label. A label of −1 has none."""
        amounts = jnp.where(labels >= 0, amounts, 0)
        owners = labels.shape[:-1]
        starts = self.n_labels * jnp.arange(np.prod(owners), dtype=jnp.int32).reshape(*owners, 1)
        cells = jnp.zeros(starts.size * self.n_labels, amounts.dtype)
        return self._add_at(cells, starts + labels.clip(0), amounts).reshape(*owners, self.n_labels)

    def _add_at(self, w: jax.Array, index: jax.Array, values: jax.Array) -> jax.Array:
        if self._in_loops:
            return _loops.add_at(w, index, values)
        return w.at[index].add(values, mode="promise_in_bounds")

    def _entries(self, x: Any, labels: jax.Array, amounts: jax.Array) -> Sparse:
        """For each example, Σ amount × (input in its label's row)."""
        if isinstance(x, Sparse):
            indices, x = x.indices[..., None, :] * self.n_labels + labels[..., None], x.values
        else:
            indices = labels[..., None] * self._width + jnp.arange(self._width, dtype=jnp.int32)
        values = amounts[..., None] * x[..., None, :]
        return Sparse(indices.reshape(len(x), -1), values.reshape(len(x), -1))

    def _atoms(self, block: Block, rivals: jax.Array) -> Sparse:
        signs = (block.y != rivals)[..., None] * np.array([1.0, -1.0])
        return self._entries(block.x, jnp.stack([block.y, rivals], axis=-1), signs)


def _some_rows(X: Any, most: int) -> Any:
    return X[np.sort(np.random.default_rng(0).permutation(X.shape[0])[:most])]
