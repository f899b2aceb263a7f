"""The logistic learner, for classes and chains: L-BFGS, in variables that even out the curvature.

The objective is 1-strongly convex, so ½‖gradient‖² bounds its distance from the optimum.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linmc._engine import Engine, Examples, Likelihood, Processes, QuasiNewton, Weights, spectrum

from .records import Outcome, State

_MEMORY = 3, 30  # steps that L-BFGS remembers: more where a pass costs far more than they do
_LATE = 0.03  # the variance that is expected near the optimum, as a share of that at w = 0
_DRIFT = 5  # the factor by which the variance may differ from that before the variables change
_TRIALS = 20  # in a line search
_STALL = 50  # passes without a new least objective or gap


class Iterate(NamedTuple):
    w: np.ndarray
    objective: float
    gradient: np.ndarray
    gap: float
    variance: float  # Σ cost × p(1 − p) over the positions and labels


@np.errstate(all="ignore")  # callers see what is not finite
def point_at(likelihood: Likelihood, w: np.ndarray) -> Iterate:
    loss = likelihood(w)
    gradient = w + loss.gradient
    objective, gap = float(w @ w / 2 + loss.value), float(gradient @ gradient / 2)
    return Iterate(w, objective, gradient, gap, max(float(loss.variance), 0))


def n_remembered(examples: Examples, n_numbers: float) -> int:
    """The steps that L-BFGS remembers, where the whole job's sample has so many numbers."""
    return int(np.clip(n_numbers * examples.n_labels / (8 * examples.psi.dim), *_MEMORY))


class Moments:
    """The Hessian is roughly I + variance × the features' second moments, in their eigenbasis."""

    def __init__(self, examples: Examples, processes: Processes) -> None:
        self.basis, self.rows, others = spectrum(examples, processes)
        self.values = np.append(self.rows, others) / examples.n_labels

    def rotated(self, v: np.ndarray, back: bool = False) -> np.ndarray:
        if self.basis is None:
            return v
        rows = v[: self.rows.size].reshape(self.rows.shape)
        return np.append(rows @ (self.basis.T if back else self.basis), v[rows.size :])


@dataclass(frozen=True)
class Preconditioning:
    """Variables in which the Hessian is roughly I at this variance, and L-BFGS in them."""

    variance: float
    scales: np.ndarray
    lbfgs: QuasiNewton


@dataclass(frozen=True)
class Descent:
    point: Iterate
    place: np.ndarray  # in the variables
    variables: Preconditioning | None = None
    least: tuple[float, float] = (np.inf, np.inf)  # objective and gap so far
    idle: int = 0  # passes since either fell


class Logistic:
    def __init__(self, engine: Engine, examples: Examples, costs: np.ndarray, tol: float) -> None:
        self.engine, self.examples, self.costs, self.tol = engine, examples, costs, tol
        self.processes, self.likelihood = engine.processes, engine.likelihood(examples, costs)
        mass, size = self.processes.add([costs @ examples.lengths, examples.n_numbers])
        self.late = _LATE * float(mass)
        self.memory = n_remembered(examples, size)

    def start(self, saved: State) -> Descent:
        w, examples = np.zeros(self.examples.psi.dim), self.examples
        if np.shape(saved.get("weights", ())) == w.shape:
            w = examples.weights(saved["weights"])
        point = self._at(w)
        if not np.isfinite(point.objective + point.gap):
            raise ValueError("a score is not a number: scale the features down")
        return Descent(point, w)

    @np.errstate(all="ignore")  # a step that is not finite fails its search
    def step(self, state: Descent) -> Descent:
        point, variables, place, moments = state.point, state.variables, state.place, self._moments
        variance = min(point.variance, self.late)
        if not (variables and variance / _DRIFT <= variables.variance <= variance * _DRIFT):
            lbfgs, place = self.engine.lbfgs(len(point.w), self.memory), np.zeros_like(point.w)
            variables = Preconditioning(variance, (1 + variance * moments.values) ** -0.5, lbfgs)
        step = -variables.lbfgs.direction(place, variables.scales * moments.rotated(point.gradient))
        if variables is not state.variables:  # the best length for the present variance
            squares = np.square(variables.scales * step)
            step *= step @ step / (squares @ (1 + point.variance * moments.values))
        change = self.processes.agree(moments.rotated(variables.scales * step, back=True))
        found, length = self._search(point, change)
        if not length:
            return replace(state, idle=_STALL)
        least = min(found.objective, state.least[0]), min(found.gap, state.least[1])
        idle = state.idle + 1 if least == state.least else 0
        return Descent(found, place + length * step, variables, least, idle)

    def is_done(self, state: Descent) -> bool:
        return self._converged(state.point) or state.idle >= _STALL

    def describe(self, state: Descent) -> str:
        return f"gap {min(state.point.gap / state.point.objective, 1):.2%}"

    def save(self, state: Descent) -> State:
        return {"weights": self.examples.to_map(state.point.w)}

    def finish(self, state: Descent) -> Outcome:
        point, converged = state.point, self._converged(state.point)
        wrong = ~(self.engine.margins(self.examples, point.w, 0.0) > 0) & (self.costs > 0)
        n_examples, n_errors = self.processes.add([len(wrong), wrong.sum()])
        return Outcome(
            weights=Weights.of(self.examples.to_map(point.w)),
            kept=np.zeros(0, np.int64),
            converged=converged,
            n_examples=int(n_examples),
            n_errors=int(n_errors),
            objective=point.objective,
            gap=point.gap,
            stalled=not converged and state.idle >= _STALL,
        )

    def _at(self, w: np.ndarray) -> Iterate:
        point = point_at(self.likelihood, w)
        objective, gap, variance = self.processes.agree(
            (point.objective, point.gap, point.variance)
        )
        return Iterate(w, float(objective), point.gradient, float(gap), float(variance))

    def _converged(self, point: Iterate) -> bool:
        return point.gap <= self.tol * point.objective

    @cached_property
    def _moments(self) -> Moments:
        return Moments(self.examples, self.processes)

    def _search(self, point: Iterate, step: np.ndarray) -> tuple[Iterate, float]:
        """Backtrack until the objective falls. Returns a length of 0 if it never does."""
        length, slope = 1.0, self.processes.agree(point.gradient @ step)
        for _ in range(_TRIALS if slope < 0 else 0):
            trial = self._at(point.w + length * step)
            there = self.processes.agree(trial.gradient @ step)
            rise = trial.objective - point.objective
            # By convexity it has fallen if it still falls, even where rounding hides that.
            if slope < there and (there <= 0 or rise < 1e-4 * length * slope):
                return trial, float(length)
            parabola = slope / (slope - rise / length) / 2
            length *= np.clip(np.nan_to_num(parabola), 0.1, 0.5)
        return point, 0.0
