"""The hard margin, which rests on at most d examples, and the agnostic scheme that ends in one."""

from collections.abc import Iterator

import numpy as np

from linmc._base.frontend import option
from linmc._base.labelled import Labelled
from linmc._certificates import AgnosticCompression, Cause, Certificate, NoBound
from linmc._engine import Examples, has_numba
from linmc._learners.learner import (
    EXACT,
    ROUNDING,
    Check,
    Learner,
    check_examples,
    check_objective,
    count_absent,
    kept_alone,
    weights_of,
)
from linmc._learners.solution import Solution
from linmc._peers import Shares
from linmc._solvers import (
    Fit,
    Job,
    NotSeparableError,
    PrecisionError,
    fit_agnostic,
    fit_min_norm,
    fit_separable,
    memory,
)

_SHORT = 1e-5  # by which a margin of 1 may fall short


class HardMargin(Learner):
    has_margin, wants_reserve = True, False

    def solve(self, sample: Labelled, C: float, job: Job) -> Fit:
        solver = fit_agnostic if self.options.agnostic else fit_min_norm
        return self._minimise(solver, sample, C, job)

    def title(self, solution: Solution) -> str:
        return f"minimum norm, hard margin of {solution.margin:.4g}"

    def unfinished(self, solution: Solution, scaling: str) -> str:
        return (
            "has not found the exact optimum. The margin may be tiny. "
            f"Try {scaling}, the soft margin or a larger {option('max_iter')}."
        )

    def audit(self, solution: Solution, shares: Shares, job: Job) -> Iterator[Check]:
        weights, counted = solution.weights.dense, weights_of(shares) > 0
        check, rebuilt = self._rebuild(solution, shares, counted[solution.kept], job)
        yield check
        margins = np.minimum(*(self._leads(w, shares, job.backend) for w in (weights, rebuilt)))
        short = ~(margins >= 1 - _SHORT) & counted
        yield check_examples(
            short, "every example has a margin of 1 or more", "short of a margin of 1"
        )
        yield check_objective(solution, weights @ weights / 2, EXACT)

    def _memory(self, examples: Examples, job: Job, n_states: int) -> float:
        return memory.of_hard_margin(examples)

    def _rebuild(
        self, solution: Solution, shares: Shares, among: np.ndarray | None, job: Job
    ) -> tuple[Check, np.ndarray]:
        """The hard margin of the kept examples, and whether it is the solution."""
        kept = shares.take(solution.kept)
        weights = solution.weights.dense
        source = kept_alone(solution)
        try:
            fit = fit_separable(self._map(kept), kept.X, kept.y, among, self.options.max_iter, job)
        except NotSeparableError:
            return Check("weights", False, f"{source} are not separable"), weights
        except PrecisionError as error:
            return Check("weights", False, f"on {source}, {error}".rstrip(".")), weights
        off = fit.weights.distance(solution.weights)
        same = bool(fit.converged and off <= EXACT)
        detail = f"{source} give {'the same' if same else 'other'} weights (off by {off:.1e})"
        return Check("weights", same, detail), fit.weights.dense


class Agnostic(HardMargin):
    """Its bound holds however the kept examples were found: by any weights, and any C."""

    def title(self, solution: Solution) -> str:
        return f"agnostic minimum norm, C = {solution.C:g}"

    def engine_for(self, solution: Solution) -> str:
        """It may have used both, so the one that was asked for."""
        return self.options.backend if self.options.backend != "numba" or has_numba() else "jax"

    def audit(self, solution: Solution, shares: Shares, job: Job) -> Iterator[Check]:
        yield self._rebuild(solution, shares, None, job)[0]
        yield check_objective(solution, solution.weights.norm**2 / 2, EXACT)

    def _memory(self, examples: Examples, job: Job, n_states: int) -> float:
        return max(memory.of_soft_margin(examples, job, n_states), memory.of_hard_margin(examples))

    def _fault(self, solution: Solution, shares: Shares) -> NoBound | None:
        return None if solution.converged else NoBound.because(Cause.UNCONVERGED)

    def _count(self, solution: Solution, shares: Shares, n_distinct: int) -> Certificate:
        leads = self._leads(solution.weights, shares, self.engine_for(solution))
        n_errors, kept = int(np.count_nonzero(~(leads > ROUNDING))), solution.kept
        return AgnosticCompression(n_distinct, len(kept), count_absent(shares, kept), n_errors)
