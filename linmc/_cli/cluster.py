"""Setting up the devices and processes of `linmc train`, and leaving a job that has failed."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import jax
import typer

from linmc._base.messages import listed
from linmc._cli import output
from linmc._cli.failures import failures_reported
from linmc._engine.jax import devices
from linmc._models.peers import ALONE, Peers

_GRACE_SECONDS = 3


@contextmanager
def joined(n_devices: int | None, coordinator: str | None, size: int, rank: int) -> Iterator[Peers]:
    """Yield the processes of the job. It must come before any other use of JAX."""
    if n_devices is not None and n_devices > 1:
        devices.use_cpu_devices(n_devices)
    if coordinator is None or size == 1:
        yield ALONE
        return
    peers = Peers(size, rank)
    try:
        with failures_reported():
            with output.progress(f"Waiting for {size} processes at {coordinator}"), _muted():
                devices.connect(coordinator, size, rank)
                _check_devices(size)
                peers.gather(None)
            yield peers
    except typer.Exit as end:
        # As Python exits, JAX waits for every process, and aborts if one is gone or still at work.
        timer = threading.Timer(_GRACE_SECONDS, os._exit, [end.exit_code])
        timer.daemon = True
        timer.start()
        raise


def _check_devices(size: int) -> None:
    """JAX exchanges data only between processes that have equally many devices."""
    counts = [len(jax.local_devices(rank)) for rank in range(size)]
    if len(set(counts)) > 1:
        raise ValueError(
            f"The processes have {listed(counts, 20)} devices, and each must have the same number. "
            "Set CUDA_VISIBLE_DEVICES, or on CPUs give each the same --devices."
        )


@contextmanager
def _muted() -> Iterator[None]:
    """Discard what native code prints. Gloo greets on standard output, which is for results."""
    saved = os.dup(1)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(saved, 1)
        os.close(saved)
