"""The shattered points with a target's labels, on which any weights are judged exactly."""

import hashlib
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import Any

import jax
import numpy as np

from linmc.cantor._embedding import Embedding
from linmc.maps._blocks import Block, round_up

_WORK = 2**17  # numbers that a call should handle, so that its overhead is small
_MOST_TRIALS = 256


class Support:
    def __init__(self, psi: Embedding, target: int) -> None:
        self.psi, self.X = psi, psi.shattered()
        self.y = psi.labels(target, self.X)
        examples, rows = psi._examples(self.X, self.y), np.arange(len(self.X))
        [(shape, _)] = examples.buckets(rows, rigid=True)
        with jax.enable_x64(True):
            self.block: Block = jax.device_put(examples.pack(rows, shape))
        self._work = psi._work(examples, shape) + psi.dim
        self._leads: dict[bytes, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.X)

    def batch(self, n_examples: int) -> int:
        """How many trials go to the device at once, if each handles this many examples."""
        return int(min(round_up(_WORK // (n_examples * self._work) + 1), _MOST_TRIALS))

    def leads(self, weights: Iterable[np.ndarray]) -> np.ndarray:
        """For each weight vector, how far each point's label is ahead of its best rival.

        The prediction is right exactly where this is positive.
        """
        size, keys, stream = self.batch(len(self)), [], iter(weights)
        while some := [(_digest(w), w) for w in islice(stream, size)]:
            keys += [key for key, _ in some]
            if new := {key: w for key, w in some if key not in self._leads}:
                kernel = partial(_leads, self.psi, self.block)
                found = in_batches(kernel, size, np.stack(list(new.values())))
                self._leads.update(zip(new, found, strict=True))
        return np.array([self._leads[key] for key in keys])


def in_batches(kernel: Callable[..., Any], size: int, *arrays: np.ndarray) -> np.ndarray:
    """`kernel` on the rows of `arrays` in float64, always `size` at a time so it compiles once."""
    n = len(arrays[0])
    batches = np.minimum(np.arange(n + -n % size), n - 1).reshape(-1, size)
    with jax.enable_x64(True):
        return np.concatenate([kernel(*(a[rows] for a in arrays)) for rows in batches])[:n]


def _digest(w: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(w).data).digest()


@partial(jax.jit, static_argnums=0)
def _leads(psi: Embedding, block: Block, weights: jax.Array) -> jax.Array:
    return jax.vmap(lambda w: -psi._rival(w, block, block.y, 0)[1])(weights)
