"""A text file, however it was packed and encoded, as UTF-8 with one kind of line end."""

import bz2
import codecs
import gzip
import io
import lzma
import mmap
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from typing import Any

import numpy as np

from linmc.datasets import _limits as limits
from linmc.datasets._messages import fault

_PACKERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_MARKS = {  # UTF-32 comes first, since its little-endian mark starts like that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_CHUNK = 2**22


@dataclass(frozen=True)
class Text:
    """The content of a file: valid UTF-8, in which every line ends with a line feed."""

    path: str
    data: bytes | mmap.mmap
    notes: tuple[str, ...] = ()

    def __contains__(self, piece: bytes) -> bool:
        return self.data.find(piece, 0) >= 0

    def _pieces(self, start: int = 0, size: int = 0) -> Iterator[slice]:
        """From a byte on, the shortest runs of whole lines that are longer than `size`."""
        while start < len(self.data):
            end = self.data.find(b"\n", start + size) + 1 or len(self.data)
            yield slice(start, end)
            start = end

    def blocks(self, size: int, first_line: int = 1) -> Iterator[memoryview]:
        """The content from a line on, in blocks of whole lines and of about `size` bytes."""
        for first in islice(self._pieces(), first_line - 1, first_line):
            yield from (memoryview(self.data)[piece] for piece in self._pieces(first.start, size))

    def lines(self, first_line: int = 1) -> Iterator[tuple[int, str]]:
        """Each line with its number, without its end."""
        blocks = (str(block[:-1], "utf-8").split("\n") for block in self.blocks(2**14, first_line))
        return enumerate(chain.from_iterable(blocks), first_line)

    def head(self) -> list[str]:
        """The start of each of the first lines, after any blank lines and comments."""
        lines = (self.data[piece] for piece in self._pieces())
        rest = dropwhile(lambda line: line.isspace() or line.startswith(b"#"), lines)
        return [line[:-1][:2000].decode(errors="ignore") for line in islice(rest, 100)]


def unpack(path: str) -> bytes | mmap.mmap:
    """The bytes of a file or pipe, unpacked if they are gzip, bzip2 or xz, whatever the name."""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        _check_size(path, size)
        data = _read_file(file, size) if size and os.path.isfile(path) else _drain(path, file)
    for magic, opener in _PACKERS.items():
        if re.match(magic, data):
            try:
                return _drain(path, opener(io.BytesIO(data)), packed=len(data))
            except (EOFError, OSError, lzma.LZMAError, zlib.error) as error:
                raise fault(path, f"the packed file is damaged or cut short ({error}).") from None
    return data


def _read_file(file: io.BufferedReader, size: int) -> bytes | mmap.mmap:
    """The content: in huge pages if it is `Text` as it stands, and otherwise as `bytes`.

    Filling a `bytes` takes five times as long, most of it in page faults.
    """
    if not _is_plain(file.peek()):
        return file.read()
    pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
    with suppress(AttributeError, OSError):  # only Linux has them
        pages.madvise(mmap.MADV_HUGEPAGE)
    n_read = file.readinto(pages)
    return pages if pages[-1:] == b"\n" and _is_plain(pages) else pages[:n_read]


def _is_plain(data: bytes | mmap.mmap) -> bool:
    """Whether this is ASCII, without zero bytes and carriage returns."""
    return np.frombuffer(data, dtype=np.int8).min(initial=1) > 0 and data.find(b"\r", 0) < 0


def _drain(path: str, stream: Any, packed: int = 0) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        content.write(chunk)
        _check_size(path, content.tell())
        most = max(limits.EXPANSION_APPLIES_FROM, limits.MAX_EXPANSION * packed)
        if packed and content.tell() > most:
            raise fault(
                path,
                f"its {packed:,} bytes unpack to more than {limits.size(most)}, and the limit is "
                f"{limits.MAX_EXPANSION} times the packed size. If that is right, unpack it first.",
            )
    return content.getvalue()


def _check_size(path: str, n_bytes: int) -> None:
    if n_bytes > limits.MAX_UNPACKED:
        raise fault(
            path,
            f"it holds {limits.size(n_bytes)} or more, and the limit is "
            f"{limits.size(limits.MAX_UNPACKED)}. Use a folder with X.npy and y.npy.",
        )
    limits.require_memory(2 * n_bytes, f"{path}: reading it")  # the content, and its numbers


def decode(path: str, data: bytes | mmap.mmap, encoding: str | None = None) -> Text:
    """Turn what `unpack` gives into `Text`."""
    as_it_stands = isinstance(data, mmap.mmap) and not encoding
    text = Text(path, data) if as_it_stands else _normalised(path, bytes(data), encoding)
    _check_line_length(text)
    return text


def _normalised(path: str, data: bytes, encoding: str | None) -> Text:
    notes: tuple[str, ...] = ()
    encoding = encoding or _declared_encoding(data)
    plain = not encoding and data.isascii()
    if encoding:
        data = _recode(path, data, encoding)
    elif not plain:
        try:
            data.decode()
        except UnicodeDecodeError as error:
            _refuse_binary(path, data)
            if not data[: error.start].isascii():
                raise _undecodable(path, error, "UTF-8, though the text before it is") from None
            data = _recode(path, data, "windows-1252")
            notes = ("The file is not UTF-8: read it as Windows-1252 (--encoding sets another).",)
    _refuse_binary(path, data)
    if not plain:  # files that were joined keep a mark at the start of each
        data = data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")
    data = _with_line_feeds(data.removesuffix(b"\x1a"))  # DOS ended a file with Ctrl-Z
    return Text(path, data if data.endswith(b"\n") else data + b"\n", notes)


def _declared_encoding(data: bytes) -> str | None:
    """The encoding that a byte-order mark shows, or the zero bytes of UTF-16 without one."""
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[0:4096:2], data[1:4096:2]
    for high, low, encoding in (odd, even, "utf-16-le"), (even, odd, "utf-16-be"):
        if high.count(0) > len(high) / 2 and low.count(0) <= len(low) / 20:
            return encoding
    return None


def _recode(path: str, data: bytes, encoding: str) -> bytes:
    try:
        return data.decode(encoding).encode()
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is not a known text encoding.") from None
    except UnicodeDecodeError as error:
        raise _undecodable(path, error, encoding) from None


def _undecodable(path: str, error: UnicodeDecodeError, encoding: str) -> ValueError:
    line = _with_line_feeds(error.object[: error.start]).count(b"\n") + 1
    byte = error.object[error.start]
    return fault(path, f"byte {byte:#04x} is not {encoding}. Name the right --encoding.", line)


def _refuse_binary(path: str, data: bytes) -> None:
    if (at := data.find(0)) >= 0:
        raise fault(
            path,
            "a zero byte: the file is not text, or is damaged. If it is text, name its --encoding.",
            data.count(b"\n", 0, at) + 1,
        )


def _with_line_feeds(data: bytes) -> bytes:
    # Python's csv module, in text mode on Windows, ends a line with two returns and a line feed.
    for end in b"\r\n", b"\r\n", b"\r":
        if b"\r" in data:
            data = data.replace(end, b"\n")
    return data


def _check_line_length(text: Text) -> None:
    data, start = text.data, 0
    while len(data) - start > limits.MAX_LINE:
        end = data.rfind(b"\n", start, start + limits.MAX_LINE + 1)
        if end < 0:
            message = f"the line is longer than the limit of {limits.size(limits.MAX_LINE)}."
            raise fault(text.path, message, data[:start].count(b"\n") + 1)
        start = end + 1
