"""The sizes beyond which a file is refused."""

import os
from contextlib import suppress
from pathlib import Path

MAX_LINE = 2**28  # bytes
MAX_UNPACKED = 2**36  # bytes
MAX_LABELS = 1_000_000  # distinct spellings
MAX_LABEL_LENGTH = 1_000  # characters
MAX_INDEX = 2**64 - 1

# Data shrink by a factor of 3 to 100; only a file made of one repeated line does far better.
MAX_EXPANSION = 500
EXPANSION_APPLIES_FROM = 2**28  # bytes, unpacked


def size(n_bytes: float) -> str:
    """A number of bytes, for a message."""
    return f"{n_bytes / 2**30:,.1f} GiB" if n_bytes >= 2**30 else f"{n_bytes / 2**20:,.1f} MiB"


def memory() -> float:
    """The bytes of memory that the machine, container and ulimit allow; infinite if unknown."""
    try:
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, OSError, ValueError):
        return float("inf")
    import resource  # which exists wherever sysconf does

    limits = [total, resource.getrlimit(resource.RLIMIT_AS)[0]]
    with suppress(OSError, ValueError):
        limits.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(limit for limit in limits if limit > 0)


def require_memory(n_bytes: int, what: str) -> None:
    """Refuse `what` if it plainly cannot fit."""
    if n_bytes > memory():
        raise ValueError(
            f"{what} needs at least {size(n_bytes)} of memory, and this machine has "
            f"{size(memory())}. Split the data, or store them as a folder with X.npy and y.npy, "
            "which is read in chunks."
        )
