"""The perceptron's passes for a map in plain NumPy."""

import numpy as np

from linmc._engine.examples import StructuredExamples
from linmc._engine.protocol import PerceptronWeights
from linmc._engine.structured.checks import read_only


class HostPasses:
    """Each step is a call of the user's, so a compiled loop would add only a callback's cost."""

    def __init__(self, examples: StructuredExamples, order: np.ndarray) -> None:
        self.examples, self.order = examples, order

    def run(
        self, weights: PerceptronWeights, time: int, learn: bool
    ) -> tuple[PerceptronWeights, np.ndarray]:
        last, lag = map(np.array, weights)
        shown, wrong = read_only(last), []
        for now, row in enumerate(self.order.tolist(), time):
            atom = self.examples.rivals(row).mistake(shown)
            if atom is not None:
                wrong.append(row)
                last[atom.indices] += learn * atom.values
                if len(lag):
                    lag[atom.indices] += learn * now * atom.values
        return PerceptronWeights(last, lag), np.array(wrong, np.int64)
