"""The bytes of a file, however it was packed, within the limits on size."""

import io
import mmap
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, NamedTuple, cast

from linmc._base import limits
from linmc._base.atomic import STDIN
from linmc._base.messages import fault

PACKED = re.compile(rb"\x1f\x8b|BZh[1-9](1AY&SY|\x17rE8P)|\xfd7zXZ\x00")
_CHUNK = 2**18
_MAPPED_FROM = 2**24  # bytes: a copy of a large file costs about as much as parsing it


class Content(NamedTuple):
    path: str
    data: bytes | mmap.mmap


def name_of(path: str) -> str:
    """What messages call a file."""
    return "standard input" if path == STDIN else path


def is_folder(path: str) -> bool:
    return path != STDIN and os.path.isdir(path)


def _is_on_disk(path: str) -> bool:
    return path != STDIN and os.path.isfile(path) and os.path.getsize(path) > 0


def arriving(path: str) -> Iterator[bytes]:
    """The bytes of a pipe as they come, or those of a file, unpacked, some at a time."""
    if path == STDIN:
        if sys.stdin is not None:  # it may have been closed
            yield from iter(partial(cast(io.BufferedReader, sys.stdin.buffer).read1, _CHUNK), b"")
        return
    with open(path, "rb") as file:
        if _is_on_disk(path) and PACKED.match(file.peek()):
            yield from _unpacked(path, file)
        else:
            yield from iter(partial(file.read1, _CHUNK), b"")


def unpack(path: str, begun: Iterable[bytes] | None = None) -> Content:
    """The bytes of a file or pipe, unpacked whatever its name.

    A pipe cannot be opened again, so if reading has `begun`, that gives all of its bytes.
    """
    name = name_of(path)
    data: bytes | mmap.mmap
    if _is_on_disk(path):
        with open(path, "rb") as file:
            size = file.seek(0, os.SEEK_END)
            check_unpacked(name, size, size)
            file.seek(0)
            large = size >= _MAPPED_FROM
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if large else file.read()
    else:
        data = _drain(name, begun or arriving(path))
    if not PACKED.match(data):
        return Content(name, data)
    packed = io.BytesIO(data)
    return Content(name, _drain(name, _unpacked(name, packed), packed))


def _unpacked(path: str, packed: IO[bytes]) -> Iterator[bytes]:
    from xopen import xopen

    try:
        yield from iter(partial(xopen(packed, "rb", threads=0).read, _CHUNK), b"")
    except (ValueError, MemoryError):
        raise
    except Exception as error:  # each library has its own kinds
        raise fault(path, f"the packed file is damaged or cut short ({error}).") from None


def _drain(path: str, chunks: Iterable[bytes], packed: IO[bytes] | None = None) -> bytes:
    content = io.BytesIO()
    for chunk in chunks:
        content.write(chunk)
        check_unpacked(path, content.tell(), (packed or content).tell())
    return content.getvalue()


def check_unpacked(path: str, n_bytes: int, n_packed: int) -> None:
    """Refuse a file if so many of its bytes unpack to more than the limits allow."""
    if n_bytes > max(limits.EXPANSION_APPLIES_FROM, limits.MAX_EXPANSION * n_packed):
        raise fault(
            path,
            f"{n_packed:,} of its bytes unpack to {limits.size(n_bytes)}, and the limit is "
            f"{limits.MAX_EXPANSION} times the packed size. If that is right, store the data "
            "unpacked, as text or arrays.",
        )
    if n_bytes > limits.MAX_UNPACKED:
        raise fault(
            path,
            f"it holds {limits.size(n_bytes)} or more, and the limit is "
            f"{limits.size(limits.MAX_UNPACKED)}. Use a folder with X.npy and y.npy.",
        )
    limits.require_memory(2 * n_bytes, f"{path}: reading it")  # the content, and its numbers


@contextmanager
def as_damage(path: str, format: str) -> Iterator[None]:
    """Libraries meet a damaged file with a dozen kinds of exception."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except MemoryError:
        raise
    except Exception as error:
        reason = ascii(str(error).strip().partition("\n")[0][:200])[1:-1]
        raise fault(path, f"not {format}, or damaged or cut short ({reason}).") from None
