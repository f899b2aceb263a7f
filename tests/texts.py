"""A table of short texts, in which each class has some words of its own."""

import numpy as np
import pandas as pd


def texts(n_rows, n_classes=8, seed=0):
    letters = np.random.default_rng(0).choice([*"abcdefghijklmnop"], (12 * n_classes, 6))
    words, random = np.array([*map("".join, letters)]), np.random.default_rng(seed)
    labels = random.integers(n_classes, size=n_rows)
    own = 12 * labels[:, None] + random.integers(12, size=(n_rows, 5))
    drawn = np.where(
        random.random(own.shape) < 0.5, own, random.integers(len(words), size=own.shape)
    )
    return pd.DataFrame(
        {"text": [*map(" ".join, words[drawn])], "label": [f"c{n}" for n in labels]}
    )
