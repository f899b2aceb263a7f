"""The perceptron, which rests on its mistakes, and its average, which rests on every example."""

from collections.abc import Iterator

import numpy as np

from linmc._base.frontend import option
from linmc._base.labelled import Labelled
from linmc._certificates import Cause, NoBound
from linmc._engine import Examples
from linmc._learners.learner import ROUNDING, Check, Learner, check_examples, kept_alone
from linmc._learners.solution import Solution
from linmc._peers import Shares
from linmc._solvers import Fit, Job, fit_perceptron, memory


class PlainPerceptron(Learner):
    optimises = wants_reserve = False

    def solve(self, sample: Labelled, C: float, job: Job) -> Fit:
        options, psi = self.options, self._map(sample)
        order, passes = options.order(len(sample)), options.max_iter
        return fit_perceptron(
            psi, sample.X, sample.y, max_iter=passes, average=options.average, order=order, job=job
        )

    def title(self, solution: Solution) -> str:
        return "perceptron"

    def unfinished(self, solution: Solution, scaling: str) -> str:
        return (
            "still makes mistakes. The data may not be separable. Try the min-norm learner, "
            f"{option('average', True)} or a larger {option('max_iter')}."
        )

    def audit(self, solution: Solution, shares: Shares, job: Job) -> Iterator[Check]:
        same = self._reproduces(solution, shares, solution.kept, job)
        verdict = "the same weights" if same else "other weights"
        yield Check("weights", same, f"{kept_alone(solution)} give {verdict}")
        wrong = self._leads(solution.weights, shares, job.backend) <= 0
        # Rounding can turn a near-tie either way, so the perceptron's own arithmetic decides.
        doubtful = np.union1d(solution.kept, np.flatnonzero(wrong))
        if wrong.any() and self._reproduces(solution, shares, doubtful, job):
            wrong = wrong[:0]
        yield check_examples(wrong, "every example is classified correctly", "classified wrongly")

    def _memory(self, examples: Examples, job: Job, n_states: int) -> float:
        return memory.of_perceptron(examples, job, self.options.average)

    def _reproduces(self, solution: Solution, shares: Shares, rows: np.ndarray, job: Job) -> bool:
        """Whether the perceptron, run on these rows alone, ends with the solution's weights."""
        if not len(rows):
            return False
        sample, order = shares.take(rows), self.options.order(sum(map(len, shares.parts)))
        if order is not None:
            order = np.searchsorted(rows, order[np.isin(order, rows)])
        psi, passes = self._map(sample), max(solution.n_iter, 1)
        fit = fit_perceptron(psi, sample.X, sample.y, max_iter=passes, order=order, job=job)
        return fit.converged and fit.weights.distance(solution.weights) <= ROUNDING


class AveragedPerceptron(PlainPerceptron):
    wants_reserve, has_an_end = True, False

    def title(self, solution: Solution) -> str:
        return "averaged perceptron"

    def _fault(self, solution: Solution, shares: Shares) -> NoBound:
        return NoBound.because(Cause.ALL_EXAMPLES, "an averaged perceptron")
