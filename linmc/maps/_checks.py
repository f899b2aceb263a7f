"""Checks of what users hand to a map."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ._examples import Examples, Sequences


def numbers(X: Any, name: str = "X") -> Any:
    """`X` as a real array or a CSR matrix without repeated entries; copied only if need be."""
    if type(X) is np.ndarray and X.dtype.kind in "biuf":  # the usual case, met for every word
        return X
    if sp.issparse(X):
        X = X.tocsr()
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    elif not isinstance(X, np.memmap):
        try:
            X = np.asarray(X)
            X = X.astype(np.float64) if X.dtype == object else X
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if X.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {X.dtype}")
    return X


def flat_examples(X: Any, y: Any, n_labels: int, constant: bool = False) -> Examples:
    """Checked inputs with their labels. Without `y`, every label is 0."""
    examples = Examples(X, constant)
    if y is None:
        return examples
    y = np.asarray(y)
    if y.ndim != 1:
        raise ValueError(f"y must hold one label for each example, but its shape is {y.shape}")
    if len(y) != X.shape[0]:
        raise ValueError(f"X has {X.shape[0]} examples but y has {len(y)} labels")
    _set_labels(examples, y, n_labels)
    return examples


def word_examples(X: Any, y: Any, n_features: int, n_letters: int, constant: bool) -> Sequences:
    """Checked words with their letters. Without `y`, every letter is 0."""
    if sp.issparse(X) or not hasattr(X, "__len__"):
        raise ValueError("X must be a list of sequences, or an array of shape m×t×n")
    listed = getattr(X, "ndim", 0) != 3
    if listed:
        images, lengths = _join(list(X), n_features)
    else:
        X = numbers(X)
        _join(list(X[:1]), n_features)
        images, lengths = X.reshape(-1, n_features), np.full(len(X), X.shape[1])
    examples = Sequences(images, lengths, constant, listed)
    if y is not None:
        _set_labels(examples, _join_labels(y, lengths), n_letters)
    return examples


def _join(words: list[Any], n_features: int) -> tuple[Any, np.ndarray]:
    for i, word in enumerate(words):
        word = words[i] = numbers(word, f"sequence {i}")
        shape = word.shape
        if shape[:1] == (0,):
            raise ValueError(f"sequence {i} is empty")
        if shape[1:] != (n_features,):
            raise ValueError(
                f"sequence {i} has shape {shape}, but needs a row of {n_features} features "
                "for each position"
            )
    lengths = np.array([word.shape[0] for word in words], np.int64)
    if any(not isinstance(word, np.ndarray) for word in words):
        rows = [word if sp.issparse(word) else sp.csr_array(word) for word in words]
        return sp.vstack(rows, format="csr"), lengths
    return np.concatenate(words) if words else np.empty((0, n_features)), lengths


def _join_labels(y: Any, lengths: np.ndarray) -> np.ndarray:
    if len(y) != len(lengths):
        raise ValueError(f"X has {len(lengths)} sequences but y has {len(y)}")
    words = [np.asarray(word) for word in y]
    for i, (word, length) in enumerate(zip(words, lengths.tolist(), strict=True)):
        if word.ndim != 1:
            raise ValueError(f"sequence {i} needs a list of labels, one for each position")
        if len(word) != length:
            raise ValueError(f"sequence {i} has {length} positions but {len(word)} labels")
    return np.concatenate(words) if words else np.empty(0, np.int32)


def _set_labels(examples: Examples, y: np.ndarray, n_labels: int) -> None:
    if y.dtype.kind not in "biuf":
        raise ValueError(f"labels must be integers from 0 to {n_labels - 1}, not {y.dtype}")
    valid = (y >= 0) & (y < n_labels)
    if y.dtype.kind == "f":
        valid &= y == np.floor(y)
    if not valid.all():
        place = int(valid.argmin())
        raise ValueError(
            f"label {y[place]} in {examples.locate(place)} is out of range: "
            f"labels are integers from 0 to {n_labels - 1}"
        )
    examples.y[:-1] = y
