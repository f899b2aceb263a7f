"""What happens between passes: progress, saving a run, stopping it, and going on from there."""

import base64
import math
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from msgspec import Struct, convert, to_builtins
from msgspec.structs import replace as changed

from linmc._base import atomic
from linmc._base.frontend import Stopped, frontend, handling, option
from linmc._learners import Options
from linmc._model import container, describe_options, read_options
from linmc._peers import Peers
from linmc._solvers import Job, Progress, State
from linmc._training.encoding import Encoded
from linmc._training.validation import Comparison


class _Progress(Struct, frozen=True):
    """Formats 1 and 2 also have the `trials` of another search, which are of no use."""

    options: dict[str, object]
    digests: list[str]
    comparisons: list[Comparison] = []  # that the search has made
    plain_seed: bool = True  # as in `ReservePlan`. Formats 1 and 2 do not say so


class Checkpoint:
    """The progress of one run, in one file. Only the leading process touches the file."""

    def __init__(self, path: atomic.Path, interval: float, peers: Peers) -> None:
        self.path, self.peers = os.fspath(path), peers
        self._interval, self._saved = interval, -math.inf
        self._found: _Progress | None = None
        self._state: State | None = None
        data = peers.attempt(self._read)
        if peers.size > 1:
            data = base64.b64decode(peers.gather(base64.b64encode(data).decode())[0])
        if data:
            _, description, self._state = container.decode("checkpoint", self.path, data)
            with container.damage_reported("checkpoint", self.path):
                found = convert(description, _Progress)
                options = describe_options(read_options(found.options))
            self._found = changed(found, options=options)

    @property
    def plain_seed(self) -> bool:
        """Whether the run began in a release whose seeds drew other reserves."""
        return bool(self._found and self._found.plain_seed)

    def open(self, encoded: Encoded, options: Options) -> tuple[State | None, list[Comparison]]:
        """The state of the last fit, if that has begun; and the comparisons, to be added to."""
        ours, found = describe_options(options), self._found
        digests = self.peers.gather(encoded.digest())
        if encoded.encoder and encoded.encoder.embedding:
            digests = [*digests, encoded.encoder.embedding.digest]
        self._now = _Progress(ours, digests, found.comparisons if found else [], self.plain_seed)
        if found:
            # A run that ran out of passes may be given more, and any engine can go on from it.
            # The shrinking comes after all that is saved.
            names = ours.keys() - {"max_iter", "backend", "exact", "max_size"}
            others = [name for name in ours if name in names and found.options[name] != ours[name]]
            if others or found.digests != digests:
                raise self._refusal(others)
            frontend().note(f"Going on from {self.path}.")
        return self._state, self._now.comparisons

    def is_due(self) -> bool:
        return time.monotonic() - self._saved >= self._interval

    def save(self, state: State) -> None:
        def write() -> None:
            if self.peers.leads:
                atomic.write(
                    self.path, container.encode("checkpoint", to_builtins(self._now), state)
                )

        self.peers.attempt(write)
        self._saved = time.monotonic()

    def _refusal(self, others: list[str]) -> ValueError:
        cause = f"with other options ({', '.join(others)})" if others else "from other data"
        advice = "Delete it to start again, or choose another path."
        if self.plain_seed:
            advice += (
                f" It is from linmc 0.1, whose defaults were {option('reserve', 0)} "
                f"{option('C', 1)} {option('plain', True)} {option('independent', True)}."
            )
        return ValueError(f"The checkpoint {self.path} was made {cause}. {advice}")

    def _read(self) -> bytes:
        if not self.peers.leads:
            return b""
        atomic.check_writable(self.path)
        return container.read("checkpoint", self.path) if os.path.exists(self.path) else b""


def resumed(
    job: Job, checkpoint: Checkpoint | None, encoded: Encoded, options: Options
) -> tuple[Job, list[Comparison]]:
    """The job that goes on from the checkpoint, and the comparisons that are done."""
    state, comparisons = checkpoint.open(encoded, options) if checkpoint else (None, [])
    return replace(job, start=state, resume=True) if state else job, comparisons


@contextmanager
def supervised(
    job: Job, checkpoint: Checkpoint | None
) -> Iterator[tuple[Job, Callable[[State], None]]]:
    """Yield the job to run, and a function that saves the last state.

    With a checkpoint, a signal lets the pass end and be saved. A second one stops at once.
    """
    received = 0

    def on_signal(number: int) -> None:
        nonlocal received
        if received:
            raise Stopped(number)
        received = number

    def report(progress: Progress) -> None:
        update(f"pass {progress.n_iter:,}, {progress.summary}")
        if job.report:
            job.report(progress)
        if checkpoint is None:
            return
        # Saving takes every process, so one's clock or signal counts for all.
        votes = checkpoint.peers.gather([checkpoint.is_due(), received])
        due, stop = map(max, zip(*votes, strict=True))
        if due or stop:
            checkpoint.save(progress.state())
        if stop:
            frontend().note(f"Saved {checkpoint.path}. Run the same command to go on.")
            raise Stopped(stop)

    signals = (signal.SIGINT, signal.SIGTERM) if checkpoint else ()
    with handling(on_signal, *signals), frontend().progress("Training") as update:
        save = checkpoint.save if checkpoint else lambda _: None
        yield replace(job, report=report), save
