"""The examples that prove data not separable, at their places in the user's files."""

from collections.abc import Iterator, Mapping

import numpy as np

from linmc._base.frontend import option
from linmc._base.messages import listed
from linmc._base.results import Result, Section
from linmc._peers import Peers, own_rows
from linmc._solvers import NotSeparableError
from linmc.datasets import Dataset

_SHOWN = 200


class Witness(Result):
    def __init__(self, rows: np.ndarray, data: Dataset, name: str, peers: Peers) -> None:
        self._rows = np.sort(rows)
        own = own_rows(self._rows, peers.gather(data.n_examples), peers.rank)
        lines = None if data.lines is None else data.lines[own].tolist()
        self._shares = peers.gather((name, own.tolist(), lines))

    def _facts(self) -> Mapping[str, object]:
        places = [lines for _, _, lines in self._shares]
        lines = None if None in places else [line for part in places for line in part or ()]
        return {"separable": False, "witness": self._rows, "witness_lines": lines}

    def _sections(self) -> Iterator[Section]:
        n = len(self._rows)
        examples = "this example" if n == 1 else f"these {n:,} examples"
        found = [f"The data are not separable. No weights are right on {examples} together:"]
        for name, numbers, lines in self._shares:
            if numbers:
                kind = "rows, from 0," if lines is None else "line" if len(lines) == 1 else "lines"
                found.append(f"  {name}: {kind} {listed(lines or numbers, _SHOWN)}")
        remedy = f"allow errors with {option('C')} in place of {option('hard', True)}"
        yield [*found, f"Correct their labels, or {remedy}."]


class WitnessedError(NotSeparableError):
    """The same error, with a report for the command to print."""

    def __init__(self, witness: np.ndarray, report: Witness) -> None:
        super().__init__(witness)
        self.args, self.report = (witness, report), report
