"""What happens between the passes of `linmc train`: progress, checkpoints and stopping."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from linmc._cli import output
from linmc._models.checkpoint import Checkpoint
from linmc._models.peers import Peers
from linmc._solvers.records import Progress


class Stopped(KeyboardInterrupt):
    """Ctrl-C or SIGTERM."""

    def __init__(self, number: int) -> None:
        self.signal = number


@contextmanager
def supervised(checkpoint: Checkpoint | None, peers: Peers) -> Iterator[Callable[[Progress], None]]:
    """Yield the learner's `report`.

    With a checkpoint, a signal lets the pass end and be saved. A second one stops at once.
    """
    received = 0

    def on_signal(number: int, _frame: FrameType | None) -> None:
        nonlocal received
        if checkpoint is None or received:
            raise Stopped(number)
        received = number

    def report(progress: Progress) -> None:
        update(f"pass {progress.n_iter:,}, {progress.summary}")
        if checkpoint is None:
            return
        # Saving takes every process, so one's clock or signal counts for all.
        due, stop = map(max, zip(*peers.gather([checkpoint.is_due(), received]), strict=True))
        if due or stop:
            checkpoint.save(progress.state)
        if stop:
            output.note(f"Saved {checkpoint.path}. Run the same command to go on.")
            raise Stopped(stop)

    on_main_thread = threading.current_thread() is threading.main_thread()
    signals = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    previous = {number: signal.signal(number, on_signal) for number in signals}
    try:
        with output.progress("Training") as update:
            yield report
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
