"""Which way of batching suits a map."""

from linmc._engine.map_protocol import Map, has_decoder, has_rows, has_sequences, is_one_hot

from .listed import BatchedMap, BatchedOneHot
from .rows import BatchedClasses, BatchedWords
from .structured import CalledMap, TracedMap


def batched(psi: Map) -> BatchedMap:
    if has_decoder(psi):
        return TracedMap(psi) if psi.jittable else CalledMap(psi)
    if has_sequences(psi):
        return BatchedWords(psi)
    if has_rows(psi):
        return BatchedClasses(psi)
    return BatchedOneHot(psi) if is_one_hot(psi) else BatchedMap(psi)
