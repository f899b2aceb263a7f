"""What `read` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from linmc._base.messages import counted
from linmc._schema.groups import Groups
from linmc._schema.schema import Schema
from linmc.datasets._parsed import Matrix

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The examples of a file.

    Attributes
    ----------
    X
        A float array or CSR matrix with a row for each example. For sequences, a list of them,
        each with a row for each position. For a table with categories, text, dates or blanks, a
        DataFrame.
    y
        The labels: int64 if all are whole numbers that fit, otherwise text. For sequences, a list
        of such arrays. None if a file read with ``like`` has no labels.
    """

    X: "Matrix | pd.DataFrame | Sequence[Matrix]"
    y: np.ndarray | Sequence[np.ndarray] | None
    schema: Schema
    lines: np.ndarray | None = None  # where each example starts in a text file, from 1
    notes: tuple[str, ...] = ()  # what the reader decided or left out, as sentences
    groups: Groups = field(default_factory=Groups)
    rows: np.ndarray | None = None  # which rows of a table these are, from 0, if some are left out

    @property
    def n_examples(self) -> int:
        return len(self.X) if isinstance(self.X, Sequence) else self.X.shape[0]

    def as_table(self) -> Self:
        """A table of numbers as a DataFrame. Any other data stay as they are."""
        schema = self.schema.as_table()
        if schema == self.schema:
            return self
        import pandas as pd

        X = pd.DataFrame(self.X, columns=schema.feature_names, copy=False)
        return replace(self, X=X, schema=schema)

    def __repr__(self) -> str:
        schema = self.schema
        size = counted(self.n_examples, "sequence" if schema.sequential else "row")
        k = len(schema.classes)
        labels = "no labels" if self.y is None else "1 class" if k == 1 else f"{k:,} classes"
        width = counted(schema.n_features, "column" if schema.needs_encoder else "feature")
        return f"<Dataset: {size}, {width}, {labels}>"
