"""The JAX engine's side of the protocol. Every way in turns on float64, for its own length."""

from contextlib import AbstractContextManager

import jax
import jax.numpy as jnp
import numpy as np

from linmc._engine.examples import Examples, StructuredExamples
from linmc._engine.map_protocol import SequenceMap
from linmc._engine.protocol import Dual, Passes
from linmc._engine.structured import checks

from .backend import in_float64
from .decoder import JaxDecoder
from .devices import DeviceGroup
from .dual import JaxDual
from .likelihood import JaxLikelihood
from .perceptron import JaxPasses
from .sample import Sample


class JaxEngine:
    name = "jax"

    def __init__(
        self, n_devices: int | None = None, across_processes: bool = False, on_cpu: bool = False
    ) -> None:
        self.processes = DeviceGroup.of(n_devices, across_processes, on_cpu)
        self.device = str(self.processes)

    def as_default(self) -> AbstractContextManager[object]:
        """For a solver that is written in JAX: its own arrays go to this engine's first device."""
        return jax.default_device(self.processes.devices[0])

    @in_float64()
    def best_labels(self, examples: Examples, w: np.ndarray) -> np.ndarray:
        return Sample(examples, self.processes).oracle(w, rivals=False).labels[:-1]

    @in_float64()
    def margins(self, examples: Examples, w: np.ndarray, loss: float) -> np.ndarray:
        return -Sample(examples, self.processes).oracle(w, loss).values

    def decoder(self, psi: SequenceMap, weights: np.ndarray) -> JaxDecoder:
        return JaxDecoder(psi, weights, self.processes)

    def passes(self, examples: Examples, order: np.ndarray) -> Passes:
        return JaxPasses(examples, order, self.processes)

    def dual(self, examples: Examples, costs: np.ndarray) -> Dual:
        return JaxDual(examples, costs, self.processes)

    def likelihood(self, examples: Examples, costs: np.ndarray) -> JaxLikelihood:
        return JaxLikelihood(examples, costs, self.processes)


@in_float64()
def features(examples: Examples) -> np.ndarray:
    """Ψ of a sample of one example."""
    if isinstance(examples, StructuredExamples):
        given, label = jax.device_put((examples.X[0], examples.label(0)))
        return checks.features(examples.psi, given, label, 0)
    x, y = jnp.asarray(examples.X, float), jnp.asarray(examples.y[:-1])
    x, y = (x[0], y[0]) if examples.starts is None else (x, y)
    return np.array(examples.psi.checked_features(x, y))
