"""The check of a user's decoder before learning: a large bonus must bring each true label back."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from .examples import StructuredExamples
from .structured import checks

Favouring: TypeAlias = Callable[
    [StructuredExamples, list[int], np.ndarray, float], list[np.ndarray]
]
"""The decoder's answers for these rows and weights, when each true label earns this bonus."""

_FAINT = 1e-20  # weights so small that a bonus of 1 is a large one, whatever the features


def favouring_in_numpy(
    examples: StructuredExamples, rows: list[int], w: np.ndarray, amount: float
) -> list[np.ndarray]:
    every = map(examples.rivals, rows)
    return [rivals.decode(w, 0, np.full(len(rivals.y), -amount)) for rivals in every]


def check_bonus(examples: StructuredExamples, favouring: Favouring = favouring_in_numpy) -> None:
    if not examples.has_labels:
        return
    w = checks.read_only(_FAINT * np.random.default_rng(0).normal(size=examples.psi.dim))
    rows = list(range(len(examples)))
    for row, answer in zip(rows, favouring(examples, rows, w, 1.0), strict=True):
        y = examples.label(row)
        if (answer != y).any():
            [other] = favouring(examples, [row], w, -1.0)
            mistake = checks.ignores_bonus if (other == answer).all() else checks.unreachable
            raise mistake(examples.psi, y, answer, row)
