"""The soft margin: minimise ½‖w‖² + Σ cost × hinge loss, until the duality gap is small.

Each round surveys the whole sample in float64, which gives the objective and the examples still
in play, and then improves the dual on those, by sweeps or by Newton steps.
"""

import numpy as np

from linmc.maps._examples import Sequences

from . import dual_state
from .dual import Dual, Survey
from .newton import Newton
from .newton_system import NewtonSystem
from .records import Fit, Job, Progress, State
from .sample import Sample
from .sweeps import Sweeps

_PATIENCE = 8  # rounds in which a method must halve the gap


def solve(sample: Sample, costs: np.ndarray, tol: float, max_iter: int, job: Job) -> Fit:
    psi, team, examples = sample.psi, sample.team, sample.examples
    layout = {"sizes": np.array([sample.n_examples, psi.dim, psi._n_listed(examples)])}
    if isinstance(examples, Sequences):
        [layout["lengths"]] = team.join(examples.lengths)
    start = job.start or {}
    if not all(np.array_equal(start.get(name, ()), value) for name, value in layout.items()):
        start = {}

    solver = _Solver(sample, costs, tol, start)
    n_iter = int(start["n_iter"]) if start and job.resume else 0

    def state() -> State:
        more = {"weights": psi._outward(solver.best_w, examples), "n_iter": np.array(n_iter)}
        return {**dual_state.save(sample, solver.dual.points), **layout, **more}

    if not start:  # the first pass that counts should have weights to judge
        solver.improve(solver.survey())
    while True:
        survey = solver.survey()
        n_iter += 1
        if (converged := solver.certified()) or n_iter >= max_iter:
            break
        if job.report:
            job.report(Progress(n_iter, f"gap {solver.gap / solver.best.objective:.2%}", state))
        solver.improve(survey)
        if converged := solver.certified():
            break

    if not converged:
        solver.dual.recompute()
    return Fit(
        weights=psi._outward(solver.best_w, examples),
        kept=solver.kept(),
        converged=converged,
        n_iter=n_iter,
        n_examples=sample.n_examples,
        n_errors=int(team.add(np.count_nonzero(sample.oracle(solver.best_w).values >= 0))),
        device=str(team),
        objective=solver.best.objective,
        gap=solver.gap,
        state=state(),
    )


class _Solver:
    """The best weights so far, the dual, and the choice of method."""

    def __init__(self, sample: Sample, costs: np.ndarray, tol: float, start: State) -> None:
        psi, team, examples = sample.psi, sample.team, sample.examples
        self.sample, self.team, self.costs, self.tol = sample, team, costs, tol
        # C‖x‖²: how far an example's whole mass moves its own scores.
        self.stiffness = team.add(costs.sum() * psi._mean_square(examples)) / sample.n_examples
        narrow = not psi._exact_inputs and tol >= 1e-4 and 1e-12 < self.stiffness < 1e3
        self.best, self.best_w = Survey(np.inf, [], []), np.zeros(psi.dim)
        self._begin(np.float32 if narrow else np.float64, start)

    def _begin(self, dtype: type, start: State) -> None:
        psi, examples = self.sample.psi, self.sample.examples
        self.dual = Dual(self.sample, self.costs, dtype, start)
        self.w = psi._inward(start["weights"], examples) if start else np.zeros(psi.dim)
        self.sweeps = Sweeps(self.dual) if Sweeps.suit(self.dual, self.stiffness) else None
        self.newton: Newton | None = None
        self.gaps: list[float] = []  # the least so far, after each round of the present method

    @property
    def gap(self) -> float:
        return max(self.best.objective - self.dual.value, 0)

    def survey(self) -> Survey:
        survey = self.dual.survey(self.w, self._unsettled())
        if self.team.agree(survey.objective < self.best.objective):
            self.best, self.best_w = survey, self.w
        if not np.isfinite(self.best.objective + self.stiffness):
            raise ValueError("a score is not a number: check the map, or scale the features down")
        self.gaps.append(min([self.gap, *self.gaps[-1:]]))
        return survey

    def certified(self) -> bool:
        """Whether the gap is within the tolerance, and still is when recomputed in float64."""
        if self.team.agree(self.gap > self.tol * self.best.objective):
            return False
        self.dual.recompute()
        return bool(self.team.agree(self.gap <= self.tol * self.best.objective))

    def improve(self, survey: Survey) -> None:
        if self.sweeps and self._swept_enough():
            self.sweeps, self.gaps, self.w = None, [], self.best_w
            survey = self.dual.survey(self.w, self._unsettled())
        elif self.dual.dtype == np.float32 and self._stalled(4 * _PATIENCE):
            self.dual.widen()
        if self.sweeps:
            self.w = self.sweeps.improve(survey)
        else:
            self.newton = self.newton or self._begin_newton()
            self.w = self.newton.improve(self.w, survey, (1 - self.tol) * self.best.objective)
        if self.dual.dtype == np.float32 and not self.team.agree(np.isfinite(self.dual.value)):
            self._begin(np.float64, {})  # a few features are too large for float32

    def kept(self) -> np.ndarray:
        """The examples with mass on a rival, or a margin within the tolerance."""
        found = [np.zeros(0, np.int64)]
        for part, points, value in zip(
            self.sample.parts, self.dual.points, self.best.rival_values, strict=True
        ):
            used = dual_state.rivals_with_mass(self.sample, part, points).any(axis=1)
            found.append(part.rows[used | (value >= -self.tol) & (part.rows >= 0)])
        return np.sort(self.team.join(np.concatenate(found) + self.sample.first_row)[0])

    def _unsettled(self) -> float:
        return self.newton.unsettled if self.newton else np.inf

    def _swept_enough(self) -> bool:
        """Dense words share their weights too much for batches to do more than fill the menus."""
        examples = self.sample.examples
        if not isinstance(examples, Sequences):
            return self._stalled(_PATIENCE)
        if examples.sparse or self.sample.in_turn:
            return self._stalled(3 * _PATIENCE)
        return len(self.gaps) > 2

    def _stalled(self, rounds: int) -> bool:
        gaps = self.gaps
        return bool(self.team.agree(len(gaps) > rounds and gaps[-1] > gaps[-1 - rounds] / 2))

    def _begin_newton(self) -> Newton:
        sigma = 0.5 if self.dual.listed else 0.1
        sigma *= min(1, np.sqrt(10 / (self.stiffness + 1e-300)))
        return Newton(self.dual, NewtonSystem(self.sample), sigma)
