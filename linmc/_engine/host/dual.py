"""The soft margin's dual for a map in plain NumPy, on the host, where its decoder is."""

from collections.abc import Callable

import numpy as np

from linmc._base.sequences import offsets
from linmc._engine.eager import EagerSubproblem
from linmc._engine.examples import StructuredExamples
from linmc._engine.protocol import DualPoint, Multipliers, OraclePass, Packed, Proposal, Scalar
from linmc._engine.structured.checks import read_only

from .candidates import Simplex, Table, project

Variables = dict[int, Simplex]  # by row, of the examples that have a cost
Point = DualPoint[Variables]

_MOST_SWEEPS = 10
_SNAPSHOTS = 8  # in a sweep


class HostDual:
    def __init__(self, examples: StructuredExamples, costs: np.ndarray) -> None:
        self.examples, self.costs, self.dim = examples, costs, examples.psi.dim
        # In few dimensions every step undoes the others, and Newton's equations are cheap.
        self.sweep_rounds = np.inf if self.dim > len(examples) else 1
        self._zeros = np.zeros(self.dim)

    def point(self, multipliers: Multipliers) -> Point:
        examples, (rows, masses, letters) = self.examples, multipliers
        counted = np.flatnonzero(self.costs).tolist()
        variables = {row: Simplex(examples.rivals(row), self.costs[row]) for row in counted}
        labels = np.split(letters.astype(np.int32), offsets(examples.lengths[rows])[1:])
        for row, mass, label in zip(rows.tolist(), masses, labels, strict=False):
            if one := variables.get(row):
                slot = one.admit(one.rivals.atom(label), self._zeros, self._zeros)
                one.mass[slot] += mass
                one.mass[0] = max(one.mass[0] - mass, 0)
        return self.recomputed(DualPoint(variables, self._zeros, 0.0))

    def multipliers(self, point: Point) -> Multipliers:
        rows, masses, labels = [], [], [np.zeros(0, np.int32)]
        for row, one in point.variables.items():
            for slot in 1 + np.flatnonzero(one.mass[1:] > 0):
                rows.append(row)
                masses.append(one.mass[slot] / max(one.mass[1:].sum(), 1))
                labels.append(one.atoms[slot].label)
        return Multipliers(np.array(rows, np.int64), np.array(masses), np.concatenate(labels))

    def recomputed(self, point: Point) -> Point:
        table = Table.of(list(point.variables.values()), self.dim)
        return self._moved(point, table, table.stacked("mass"))

    def extrapolated(self, point: Point, factor: float) -> Point:
        table = Table.of(list(point.variables.values()), self.dim)
        mass, earlier = table.stacked("mass"), table.stacked("earlier")
        for one in table.simplices:
            one.earlier = one.mass
        return self._moved(point, table, project(mass + factor * (mass - earlier), mass > 0))

    def _moved(self, point: Point, table: Table, mass: np.ndarray) -> Point:
        mass /= mass.sum(axis=1, keepdims=True)  # rounding can leave the simplex
        table.assign(mass)
        gain = float((table.costs * mass * table.stacked("distances")).sum())
        return DualPoint(point.variables, table.sum_of_atoms(mass), gain)

    def evaluate(self, point: Point, w: Packed, reach: float) -> tuple[Point, OraclePass]:
        (values, slack), shown = np.zeros((2, len(self.costs))), _shown(w.values)
        for row, one in point.variables.items():
            atom, values[row] = one.rivals.best(shown, 1.0)
            one.admit(atom, shown, self._zeros)
            slack[row] = min(-values[row], 0) if one.mass[1:].any() else -values[row]
        return point, OraclePass(self.costs @ np.maximum(values, 0), 0.0, values, slack)

    def sweep(
        self, point: Point, active: np.ndarray, reach: float, budget: int, seed: int
    ) -> tuple[Point, np.ndarray]:
        """Only the first sweep decodes. The others work with the rivals in hand."""
        variables, w, gain = point.variables, point.weights.copy(), point.gain
        rows, random, shown = np.flatnonzero(active), np.random.default_rng(seed), _shown(w)
        n_sweeps, history = min(budget // (len(rows) + 1) + 1, _MOST_SWEEPS), np.zeros_like(w)
        for number in range(n_sweeps):
            for some in np.array_split(random.permutation(rows), _SNAPSHOTS):
                for one in map(variables.__getitem__, some.tolist()):
                    if number == 0:
                        one.admit(one.rivals.most_violated(shown), w, self._zeros)
                    gain += one.ascend(w)
                history += w
        return DualPoint(variables, w, gain), history / (n_sweeps * _SNAPSHOTS)

    def subproblem(self, point: Point, active: np.ndarray) -> "HostSubproblem":
        simplices = [point.variables[row] for row in np.flatnonzero(active).tolist()]
        return HostSubproblem(Table.of(simplices, self.dim), point.variables)

    def is_right(self, w: Packed, evaluation: OraclePass) -> np.ndarray:
        """A margin is at least 1 less the rival's value."""
        right, shown = evaluation.rival_values < 0.999, _shown(w.values)
        for row in np.flatnonzero(~right).tolist():
            right[row] = self.examples.rivals(row).best(shown, 0.0)[1] < 0
        return right


class HostSubproblem(EagerSubproblem):
    def __init__(self, table: Table, variables: Variables) -> None:
        self.table, self.centre = table, table.stacked("mass")
        self.distances, self.variables = table.stacked("distances"), variables

    def recentred(self, centre: np.ndarray, weights: np.ndarray, gain: float) -> Point:
        self.table.assign(centre)
        return DualPoint(self.variables, weights, gain)

    def values(self, w: np.ndarray, loss: float) -> np.ndarray:
        return loss * self.distances - (self.table.atoms @ w).reshape(self.centre.shape)

    def propose(self, centre: np.ndarray, values: np.ndarray, sigma: Scalar) -> Proposal:
        table, behind = self.table, self._behind(values)
        p = project(centre - sigma * behind, table.used)
        gain = (table.costs * (p - centre) * self.distances).sum()
        return Proposal(p, table.sum_of_atoms(p - centre), gain, (table.costs * p * behind).sum())

    def hessian(self, p: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        face = (p > 0) & ((p > 0).sum(axis=1, keepdims=True) > 1)
        atoms, owners = self.table.atoms[np.flatnonzero(face)], np.nonzero(face)[0]
        costs, sizes, transposed = self.table.costs[owners, 0], face.sum(axis=1)[owners], atoms.T

        def product(v: np.ndarray) -> np.ndarray:
            scores = atoms @ v
            return transposed @ (costs * (scores - np.bincount(owners, scores)[owners] / sizes))

        return product

    def slope(
        self, centre: np.ndarray, values: np.ndarray, sigma: Scalar, change: np.ndarray
    ) -> tuple[Scalar, Scalar]:
        table = self.table
        p = project(centre - sigma * self._behind(values), table.used)
        change = change - (p * change).sum(axis=1, keepdims=True)
        squares = np.square(change).mean(axis=1, where=table.used).sum()
        return (table.costs * (p - centre) * change).sum(), squares / max(len(p), 1)

    def _behind(self, values: np.ndarray) -> np.ndarray:
        return values.max(axis=1, where=self.table.used, initial=-np.inf, keepdims=True) - values


def _shown(w: np.ndarray) -> np.ndarray:
    if not np.isfinite(w).all():  # no decoder is to blame for that
        raise ValueError("a score is not a number: check the map, or scale the features down")
    return read_only(w)
