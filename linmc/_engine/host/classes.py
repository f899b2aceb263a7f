"""A small sample of classes, which NumPy solves sooner than Numba would load, let alone compile.

Every label is a candidate, so each number by candidate is a matrix: label × example.
"""

from collections.abc import Callable
from typing import Literal, NoReturn

import numpy as np

from linmc._engine.eager import EagerSubproblem, EagerVectors
from linmc._engine.examples import Examples
from linmc._engine.protocol import (
    DualPoint,
    Float,
    LogLoss,
    Multipliers,
    OraclePass,
    Packed,
    Proposal,
    Scalar,
)

Point = DualPoint[np.ndarray]


class DenseClasses:
    """The soft margin's dual, and the logistic loss."""

    sweep_rounds: float = 0
    vectors = EagerVectors()

    def __init__(self, examples: Examples, costs: np.ndarray | None = None) -> None:
        (m, n), k, X = examples.X.shape, examples.n_labels, examples.X
        self.X = np.ones((m, n + examples.constant))
        self.X[:, :n] = X if isinstance(X, np.ndarray) else X.toarray()
        examples.check_finite(np.flatnonzero(~np.isfinite(self.X).all(axis=1)))
        self.truth = examples.y[:-1], np.arange(m)
        self.is_rival = np.arange(k)[:, None] != examples.y[:-1]
        self.costs, self.work = np.ones(m) if costs is None else costs, float(k * self.X.size)
        self._order: Literal["C", "F"] = "F" if examples.sparse else "C"

    def scores(self, w: np.ndarray) -> np.ndarray:
        return w.reshape((len(self.is_rival), -1), order=self._order) @ self.X.T

    @np.errstate(all="ignore")  # the learner sees what is not finite
    def values(self, w: np.ndarray, loss: float) -> np.ndarray:
        scores = self.scores(w)
        return scores - scores[self.truth] + loss * self.is_rival

    def margins(self, w: np.ndarray, loss: float) -> np.ndarray:
        return -self.values(w, loss).max(axis=0, where=self.is_rival, initial=-np.inf)

    def sum_of_rows(self, amounts: np.ndarray) -> np.ndarray:
        """Σ cost × amount × (x in that label's weights)."""
        return ((self.costs * amounts) @ self.X).ravel(self._order)

    def sum_of_atoms(self, mass: np.ndarray) -> np.ndarray:
        """The true label's own mass does not enter, and nor does its rounding."""
        amounts = mass * self.is_rival
        amounts[self.truth] = -amounts.sum(axis=0)
        return -self.sum_of_rows(amounts)

    def gain(self, mass: np.ndarray) -> float:
        return float((mass * self.is_rival).sum(axis=0) @ self.costs)

    def __call__(self, w: np.ndarray, dtype: Float) -> LogLoss:
        leads = self.values(w, 0.0)
        top = leads.max(axis=0)
        p = np.exp(leads - top)
        rest = p.sum(axis=0, where=leads < top) + ((leads == top).sum(axis=0) - 1)
        p /= 1 + rest
        variance = (p * (1 - p)).sum(axis=0) @ self.costs
        return LogLoss((top + np.log1p(rest)) @ self.costs, -self.sum_of_atoms(p), variance)

    def point(self, multipliers: Multipliers) -> Point:
        mass = np.zeros(self.is_rival.shape)
        np.add.at(mass, (multipliers.rivals, multipliers.rows), multipliers.masses)
        mass[self.truth] += np.maximum(1 - mass.sum(axis=0), 0)
        return self.recomputed(DualPoint(mass, np.zeros(0), 0.0))

    def multipliers(self, point: Point) -> Multipliers:
        mass = point.variables * self.is_rival * (self.costs > 0)
        mass /= np.maximum(mass.sum(axis=0), 1)  # rounding can leave the simplex
        rows, rivals = mass.T.nonzero()
        return Multipliers(rows, mass[rivals, rows], rivals.astype(np.int32))

    def recomputed(self, point: Point) -> Point:
        mass = point.variables / point.variables.sum(axis=0)
        return DualPoint(mass, self.sum_of_atoms(mass), self.gain(mass))

    def evaluate(self, point: Point, w: Packed, reach: float) -> tuple[Point, OraclePass]:
        """Every example stays active, since to select some would cost more than it saves."""
        values = -self.margins(w.values, 1.0)
        return point, OraclePass(self.costs @ np.maximum(values, 0), 0.0, values, 0 * self.costs)

    def sweep(self, *args: object, **named: object) -> NoReturn:
        raise NotImplementedError("steps on single examples are too slow in NumPy")

    def extrapolated(self, point: Point, factor: float) -> NoReturn:
        raise NotImplementedError("only sweeps are extrapolated")

    def subproblem(self, point: Point, active: np.ndarray) -> "DenseSubproblem":
        return DenseSubproblem(self, point.variables)

    def is_right(self, w: Packed, evaluation: OraclePass) -> np.ndarray:
        return self.margins(w.values, 0.0) > 0


class DenseSubproblem(EagerSubproblem):
    def __init__(self, sample: DenseClasses, centre: np.ndarray) -> None:
        self.sample, self.centre, self.values = sample, centre, sample.values

    def recentred(self, centre: np.ndarray, weights: np.ndarray, gain: float) -> Point:
        return DualPoint(centre, weights, gain)

    def propose(self, centre: np.ndarray, values: np.ndarray, sigma: Scalar) -> Proposal:
        p, sample = _projected(centre + sigma * values), self.sample
        slack = (p * (values.max(axis=0) - values)).sum(axis=0) @ sample.costs
        return Proposal(p, sample.sum_of_atoms(p - centre), sample.gain(p - centre), slack)

    def hessian(self, p: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        face, sample = (p > 0).astype(float), self.sample
        shares = face / face.sum(axis=0)

        def product(v: np.ndarray) -> np.ndarray:
            scores = sample.scores(v)
            return sample.sum_of_rows(face * (scores - (shares * scores).sum(axis=0)))

        return product

    def slope(
        self, centre: np.ndarray, values: np.ndarray, sigma: Scalar, change: np.ndarray
    ) -> tuple[Scalar, Scalar]:
        p = _projected(centre + sigma * values)
        change = change - (p * change).sum(axis=0)
        return ((p - centre) * change).sum(axis=0) @ self.sample.costs, np.square(change).mean()


def _projected(points: np.ndarray) -> np.ndarray:
    """Each column's nearest point of the simplex."""
    points = points - points.max(axis=0)  # lest rounding swamp the result
    sums = np.sort(points, axis=0)[::-1].cumsum(axis=0)
    return np.maximum(points - ((sums - 1) / np.arange(1, len(sums) + 1)[:, None]).max(axis=0), 0)
