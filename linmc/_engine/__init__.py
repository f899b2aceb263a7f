"""The engines, which run a map over a sample: JAX, Numba and the host.

They know a map only by `map_protocol`, and solvers know them only by `protocol`. This entrance
imports neither JAX nor Numba; `linmc._engine.jax` is a second one, for code that is written in JAX.
"""

from .choice import decoder, hard_margin_engine, has_numba, parallel_engine, sequential_engine
from .cluster import connect, use_cpu_devices
from .examples import Examples, examples_of, spans
from .map_protocol import MapKind
from .moments import mean_square, spectrum
from .prediction import features, predict
from .processes import Processes
from .protocol import (
    ByCandidate,
    Decoder,
    Dual,
    DualPoint,
    Engine,
    Evaluation,
    Likelihood,
    Multipliers,
    Proposal,
    QuasiNewton,
    Scalar,
    Subproblem,
    Vector,
    Weights,
)
from .search_limits import BUDGET, SURE_BITS, TIED
from .threads import one_blas_thread

__all__ = [
    "BUDGET",
    "SURE_BITS",
    "TIED",
    "ByCandidate",
    "Decoder",
    "Dual",
    "DualPoint",
    "Engine",
    "Evaluation",
    "Examples",
    "Likelihood",
    "MapKind",
    "Multipliers",
    "Processes",
    "Proposal",
    "QuasiNewton",
    "Scalar",
    "Subproblem",
    "Vector",
    "Weights",
    "connect",
    "decoder",
    "examples_of",
    "features",
    "hard_margin_engine",
    "has_numba",
    "mean_square",
    "one_blas_thread",
    "parallel_engine",
    "predict",
    "sequential_engine",
    "spans",
    "spectrum",
    "use_cpu_devices",
]
