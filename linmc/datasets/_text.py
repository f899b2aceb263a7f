"""A text file, however it was encoded, as UTF-8 with one kind of line end."""

import codecs
import mmap
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice

import numpy as np

from linmc._base import limits
from linmc._base.messages import fault, quoted
from linmc.datasets._content import Content

_WORD = re.compile(r"[^\W\d_]{0,20}[^\x00-\x7f]+[^\W\d_]{0,20}")
_PREAMBLE = re.compile(rb"(?:(?:#[^\n]*+|[ \t\f\v]*+)\n)*+")
_CHUNK = 2**18
_NO_TEXT = "the file is damaged, is not text, or needs its --encoding"


@dataclass(frozen=True)
class Text:
    """The content of a file: valid UTF-8, in which every line ends with a line feed."""

    path: str
    data: bytes | mmap.mmap
    notes: tuple[str, ...] = ()
    encoding: str | None = None  # as it was given or found, if it mattered
    skipped: int = 0  # how many lines of the file came before these

    def __contains__(self, piece: bytes) -> bool:
        return self.data.find(piece, 0) >= 0

    def pieces(self, start: int = 0, size: int = 0) -> Iterator[slice]:
        """From a byte on, the shortest runs of whole lines that are longer than `size`."""
        while start < len(self.data):
            end = self.data.find(b"\n", start + size) + 1 or len(self.data)
            yield slice(start, end)
            start = end

    def blocks(self, size: int, first_line: int = 1) -> Iterator[bytes]:
        """The content from a line on, in blocks of whole lines and of about `size` bytes."""
        start, line = self._first if first_line >= self.first_line else (0, 1)
        for first in islice(self.pieces(start), first_line - line, first_line - line + 1):
            yield from (self.data[piece] for piece in self.pieces(first.start, size))

    def lines(self, first_line: int = 1) -> Iterator[tuple[int, str]]:
        """Each line with its number, without its end."""
        blocks = (block[:-1].decode().split("\n") for block in self.blocks(2**14, first_line))
        return enumerate(chain.from_iterable(blocks), self.skipped + first_line)

    def line_ends(self) -> np.ndarray:
        """Where each line feed is."""
        data, starts = np.frombuffer(self.data, np.uint8), range(0, len(self.data), _CHUNK)
        return np.concatenate([np.flatnonzero(data[at : at + _CHUNK] == 10) + at for at in starts])

    @property
    def first_line(self) -> int:
        """The first that is neither blank nor a comment."""
        return self._first[1]

    @cached_property
    def _first(self) -> tuple[int, int]:
        """The byte at which `first_line` starts, and its number."""
        preamble = found[0] if (found := _PREAMBLE.match(self.data)) else b""
        return len(preamble), 1 + preamble.count(b"\n")

    def head(self) -> list[str]:
        """The start of each of the first lines, from `first_line` on."""
        pieces = islice(self.pieces(self._first[0]), 100)
        return [self.data[piece][:-1][:2000].decode(errors="ignore") for piece in pieces]


def decode(content: Content, encoding: str | None = None, skipped: int = 0) -> Text:
    path, data = content
    notes: tuple[str, ...] = ()
    if encoding or np.frombuffer(data, np.int8).min(initial=1) <= 0:  # ASCII stays as it is
        given, encoding = encoding, encoding or _encoding(path, bytes(data), skipped)
        data = _recode(path, bytes(data), encoding, skipped)
        if not given and not encoding.upper().startswith("UTF-8"):
            word = _WORD.search(decoded := data.decode())
            example = quoted(word[0] if word else decoded[:20])
            read = f"read it as {encoding}, which gives {example}"
            notes = (f"The file is not UTF-8: {read} (--encoding sets another).",)
    if data[-1:] != b"\n" or data.find(b"\r", 0) >= 0:
        data = _with_line_feeds(bytes(data).removesuffix(b"\x1a"))  # DOS ended a file with Ctrl-Z
        data = data if data.endswith(b"\n") else data + b"\n"
    text = Text(path, data, notes, encoding, skipped)
    _check_line_length(text)
    return text


def _encoding(path: str, data: bytes, skipped: int) -> str:
    from chardet import EncodingEra, detect

    era = EncodingEra.MODERN_WEB
    found = detect(data, encoding_era=era, max_bytes=len(data), prefer_superset=True)["encoding"]
    if found is None:
        plain = re.split(rb"[^\x01-\x7f]", data, maxsplit=1)[0]
        raise fault(path, f"{_NO_TEXT}.", skipped and skipped + plain.count(b"\n") + 1)
    return found


def _recode(path: str, data: bytes, encoding: str, skipped: int) -> bytes:
    try:
        data = data.decode(encoding).encode()
    except LookupError:
        raise ValueError(f"--encoding {encoding!r} is not a known text encoding.") from None
    except UnicodeDecodeError as error:
        line = skipped + _with_line_feeds(error.object[: error.start]).count(b"\n") + 1
        message = f"byte {error.object[error.start]:#04x} is not {encoding}."
        raise fault(path, f"{message} If this is text, name its --encoding.", line) from None
    except UnicodeError:  # such as half of a character, which some encodings can spell
        raise fault(path, f"it is not {encoding}. If this is text, name its --encoding.") from None
    if (at := data.find(0)) >= 0:
        raise fault(path, f"a zero byte: {_NO_TEXT}.", skipped + data.count(b"\n", 0, at) + 1)
    # Files that were joined keep a mark at the start of each.
    return data.removeprefix(codecs.BOM_UTF8).replace(b"\n" + codecs.BOM_UTF8, b"\n")


def _with_line_feeds(data: bytes) -> bytes:
    # Python's csv module, in text mode on Windows, ends a line with two returns and a line feed.
    for end in b"\r\n", b"\r\n", b"\r":
        if b"\r" not in data:
            break
        data = data.replace(end, b"\n")
    return data


def _check_line_length(text: Text) -> None:
    data, start = text.data, 0
    while len(data) - start > limits.MAX_LINE:
        end = data.rfind(b"\n", start, start + limits.MAX_LINE + 1)
        if end < 0:
            message = f"the line is longer than the limit of {limits.size(limits.MAX_LINE)}."
            raise fault(text.path, message, text.skipped + data[:start].count(b"\n") + 1)
        start = end + 1
