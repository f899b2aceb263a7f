"""CSV and TSV."""

import numpy as np

from linmc.datasets._cells import split
from linmc.datasets._features import Columns, Features
from linmc.datasets._labels import Written, number
from linmc.datasets._messages import fault
from linmc.datasets._parsed import Parsed
from linmc.datasets._text import Text


def read_table(text: Text, like: Features | None, label, ignore, delimiter) -> Parsed:
    lines, rows = split(text, delimiter)
    if not rows:
        raise fault(text.path, "the file is empty.")
    width, names = len(rows[0]), None
    if all(number(cell) is None for cell in rows[0]):
        names, rows, lines = tuple(rows[0]), rows[1:], lines[1:]

    def find(column):
        return names.index(column) if names and column in names else int(column) - 1

    if isinstance(like, Columns):
        columns = like
        if names and like.names:
            features = [find(name) for name in like.feature_names]
            at = find(like.names[like.label]) if like.names[like.label] in names else None
        else:
            features, at = (
                (like.features, like.label) if width == like.width else (range(width), None)
            )
    else:
        usual = [c for c in names or () if c.lower() in ("label", "class", "target", "y")]
        at = find(label or (usual[0] if usual else width))
        columns = Columns(width, names, at, tuple(map(find, ignore)))
        features = columns.features
    X = np.array([[row[c] for c in features] for row in rows], dtype=float)
    labels = None if at is None else Written.of(row[at] for row in rows)
    notes = [] if like else [f"Took column {at + 1} as the label."]
    return Parsed(X, labels, columns, np.array(lines), notes=notes)
