"""The Numba engine's side of the protocol."""

from collections.abc import Iterator

import numpy as np

from linmc._engine.examples import Examples
from linmc._engine.map_protocol import SequenceMap
from linmc._engine.processes import Processes
from linmc._engine.protocol import Dual, Likelihood

from .decoder import NumbaDecoder
from .oracle import NumbaPasses, Oracle, checked_oracle, pages


class NumbaEngine:
    name, device, processes = "numba", "CPU", Processes()

    def best_labels(self, examples: Examples, w: np.ndarray) -> np.ndarray:
        return np.concatenate([one.best(w, 0.0, rival=False)[0] for one in _oracles(examples)])

    def margins(self, examples: Examples, w: np.ndarray, loss: float) -> np.ndarray:
        return -np.concatenate([one.best(w, loss, rival=True)[1] for one in _oracles(examples)])

    def decoder(self, psi: SequenceMap, weights: np.ndarray) -> NumbaDecoder:
        return NumbaDecoder(psi, weights)

    def passes(self, examples: Examples, order: np.ndarray) -> NumbaPasses:
        return NumbaPasses(examples, order)

    def dual(self, examples: Examples, costs: np.ndarray) -> Dual:
        from .dual import NumbaDual

        return NumbaDual(examples, costs)

    def likelihood(self, examples: Examples, costs: np.ndarray) -> Likelihood:
        from .likelihood import NumbaLikelihood

        return NumbaLikelihood(examples, costs)


def _oracles(examples: Examples) -> Iterator[Oracle]:
    if not examples.mapped:
        yield checked_oracle(examples)
        return
    for rows in pages(examples, np.arange(len(examples))):
        yield checked_oracle(examples, rows)
