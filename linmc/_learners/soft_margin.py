"""The soft margin. Campi and Garatti's theorem is about its optimum w*, and a fit stops near it.

The objective is 1-strongly convex, so a duality gap proves ‖w − w*‖ ≤ r = √(2 gap). That moves an
example's margin by at most r × its reach, the greatest norm of its atoms. The bound counts every
example that may have weight at w*, and one for that of the greatest reach. It needs r × reach < 1,
so that an example with no loss under w* is right under w.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from linmc._base.labelled import Labelled
from linmc._certificates import Cause, Certificate, NoBound, StableCompression
from linmc._engine import Examples
from linmc._learners.learner import (
    ROUNDING,
    Check,
    Learner,
    check_examples,
    check_objective,
    count_absent,
    false_gap,
    kept_alone,
    weights_of,
)
from linmc._learners.solution import Solution
from linmc._peers import Shares
from linmc._solvers import Fit, Job, fit_min_norm, memory, slacks

_GLANCE = 64  # examples, whose reach mostly shows that the gap proves nothing


class SoftMargin(Learner):
    def solve(self, sample: Labelled, C: float, job: Job) -> Fit:
        return self._minimise(fit_min_norm, sample, C, job)

    def title(self, solution: Solution) -> str:
        return f"minimum norm, C = {solution.C:g}"

    def audit(self, solution: Solution, shares: Shares, job: Job) -> Iterator[Check]:
        if not len(solution.kept):
            yield Check("weights", False, "the model keeps no example")
        losses, weight = np.maximum(-self._slacks(solution, shares), 0), weights_of(shares)
        objective = solution.weights.norm**2 / 2 + solution.C * float(weight @ losses)
        yield check_objective(solution, objective, ROUNDING)

        gap, tol = _provable_gap(solution), self.options.tol
        if not 0 <= (solution.gap or 0.0) <= (tol + ROUNDING) * objective:
            yield false_gap(solution)
        dual = self._dual_value(solution, shares.take(solution.kept), objective - gap, job)
        proof = "prove" if dual >= objective - gap else "do not prove"
        detail = f"{kept_alone(solution)} {proof} the weights within {gap:.3g} of the optimum"
        yield Check("weights", dual >= objective - gap, detail)
        missing = np.delete((losses > ROUNDING) & (weight > 0), solution.kept)
        yield check_examples(
            missing, "every example with a loss is kept", "left out despite a loss"
        )

    def _memory(self, examples: Examples, job: Job, n_states: int) -> float:
        return memory.of_soft_margin(examples, job, n_states)

    def _count(self, solution: Solution, shares: Shares, n_distinct: int) -> Certificate:
        radius = math.sqrt(2 * _provable_gap(solution))
        glance = shares.each(lambda s: self._reach(s.take(slice(_GLANCE))))
        moves = radius * (shares.each(self._reach) if radius * glance.max() < 1 else glance)
        if not moves.max() < 1:
            return NoBound.because(Cause.GAP)
        counted = np.flatnonzero(~(self._slacks(solution, shares) > moves))
        n_absent = count_absent(shares, counted)
        return StableCompression(n_distinct, len(counted) + 1, n_absent, len(self.options.C))

    def _reach(self, sample: Labelled) -> np.ndarray:
        """At least the norm of each of an example's atoms, from that example alone."""
        rows = sample.rows
        if not isinstance(rows, np.ndarray):
            squares = np.asarray(rows.astype(float).power(2).sum(axis=1)).ravel()
        else:
            squares = np.einsum("ij,ij->i", rows, rows, dtype=float)
        features = sample.sums(np.sqrt(squares + self.options.fit_intercept))
        pairs = sample.lengths - 1 if self.options.transitions else 0
        return math.sqrt(2) * np.hypot(features, pairs)

    def _slacks(self, solution: Solution, shares: Shares) -> np.ndarray:
        weights, backend = solution.weights, self.engine_for(solution)
        return shares.each(lambda s: slacks(self._map(s), weights, s.X, s.y, backend))

    def _dual_value(self, solution: Solution, kept: Labelled, target: float, job: Job) -> float:
        """One that reaches the target, if there is one. It is at most the optimum on all examples.

        The optimum on the kept ones lies between their dual and primal values. Narrow that
        interval until it lies on one side of the target.
        """
        options = replace(self.options, max_iter=max(self.options.max_iter, 1000))
        while True:
            fit = SoftMargin(options).solve(kept, solution.C, job)
            assert fit.objective is not None and fit.gap is not None
            dual = fit.objective - fit.gap
            if dual >= target or fit.objective < target or options.tol < ROUNDING / 4:
                return float(dual)
            job, options = replace(job, start=fit.state), replace(options, tol=options.tol / 4)


def _provable_gap(solution: Solution) -> float:
    """A little more than the stated gap, so that an audit can prove it in finite precision."""
    return 1.1 * max(solution.gap or 0.0, 0.0) + ROUNDING * abs(solution.objective or 0.0)
