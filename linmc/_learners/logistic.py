"""Logistic regression, or on sequences a conditional random field. It keeps no examples."""

from collections.abc import Iterator

from linmc._base.labelled import Labelled, join
from linmc._certificates import Cause, NoBound
from linmc._engine import Examples
from linmc._learners.learner import EXACT, ROUNDING, Check, Learner, check_objective, false_gap
from linmc._learners.solution import Solution
from linmc._peers import Shares
from linmc._solvers import Fit, Job, assess_logistic, fit_logistic, memory


class LogisticRegression(Learner):
    keeps, has_probabilities, tol = False, True, 1e-4

    def solve(self, sample: Labelled, C: float, job: Job) -> Fit:
        return self._minimise(fit_logistic, sample, C, job)

    def title(self, solution: Solution) -> str:
        name = "conditional random field" if self.options.sequential else "logistic regression"
        return f"{name}, C = {solution.C:g}"

    def _memory(self, examples: Examples, job: Job, n_states: int) -> float:
        return memory.of_logistic(examples, job, n_states)

    def audit(self, solution: Solution, shares: Shares, job: Job) -> Iterator[Check]:
        """By strong convexity, the objective is within ½‖gradient‖² of the optimum."""
        whole = join(shares.parts)
        objective, norm = assess_logistic(
            self._map(whole),
            solution.weights.dense,
            whole.X,
            whole.y,
            C=solution.C,
            sample_weight=whole.weight,
            backend=job.backend,
        )
        yield check_objective(solution, objective, ROUNDING)
        gap, tol, slack = norm**2 / 2, self.options.tol, ROUNDING * objective
        optimal = gap <= tol * objective + slack
        proof = f"{'proves' if optimal else 'does not prove'} them optimal to within tol = {tol:g}"
        yield Check("weights", optimal, f"their gradient, of norm {norm:.3g}, {proof}")
        if (solution.gap or 0.0) < gap * (1 - EXACT) - slack:
            yield false_gap(solution)

    def _fault(self, solution: Solution, shares: Shares) -> NoBound:
        return NoBound.because(Cause.ALL_EXAMPLES, "a logistic model")
