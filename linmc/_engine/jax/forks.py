"""A forked child has its parent's JAX without the threads, for which it would wait for ever."""

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

_FORKED_WITHOUT_EXEC = 0x40  # PF_FORKNOEXEC, among the flags of /proc/self/stat


def refuse_if_forked() -> None:
    """To be called once JAX has started, here or in a parent."""
    if _owner() != os.getpid():
        raise RuntimeError(
            "JAX would hang in a process that was forked after its parent had used it. "
            "Start processes with multiprocessing's 'spawn' or 'forkserver' method."
        )


@cache
def _owner() -> int | None:
    """The process in which linmc first used JAX; None if JAX had started in another."""
    with suppress(OSError, IndexError, ValueError):  # only Linux tells
        flags = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6])
        if flags & _FORKED_WITHOUT_EXEC and not _has_xla_threads():
            return None
    return os.getpid()


def _has_xla_threads() -> bool:
    for _ in range(100):  # a new thread takes a moment to name itself
        for name in Path("/proc/self/task").glob("*/comm"):
            with suppress(OSError):  # the thread may have ended
                if b"XLA" in name.read_bytes():
                    return True
        time.sleep(0.01)
    return False
