"""Labels as a user holds them, checked and in one array."""

from collections.abc import Callable
from numbers import Real

import numpy as np

from linmc._base.arrays import Matrix
from linmc._base.sequences import Sequences

Place = Callable[[int], str]


def flat_labels(y: object, X: Matrix | Sequences) -> np.ndarray:
    """The label of every row of X, or of every position of its sequences."""
    if not np.iterable(y) or isinstance(y, str):
        wanted = "lists of labels" if isinstance(X, Sequences) else "labels"
        raise ValueError(f"y must be a list of {wanted}, not {y!r:.40}.")
    if isinstance(X, Sequences):
        return _as_array(_joined(list(y), X.starts), X.locate)
    n_examples = X.shape[0]
    labels = np.asarray(y) if hasattr(y, "dtype") else np.array(list(y), object)
    if labels.shape not in ((n_examples,), (n_examples, 1)):
        raise ValueError(
            f"X has {n_examples:,} rows and y has shape {labels.shape}. Give one label a row."
        )
    typed = labels.dtype.kind in "biuU" or (labels.dtype.kind == "f" and np.isfinite(labels).all())
    return labels.ravel() if typed else _as_array(labels.ravel().tolist(), "row {}".format)


def check_classes(classes: np.ndarray) -> None:
    if classes.dtype.kind == "f" and (fractions := classes[classes % 1 != 0]).size:
        raise ValueError(
            f"The label {fractions[0]} looks like a continuous target, and linmc predicts classes. "
            "Write classes as whole numbers or as text."
        )


def _joined(y: list, starts: np.ndarray) -> list[object]:
    lengths = np.diff(starts).tolist()
    if len(lengths) != len(y):
        raise ValueError(f"X has {len(lengths):,} sequences, and y has {len(y):,}.")
    labels: list[object] = []
    for number, (length, given) in enumerate(zip(lengths, y, strict=True)):
        if not np.iterable(given):
            raise ValueError(f"Sequence {number} needs a list of labels, not {given!r}.")
        own = given.tolist() if isinstance(given, np.ndarray) else list(given)
        if len(own) != length:
            raise ValueError(f"Sequence {number} has {length:,} positions and {len(own):,} labels.")
        labels += own
    return labels


def _as_array(labels: list[object], place: Place) -> np.ndarray:
    """Refuses None, NaN and pandas' NA, which NumPy would turn into a class or into an error."""
    kinds = set(map(type, labels))
    for row, label in enumerate(labels if kinds - {str, int, bool} else ()):
        if not isinstance(label, str) and str(label) in ("None", "nan", "<NA>", "NaT"):
            raise ValueError(
                f"The label of {place(row)} is missing (None or NaN). Fill it in, or remove the "
                "example."
            )
        if not isinstance(label, str | Real | np.bool_):
            kind = type(label).__name__
            raise ValueError(f"The label of {place(row)} is a {kind}, not a text or a number.")
    if len({issubclass(kind, str) for kind in kinds}) > 1:
        raise ValueError("The labels mix text and numbers. Use one or the other.")
    return np.array(labels)
