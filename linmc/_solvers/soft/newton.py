"""A semismooth Newton step on the soft margin's augmented Lagrangian (Rockafellar, 1976).

With the dual point a as centre, minimise ½‖w‖² + Σ cost × max_p [⟨p, L(w)⟩ − ‖p − a‖²/2σ].
The best p is a + σL(w) projected on the simplex, and the gradient is w less the weights of p.
Once that is small, p becomes the centre and σ grows. Every p is feasible, so it gives a gap.

A step has no branch in Python, so that an engine can compile the whole of it.
"""

from collections.abc import Callable
from typing import Generic, NamedTuple, Self

import numpy as np

from linmc._engine import ByCandidate, Product, Proposal, Scalar, Subproblem, Vector

from . import conjugate_gradients
from .conjugate_gradients import Preconditioner

_LARGEST_SIGMA = 1e6  # beyond this, p is mostly the rounding of L
_CENTRED = 3  # p becomes the centre once the gradient's part of the gap is below this × the rest
_MOST_TRIALS = 40
_LEAST_RADIUS = 2.0


class Centre(NamedTuple, Generic[ByCandidate]):
    point: ByCandidate
    weights: Vector
    gain: Scalar


class Step(NamedTuple, Generic[ByCandidate]):
    centre: Centre[ByCandidate]
    w: Vector
    sigma: Scalar
    moved: Scalar  # the root mean square of the change in a margin
    recentred: Scalar


class NewtonState(NamedTuple):
    """What one step hands to the next."""

    sigma: float
    residual: float = 0.3  # for conjugate gradients, relative
    moved: float = np.inf
    radius: float = _LEAST_RADIUS  # for shrinking: an example is active within this many moves
    objective: float = np.inf  # before the last step

    @property
    def reach(self) -> float:
        return self.radius * (self.moved + 1e-3)

    def after(self, step: Step, objective: float) -> Self:
        """A rough solve serves for as long as each step leads to a new centre."""
        residual = float(np.clip(self.residual * (1.5 if step.recentred else 0.5), 0.03, 0.3))
        rose = objective > self.objective  # the examples left out may be to blame
        radius = float(np.clip(self.radius * (1.5 if rose else 0.9), _LEAST_RADIUS, 1e9))
        return type(self)(float(step.sigma), residual, float(step.moved), radius, objective)

    def overshot(self, objective: float) -> bool:
        """Whether the step that led to these settings, and this objective, must be taken back.

        A few examples can leave a direction free, which those left out would have blocked.
        """
        return objective > 1.5 * self.objective and self.reach < 1

    def widened(self) -> Self:
        return self._replace(radius=8 * self.radius)


class _Outer(NamedTuple, Generic[ByCandidate]):
    centre: Centre[ByCandidate]
    sigma: Scalar
    proposal: Proposal[ByCandidate]
    turns: Scalar


def step(
    problem: Subproblem[ByCandidate],
    preconditioner: Preconditioner,
    centre: Centre[ByCandidate],
    w: Vector,
    sigma: Scalar,
    residual: Scalar,
    goal: Scalar,
) -> Step[ByCandidate]:
    """`goal` is a value of the dual that would end the search, so a p that has it is taken."""
    xp, values = problem.xp, problem.values(w, 1.0)

    def is_due(outer: _Outer) -> Scalar:
        (_, weights, gain), _, proposal, turns = outer
        weights = weights + proposal.weights
        reached = gain + proposal.gain - weights @ weights / 2 >= goal
        small = (w - weights) @ (w - weights) / 2 <= _CENTRED * proposal.complementarity
        return (turns == 0) | ((turns == 1) & (reached | small))

    def propose(outer: _Outer) -> _Outer:
        """The first turn starts from the centre itself, so that XLA compiles a proposal once."""
        (_, weights, gain), sigma, proposal, turns = outer
        centre = Centre(proposal.p, weights + proposal.weights, gain + proposal.gain)
        sigma = xp.minimum(sigma * (1 + turns), _LARGEST_SIGMA)
        return _Outer(centre, sigma, problem.propose(centre.point, values, sigma), turns + 1)

    stay = Proposal(centre.point, xp.zeros_like(w), 0.0, 0.0)
    centre, sigma, proposal, turns = problem.repeat(is_due, propose, _Outer(centre, sigma, stay, 0))
    downhill = centre.weights + proposal.weights - w

    def solve(hessian: Product) -> Vector:
        return conjugate_gradients.solve(
            problem, preconditioner, lambda v: sigma * hessian(v), downhill, residual
        )

    direction = problem.with_hessian(proposal.p, solve)
    change = problem.values(direction, 0.0)

    def slope(length: Scalar) -> tuple[Scalar, Scalar]:
        moved = problem.moved(values, change, length)
        rise, square = problem.slope(centre.point, moved, sigma, change)
        return (w + length * direction - centre.weights) @ direction + rise, square

    length, square = _line_search(problem, slope, -downhill @ direction)
    return Step(centre, w + length * direction, sigma, length * xp.sqrt(square), turns > 1)


class _Bracket(NamedTuple):
    low: Vector  # a length, and the slope there
    high: Vector
    length: Scalar  # to try next, or the answer
    square: Scalar
    trials: Scalar
    flat: Scalar


def _line_search(
    problem: Subproblem, slope: Callable[[Scalar], tuple[Scalar, Scalar]], start: Scalar
) -> tuple[Scalar, Scalar]:
    """A length of at most 1 at which the slope, `start` at first, is nearly flat."""
    xp = problem.xp

    def narrow(bracket: _Bracket) -> _Bracket:
        low, high, length, _, trials, _ = bracket
        found, square = slope(length)
        flat = (found <= -0.3 * start) & ((trials == 0) | (found >= 0.5 * start)) | ~(start < 0)
        here = xp.stack([length, found])
        low, high = xp.where(found < 0, here, low), xp.where(found < 0, high, here)
        secant = xp.clip(low[1] / (low[1] - high[1] - 1e-300), 0.1, 0.9)
        between = low[0] + (high[0] - low[0]) * xp.where(trials < 3, secant, 0.4)
        return _Bracket(low, high, xp.where(flat, length, between), square, trials + 1, flat)

    first = _Bracket(xp.stack([0.0, start]), xp.array([1.0, np.inf]), 1.0, 0.0, 0, np.array(False))
    last = problem.repeat(lambda b: (b.flat == 0) & (b.trials < _MOST_TRIALS), narrow, first)
    return last.length, last.square
