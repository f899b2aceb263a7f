"""The bytes of a file, however it was packed, within the limits on size."""

import io
import mmap
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from linmc._base import limits
from linmc._base.messages import fault

_PACKED = re.compile(rb"\x1f\x8b|BZh[1-9](1AY&SY|\x17rE8P)|\xfd7zXZ\x00")
_CHUNK = 2**18
_MAPPED_FROM = 2**24  # bytes: a copy of a large file costs about as much as parsing it


class Content(NamedTuple):
    path: str
    data: bytes | mmap.mmap
    on_disk: bool  # whether the file holds these very bytes


def unpack(path: str) -> Content:
    """The bytes of a file or pipe, unpacked whatever its name."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        check_unpacked(path, size, size)
        on_disk = size > 0 and os.path.isfile(path)
        data: bytes | mmap.mmap
        if on_disk and size >= _MAPPED_FROM:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        else:
            data = file.read() if on_disk else _drain(path, file)
    if not _PACKED.match(data):
        return Content(path, data, on_disk)
    from xopen import xopen

    packed = io.BytesIO(data)
    try:
        return Content(path, _drain(path, xopen(packed, "rb", threads=0), packed), False)
    except (ValueError, MemoryError):
        raise
    except Exception as error:  # each library has its own kinds
        raise fault(path, f"the packed file is damaged or cut short ({error}).") from None


def _drain(path: str, stream: IO[bytes], packed: IO[bytes] | None = None) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK):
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
