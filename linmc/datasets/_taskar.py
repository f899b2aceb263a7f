"""Taskar's OCR format."""

import numpy as np

from linmc.datasets._features import Features, Positions
from linmc.datasets._labels import Written
from linmc.datasets._parsed import Parsed
from linmc.datasets._text import Text


def read_taskar(text: Text, like: Features | None) -> Parsed:
    lines, rows = zip(*((n, line.split()) for n, line in text.lines() if line.strip()), strict=True)
    X = np.array([row[6:] for row in rows], dtype=float)
    starts = np.flatnonzero([True] + [row[2] == "-1" for row in rows[:-1]])
    labels = Written.of(row[1] for row in rows)
    return Parsed(X, labels, Positions(X.shape[1], True), np.array(lines), starts)
