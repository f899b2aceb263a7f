"""Preconditioned L-BFGS, with products in float32 for as long as they serve, and then in float64.

The objective is 1-strongly convex, so ½‖gradient‖² bounds its distance from the optimum. Only a
pass in float64 ends a fit. The vectors stay with the engine, and a pass returns five numbers.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from linmc._engine import Engine, Examples, Float, LogLoss, Scalar, Vector, Vectors, Weights
from linmc._solvers.records import Outcome, State

from . import lbfgs
from .preconditioners import Moments, Preconditioner, blocks, size_of_blocks, work_of_blocks

_FLAT = 0.05  # the share of the mean curvature that is assumed: slow directions have little
_DRIFT = 2  # the factor by which the variance may move before the moments are scaled anew
_STEEP = 1e7  # a curvature beside which float32 loses sight of the flat directions
_TRIALS = 20  # in a line search
_STALL: dict[Float, int] = {np.float32: 5, np.float64: 50}  # idle passes


class Iterate(NamedTuple):
    w: Vector
    gradient: Vector
    dtype: Float  # of the products
    objective: float
    gap: float
    variance: float  # Σ cost × p(1 − p) over the positions and labels


class Curvature(NamedTuple):
    preconditioner: Preconditioner
    variance: float | None  # that it assumes, unless it is blocks
    due: float  # the step at which blocks are made


@dataclass(frozen=True)
class Descent:
    point: Iterate
    n_steps: int = 0
    curvature: Curvature | None = None
    last: tuple[lbfgs.History, Vector, Vector] | None = None  # with a step and its first gradient
    least: tuple[float, float] = (np.inf, np.inf)  # objective and gap so far
    idle: float = 0  # passes since either fell; infinite once a search has failed


class Logistic:
    def __init__(self, engine: Engine, examples: Examples, costs: np.ndarray, tol: float) -> None:
        self.engine, self.examples, self.costs, self.tol = engine, examples, costs, tol
        self.processes, self.likelihood = engine.processes, engine.likelihood(examples, costs)
        self.vectors = self.likelihood.vectors
        size, m, work = self.processes.add([examples.n_numbers, len(costs), self.likelihood.work])
        self.memory = lbfgs.n_remembered(examples, size)
        # Blocks wait until the passes have cost as much as they will, so they at most double a fit.
        self.price = max(work_of_blocks(examples, m) / work, 3)

    def start(self, saved: State) -> Descent:
        w, examples = np.zeros(self.examples.psi.dim), self.examples
        if np.shape(saved.get("weights", ())) == w.shape:
            w = examples.weights(saved["weights"])
        return self._settled(Descent(self.at(self._centred(w), np.float32)))

    @np.errstate(all="ignore")  # a step that is not finite fails its search
    def step(self, state: Descent) -> Descent:
        point, curvature, launch = state.point, self._curvature(state), self.vectors.launch
        if state.last is None:
            history = self.vectors.held(
                lbfgs.History.empty(self.memory, self.examples.psi.dim, point.dtype)
            )
            first = self.vectors.held(self._moments.at(point.variance, point.dtype))
            step = launch(_downhill, first, point.gradient)
        else:
            history, step, gradient = state.last
            slot = state.n_steps % self.memory
            what = curvature.preconditioner, slot, step, gradient, point.gradient
            history, step = launch(lbfgs.direction, history, *what, updates=True)
        if (found := self._search(point, self.processes.agree(step))) is None:
            return self._settled(replace(state, last=None, idle=np.inf))
        new, step = found
        least = min(new.objective, state.least[0]), min(new.gap, state.least[1])
        idle = state.idle + 1 if least == state.least else 0
        last = history, step, point.gradient
        return self._settled(Descent(new, state.n_steps + 1, curvature, last, least, idle))

    def is_done(self, state: Descent) -> bool:
        return self._converged(state.point) or state.idle >= _STALL[state.point.dtype]

    def describe(self, state: Descent) -> str:
        return f"gap {min(state.point.gap / state.point.objective, 1):.2%}"

    def save(self, state: Descent) -> State:
        return {"weights": self.examples.to_map(np.asarray(state.point.w))}

    def finish(self, state: Descent) -> Outcome:
        point = state.point if state.point.dtype is np.float64 else self.at(state.point.w)
        w, converged = np.asarray(point.w), self._converged(point)
        wrong = ~(self.engine.margins(self.examples, w, 0.0) > 0) & (self.costs > 0)
        n_examples, n_errors = self.processes.add([len(wrong), wrong.sum()])
        return Outcome(
            weights=Weights.of(self.examples.to_map(w)),
            kept=np.zeros(0, np.int64),
            converged=converged,
            n_examples=int(n_examples),
            n_errors=int(n_errors),
            objective=point.objective,
            gap=point.gap,
            stalled=not converged and self.is_done(state),
        )

    def at(self, w: Vector, dtype: Float = np.float64) -> Iterate:
        return self._along(w, dtype, w, w)[0]

    @np.errstate(all="ignore")  # callers see what is not finite
    def _along(
        self, w: Vector, dtype: Float, step: Vector, gradient: Vector
    ) -> tuple[Iterate, float, float]:
        """The point that a step reached from this gradient, and its slopes at both ends."""
        loss = self.likelihood(w, dtype)
        found, numbers = self.vectors.launch(_measured, w, loss, step, gradient)
        objective, gap, variance, there, slope = self.processes.agree(np.asarray(numbers)).tolist()
        return Iterate(w, found, dtype, objective, gap, max(variance, 0)), there, slope

    def _settled(self, state: Descent) -> Descent:
        """In float64, once float32 can do no more."""
        point = state.point
        finite = np.isfinite(point.objective + point.gap)
        if point.dtype is np.float32 and (
            not finite or self.is_done(state) or point.variance * self._moments.greatest > _STEEP
        ):
            return self._settled(Descent(self.at(self._centred(point.w)), state.n_steps))
        if not finite:
            raise ValueError("a score is not a number: scale the features down")
        return state

    def _centred(self, w: Vector) -> Vector:
        """With a sum of 0 over the classes, as at the optimum. Blocks leave that sum alone."""
        examples, w = self.examples, np.asarray(w)
        if size_of_blocks(examples):
            rows = examples.to_map(w).reshape(examples.n_labels, -1)
            w = examples.to_engine((rows - rows.mean(axis=0)).ravel())
        return self.vectors.held(w)

    def _converged(self, point: Iterate) -> bool:
        return point.gap <= self.tol * point.objective

    @cached_property
    def _moments(self) -> Moments:
        return Moments(self.examples, self.processes)

    def _curvature(self, state: Descent) -> Curvature:
        point, old, n_steps = state.point, state.curvature, state.n_steps
        due = old.due if old else n_steps + self.price
        if n_steps >= due:
            w, due = np.asarray(point.w), 2 * n_steps
            if found := blocks(self.examples, self.costs, self.processes, w, point.dtype):
                return Curvature(self.vectors.held(found), None, due)
        variance = _FLAT * point.variance
        if old and (old.variance is None or variance / _DRIFT <= old.variance <= variance * _DRIFT):
            return old._replace(due=due)
        return Curvature(self.vectors.held(self._moments.at(variance, point.dtype)), variance, due)

    def _search(self, point: Iterate, step: Vector) -> tuple[Iterate, Vector] | None:
        """Shorten the step until the objective falls, if it ever does."""
        launch, rounding = self.vectors.launch, 8 * np.finfo(point.dtype).eps * point.objective
        for _ in range(_TRIALS):
            w = launch(_moved, point.w, step)
            trial, there, slope = self._along(w, point.dtype, step, point.gradient)
            if not slope < 0:
                break
            rise = trial.objective - point.objective
            # Where rounding hides the fall, the slopes show it (Hager and Zhang, 2005).
            fell = rise < 1e-4 * slope or there <= (-0.8 * slope if rise <= rounding else 0)
            if fell and slope < there:
                return trial, step
            parabola = np.nan_to_num(np.divide(slope, 2 * (slope - rise)))
            step = launch(_scaled, step, float(np.clip(parabola, 0.1, 0.5)))
        return None


def _measured(
    vectors: Vectors, w: Vector, loss: LogLoss, step: Vector, old: Vector
) -> tuple[Vector, Vector]:
    new = w + loss.gradient
    numbers = [w @ w / 2 + loss.value, new @ new / 2, loss.variance, new @ step, old @ step]
    return new, vectors.xp.stack(numbers)


def _downhill(vectors: Vectors, preconditioner: Preconditioner, gradient: Vector) -> Vector:
    return -preconditioner.times(vectors.xp, gradient)


def _moved(_: Vectors, w: Vector, step: Vector) -> Vector:
    return w + step


def _scaled(_: Vectors, step: Vector, factor: Scalar) -> Vector:
    return factor * step
