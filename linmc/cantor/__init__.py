"""Cantor classes as linear classes, and three ERMs that learn them at very different rates.

Each embedding is an ordinary feature map, with three more methods:

    psi = Margin(8)
    X = psi.shattered()            # the inputs on which hypotheses are free to differ
    y = psi.labels(0b101, X)       # the hypothesis that is not the star on points 0 and 2
    w = psi.weights(0b101)         # psi.predict(w, X) equals y
"""

from ._embedding import Embedding as Embedding
from ._embedding import require_embedding as require_embedding
from ._erm import bad_erm, good_erm, random_erm
from ._subsets import Circle, Margin
from ._words import AveragedWordEmbedding, WordEmbedding

__all__ = [
    "AveragedWordEmbedding",
    "Circle",
    "Margin",
    "WordEmbedding",
    "bad_erm",
    "good_erm",
    "random_erm",
]
