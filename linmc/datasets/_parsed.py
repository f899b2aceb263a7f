"""What the reader of each format hands to `read`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from scipy import sparse

from linmc._schema.coded import Coded
from linmc._schema.features import Features
from linmc._schema.groups import Groups

if TYPE_CHECKING:
    import pandas as pd

Matrix: TypeAlias = np.ndarray | sparse.csr_matrix


@dataclass(frozen=True)
class Parsed:
    """The rows of a file, with labels not yet checked and sequences not yet cut apart."""

    X: "Matrix | pd.DataFrame"
    labels: Coded | None
    features: Features
    lines: np.ndarray | None = None  # of each row
    starts: np.ndarray | None = None  # the first row of each sequence
    label_column: int | str = 0  # for messages
    notes: list[str] = field(default_factory=list)
    groups: Groups = field(default_factory=Groups)
    rows: np.ndarray | None = None  # as in `Dataset`


def place_of(row: int, lines: np.ndarray | None, rows: np.ndarray | None) -> str:
    """A row by its line if it has one, and otherwise by its position in the source, from 0."""
    if lines is not None:
        return f"line {lines[row]}"
    return f"row {row if rows is None else rows[row]}"
