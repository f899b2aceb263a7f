"""The engines, which run a map over a sample, and the one place that picks between them.

JAX runs every map on any device. Numba runs the built-in maps on a CPU, where work on single
examples suits it far better. Neither is imported until it is chosen.
"""

from functools import cache
from importlib.util import find_spec

import numpy as np
from numpy.typing import ArrayLike

from linmc._base.arguments import BACKENDS, choice, integer
from linmc._base.arrays import numbers
from linmc.maps import Explicit, FeatureMap, Multivector, StructuredMap
from linmc.maps._base import is_exactly
from linmc.maps._words import AveragedWords, WordMap, Words

from .examples import Examples, examples_of
from .protocol import Decoder, Engine, Weights


def sequential_engine(psi: FeatureMap, backend: str = "auto") -> Engine:
    """For work on one example after another, or a single pass. A GPU gets it only if asked."""
    if _numba_serves(psi, backend):
        from .numba.engine import NumbaEngine

        return NumbaEngine()
    from .jax.engine import JaxEngine

    return JaxEngine(n_devices=1, on_cpu=backend == "auto")


def parallel_engine(
    examples: Examples, backend: str, n_devices: int | None, across_processes: bool
) -> Engine:
    """For the learners whose sums can be split. Without `n_devices`, JAX takes every GPU."""
    split = across_processes or (n_devices is not None and integer("n_devices", n_devices) > 1)
    if backend == "numba" and split:
        raise ValueError("backend='numba' runs in one process on a CPU: to split, use 'jax'.")
    on_cpu = backend == "auto" and _in_numpy(examples.psi)
    if backend == "auto" and (split or examples.mapped or _has_gpu()):
        backend = "jax"  # which can stream a file
    if _numba_serves(examples.psi, backend):
        return sequential_engine(examples.psi, backend)
    from .jax.engine import JaxEngine

    return JaxEngine(n_devices, across_processes, on_cpu)


def decoder(psi: WordMap, weights: np.ndarray, backend: str = "auto") -> Decoder:
    """A decoder for these weights, which are in the map's order."""
    return sequential_engine(psi, backend).decoder(psi, weights)


def predict(psi: FeatureMap, weights: ArrayLike, X: object) -> np.ndarray | list[np.ndarray]:
    """The best labels, in the form in which `y` is given; −1 where the best has no lead."""
    examples, engine = examples_of(psi, X), sequential_engine(psi)
    w = examples.weights(weights)
    labels = engine.best_labels(examples, w).astype(np.int64)
    guessed, rows = examples.labelled(labels), np.arange(len(examples))
    if _in_numpy(psi):  # its decoder is dear, and a tie is found sooner than a margin
        tied = np.isin(rows, engine.passes(guessed, rows).run(Weights(w, w[:0]), 0, False)[1])
    else:
        tied = ~(engine.margins(guessed, w, 0.0) > 0)
    labels[np.repeat(tied, examples.lengths)] = -1
    if examples.starts is None:
        return labels
    if isinstance(X, np.ndarray) and X.ndim >= 2:
        return labels.reshape(X.shape[:2])
    return np.split(labels, examples.starts[1:])[:-1]


def features(psi: FeatureMap, x: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Ψ(x, y), for an input and a label that are checked as a sample's are."""
    from .jax import engine, structured

    if isinstance(psi, StructuredMap):
        return structured.features(examples_of(psi, [x], [y]))
    one = numbers(x, "x")
    one = one if isinstance(one, np.ndarray) else one.toarray()
    is_row = isinstance(psi, Multivector) and one.shape == (1, psi.n_features)
    examples = examples_of(psi, one if is_row else one[None], [y])
    examples.check_finite(np.arange(examples.X.shape[0]))
    return engine.features(examples)


def _in_numpy(psi: FeatureMap) -> bool:
    return isinstance(psi, StructuredMap) and not psi.jittable


def _numba_serves(psi: FeatureMap, backend: str) -> bool:
    choice("backend", backend, *BACKENDS)
    if backend == "jax":
        return False
    known = is_exactly(psi, Multivector) or is_exactly(psi, Explicit)
    known |= isinstance(psi, Words | AveragedWords)
    if backend == "numba" and not (known and has_numba()):
        cause = "Numba cannot be imported" if known else "it runs only the built-in maps"
        raise ValueError(f"backend='numba' cannot be used: {cause}. Use 'auto' or 'jax'.")
    return known and has_numba()


@cache
def has_numba() -> bool:
    try:
        import numba  # noqa: F401
    except ImportError:  # also where it is installed, but lags behind NumPy
        return False
    return True


def _has_gpu() -> bool:
    """JAX reaches a GPU through a plugin, so without one it need not be imported to know."""
    if find_spec("jax_plugins") is None:
        return False
    import jax

    return jax.default_backend() != "cpu"
