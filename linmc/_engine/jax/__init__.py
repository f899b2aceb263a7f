"""The JAX engine: any map on any device, in blocks of a few fixed shapes."""

from .backend import has_accelerator, in_float64
from .batching import batched
from .blocks import Block, Sparse, argmax, is_real, leaf, pick, round_up, take
from .devices import Kernel
from .engine import JaxEngine
from .listed import BatchedMap
from .packing import input_size, places
from .perceptron import visit
from .sample import Part, Sample, oracle

__all__ = [
    "BatchedMap",
    "Block",
    "JaxEngine",
    "Kernel",
    "Part",
    "Sample",
    "Sparse",
    "argmax",
    "batched",
    "has_accelerator",
    "in_float64",
    "input_size",
    "is_real",
    "leaf",
    "oracle",
    "pick",
    "places",
    "round_up",
    "take",
    "visit",
]
