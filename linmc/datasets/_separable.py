"""Gaussian rows labelled by random weights."""

import numpy as np


def make_separable(
    n_examples: int = 1000,
    n_features: int = 16,
    n_classes: int = 3,
    *,
    margin: float = 0.0,
    random_state: int | np.random.Generator | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Gaussian rows, each labelled by the best of some random weight vectors."""
    rng = np.random.default_rng(random_state)
    weights = rng.standard_normal((n_features, n_classes))
    weights /= np.linalg.norm(weights)
    X, y = np.empty((0, n_features)), np.empty(0, dtype=np.int64)
    while len(X) < n_examples:
        rows = rng.standard_normal((n_examples, n_features))
        scores = rows @ weights
        keep = np.diff(np.sort(scores)[:, -2:])[:, 0] > margin
        X, y = np.r_[X, rows[keep]], np.r_[y, scores.argmax(1)[keep]]
    return X[:n_examples], y[:n_examples]
