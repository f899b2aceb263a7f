"""The host engine's side of the protocol."""

import numpy as np

from linmc._engine.bonus_check import check_bonus
from linmc._engine.examples import Examples, StructuredExamples
from linmc._engine.map_protocol import SequenceMap
from linmc._engine.processes import Processes
from linmc._engine.protocol import Decoder, Dual, Likelihood
from linmc._engine.structured import checks

from .classes import DenseClasses
from .dual import HostDual
from .perceptron import HostPasses


class HostEngine:
    name, device, processes = "host", "CPU", Processes()

    def best_labels(self, examples: Examples, w: np.ndarray) -> np.ndarray:
        examples, w, labels = _checked(examples), checks.read_only(w), [np.zeros(0, np.int32)]
        for row, x in enumerate(examples.X):
            no_bonus = np.zeros((len(x), examples.psi.n_letters))
            labels.append(checks.decode(examples.psi, w, x, no_bonus, row))
        return np.concatenate(labels)

    def margins(self, examples: Examples, w: np.ndarray, loss: float) -> np.ndarray:
        if examples.row_wise:
            return DenseClasses(examples).margins(w, loss)
        every, w = map(_checked(examples).rivals, range(len(examples))), checks.read_only(w)
        return -np.array([rivals.best(w, loss)[1] for rivals in every], float)

    def passes(self, examples: Examples, order: np.ndarray) -> HostPasses:
        return HostPasses(_checked(examples), order)

    def dual(self, examples: Examples, costs: np.ndarray) -> Dual:
        if examples.row_wise:
            return DenseClasses(examples, costs)
        return HostDual(_checked(examples), costs)

    def decoder(self, psi: SequenceMap, weights: np.ndarray) -> Decoder:
        raise NotImplementedError("the host engine runs no word maps")

    def likelihood(self, examples: Examples, costs: np.ndarray) -> Likelihood:
        return DenseClasses(examples, costs)


def _checked(examples: Examples) -> StructuredExamples:
    assert isinstance(examples, StructuredExamples)
    check_bonus(examples)
    return examples
