"""Writing a file so that it is, at every moment, either the old one or the whole new one."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

from linmc._base.limits import size

Path = str | os.PathLike[str]

STDIN = "-"  # as the name of a data file


def write(path: Path, data: bytes) -> None:
    with _beside(path) as (file, target):
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
        file.close()
        with suppress(OSError):  # there may be no old file
            shutil.copymode(target, file.name)
        os.replace(file.name, target)


def check_writable(path: Path, n_bytes: int = 1) -> None:
    """Raise now the error that writing this many bytes would plainly raise later."""
    with _beside(path) as (file, target):
        file.write(b"\0")
        file.flush()
        if (free := shutil.disk_usage(os.path.dirname(target)).free) < n_bytes:
            reason = f"The file needs {size(n_bytes)}, and the disk has {size(free)} free"
            raise OSError(errno.ENOSPC, reason)


def check_apart(inputs: Sequence[Path], outputs: Sequence[Path]) -> None:
    """Refuse to write over an input, or to one file twice, under whatever names."""
    taken = [os.path.join(path, name) for path in inputs for name in ("X.npy", "y.npy")]
    taken += ["/dev/stdin" if os.fspath(path) == STDIN else os.fspath(path) for path in inputs]
    for path in outputs:
        if any(_are_one(path, other) for other in taken):
            raise ValueError(f"{os.fspath(path)} would be overwritten: give different files.")
        taken.append(os.fspath(path))


def _are_one(path: Path, other: Path) -> bool:
    with suppress(OSError):
        return os.path.samefile(path, other)
    return os.path.realpath(path) == os.path.realpath(other)


@contextmanager
def _beside(path: Path) -> Iterator[tuple[BinaryIO, str]]:
    """A temporary file in the folder of `path`, and `path` with its links followed."""
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".linmc-{secrets.token_hex(8)}.tmp")
    try:
        if os.path.isdir(target):
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        with suppress(FileNotFoundError):
            os.stat(target)  # refuses a name that is too long
            # Renaming would replace a device, a pipe or a read-only file without complaint.
            if not os.path.isfile(target):
                raise OSError(errno.EINVAL, "Not a regular file")
            if not os.access(target, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        with open(temporary, "xb") as file:
            yield file, target
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            os.remove(temporary)
