"""A finite class of hypotheses, and the questions that can be asked of it."""

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from linmc._base.arguments import fraction, integer
from linmc.theory import _families, _growth, _rademacher
from linmc.theory._checks import check_points, check_time_limit
from linmc.theory._density import Density, density
from linmc.theory._dimensions import Dimension, ShatterTest, dimension
from linmc.theory._hypergraph import one_inclusion_edges
from linmc.theory._orientation import Orientation, orient
from linmc.theory._rademacher import Estimate
from linmc.theory._shattering import binary_witness, ds_witness, graph_witness, natarajan_witness
from linmc.theory._table import Table, check_size, distinct_rows, encode

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from linmc.maps import FeatureMap

TIME_LIMIT = 20.0


class FiniteClass:
    """A class given as a table: a row for each hypothesis and a column for each point.

    Labels are numbers or text, and a string serves as a row of one-character labels. Repeated rows
    are merged, with a warning. In all results, points are column numbers and rows are row numbers
    of `table`, both from 0.

    A method with a `time_limit`, in seconds, returns bounds if that runs out.

    Attributes:
        table: The distinct rows, in the order of their first occurrence.
        source_rows: For each row of `table`, where it first occurs in the table given.
        labels: The labels that occur, sorted.
    """

    def __init__(self, table: Table) -> None:
        self.labels, codes = encode(table)
        self.source_rows = np.sort(distinct_rows(codes))
        self._codes = codes[self.source_rows]
        self.table = self.labels[self._codes]
        for array in (self.labels, self.source_rows, self.table):
            array.flags.writeable = False
        self._searches: dict[tuple[ShatterTest, float], Dimension] = {}
        if len(self) < len(codes):
            message = f"merged repeated rows: {len(self):,} of the {len(codes):,} are distinct"
            warnings.warn(message, stacklevel=2)

    @classmethod
    def first_cantor(cls, n_points: int) -> Self:
        """The first Cantor class: for each set A of points, the label A on A and "*" elsewhere."""
        return cls(_families.first_cantor_table(n_points))

    @classmethod
    def second_cantor(
        cls, n_names: int, *, instances: Iterable[Iterable[int]] | None = None
    ) -> Self:
        """The second Cantor class, whose points are sets of the names 1 to `n_names`.

        Row y gives y to the sets that hold y and "*" to the others, and row 0 gives "*" to all.
        The points are `instances`. By default they are all sets: bit y − 1 of a point holds y.
        """
        return cls._merging(_families.second_cantor_table(n_names, instances))

    @classmethod
    def from_map(cls, psi: "FeatureMap", weights: ArrayLike, X: ArrayLike) -> Self:
        """The labellings of the inputs X by a feature map, with each row of `weights`.

        "Don't know" is no label, so weights that tie on some input are left out, with a warning.
        A word becomes text, its letters joined by spaces. `source_rows` numbers the weights.
        """
        rows = _families.linear_rows(psi, weights, X)
        decided = np.flatnonzero([row is not None for row in rows])
        if not decided.size:
            raise ValueError("every vector of weights ties on some input, so none labels them all")
        if len(decided) < len(rows):
            message = f"left out {len(rows) - len(decided):,} of {len(rows):,} vectors of weights"
            warnings.warn(f"{message}, which tie on some input", stacklevel=2)
        return cls._merging([row for row in rows if row is not None], decided)

    @classmethod
    def _merging(cls, table: Table, numbers: np.ndarray | None = None) -> Self:
        """Build a class whose rows are expected to repeat; `numbers` names them."""
        labels, codes = encode(table)
        first = np.sort(distinct_rows(codes))
        merged = cls(labels[codes[first]])
        merged.source_rows = first if numbers is None else numbers[first]
        return merged

    def __len__(self) -> int:
        return len(self._codes)

    def __repr__(self) -> str:
        return f"<FiniteClass: {len(self)} rows, {self.n_points} points, {len(self.labels)} labels>"

    @property
    def n_points(self) -> int:
        """The number of columns."""
        return self._codes.shape[1]

    def restrict(self, points: ArrayLike) -> Self:
        """The class on these points, in this order. They may repeat, as in a sample."""
        columns = check_points(points, self.n_points)
        check_size(len(self), len(columns))
        return self._merging(self.table[:, columns])

    def natarajan_dimension(self, *, time_limit: float = TIME_LIMIT) -> Dimension:
        """The most points that get every mixture of two labellings which differ on all of them."""
        return self._dimension(natarajan_witness, time_limit)

    def ds_dimension(self, *, time_limit: float = TIME_LIMIT) -> Dimension:
        """The most points on which some rows each have a neighbour among them at every point."""
        return self._dimension(ds_witness, time_limit)

    def graph_dimension(self, *, time_limit: float = TIME_LIMIT) -> Dimension:
        """The most points on which the rows agree with one labelling on every possible subset."""
        return self._dimension(graph_witness, time_limit)

    def vc_dimension(self, *, time_limit: float = TIME_LIMIT) -> Dimension:
        """The most points that a binary class labels in every way."""
        self._require_binary("the VC dimension")
        return self.natarajan_dimension(time_limit=time_limit)

    def _dimension(self, test: ShatterTest, time_limit: float) -> Dimension:
        # With two labels the senses of shattering coincide, and one search serves them all.
        search = binary_witness if len(self.labels) <= 2 else test, check_time_limit(time_limit)
        if search not in self._searches:
            self._searches[search] = dimension(self._codes, *search)
        return self._searches[search]

    def density(self, *, time_limit: float = TIME_LIMIT) -> Density:
        """The density μ of the one-inclusion hypergraph: exact for a binary or a small class."""
        return density(one_inclusion_edges(self._codes), check_time_limit(time_limit))

    def orientation(self, *, method: Literal["optimal", "peeling"] = "optimal") -> Orientation:
        """Orient the one-inclusion hypergraph, in a way that the order of rows does not affect.

        "optimal" has the least maximal out-degree, ⌈ρ⌉. "peeling" stays within μ.
        """
        return orient(self._codes, method)

    def draw(self, *, orientation: Orientation | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draw the one-inclusion hypergraph of a small class, by default optimally oriented."""
        from linmc.theory._drawing import draw

        heads = (orientation or self.orientation()).heads
        if heads.shape != self.table.shape:
            raise ValueError("the orientation belongs to another class")
        return draw(self.table, one_inclusion_edges(self._codes), heads, ax)

    def growth(self, n_points: int) -> int:
        """The growth function: the most labellings that the class gives to that many points."""
        return _growth.growth(self._codes, integer("n_points", n_points, 0))

    def rademacher(
        self, *, n_draws: int | None = None, delta: float = 0.05, random_state: int = 0
    ) -> Estimate:
        """The Rademacher complexity of a binary class on its points, with labels read as ±1.

        It is exact on up to 22 points. On more, or when `n_draws` is given, it is an average over
        random signs, and its interval holds with probability at least 1 − `delta`.
        """
        self._require_binary("the Rademacher complexity")
        delta = fraction("delta", delta)
        seed = integer("random_state", random_state, 0, 2**32 - 1)
        if n_draws is None:
            if self.n_points <= _rademacher.MAX_EXACT_POINTS:
                return _rademacher.exact_rademacher(self._codes)
            n_draws = _rademacher.DEFAULT_DRAWS
        n_draws = integer("n_draws", n_draws, 1, _rademacher.MAX_DRAWS)
        return _rademacher.sampled_rademacher(self._codes, n_draws, delta, seed)

    def massart_bound(self) -> float:
        """Massart's bound on `rademacher()`: √(2 ln(rows) / points)."""
        self._require_binary("Massart's bound")
        return _growth.massart_bound(len(self), self.n_points)

    def excess_risk_bound(self, n_examples: int, *, time_limit: float = TIME_LIMIT) -> float:
        """A bound on the expected excess risk of any ERM over a binary class, on any distribution.

        That risk is at most twice the complexity of the 0/1 losses, which is the complexity of the
        ±1 labels. Massart bounds it by the number of labellings, and Sauer and Shelah bound that.
        """
        n_examples = integer("n_examples", n_examples, 1)
        self._require_binary("the bound on the excess risk")
        most = _growth.sauer_bound(n_examples, self.vc_dimension(time_limit=time_limit).high)
        return min(1.0, _growth.massart_bound(min(most, len(self)), n_examples))

    def _require_binary(self, quantity: str) -> None:
        if len(self.labels) > 2:
            raise ValueError(f"{quantity} needs two labels, but the class has {len(self.labels):,}")
