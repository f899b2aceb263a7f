"""What the reader of each format hands to `read`."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from scipy import sparse

from linmc._schema.coded import Coded
from linmc._schema.features import Features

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
    counters: tuple[str, ...] = ()  # as in `Dataset`
