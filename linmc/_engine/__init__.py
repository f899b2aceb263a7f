"""The engines, which run a map over a sample: JAX, Numba and the host.

They know a map only by `map_protocol`, and solvers know them only by `protocol`. This entrance
imports neither JAX nor Numba; `linmc._engine.jax` is a second one, for code that is written in JAX.
"""

from .choice import (
    backend_for,
    decoder,
    hard_margin_engine,
    has_numba,
    is_on_numba,
    parallel_engine,
    pass_engine,
    sequential_engine,
)
from .cluster import connect, use_cpu_devices
from .examples import Examples, examples_of, spans
from .map_protocol import MapKind
from .moments import mean_square, some_rows, spectrum
from .packing import index_size, packed_size
from .prediction import features, predict
from .processes import Processes
from .protocol import (
    ByCandidate,
    Decoder,
    Dual,
    DualPoint,
    Engine,
    Float,
    Likelihood,
    LogLoss,
    Multipliers,
    OraclePass,
    Packed,
    PerceptronWeights,
    Product,
    Proposal,
    Scalar,
    Subproblem,
    Support,
    Vector,
    Vectors,
)
from .search_limits import BUDGET, SURE_BITS, TIED
from .sparse_weights import SparseWeights, arranged, sparse_leads
from .threads import one_blas_thread
from .weights import Weights

__all__ = [
    "BUDGET",
    "SURE_BITS",
    "TIED",
    "ByCandidate",
    "Decoder",
    "Dual",
    "DualPoint",
    "Engine",
    "Examples",
    "Float",
    "Likelihood",
    "LogLoss",
    "MapKind",
    "Multipliers",
    "OraclePass",
    "Packed",
    "PerceptronWeights",
    "Processes",
    "Product",
    "Proposal",
    "Scalar",
    "SparseWeights",
    "Subproblem",
    "Support",
    "Vector",
    "Vectors",
    "Weights",
    "arranged",
    "backend_for",
    "connect",
    "decoder",
    "examples_of",
    "features",
    "hard_margin_engine",
    "has_numba",
    "index_size",
    "is_on_numba",
    "mean_square",
    "one_blas_thread",
    "packed_size",
    "parallel_engine",
    "pass_engine",
    "predict",
    "sequential_engine",
    "some_rows",
    "spans",
    "sparse_leads",
    "spectrum",
    "use_cpu_devices",
]
