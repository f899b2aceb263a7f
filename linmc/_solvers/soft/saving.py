"""A dual point as plain arrays, for warm starts and checkpoints.

They list the rivals that have mass, with rows numbered through the whole job. So they depend
neither on the engine, nor on how the sample is split. The best weights go with them, unless
they are the many weights of sparse rows: the dual point's own then serve, and a state is small.
"""

import numpy as np

from linmc._base.sequences import offsets
from linmc._engine import Examples, Multipliers, Packed, Processes, spans
from linmc._solvers.records import State

_MOST_WEIGHTS = 2**18


def saves_weights(examples: Examples) -> bool:
    return not (examples.sparse and examples.starts is None and examples.psi.dim > _MOST_WEIGHTS)


class SampleSizes:
    """The sizes of a job's sample, and this process's place in it."""

    def __init__(self, examples: Examples, processes: Processes) -> None:
        self.examples, self.processes = examples, processes
        shares, flat = processes.stack(len(examples)), examples.starts is None
        self.n_examples, self.first_row = int(shares.sum()), int(shares[: processes.rank].sum())
        sizes = [self.n_examples, examples.psi.dim, examples.n_labels if flat else 0]
        self.described = {"sizes": np.array(sizes)}
        self.has_weights = saves_weights(examples)
        if not flat:
            [self.described["lengths"]] = processes.join(examples.lengths)

    def write(self, own: Multipliers, w: Packed) -> State:
        joined = self.processes.join(own.rows + self.first_row, own.masses, own.rivals)
        arrays = dict(zip(Multipliers._fields, joined, strict=True))
        if self.has_weights:
            arrays["weights"] = w.to_map(self.examples).dense
        return arrays | self.described

    def read(self, saved: State) -> tuple[Multipliers, np.ndarray | None]:
        """This process's multipliers, and any weights. A state of another sample gives none."""
        examples = self.examples
        if not all(np.array_equal(saved.get(name, ()), v) for name, v in self.described.items()):
            nothing = Multipliers(np.zeros(0, int), np.zeros(0), np.zeros(0, np.int32))
            return nothing, None
        rows, masses, rivals = (saved[name] for name in Multipliers._fields)
        lengths = saved["lengths"][rows] if "lengths" in saved else np.ones_like(rows)
        valid = (rivals >= 0) & (rivals < examples.n_labels)  # compiled loops trust them
        if not (valid.all() and len(rivals) == lengths.sum() and (masses >= 0).all()):
            raise ValueError("The saved progress is damaged: its multipliers are out of range.")
        rows = rows - self.first_row
        own = np.flatnonzero((rows >= 0) & (rows < len(examples)))
        own = own[np.argsort(rows[own], kind="stable")]
        positions = spans(offsets(lengths)[own], lengths[own])
        multipliers = Multipliers(rows[own], masses[own].astype(float), rivals[positions])
        has_weights = self.has_weights and "weights" in saved
        return multipliers, examples.weights(saved["weights"]) if has_weights else None
