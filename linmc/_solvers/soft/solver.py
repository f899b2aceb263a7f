"""The soft margin's rounds: improve the dual on the active examples, then evaluate all of them.

Block-coordinate ascent needs the least arithmetic while the features are well scaled. Where it
stalls, Newton's method takes over.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from linmc._engine import (
    DualPoint,
    Engine,
    Examples,
    OraclePass,
    Packed,
    Support,
    mean_square,
    spectrum,
)
from linmc._solvers.records import Outcome, State

from . import ascent, newton
from .conjugate_gradients import Preconditioner, preconditioner
from .saving import SampleSizes

_STALL = 150  # rounds in which Newton's method must narrow the gap by a hundredth
_IMPRECISE = 1e12  # C‖x‖² from which rounding may be why it does not, so that it gets fewer


@dataclass(frozen=True)
class Primal:
    w: Packed
    objective: float
    evaluation: OraclePass


@dataclass(frozen=True)
class Round:
    point: DualPoint
    latest: Primal
    best: Primal
    method: ascent.Momentum | newton.NewtonState
    gaps: tuple[float, ...] = ()  # the least so far, after each round of this method
    converged: bool = False

    @cached_property
    def gap(self) -> float:
        """The dual is 0 where no rival has mass, so no lower value counts."""
        return max(self.best.objective - max(self.point.value, 0), 0)


class DualSolver:
    def __init__(self, engine: Engine, examples: Examples, costs: np.ndarray, tol: float) -> None:
        self.examples, self.costs, self.tol = examples, costs, tol
        self.processes, self.dual = engine.processes, engine.dual(examples, costs)
        self.layout = SampleSizes(examples, self.processes)

    def start(self, saved: State) -> Round:
        multipliers, given = self.layout.read(saved)
        point = self.dual.point(multipliers)
        w = given if given is not None and point.support is None else point.weights.copy()
        point, primal = self._evaluated(point, Packed(w, point.support), ascent.REACH)
        return Round(point, primal, primal, ascent.Momentum())

    def step(self, state: Round) -> Round:
        if (state := self._certified(state)).converged:
            return state
        if isinstance(state.method, ascent.Momentum) and self._swept_enough(state.gaps):
            state = self._begin_newton(state)
        state, w = self._improved(state)
        if (state := self._certified(state)).converged:
            return state
        point, latest = self._evaluated(
            state.point, Packed(w, state.point.support), state.method.reach
        )
        method, agree = state.method, self.processes.agree
        if isinstance(method, newton.NewtonState) and agree(method.overshot(latest.objective)):
            method = method.widened()
            point, latest = self._evaluated(point, state.latest.w, method.reach)
        better = agree(latest.objective < state.best.objective)
        state = Round(point, latest, latest if better else state.best, method, state.gaps)
        state = self._certified(state)  # first, lest a gap that is only rounding hide a stall
        # Sweeps go by the relative gap. That stays at 1 while the dual is negative, however well
        # Newton's method lowers the objective.
        unit = state.best.objective if isinstance(method, ascent.Momentum) else 1
        least = agree(min([state.gap / unit, *state.gaps[-1:]]))
        return replace(state, gaps=(*state.gaps, least))

    def is_done(self, state: Round) -> bool:
        return state.converged or self._stalled(state)

    def describe(self, state: Round) -> str:
        return f"gap {state.gap / state.best.objective:.2%}"

    def save(self, state: Round) -> State:
        return self.layout.write(self.dual.multipliers(state.point), state.best.w)

    def finish(self, state: Round) -> Outcome:
        if not state.converged:
            state = replace(state, point=self.dual.recomputed(state.point))
        best, counted = state.best, self.costs > 0
        kept = best.evaluation.rival_values >= -self.tol
        kept[self.dual.multipliers(state.point).rows] = True
        wrong = ~self.dual.is_right(best.w, best.evaluation) & counted
        return Outcome(
            weights=best.w.to_map(self.examples),
            kept=self.processes.join(np.flatnonzero(kept & counted) + self.layout.first_row)[0],
            converged=state.converged,
            n_examples=self.layout.n_examples,
            n_errors=int(self.processes.add(np.count_nonzero(wrong))),
            objective=best.objective,
            gap=state.gap,
            stalled=not state.converged and self._stalled(state),
        )

    def _improved(self, state: Round) -> tuple[Round, np.ndarray]:
        """A better dual point, and weights on its support to evaluate."""
        point, method, latest = state.point, state.method, state.latest
        active = (latest.evaluation.slack < method.reach) & (self.costs > 0)
        if isinstance(method, ascent.Momentum):
            point, w, method = ascent.improve(
                self.dual, self.processes, point, active, method, state.gaps, self.examples.n_labels
            )
            return replace(state, point=point, method=method), w
        point = point.covering(latest.w)  # to drop some of them would undo a part of the last step
        problem, goal = self.dual.subproblem(point, active), (1 - self.tol) * state.best.objective
        centre = newton.Centre(problem.centre, point.weights, point.gain)
        w, scaling = latest.w.on(point.support), self._preconditioner(point.support)
        step = problem.compiled(newton.step)(
            problem, scaling, centre, w, method.sigma, method.residual, goal
        )
        point = problem.recentred(step.centre.point, step.centre.weights, float(step.centre.gain))
        method = newton.NewtonState(*self.processes.agree(method.after(step, latest.objective)))
        return replace(state, point=point, method=method), step.w

    def _evaluated(self, point: DualPoint, w: Packed, reach: float) -> tuple[DualPoint, Primal]:
        linear = w.on(point.support) @ point.weights - point.gain
        point, evaluation = self.dual.evaluate(point, w, reach)
        objective = float(w.values @ w.values / 2 + evaluation.loss)
        if not np.isfinite(objective + self._curvature):
            raise ValueError("a score is not a number: check the map, or scale the features down")
        complementarity = max(evaluation.loss + linear, 0)
        if self.processes.agree(evaluation.excluded > 0.3 * complementarity):
            point = self.dual.point(self.dual.multipliers(point))
            point, evaluation = self.dual.evaluate(point, w, reach)
        return point, Primal(w, objective, evaluation)

    def _certified(self, state: Round) -> Round:
        """Converged, if the gap is within the tolerance, and still is when it is recomputed."""
        allowed = self.tol * state.best.objective
        if self.processes.agree(not state.gap <= allowed):
            return state
        state = replace(state, point=self.dual.recomputed(state.point))
        return replace(state, converged=bool(self.processes.agree(state.gap <= allowed)))

    def _swept_enough(self, gaps: tuple[float, ...]) -> bool:
        sequences = self.examples.starts is not None
        return len(gaps) >= self.dual.sweep_rounds or ascent.is_stalled(gaps, sequences)

    def _begin_newton(self, state: Round) -> Round:
        sigma = 0.5 * min(1, (10 / (self._curvature + 1e-300)) ** 0.5)
        point = self.dual.recomputed(state.point) if state.gaps else state.point
        return Round(point, state.best, state.best, newton.NewtonState(sigma))

    def _stalled(self, state: Round) -> bool:
        gaps, objective = state.gaps, self.processes.agree(state.best.objective)
        early = (
            min(gaps, default=np.inf) > objective / 2
        )  # with a huge feature, σ takes long to grow
        rounds = _STALL if early or self._curvature < _IMPRECISE else _STALL // 5
        return len(gaps) > rounds and gaps[-1] > 0.99 * gaps[-1 - rounds]

    @cached_property
    def _curvature(self) -> float:
        """The mean of C‖x‖²: how far an example's whole mass moves its own scores."""
        total = self.processes.add(self.costs.sum() * mean_square(self.examples))
        return float(total) / self.layout.n_examples

    def _preconditioner(self, support: Support | None) -> Preconditioner:
        if support is None:
            return self._for_all_weights
        return preconditioner(*spectrum(self.examples, self.processes, support))

    @cached_property
    def _for_all_weights(self) -> Preconditioner:
        return preconditioner(*spectrum(self.examples, self.processes))
