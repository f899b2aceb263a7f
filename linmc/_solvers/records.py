"""What passes between a learner and its caller."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from linmc._engine import Weights

State = Mapping[str, np.ndarray]
"""All that a learner needs to go on. Row numbers are global, so any split of the data will do."""


@dataclass(frozen=True)
class Progress:
    """A learner's report at the end of a pass."""

    n_iter: int
    summary: str  # for people, such as "gap 0.4%, 312 kept"
    state: Callable[[], State]  # valid during the report; every process of a job must call it


@dataclass(frozen=True)
class Job:
    """How to run a learner, as opposed to what it solves."""

    n_devices: int | None = None  # None: every GPU, or the CPU
    across_processes: bool = False  # X and y are this process's share of the sample
    start: State | None = None  # from an earlier run on the same sample, with any C
    resume: bool = False  # count on from the passes that `start` has made
    report: Callable[[Progress], None] | None = None
    backend: str = "auto"  # or "jax" or "numba"
    memory: float | None = None  # bytes, beyond which a mapped X is streamed; None: ¼ of all


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a learner found. Row numbers count through all processes' shares."""

    weights: Weights
    kept: np.ndarray  # sorted and distinct
    converged: bool
    n_examples: int
    n_errors: int  # training examples whose label does not lead strictly
    objective: float | None = None  # not the perceptron's, like the gap, which is absolute
    gap: float | None = None
    mistakes: np.ndarray | None = None  # the perceptron's only
    stalled: bool = False  # it stopped short of `max_iter`, as more passes could not help


@dataclass(frozen=True, kw_only=True)
class Fit(Outcome):
    """An outcome, and the run that led to it."""

    n_iter: int
    device: str  # for reports, such as "2 × NVIDIA H100"
    backend: str  # the engine that ran
    state: State = field(default_factory=dict, repr=False)


class NotSeparableError(ValueError):
    """No weights get every example right.

    `witness` holds the row numbers of at most d + 1 examples that already prove it.
    """

    def __init__(self, witness: np.ndarray) -> None:
        super().__init__(witness)
        self.witness = witness

    def __str__(self) -> str:
        rows = ", ".join(map(str, self.witness[:12])) + (", …" if len(self.witness) > 12 else "")
        return (
            f"the data are not separable: no weights are right on all {len(self.witness)} "
            f"examples of the witness (rows {rows}). Use a finite C."
        )


class PrecisionError(ValueError):
    """float64 has too few digits to find the hard margin, or to prove that there is none.

    `column` is the column of X with the largest values, if the map has columns.
    """

    def __init__(self, column: int | None = None, size: float = 0.0) -> None:
        super().__init__(column, size)
        self.column, self.size = column, size

    def __str__(self) -> str:
        cause = "precision is lost: the margin is too small for float64"
        if self.column is not None:
            cause += f" beside column {self.column}, whose values reach {self.size:.2g}"
        return f"{cause}. Centre the features, and scale them to similar sizes."
