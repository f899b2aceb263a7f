"""The format that models and checkpoints share: safetensors with a version and a checksum."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from linmc._base.atomic import Path
from linmc._base.version import __version__

FORMAT_VERSION = 3

_PICKLE = re.compile(rb"\x80[\2-\5]|\([dl]p\d|c[\w.]+\n|ccopy_reg|c__builti")


class AlteredError(ValueError):
    """The file is well formed, but is not what was written."""


class Contents(NamedTuple):
    version: int
    description: object  # parsed JSON, of which nothing is known until it has been checked
    tensors: dict[str, np.ndarray]


def encode(kind: str, description: object, tensors: Mapping[str, np.ndarray]) -> bytes:
    arrays = {name: np.asarray(array, order="C") for name, array in tensors.items()}
    text = json.dumps(description, allow_nan=False, separators=(",", ":"))
    metadata = {
        "format": f"linmc-{kind}",
        "format_version": str(FORMAT_VERSION),
        "linmc_version": __version__,
        "description": text,
        "checksum": _checksum(text, arrays),
    }
    return safetensors.numpy.save(arrays, metadata)


def read(kind: str, path: Path) -> bytes:
    """The bytes of a file, unless its first few show that it is something else."""
    with open(path, "rb") as file:
        start = file.read(9)
        _check_start(kind, os.fspath(path), start)
        return start + file.read()


def is_foreign(kind: str, path: Path) -> bool:
    """Whether this file exists, and holds something other than one of this kind, whole or not."""
    if not os.path.exists(path):
        return False
    with open(path, "rb") as file:
        start = file.read(24)
        if not _is_safetensors(start[:9]):  # it may be empty, or be damaged in its first bytes
            stump = len(start) in range(4, 9) and not any(start[3:])
            return bool(start) and not stump and b"__metadata__" not in start
        header = start[8:] + file.read(max(int.from_bytes(start[:8], "little") - 16, 0))
    try:
        return json.loads(header).get("__metadata__", {}).get("format") != f"linmc-{kind}"
    except (AttributeError, RecursionError, ValueError):
        return False


def decode(kind: str, name: str, data: bytes) -> Contents:
    """The contents of the file called `name`. Nothing in it is executed."""
    _check_start(kind, name, data[:9])
    end = 8 + int.from_bytes(data[:8], "little")
    _check_length(kind, name, data, end)
    with damage_reported(kind, name):
        header = json.loads(data[8:end])
        metadata = header.pop("__metadata__", None) or {}
        found, version = metadata.get("format"), metadata.get("format_version")
        length = end + max((int(entry["data_offsets"][1]) for entry in header.values()), default=0)
    if found != f"linmc-{kind}":
        ours = found in ("linmc-model", "linmc-checkpoint")
        what = f"a {str(found).replace('-', ' ')}" if ours else "another program's safetensors file"
        raise ValueError(f"{name} is {what}, not a linmc {kind}.")
    if version not in [str(known) for known in range(1, FORMAT_VERSION + 1)]:
        raise ValueError(
            f"{name} has format version {version!s:.20}, and linmc {__version__} reads versions "
            f"1 to {FORMAT_VERSION}. If a later linmc wrote it, upgrade."
        )
    _check_length(kind, name, data, length)
    with damage_reported(kind, name):
        tensors = safetensors.numpy.load(data)
        if metadata["checksum"] == _checksum(metadata["description"], tensors):
            return Contents(int(version), json.loads(metadata["description"]), tensors)
    raise AlteredError(
        f"{name} is damaged, or was changed after it was written: its weights and description "
        "do not match its checksum."
    )


@contextmanager
def damage_reported(kind: str, name: str) -> Iterator[None]:
    """Whatever goes wrong in taking a file apart is the fault of the file."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{name} is a damaged {kind}: it lacks {error}.") from error
    except (
        ArithmeticError,
        AttributeError,
        IndexError,
        RecursionError,
        TypeError,
        ValueError,
        safetensors.SafetensorError,
    ) as error:
        raise ValueError(f"{name} is a damaged {kind}: {error!s:.300}") from error


def _is_safetensors(start: bytes) -> bool:
    """It begins with the length of its header in eight bytes, and then the header."""
    return start[4:] == b"\0\0\0\0{"


def _check_start(kind: str, name: str, start: bytes) -> None:
    if _is_safetensors(start):
        return
    if _PICKLE.match(start):
        raise ValueError(
            f"{name} is a pickle, not a linmc {kind}. A pickle can run code, so it was not loaded."
        )
    if len(start) < 9:
        raise ValueError(f"{name} is {'truncated' if start else 'empty'}, not a linmc {kind}.")
    raise ValueError(f"{name} is not a linmc {kind}.")


def _check_length(kind: str, name: str, data: bytes, needed: int) -> None:
    if len(data) < needed:
        raise ValueError(
            f"{name} is a truncated {kind}: it has {len(data):,} of at least {needed:,} bytes."
        )


def _checksum(description: str, tensors: Mapping[str, np.ndarray]) -> str:
    total = hashlib.sha256(description.encode())
    for name, array in sorted(tensors.items()):
        total.update(f"\n{name} {array.dtype.name} {list(array.shape)}\n".encode())
        total.update(array.reshape(-1).view(np.uint8).data)
    return total.hexdigest()
