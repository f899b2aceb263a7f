"""Compressed tensors: of numbers, and of the vocabularies, for which a header has no room."""

import json
import zlib

import numpy as np

from linmc._base.limits import EXPANSION_APPLIES_FROM, MAX_EXPANSION

Json = dict[str, object]

_VOCABULARIES = "vocabulary", "schema.vocabulary", "encoder.categories", "encoder.ngrams"


def packed(numbers: np.ndarray, dtype: str) -> np.ndarray:
    """The first byte of every number, then the second, and so on: most of those vary little."""
    planes = numbers.astype(dtype).view(np.uint8).reshape(-1, np.dtype(dtype).itemsize).T
    stream = zlib.compressobj(strategy=zlib.Z_RLE)
    parts = [stream.compress(plane.tobytes()) + stream.flush(zlib.Z_BLOCK) for plane in planes]
    return np.frombuffer(b"".join([*parts, stream.flush()]), np.uint8)


def unpacked(tensor: np.ndarray, dtype: str) -> np.ndarray:
    planes = np.frombuffer(_inflated(tensor), np.uint8).reshape(np.dtype(dtype).itemsize, -1)
    return np.stack(list(planes), axis=1).view(dtype)[:, 0]


def take_vocabularies(description: Json) -> np.ndarray | None:
    """Move them out of the description."""
    taken = {}
    for path in _VOCABULARIES:
        parent, key = _place(description, path)
        if parent.get(key):
            taken[path] = parent.pop(key)
    text = json.dumps(taken, separators=(",", ":"))
    return np.frombuffer(zlib.compress(text.encode()), np.uint8) if taken else None


def restore_vocabularies(description: Json, tensor: np.ndarray) -> None:
    taken = json.loads(_inflated(tensor))
    for path in taken.keys() & _VOCABULARIES:
        parent, key = _place(description, path)
        parent[key] = taken[path]


def _place(description: Json, path: str) -> tuple[Json, str]:
    outer, _, key = path.rpartition(".")
    parent = description.get(outer) if outer else description
    return parent if isinstance(parent, dict) else {}, key


def _inflated(tensor: np.ndarray) -> bytes:
    stream, most = zlib.decompressobj(), max(EXPANSION_APPLIES_FROM, MAX_EXPANSION * tensor.nbytes)
    try:
        data = stream.decompress(tensor.tobytes(), most)
    except zlib.error as error:
        raise ValueError(f"a tensor cannot be unpacked: {error}") from None
    if not stream.eof:
        raise ValueError("a packed tensor is cut short, or is far too large.")
    return data
