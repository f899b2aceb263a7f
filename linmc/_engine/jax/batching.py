"""Which way of batching suits a map."""

from dataclasses import replace

import numpy as np

from linmc._engine.examples import Examples
from linmc._engine.map_protocol import Map, has_decoder, has_rows, has_sequences, is_one_hot

from .listed import BatchedMap, BatchedOneHot
from .rows import BatchedClasses, BatchedWords
from .structured import CalledMap, TracedMap

_RANGE = 1e8


def batched(psi: Map) -> BatchedMap:
    if has_decoder(psi):
        return TracedMap(psi) if psi.jittable else CalledMap(psi)
    if has_sequences(psi):
        return BatchedWords(psi)
    if has_rows(psi):
        return BatchedClasses(psi)
    return BatchedOneHot(psi) if is_one_hot(psi) else BatchedMap(psi)


def roughened(examples: Examples, costs: np.ndarray) -> BatchedMap:
    """The map for products on which no result rests: in float32, where that will do.

    That is for dense rows in memory whose greatest ‖x‖², alone and times the greatest cost, is
    moderate. Then nothing leaves float32's range, and its rounding is small beside the penalty.
    """
    psi = batched(examples.psi)
    if not examples.row_wise or examples.sparse or examples.mapped:
        return psi
    squares = np.einsum("ij,ij->i", examples.X, examples.X, dtype=float, casting="same_kind")
    square = float(squares.max(initial=0)) + examples.constant
    sizes = square, square * float(costs.max(initial=0))
    return replace(psi, dtype=np.float32) if all(1 / _RANGE < s < _RANGE for s in sizes) else psi
