"""What the two kinds of structured map share."""

from typing import NamedTuple, cast

import jax
import jax.numpy as jnp
from jax import Array

from linmc._engine.examples import Examples, StructuredExamples
from linmc._engine.map_protocol import DecodedMap

from ..blocks import Block, Sparse
from ..listed import BatchedMap


class Handles(NamedTuple):
    """The `x` of a block. Even padding stands for a real example."""

    at: Array  # example × (its sample's number, its row): how the host finds it
    y: Array
    inputs: Array | None  # None if the map runs on the host


def handles_in(block: Block) -> Handles:
    return cast(Handles, block.x)


class BatchedStructure(BatchedMap[DecodedMap]):
    """Labels are padded words, and `labels` is never None: example × position × candidate.

    `scores` and `add` work with Ψ(x, label) − Ψ(x, y), since learners need only differences. An
    example that has no rival gets its own label, with the value −inf.
    """

    atoms_by_position = False
    suits_sweeps = False  # they decode at every visit; Newton's method works on the known rivals

    def check_results(self, examples: Examples, results: object) -> None:
        assert isinstance(examples, StructuredExamples)
        jax.block_until_ready(results)
        if examples.errors:
            raise examples.errors[0]

    def atoms(self, block: Block, rivals: Array) -> Sparse:
        values = self.dense_atoms(block, rivals)
        return Sparse(jnp.broadcast_to(jnp.arange(self.dim, dtype=jnp.int32), values.shape), values)

    def dense_atoms(self, block: Block, rivals: Array) -> Array:
        raise NotImplementedError
