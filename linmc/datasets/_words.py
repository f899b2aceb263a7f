"""Synthetic handwritten words."""

import numpy as np


def make_words(
    n_words: int = 500,
    *,
    length: int | tuple[int, int] = (4, 12),
    alphabet: str = "abcdefghijklmnopqrstuvwxyz",
    noise: float = 0.02,
    separable: bool = False,
    random_state: int | np.random.Generator | None = None,
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Words of 16×8 images. Label i is the letter ``alphabet[i]``."""
    rng = np.random.default_rng(random_state)
    glyphs = np.random.default_rng(0).random((len(alphabet), 128)) < 0.3
    low, high = (length, length) if isinstance(length, int) else length
    y = [rng.integers(len(alphabet), size=t) for t in rng.integers(low, high + 1, n_words)]
    flips = 0 if separable else noise
    return [(glyphs[w] ^ (rng.random((len(w), 128)) < flips)).astype(float) for w in y], y
