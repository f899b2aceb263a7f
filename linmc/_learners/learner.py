"""What every learner knows: its solver, the certificate that it can give, and its audit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from linmc._base.arrays import Matrix
from linmc._base.frontend import option
from linmc._base.labelled import Labelled
from linmc._base.messages import counted
from linmc._certificates import Cause, Certificate, NoBound, Sampling, StableCompression
from linmc._engine import Examples, Weights, examples_of, has_numba
from linmc._learners.options import Options
from linmc._learners.solution import Solution
from linmc._peers import Shares
from linmc._solvers import Fit, Job, assess
from linmc.maps import FeatureMap

ROUNDING = 1e-9  # relative, between two sums of the same terms
EXACT = 1e-6  # relative, between two runs that should agree
_STATES = 10  # that a choice among several C holds at once: two for each fold


class Check(NamedTuple):
    """A step of the audit."""

    name: str
    passed: bool
    detail: str


@dataclass(frozen=True)
class Learner:
    options: Options

    keeps: ClassVar[bool] = True  # some of the examples, which give the model again
    optimises: ClassVar[bool] = True  # so that it has a C, an objective and a gap
    has_margin: ClassVar[bool] = False
    has_probabilities: ClassVar[bool] = False
    wants_reserve: ClassVar[bool] = True  # by default. Otherwise its own bound is the point of it
    has_an_end: ClassVar[bool] = True  # short of which it has not converged
    tol: ClassVar[float] = 1e-3  # by default

    def solve(self, sample: Labelled, C: float, job: Job) -> Fit:
        """One fit, with the sample's weights on its examples."""
        raise NotImplementedError

    def _minimise(self, solver: Callable[..., Fit], sample: Labelled, C: float, job: Job) -> Fit:
        psi, weight = self._map(sample), sample.weight
        until = {"tol": self.options.tol, "max_iter": self.options.max_iter}
        return solver(psi, sample.X, sample.y, C=C, sample_weight=weight, job=job, **until)

    def peak_memory(self, sample: Labelled, whole: Labelled, job: Job) -> float:
        """About the most bytes that a process holds while it trains on this part of a sample."""
        examples = examples_of(self._map(sample), sample.X).within(job.memory)
        held = 0 if examples.mapped else sum(_n_bytes(one.rows) for one in {sample, whole})
        n_states = _STATES * (len(self.options.C) > 1)
        return held + self._memory(examples, replace(job, backend=self.options.backend), n_states)

    def _memory(self, examples: Examples, job: Job, n_states: int) -> float:
        raise NotImplementedError

    def audit(self, solution: Solution, shares: Shares, job: Job) -> Iterator[Check]:
        """Whether these examples give a solution that has converged, and all that it states."""
        raise NotImplementedError

    def title(self, solution: Solution) -> str:
        raise NotImplementedError

    def unfinished(self, solution: Solution, scaling: str) -> str:
        """How a fit that used up its passes stands, and what to try."""
        share = (solution.gap or 0.0) / (solution.objective or 1.0)
        return (
            f"has a duality gap of {share:.2g} × its objective, above tol = {self.options.tol:g}. "
            f"Try {scaling}, a smaller C or a larger {option('max_iter')}."
        )

    def certify(
        self, solution: Solution, shares: Shares, sampling: Sampling, fitted: str | None
    ) -> Certificate:
        """What the kept examples prove. `fitted` names what was computed from all examples."""
        if fault := sampling.fault or self._fault(solution, shares):
            return fault
        if fitted:
            return NoBound.because(Cause.ALL_EXAMPLES, fitted)
        if sampling.groups.codes is not None:
            return NoBound.because(Cause.GROUPS)
        return self._count(solution, shares, sampling.n_distinct)

    def engine_for(self, solution: Solution) -> str:
        """The engine that trained, if it is installed."""
        if solution.backend == "host":  # which cannot be asked for
            return "auto"
        return solution.backend if solution.backend != "numba" or has_numba() else "jax"

    def _fault(self, solution: Solution, shares: Shares) -> NoBound | None:
        if not solution.converged:
            return NoBound.because(Cause.UNCONVERGED)
        if self.options.balanced:
            return NoBound.because(Cause.ALL_EXAMPLES, "the balancing of the classes")
        return None if weights_of(shares).all() else NoBound.because(Cause.ZERO_WEIGHT)

    def _count(self, solution: Solution, shares: Shares, n_distinct: int) -> Certificate:
        n_absent = count_absent(shares, solution.kept)
        return StableCompression(n_distinct, len(solution.kept), n_absent, len(self.options.C))

    def _map(self, sample: Labelled) -> FeatureMap:
        return self.options.feature_map(sample.n_features, len(sample.classes))

    def _leads(self, weights: Weights | np.ndarray, shares: Shares, backend: str) -> np.ndarray:
        """Of each example's label over its best rival."""
        return shares.each(lambda s: assess(self._map(s), weights, s.X, s.y, backend)[0])


def _n_bytes(rows: Matrix) -> int:
    return rows.nbytes if isinstance(rows, np.ndarray) else rows.data.nbytes + rows.indices.nbytes


def weights_of(shares: Shares) -> np.ndarray:
    return shares.each(lambda s: np.ones(len(s)) if s.weight is None else s.weight)


def count_absent(shares: Shares, examples: np.ndarray) -> int:
    """The classes that none of these examples has."""
    lengths = shares.each(lambda s: s.lengths)
    chosen = np.zeros(len(lengths), bool)
    chosen[examples] = True
    labels = shares.each(lambda s: s.labels)[chosen.repeat(lengths)]
    return len(shares.parts[0].classes) - int(np.count_nonzero(np.bincount(labels)))


def kept_alone(solution: Solution) -> str:
    return f"the {counted(len(solution.kept), 'kept example')} alone"


def check_examples(failing: np.ndarray, success: str, failure: str) -> Check:
    n = int(np.count_nonzero(failing))
    return Check("examples", not n, f"{counted(n, 'example')} {failure}" if n else success)


def check_objective(solution: Solution, actual: float, tolerance: float) -> Check:
    stated = solution.objective or 0.0
    if abs(actual - stated) <= tolerance * stated:
        return Check("objective", True, f"the weights have the stated objective, {actual:.7g}")
    return Check("objective", False, f"the weights have {actual:.12g}, not {stated:.12g}")


def false_gap(solution: Solution) -> Check:
    return Check("objective", False, f"the stated duality gap, {solution.gap:.3g}, is false")
