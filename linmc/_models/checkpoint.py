"""Saving a run's progress, and going on from it."""

import base64
import math
import os
import time
from collections.abc import Callable

from linmc._base import atomic
from linmc._models import container
from linmc._models.labelled import Labelled
from linmc._models.model_file import describe_options, read_options
from linmc._models.options import Options
from linmc._models.peers import Peers
from linmc._solvers.records import State


class Checkpoint:
    """The progress of one run, in one file. Only the leading process touches the file."""

    def __init__(
        self, path: atomic.Path, interval: float, sample: Labelled, options: Options, peers: Peers
    ) -> None:
        self.path = os.fspath(path)
        self.trials: list[float] = []  # of the choice among several C
        self._interval, self._saved, self._peers = interval, -math.inf, peers
        self._digests = peers.gather(sample.digest)
        self._options = describe_options(options)

    def load(self) -> State | None:
        """The state to go on from, or None if there is no file yet."""
        peers = self._peers
        data = peers.attempt(self._read)
        if peers.size > 1:
            data = base64.b64decode(peers.gather(base64.b64encode(data).decode())[0])
        if not data:
            return None
        found, state = container.decode("checkpoint", self.path, data)
        with container.damage_reported("checkpoint", self.path):
            theirs = describe_options(read_options({"max_iter": 1} | found["options"]))
            # A run that ran out of passes may be given more, and any engine can go on from it.
            theirs |= {name: self._options[name] for name in ("max_iter", "backend")}
            others = [name for name, ours in self._options.items() if theirs[name] != ours]
            same_data = found["digests"] == self._digests
            self.trials[:] = map(float, found["trials"])
        if others or not same_data:
            cause = f"with other options ({', '.join(others)})" if others else "from other data"
            raise ValueError(
                f"The checkpoint {self.path} was made {cause}. Delete it to start again, or "
                "choose another path."
            )
        return state

    def is_due(self) -> bool:
        return time.monotonic() - self._saved >= self._interval

    def save(self, state: Callable[[], State]) -> None:
        description = {"options": self._options, "digests": self._digests, "trials": self.trials}
        tensors = state()

        def write() -> None:
            if self._peers.leads:
                atomic.write(self.path, container.encode("checkpoint", description, tensors))

        self._peers.attempt(write)
        self._saved = time.monotonic()

    def _read(self) -> bytes:
        if self._peers.leads and os.path.exists(self.path):
            return container.read("checkpoint", self.path)
        return b""
