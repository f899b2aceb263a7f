"""A sample that is spread over files and processes. A process on its own needs no JAX for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from linmc._base.labelled import Labelled, join
from linmc._engine import Processes

T = TypeVar("T")


@dataclass(frozen=True)
class Peers:
    """The processes of a job. Every one must make the same calls in the same order."""

    size: int = 1
    rank: int = 0

    @property
    def leads(self) -> bool:
        """Whether this is the process that writes files."""
        return self.rank == 0

    def gather(self, value: T) -> list[T]:
        """Each process's value, which must be plain JSON data."""
        return [value] if self.size == 1 else Processes(self.size, self.rank).exchange(value)

    def join(self, values: np.ndarray) -> np.ndarray:
        """Each process's vector, one after another."""
        return values if self.size == 1 else Processes(self.size, self.rank).join(values)[0]

    def attempt(self, step: Callable[[], T]) -> T:
        """Run a step that may fail on some processes only. Then all fail, and say why."""
        try:
            result = step()
        except (ValueError, OSError, MemoryError) as error:
            self.gather(f"Process {self.rank} failed: {error}")
            raise
        for failure in filter(None, self.gather("")):
            raise ValueError(failure)
        return result


ALONE = Peers()


@dataclass(frozen=True)
class Shares:
    """The parts of one sample: in training one for each process, and in an audit for each file."""

    parts: Sequence[Labelled]
    peers: Peers = ALONE

    def each(self, values: Callable[[Labelled], np.ndarray]) -> np.ndarray:
        """A vector about each part, joined into one about the whole sample."""
        return self.peers.join(np.concatenate([values(part) for part in self.parts]))

    def take(self, rows: np.ndarray) -> Labelled:
        """These examples of the whole sample, which must all be in this process."""
        sizes = [len(part) for part in self.parts]
        return join([part.take(own_rows(rows, sizes, i)) for i, part in enumerate(self.parts)])


def own_rows(rows: np.ndarray, sizes: Sequence[int], share: int) -> np.ndarray:
    """Those of these rows of the whole sample that lie in one share, numbered within it."""
    rows = np.asarray(rows) - sum(sizes[:share])
    return rows[(rows >= 0) & (rows < sizes[share])]
