"""Which way of batching suits a map."""

from linmc._engine.map_protocol import Map, has_decoder, has_rows, has_sequences, is_one_hot

from .listed import BatchedMap, BatchedOneHot
from .rows import BatchedClasses, BatchedWords
from .structured import CalledMap, TracedMap


def batched(psi: Map, on_cpu: bool = True) -> BatchedMap:
    if has_decoder(psi):
        return TracedMap(psi, on_cpu) if psi.jittable else CalledMap(psi, on_cpu)
    if has_sequences(psi):
        return BatchedWords(psi, on_cpu)
    if has_rows(psi):
        return BatchedClasses(psi, on_cpu)
    return BatchedOneHot(psi, on_cpu) if is_one_hot(psi) else BatchedMap(psi, on_cpu)
