"""Decoding with fixed weights."""

import numpy as np

from linmc._base.arrays import Matrix
from linmc._engine.examples import Examples
from linmc._engine.map_protocol import SequenceMap
from linmc._engine.n_best import SequenceDecoder
from linmc._engine.protocol import Csr

from .backend import in_float64
from .devices import DeviceGroup
from .likelihood import marginals
from .sample import Sample


class JaxDecoder(SequenceDecoder):
    def __init__(self, psi: SequenceMap, weights: np.ndarray, group: DeviceGroup) -> None:
        super().__init__(psi, weights)
        self.group = group

    def for_map(self, psi: SequenceMap, weights: np.ndarray) -> "JaxDecoder":
        return JaxDecoder(psi, weights, self.group)

    @in_float64()
    def decode(self, rows: Matrix | Csr, starts: np.ndarray) -> np.ndarray:
        examples, w = self._examples(rows, starts)
        return Sample(examples, self.group).oracle(w, rivals=False).labels[:-1]

    def marginals(self, rows: Matrix | Csr, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_sums = np.zeros(len(starts) - 1)
        table, log_sums[np.diff(starts) > 0] = marginals(*self._examples(rows, starts), self.group)
        return table, log_sums

    def _examples(self, rows: Matrix | Csr, starts: np.ndarray) -> tuple[Examples, np.ndarray]:
        """The sequences that are not empty, and the weights in the order that suits them."""
        self.psi.check_lengths(np.diff(starts))
        examples = Examples(self.psi, self.matrix(rows), np.zeros(0), np.unique(starts))
        w = self.by_feature if examples.sparse else self.weights
        return examples.labelled(np.zeros(starts[-1])), w
