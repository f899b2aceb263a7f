"""What the reader of each format hands to `read`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from linmc.datasets._features import Features
from linmc.datasets._labels import Written


@dataclass(frozen=True)
class Parsed:
    """The rows of a file, with labels not yet checked and sequences not yet cut apart."""

    X: Any
    labels: Written | None
    features: Features
    lines: np.ndarray | None = None  # of each row
    starts: np.ndarray | None = None  # the first row of each sequence
    label_column: int | str = 0  # for messages
    notes: list[str] = field(default_factory=list)
