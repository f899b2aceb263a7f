"""The shattered points with a target's labels, on which any weights are judged exactly.

This is the one module of the experiments that calls an engine.
"""

import hashlib
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import islice

import jax
import jax.numpy as jnp
import numpy as np

from linmc._engine.jax import BatchedMap, Block, batched, in_float64, take, visit
from linmc.cantor import Embedding

from ._cases import by_copy

_WORK = 2**12  # numbers that a call should handle, so that its overhead is small
_MOST_TRIALS = 64


class Support:
    def __init__(self, psi: Embedding, target: int) -> None:
        self.psi, (self.X, inputs) = psi, _points(psi)
        self.y = psi.labels(by_copy(target, psi.n_points, psi.copies), self.X)
        self._block = Block(inputs, jnp.asarray(self.y, jnp.int32))
        self._work = psi.dim + batched(psi).work(inputs)
        self._leads: dict[bytes, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.X)

    def leads(self, weights: Iterable[np.ndarray]) -> np.ndarray:
        """For each weight vector, how far each point's label is ahead of its best rival.

        The prediction is right exactly where this is positive.
        """
        size, keys, stream = self._batch(len(self)), [], iter(weights)
        while some := [(_digest(w), w) for w in islice(stream, size)]:
            keys += [key for key, _ in some]
            if new := {key: w for key, w in some if key not in self._leads}:
                kernel = partial(_leads, batched(self.psi), self._block)
                found = in_batches(kernel, size, np.stack(list(new.values())))
                self._leads.update(zip(new, found, strict=True))
        return np.array([self._leads[key] for key in keys])

    def best_atoms(self, w: np.ndarray) -> np.ndarray:
        """For each point, the atom of its best rival."""
        with in_float64():
            return np.asarray(_best_atoms(batched(self.psi), self._block, w))

    def visit(self, weights: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Each row of weights after the perceptron's visit to its point."""
        return in_batches(
            partial(_visit, batched(self.psi), self._block), self._batch(1), weights, points
        )

    def _batch(self, n_examples: int) -> int:
        """How many trials go to the device at once, if each handles this many examples."""
        return min(_WORK // (n_examples * self._work) + 1, _MOST_TRIALS)


def in_batches(kernel: Callable[..., jax.Array], size: int, *arrays: np.ndarray) -> np.ndarray:
    """`kernel` on the rows of `arrays` in float64, always `size` at a time so it compiles once."""
    n = len(arrays[0])
    batches = np.minimum(np.arange(n + -n % size), n - 1).reshape(-1, size)
    with in_float64():
        return np.concatenate([kernel(*(a[rows] for a in arrays)) for rows in batches])[:n]


@lru_cache(maxsize=1)
def _points(psi: Embedding) -> tuple[np.ndarray, jax.Array]:
    """One copy on the host and one on the device, for all targets."""
    X = psi.shattered()
    with in_float64():
        return X, jnp.asarray(X)


def _digest(w: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(w).data).digest()


@partial(jax.jit, static_argnums=0)
def _leads(psi: BatchedMap, block: Block, weights: jax.Array) -> jax.Array:
    return jax.vmap(lambda w: -psi.best_rivals(w, block, block.y, 0)[1])(weights)


@partial(jax.jit, static_argnums=0)
def _best_atoms(psi: BatchedMap, block: Block, w: jax.Array) -> jax.Array:
    indices, values = psi.atoms(block, psi.best_rivals(w, block, block.y, 0)[0])
    return jax.vmap(lambda at, terms: jnp.zeros_like(w).at[at].add(terms))(indices, values)


@partial(jax.jit, static_argnums=0)
def _visit(psi: BatchedMap, block: Block, weights: jax.Array, points: jax.Array) -> jax.Array:
    def one(w: jax.Array, point: jax.Array) -> jax.Array:
        return visit(psi, (w, jnp.zeros(0)), take(block, point[None]), 0)[0][0]

    return jax.lax.map(lambda pair: one(*pair), (weights, points))
