"""What an engine does for the learners.

Weights are flat vectors in the order of `Examples.to_engine`, on which a learner does only linear
algebra. A dual point may have a `Support`, and then its vectors leave out all the other weights.
Row numbers and arrays by example are this process's; sums are over the whole job. A step returns
its state, and may reuse the memory of the state that it was given.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Generic, NamedTuple, ParamSpec, Protocol, TypeAlias, TypeVar

import numpy as np

from linmc._base.arrays import Matrix

from .examples import Examples
from .map_protocol import SequenceMap
from .processes import Processes
from .weights import Weights

T = TypeVar("T")
P = ParamSpec("P")
Variables = TypeVar("Variables")  # the dual variables, as an engine holds them
ByCandidate = TypeVar("ByCandidate")  # a number for each candidate of each active example
Vector: TypeAlias = np.ndarray  # within `Subproblem.compiled`, an array of its `xp`
Scalar: TypeAlias = float | np.ndarray
Product: TypeAlias = Callable[[Vector], Vector]  # of a matrix
Float: TypeAlias = type[np.float32] | type[np.float64]
Csr: TypeAlias = tuple[np.ndarray, np.ndarray, np.ndarray]  # indptr, indices and data, unchecked


class PerceptronWeights(NamedTuple):
    """The perceptron's state."""

    last: np.ndarray
    lag: np.ndarray  # Σ time × atom over the mistakes; empty unless the mean is wanted


class Multipliers(NamedTuple):
    """The rivals that have mass, sorted by row: a dual point that any engine can read."""

    rows: np.ndarray
    masses: np.ndarray
    rivals: np.ndarray  # their labels, position by position


class Support(Protocol):
    """Some of the weights of sparse rows, in an order of its own. The others are zero."""

    def spread(self, by_feature: np.ndarray) -> np.ndarray:
        """The vector in which each weight has its feature's number."""

    def joined(self, other: "Support") -> "Support":
        """The weights that either has."""

    def taken(self, w: np.ndarray, source: "Support") -> np.ndarray:
        """Its entries of a vector that is given on another support."""

    def to_map(self, w: np.ndarray) -> Weights: ...


class Packed(NamedTuple):
    """Weights on a support, or with None all of them."""

    values: np.ndarray
    support: Support | None

    def on(self, support: Support | None) -> np.ndarray:
        """Without those that lie outside this support, which is of the same `Dual`."""
        if support is None or self.support is None or support is self.support:
            return self.values
        return support.taken(self.values, self.support)

    def to_map(self, examples: Examples) -> Weights:
        if self.support is None:
            return Weights.of(examples.to_map(self.values))
        return self.support.to_map(self.values)


class DualPoint(NamedTuple, Generic[Variables]):
    """For each example, a point in the simplex on a few candidates, the true label among them."""

    variables: Variables
    weights: np.ndarray  # Σ cost × mass × atom
    gain: float  # Σ cost × mass × Δ
    support: Support | None = None  # holds its candidates' atoms, and the vectors of its steps

    @property
    def value(self) -> float:
        return self.gain - float(self.weights @ self.weights) / 2

    def covering(self, w: Packed) -> "DualPoint[Variables]":
        """The same point, on a support that also holds these weights."""
        if self.support is None or w.support is None:
            return self
        wider = self.support.joined(w.support)
        return self._replace(weights=wider.taken(self.weights, self.support), support=wider)


class OraclePass(NamedTuple):
    """What a pass of the oracle shows about some weights."""

    loss: float  # Σ cost × hinge loss
    excluded: float  # the part of it that is due to rivals for which there was no free slot
    rival_values: np.ndarray  # the best rival's score, less the true label's, plus Δ
    slack: np.ndarray  # by how much each example meets its KKT conditions; at most 0 if active


class Proposal(NamedTuple, Generic[ByCandidate]):
    """The best point p for some values: centre + σ × values, projected on each simplex."""

    p: ByCandidate
    weights: Vector  # what a move from the centre to p adds to the dual point's
    gain: Scalar
    complementarity: Scalar  # Σ cost × (the greatest value − ⟨p, values⟩)


class Subproblem(Protocol[ByCandidate]):
    """The active examples, with what Newton's method needs of them."""

    @property
    def centre(self) -> ByCandidate:
        """Their dual variables."""

    def recentred(self, centre: ByCandidate, weights: np.ndarray, gain: float) -> DualPoint:
        """The point that it came from, with these dual variables in the place of theirs."""

    @property
    def xp(self) -> ModuleType:
        """NumPy, or its likeness."""

    @property
    def dtype(self) -> np.dtype:
        """In which the products that find a step's direction may be taken."""

    def compiled(self, function: Callable[P, T]) -> Callable[P, T]:
        """A pure function of this subproblem and arrays, as one launch where that can be."""

    def repeat(
        self, goes_on: Callable[[T], Scalar], step: Callable[[T], T], state: T, chunk: int = 1
    ) -> T:
        """A while loop, which may be compiled, and ends at the same turn in every process.

        A GPU waits for the host to learn whether to go on. So it runs `chunk` turns at a time,
        and discards those too many.
        """

    def values(self, w: Vector, loss: float) -> ByCandidate:
        """Each candidate's score plus `loss` × Δ, up to a constant for each example."""

    def moved(self, values: ByCandidate, change: ByCandidate, length: Scalar) -> ByCandidate:
        """values + length × change."""

    def propose(
        self, centre: ByCandidate, values: ByCandidate, sigma: Scalar
    ) -> Proposal[ByCandidate]:
        """The gradient of the augmented Lagrangian is w less the weights of this proposal."""

    def with_hessian(self, p: ByCandidate, solve: Callable[[Product], Vector]) -> Vector:
        """`solve`, given products with the Hessian of the loss over σ, on the face of p."""

    def slope(
        self, centre: ByCandidate, values: ByCandidate, sigma: Scalar, change: ByCandidate
    ) -> tuple[Scalar, Scalar]:
        """Σ cost × ⟨p − centre, change⟩, and the mean square of the change in a margin."""


class Dual(Protocol[Variables]):
    """The soft margin's dual, for one sample and its costs."""

    sweep_rounds: float  # how many rounds of sweeps are worth trying before Newton's method

    def point(self, multipliers: Multipliers) -> DualPoint[Variables]:
        """The point with these masses, and slots for as many rivals again."""

    def multipliers(self, point: DualPoint[Variables]) -> Multipliers: ...

    def recomputed(self, point: DualPoint[Variables]) -> DualPoint[Variables]:
        """With its weights and gain from the variables alone, free of the steps' rounding."""

    def evaluate(
        self, point: DualPoint[Variables], w: Packed, reach: float
    ) -> tuple[DualPoint[Variables], OraclePass]:
        """A pass of the oracle. Rivals within `reach` of gaining mass may become candidates.

        No other method changes a point's support.
        """

    def sweep(
        self, point: DualPoint[Variables], active: np.ndarray, reach: float, budget: int, seed: int
    ) -> tuple[DualPoint[Variables], np.ndarray]:
        """About `budget` steps of block-coordinate ascent. Also gives their mean weights."""

    def extrapolated(self, point: DualPoint[Variables], factor: float) -> DualPoint[Variables]:
        """The point, moved on by this factor of its change since the last call."""

    def subproblem(self, point: DualPoint[Variables], active: np.ndarray) -> Subproblem: ...

    def is_right(self, w: Packed, evaluation: OraclePass) -> np.ndarray:
        """Where `Engine.margins` with no loss is positive, for the examples that have a cost."""


class Vectors(Protocol):
    """Arithmetic on a solver's vectors, where the engine holds them."""

    @property
    def xp(self) -> ModuleType:
        """NumPy, or its likeness."""

    def held(self, arrays: T) -> T:
        """A NumPy array, or a named tuple of them, as the engine's."""

    def launch(self, function: Callable[..., T], *arrays: object, updates: bool = False) -> T:
        """`function(self, *arrays)`, with no wait. If it `updates` the first, that is lost."""

    def put(self, matrix: Vector, row: int, values: Vector) -> Vector:
        """The matrix with this row, within a launch that updates it."""


class LogLoss(NamedTuple):
    """Sums of cost × something, where each example's labels have the probabilities exp(score)/Z."""

    value: Scalar  # of log Z less the true label's score
    gradient: Vector
    variance: Scalar  # of p(1 − p), over the positions and their labels


class Likelihood(Protocol):
    """The logistic loss, for one sample and its costs."""

    work: float  # the products that the host makes in the time of a pass

    @property
    def vectors(self) -> Vectors: ...

    def __call__(self, w: Vector, dtype: Float) -> LogLoss:
        """One pass. Products with dense rows may be of this type, and all else is float64."""


class Passes(Protocol):
    """The perceptron's examples, in order."""

    def run(
        self, weights: PerceptronWeights, time: int, learn: bool
    ) -> tuple[PerceptronWeights, np.ndarray]:
        """One pass, whose first example comes at this time. Also gives the rows of its mistakes.

        The arithmetic on an example depends on that example and the weights alone.
        """


class Decoder(Protocol):
    """A word map with its weights."""

    def decode(self, rows: Matrix | Csr, starts: np.ndarray) -> np.ndarray:
        """The best labels for each sequence, position by position: the first among equals."""

    def n_best(
        self, rows: Matrix | Csr, starts: np.ndarray, n: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The n best labellings by `Words`: rank × position, and sequence × rank of scores.

        A score is −inf where its sequence has no more labellings.
        """

    def marginals(self, rows: Matrix | Csr, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each label's probability at each position, and log Z for each sequence."""


class Engine(Protocol):
    name: str
    device: str  # for reports, such as "2 × NVIDIA H100"

    @property
    def processes(self) -> Processes: ...

    def best_labels(self, examples: Examples, w: np.ndarray) -> np.ndarray:
        """The best label for each example, position by position: the first among equals."""

    def margins(self, examples: Examples, w: np.ndarray, loss: float) -> np.ndarray:
        """Each label's lead over its best rival, when a rival also earns `loss` × Δ."""

    def decoder(self, psi: SequenceMap, weights: np.ndarray) -> Decoder: ...

    def passes(self, examples: Examples, order: np.ndarray) -> Passes: ...

    def dual(self, examples: Examples, costs: np.ndarray) -> Dual: ...

    def likelihood(self, examples: Examples, costs: np.ndarray) -> Likelihood:
        """For classes, and for sequences that need no search."""
