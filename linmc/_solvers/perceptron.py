"""The perceptron as a compression scheme (Daniely and Shalev-Shwartz, Theorem 4.4).

Its weights depend on its mistakes alone, so a run on the mistaken examples repeats them. That
holds to the last bit, because an engine scores each example by itself.
"""

from typing import NamedTuple

import numpy as np

from linmc._engine import Engine, Examples, PerceptronWeights, Weights

from .records import Outcome, State


class Run(NamedTuple):
    weights: PerceptronWeights
    time: int  # the number of examples visited
    mistakes: list[np.ndarray]  # their rows, pass by pass
    clean: bool = False  # whether the last pass made none


class PerceptronLearner:
    """Passes over the examples in `order`, until one is clean."""

    def __init__(
        self, engine: Engine, examples: Examples, order: np.ndarray, average: bool
    ) -> None:
        self.examples, self.n_examples, self.average = examples, len(order), average
        self.passes = engine.passes(examples, order)

    def start(self, saved: State) -> Run:
        if "last" not in saved:
            dim = self.examples.psi.dim
            return Run(
                PerceptronWeights(np.zeros(dim), np.zeros(dim * self.average)),
                0,
                [np.zeros(0, int)],
            )
        last = self.examples.weights(saved["last"])
        lag = self.examples.weights(saved["lag"]) if self.average else np.zeros(0)
        time, clean = int(saved["n_iter"]) * self.n_examples, bool(saved.get("clean", False))
        return Run(PerceptronWeights(last, lag), time, [saved["mistakes"]], clean)

    def step(self, run: Run) -> Run:
        weights, wrong = self.passes.run(run.weights, run.time, learn=True)
        run.mistakes.append(wrong)
        return Run(weights, run.time + self.n_examples, run.mistakes, clean=len(wrong) == 0)

    def is_done(self, run: Run) -> bool:
        return run.clean

    def describe(self, run: Run) -> str:
        return f"{len(run.mistakes[-1]):,} mistakes"

    def save(self, run: Run) -> State:
        arrays = {name: w for name, w in run.weights._asdict().items() if len(w)}
        copies = {
            name: self.examples.to_map(w) if self.examples.sparse else w.copy()
            for name, w in arrays.items()
        }
        return copies | {"mistakes": np.concatenate(run.mistakes), "clean": np.array(run.clean)}

    def finish(self, run: Run) -> Outcome:
        last, lag = run.weights
        w = last - lag / run.time if self.average else last
        if not np.isfinite(w).all():
            raise ValueError("the features are so large that the weights overflow: scale them down")
        judged = run.clean and not self.average  # the clean pass has seen these very weights
        n_errors = (
            0 if judged else len(self.passes.run(PerceptronWeights(w, lag[:0]), 0, learn=False)[1])
        )
        mistakes = np.concatenate(run.mistakes)
        return Outcome(
            weights=Weights.of(self.examples.to_map(w)),
            kept=np.flatnonzero(np.bincount(mistakes)),
            converged=run.clean,
            n_examples=self.n_examples,
            n_errors=n_errors,
            mistakes=mistakes,
        )
