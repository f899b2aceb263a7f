"""A table that has been parsed. Any encoder can then be fitted to any of its rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from linmc._base.arrays import Matrix
from linmc._features.inputs import ColumnPlan
from linmc._features.ngrams import Ngrams
from linmc._schema.coded import Coded


@dataclass(frozen=True, eq=False)
class Cells:
    """As `Inputs`, with the n-grams of the texts, which take the longest to find."""

    plan: ColumnPlan
    numbers: Matrix
    categories: list[Coded]
    texts: list[list[str]]
    ngrams: list[Ngrams]
    vectors: list[np.ndarray]

    @classmethod
    def of(cls, X: object, plan: ColumnPlan) -> Self:
        numbers, categories, texts, vectors = plan.inputs(X)
        return cls(plan, numbers, categories, texts, [*map(Ngrams.of, texts)], vectors)

    def __len__(self) -> int:
        return self.numbers.shape[0]

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(
            self.plan,
            self.numbers[rows],
            [Coded(column.spellings, column.codes[rows]) for column in self.categories],
            [[column[row] for row in rows.tolist()] for column in self.texts],
            [column.take(rows) for column in self.ngrams],
            [column[rows] for column in self.vectors],
        )
