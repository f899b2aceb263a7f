"""Setting up the devices and processes of a job."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from linmc._base.frontend import frontend, option
from linmc._base.messages import listed
from linmc._engine import connect, use_cpu_devices
from linmc._peers import ALONE, Peers


def join_job(n_devices: int | None, coordinator: str | None, size: int, rank: int) -> Peers:
    """The processes of the job. It must come before any other use of JAX."""
    if n_devices is not None and n_devices > 1:
        use_cpu_devices(n_devices)
    if coordinator is None or size == 1:
        return ALONE
    import jax

    peers = Peers(size, rank)
    with frontend().progress(f"Waiting for {size} processes at {coordinator}"), _muted():
        if not jax.distributed.is_initialized():
            connect(coordinator, size, rank)
        # JAX exchanges data only between processes that have equally many devices.
        if len(set(counts := [len(jax.local_devices(other)) for other in range(size)])) > 1:
            raise ValueError(
                f"The processes have {listed(counts, 20)} devices, and each must have the same "
                "number. Set CUDA_VISIBLE_DEVICES, or on CPUs give each the same "
                f"{option('devices')}."
            )
        peers.gather(None)
    return peers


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
