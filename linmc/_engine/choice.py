"""The one place that picks an engine. None is imported until it is chosen.

JAX runs every map on any device. Numba runs the built-in maps on a CPU, where work on single
examples suits it far better. The host engine runs a map in plain NumPy, whatever the `backend`,
and samples so small that loading a compiler would be most of the time.
"""

from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from linmc._base.arguments import BACKENDS, choice, integer

from .examples import Examples
from .map_protocol import Map, MapKind, SequenceMap, is_in_numpy
from .protocol import Decoder, Engine

if TYPE_CHECKING:
    from .jax import JaxEngine

_LARGE = 2**30  # rows × weights, from which a fit on a CPU takes about as long as JAX's compiling
_ON_NUMBA = MapKind.CLASSES, MapKind.TABLE, MapKind.SEQUENCES
_SMALL = 2**17, 2**26  # rows × weights, and × weights again: Newton's steps grow with those


def sequential_engine(psi: Map, backend: str = "auto") -> Engine:
    """For work on one example after another, or a single pass. A GPU gets it only if asked."""
    if is_on_numba(psi, backend):
        from .numba.engine import NumbaEngine

        return NumbaEngine()
    if is_in_numpy(psi):
        return _host()
    from .jax import JaxEngine

    return JaxEngine(n_devices=1, on_cpu=backend == "auto")


def pass_engine(examples: Examples, backend: str) -> Engine:
    """For a pass whose last bits do not matter."""
    return _host() if _is_small(examples, backend) else sequential_engine(examples.psi, backend)


def parallel_engine(
    examples: Examples, backend: str, n_devices: int | None, across_processes: bool
) -> Engine:
    """For the learners whose sums can be split. Without `n_devices`, JAX takes every GPU."""
    split = _is_split(n_devices, across_processes)
    on_cpu = _stays_on_cpu(examples, backend, split)
    if backend == "numba" and split:
        raise ValueError("backend='numba' runs in one process on a CPU: to split, use 'jax'.")
    if is_in_numpy(examples.psi):
        if split:
            raise ValueError("the soft margin of a map in plain NumPy cannot be split.")
        return sequential_engine(examples.psi, backend)
    if (backend := backend_for(examples, backend, split)) == "host":
        return _host()
    if is_on_numba(examples.psi, backend):
        return sequential_engine(examples.psi, backend)
    from .jax import JaxEngine

    return JaxEngine(n_devices, across_processes, on_cpu)


def backend_for(examples: Examples, backend: str, split: bool) -> str:
    """For those learners, "auto" is JAX wherever only it can split, stream a file or use a GPU."""
    if backend == "auto" and (split or examples.mapped or (_suits_gpu(examples) and _has_gpu())):
        return "jax"
    return "host" if _is_small(examples, backend) else backend


def hard_margin_engine(
    examples: Examples, backend: str, n_devices: int | None, across_processes: bool
) -> "JaxEngine":
    """Always JAX, which reaches a map in plain NumPy through callbacks."""
    choice("backend", backend, *BACKENDS)
    if backend == "numba":
        raise ValueError("the hard margin always runs on JAX: use backend 'auto' or 'jax'.")
    from .jax import JaxEngine

    on_cpu = _stays_on_cpu(examples, backend, _is_split(n_devices, across_processes))
    return JaxEngine(n_devices, across_processes, on_cpu)


def decoder(psi: SequenceMap, weights: np.ndarray, backend: str = "auto") -> Decoder:
    """A decoder for these weights, which are in the map's order."""
    return sequential_engine(psi, backend).decoder(psi, weights)


def is_on_numba(psi: Map, backend: str) -> bool:
    choice("backend", backend, *BACKENDS)
    if backend == "jax":
        return False
    known = psi.map_kind in _ON_NUMBA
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


def _is_small(examples: Examples, backend: str) -> bool:
    classes = examples.psi.map_kind is MapKind.CLASSES and not examples.mapped
    size, dim = len(examples) * examples.psi.dim, examples.psi.dim
    return backend == "auto" and classes and size <= _SMALL[0] and size * dim <= _SMALL[1]


def _host() -> Engine:
    from .host.engine import HostEngine

    return HostEngine()


def _has_gpu() -> bool:
    """JAX reaches a GPU through a plugin, so without one it need not be imported to know."""
    if find_spec("jax_plugins") is None:
        return False
    from .jax import has_accelerator

    return has_accelerator()


def _suits_gpu(examples: Examples) -> bool:
    """Whether the work is large matrix products. Sparse rows and sequences take small steps."""
    is_matrix = examples.starts is None and not examples.sparse
    return is_matrix and len(examples) * examples.psi.dim >= _LARGE


def _stays_on_cpu(examples: Examples, backend: str, split: bool) -> bool:
    """The processes of a job must choose alike, whatever their shares."""
    return backend == "auto" and not split and not _suits_gpu(examples)


def _is_split(n_devices: int | None, across_processes: bool) -> bool:
    return across_processes or (n_devices is not None and integer("n_devices", n_devices) > 1)
