"""The feature map: what a user defines, and the batched protocol that learners call."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from linmc._arguments import integer

from . import _checks
from ._blocks import Block, Sparse, first_max, pick, round_up
from ._examples import Examples, Shape

_WORK = 2**21  # numbers in a kernel's temporaries: beyond this a CPU maps fresh pages each call
_NOTHING = -2  # a label that no example has


class FeatureMap:
    """A map Ψ(x, y) into `dim` dimensions, for labels y from 0 to `n_labels` − 1.

    Subclasses define `features`, and may define a faster `scores`. A map never changes once
    it is made, since compiled code is kept for it.
    """

    def __init__(self, dim: int, n_labels: int) -> None:
        self.dim = integer("dim", dim)
        self.n_labels = integer("n_labels", n_labels, least=2)

    def features(self, x: Any, y: Any) -> jax.Array:
        """Ψ(x, y) for one input and one label, in pure JAX."""
        raise NotImplementedError(f"{type(self).__name__} must define features(self, x, y)")

    def scores(self, w: jax.Array, x: Any) -> jax.Array:
        """⟨w, Ψ(x, y)⟩ for one input and every label, in pure JAX."""
        labels = jnp.arange(self._n_choices(x), dtype=jnp.int32)
        return jax.vmap(lambda y: jnp.dot(self._vector(x, y), w, precision="highest"))(labels)

    def __call__(self, x: Any, y: Any) -> np.ndarray:
        """Ψ(x, y) as a flat vector."""
        x = _checks.numbers(x, "x")
        examples = self._examples(self._batch_of(x.toarray() if hasattr(x, "nnz") else x), [y])
        [(shape, rows)] = examples.buckets(np.arange(1))
        with jax.enable_x64(True):
            return np.array(_features(self, examples.pack(rows, shape)))

    def predict(self, weights: Any, X: Any) -> Any:
        """The best label for each input, or −1 ("don't know") where two are best."""
        return self._decode(weights, X, mark_ties=True)

    # The rest is the learners' protocol. First the host's side.

    _exact_inputs = True  # whether Ψ may be sensitive to its inputs' being rounded to float32
    _stores_scores = False  # see `first_max`
    _in_loops = False  # whether the device's side may be part of a native piece: see _native.py

    def _looped(self) -> "FeatureMap":
        """The same map in loops, which suit a CPU on sparse inputs or one example, if it can."""
        return self

    def _examples(self, X: Any, y: Any) -> Examples:
        """The sample, checked."""
        X = _checks.numbers(X)
        if hasattr(X, "nnz") or X.ndim == 0:
            raise ValueError(f"{type(self).__name__} needs a dense array of inputs")
        return _checks.flat_examples(X, y, self.n_labels)

    def _batch_of(self, x: np.ndarray) -> Any:
        return x[None]

    def _work(self, examples: Examples, shape: Shape) -> int:
        """How many numbers the oracle holds at once for one example."""
        by_features = type(self).scores is FeatureMap.scores
        return self.n_labels * (self.dim if by_features else 1)

    def _capacity(self, examples: Examples, shape: Shape, room: int, scale: int = 1) -> int:
        """How many examples make a block, given `room` for that many input numbers."""
        scale *= 8 if examples.ragged else 1  # the oracle then takes the examples one by one
        by_work = scale * _WORK // self._work(examples, shape)
        return max(min(by_work, room // max(examples.size(shape), 1)), 1)

    def _inward(self, w: np.ndarray, examples: Examples) -> np.ndarray:
        """Weights in the order in which the kernels hold them for these examples."""
        return w

    def _outward(self, w: np.ndarray, examples: Examples) -> np.ndarray:
        return w

    def _moments(self, examples: Examples) -> np.ndarray:
        """Sums over the inputs, from which `_spectrum` describes the atoms' second moments."""
        return np.zeros(0)

    def _mean_square(self, examples: Examples) -> float:
        """The mean of ‖x‖², where the map knows it."""
        return 1.0

    def _n_listed(self, examples: Examples) -> int:
        """The number of labels, or 0 if they are too many to list."""
        return self.n_labels

    def _spectrum(self, moments: np.ndarray, examples: Examples) -> tuple[Any, np.ndarray]:
        """A basis for the features (None for the standard one), and each weight's moment in it."""
        return None, np.ones(self.dim)

    def _weights(self, weights: Any, examples: Examples) -> np.ndarray:
        """A user's weights, checked and in the kernels' order."""
        w = np.asarray(_checks.numbers(weights, "weights"), np.float64)
        if w.shape != (self.dim,):
            raise ValueError(f"weights must be a vector of length {self.dim}, not {w.shape}")
        if not np.isfinite(w).all():
            raise ValueError("weights contain NaN or infinity")
        return self._inward(w, examples)

    def _decode(self, weights: Any, X: Any, mark_ties: bool = False) -> Any:
        """The best label for each input: the lowest among equals, unless ties are marked."""
        examples = self._examples(X, None)
        labels, found = examples.y.copy(), []
        with jax.enable_x64(True):
            w = jnp.asarray(self._weights(weights, examples))
            for shape, rows in examples.buckets(np.arange(len(examples)), rigid=True):
                most = round_up(self._capacity(examples, shape, room=2**19)) // 2
                size = max(min(most, 16 if len(rows) <= 16 else 512 if shape else most), 1)
                for chunk in np.append(rows, np.full(-len(rows) % size, -1)).reshape(-1, size):
                    best = _predict(self, mark_ties, w, examples.pack(chunk, shape))
                    found.append((examples.places(chunk, shape), best))
        for places, best in found:
            labels[places] = np.asarray(best)
        return examples.unflatten(labels)

    # Then the device's side: pure JAX on a block. `labels` has a last axis of candidates.

    def _rival(
        self, w: jax.Array, block: Block, against: jax.Array, loss: Any
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        """The oracle: each example's best label other than `against`, the lowest among equals.

        A label's value is its score less the true label's, plus `loss` times their distance.
        Returns that rival, its value, and the value of `against`.
        """
        scores = self._scores(w, block.x, None)
        label = jnp.arange(scores.shape[1], dtype=jnp.int32)
        values = scores + loss * (label != block.y[:, None])
        others = jnp.where(label == against[:, None], -jnp.inf, values)
        rival, best = first_max(others, stored=self._stores_scores)
        truth = pick(scores, block.y)
        return rival, best - truth, pick(scores, against) + loss * (against != block.y) - truth

    def _scores(self, w: jax.Array, x: Any, labels: jax.Array | None) -> jax.Array:
        """⟨w, Ψ(x, label)⟩ for each example and candidate; None stands for all labels."""
        table = self._table(w, x)
        return table if labels is None else jnp.take_along_axis(table, labels, 1, mode="clip")

    def _table(self, w: jax.Array, x: Any) -> jax.Array:
        table = jax.vmap(self.scores, (None, 0))(w, x)
        if table.shape[1:] != (self._n_choices(x[0]),):
            raise ValueError(f"scores must return a number for each label, not {table.shape[1:]}")
        return table.astype(w.dtype)

    def _add(self, w: jax.Array, x: Any, labels: jax.Array | None, amounts: jax.Array) -> jax.Array:
        """w + Σ amount × Ψ(x, label): the transpose of `_scores`."""
        if labels is None:
            return w + jax.vjp(lambda v: self._table(v, x), w)[1](amounts)[0]
        vectors = jax.vmap(jax.vmap(self._vector, (None, 0)))(x, labels).astype(w.dtype)
        return w + jnp.einsum("br,brd->d", amounts, vectors, precision="highest")

    def _stiffness(self, x: Any, labels: jax.Array | None, amounts: jax.Array) -> jax.Array:
        """‖Σ amount × Ψ(x, label)‖² / ‖amounts‖² for each example, or an estimate of it."""

        def square(*example: Any) -> jax.Array:
            alone = jax.tree.map(lambda a: a[None], example)
            return jnp.square(self._add(jnp.zeros(self.dim, amounts.dtype), *alone)).sum()

        return jax.vmap(square)(x, labels, amounts) / (jnp.square(amounts).sum(axis=1) + 1e-30)

    def _atoms(self, block: Block, rivals: jax.Array) -> Sparse:
        """Ψ(x, y) − Ψ(x, rival) for each example. An index may repeat."""
        vectors = jax.vmap(self._vector)
        values = vectors(block.x, block.y) - vectors(block.x, rivals)
        return Sparse(jnp.broadcast_to(jnp.arange(self.dim, dtype=jnp.int32), values.shape), values)

    def _vector(self, x: Any, y: jax.Array) -> jax.Array:
        vector = jnp.asarray(self.features(x, y), float)
        if vector.shape != (self.dim,):
            raise ValueError(f"features must return {self.dim} numbers, not shape {vector.shape}")
        return vector

    def _n_choices(self, x: Any) -> int:
        return self.n_labels


class BuiltIn(FeatureMap):
    """A map that its arguments describe, so that equal maps share their compiled code."""

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[Any, ...]:
        plain = (int, float, str, type(None))
        return tuple(v if isinstance(v, plain) else id(v) for v in vars(self).values())


@partial(jax.jit, static_argnums=0)
def _features(psi: FeatureMap, block: Block) -> jax.Array:
    return psi._add(jnp.zeros(psi.dim), block.x, block.y[..., None], jnp.ones((1, 1)))


@partial(jax.jit, static_argnums=(0, 1))
def _predict(psi: FeatureMap, mark_ties: bool, w: jax.Array, block: Block) -> jax.Array:
    best = psi._rival(w, block, jnp.full_like(block.y, _NOTHING), 0)[0]
    if not mark_ties:
        return best
    runner_up = psi._rival(w, Block(block.x, best), best, 0)[1]
    return jnp.where(runner_up < 0, best.T, -1).T
