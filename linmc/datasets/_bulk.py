"""The quick way to read a regular table: pandas, on blocks of lines, in a few threads."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from linmc.datasets._labels import Written
from linmc.datasets._layout import Layout
from linmc.datasets._limits import require_memory
from linmc.datasets._numbers import parse_in_bulk
from linmc.datasets._text import Text

_BLOCK = 2**22  # bytes, or more for a wide table: pandas pays for each column of each block
_BLOCK_PER_COLUMN = 2**13
_THREADS = 4


class Body(NamedTuple):
    X: np.ndarray
    labels: Written | None
    lines: np.ndarray
    notes: list[str]


def read_in_bulk(
    text: Text, layout: Layout, features: list[int], label: int | None, decimal: str
) -> Body | None:
    """The table, if each line is empty or a full row of plain numbers. Otherwise None."""
    if not layout.delimiter.isascii() or layout.delimiter == decimal:
        return None
    size = max(_BLOCK, _BLOCK_PER_COLUMN * layout.width)
    blocks = [block for block in text.blocks(size, layout.first_line) if len(block.filled)]
    lines = np.concatenate([block.filled for block in blocks])
    n_cells = len(lines) * len(features)
    if n_cells > len(text.data):  # rows are short, and X would be far too large
        return None
    require_memory(len(text.data) + 8 * n_cells, f"{text.path}: a table of {n_cells:,} numbers")
    X = np.empty((len(lines), len(features)))
    shares = np.split(X, np.cumsum([len(block.filled) for block in blocks[:-1]]))

    reader = _BlockReader(text, layout, features, label, decimal)
    parts = []
    pool = ThreadPoolExecutor(min(_THREADS, os.cpu_count() or 1))
    try:
        for part in pool.map(reader.fill, shares, (block.content for block in blocks)):
            if part is None:
                return None
            parts.append(part)
    finally:
        pool.shutdown(cancel_futures=True)
    labels = None if label is None else Written.join(parts).respelt(str.strip)
    return Body(X, labels, lines, [])


class _BlockReader:
    def __init__(
        self, text: Text, layout: Layout, features: list[int], label: int | None, decimal: str
    ) -> None:
        self.layout, self.features, self.label, self.decimal = layout, features, label, decimal
        self.spaced = b" " in text.data
        self.width = max(layout.width, len(layout.sample[0].cells))
        others = set(range(self.width)) - {*features, label}
        self.margins = [c for c in others if c >= layout.width or layout.is_margin(c)]
        self.texts = sorted(set(range(self.width)) - set(features))
        # pandas pays for a table of types by the column, and for converters by the row.
        self.as_text = (
            {"converters": dict.fromkeys(self.texts, str)}
            if self.width > 30 * len(self.texts)
            else {"dtype": dict.fromkeys(self.texts, object)}
        )

    def fill(self, X: np.ndarray, content: memoryview) -> Written | None:
        """Put a block's numbers in X and return its labels; or None, if it is not regular."""
        import pandas as pd

        delimiter = self.layout.delimiter
        frame = parse_in_bulk(
            content,
            sep=r"\s+" if delimiter == " " else delimiter,
            decimal=self.decimal,
            skipinitialspace=self.spaced,
            **self.as_text,
        )
        if frame is None or frame.shape != (len(X), self.width):
            return None
        texts = {}
        for column in self.texts:
            codes, spellings = pd.factorize(np.asarray(frame.pop(column)))
            texts[column] = Written(tuple(spellings), codes)
        if any(any(texts[column].spellings) for column in self.margins):
            return None
        last = texts.get(self.layout.width - 1)
        if last and "" in last.spellings:  # pandas pads a short row
            block = bytes(content)
            n_delimiters = block.count(delimiter.encode())
            if b'"' in block or n_delimiters != len(X) * (self.width - 1):
                return None
        if any(dtype.kind not in "biuf" for dtype in set(frame.dtypes)):
            return None
        in_order = frame.columns.tolist() == self.features
        X[:] = (frame if in_order else frame[self.features]).to_numpy()
        if not np.isfinite(X).all():
            return None
        return Written.of([]) if self.label is None else texts[self.label]
