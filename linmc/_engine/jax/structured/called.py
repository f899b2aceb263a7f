"""A structured map in plain NumPy. Its inputs stay on the host, and a block has only handles."""

import jax.numpy as jnp
import numpy as np
from jax import Array, ShapeDtypeStruct

from linmc._engine.bonus_check import check_bonus
from linmc._engine.examples import Examples, StructuredExamples

from ..backend import cpu_devices
from ..blocks import Block
from .base import BatchedStructure, Handles, handles_in
from .callbacks import on_host


class CalledMap(BatchedStructure):
    """The oracle and the atoms, for the hard margin. All else is the host engine's.

    Kernels know nothing of the map but its dimension, so all such maps share them.
    """

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CalledMap) and self.dim == other.dim

    def __hash__(self) -> int:
        return self.dim

    def work(self, x: Handles) -> int:  # type: ignore[override]
        return 64 * x.y.shape[1]

    def best_rivals(
        self, w: Array, block: Block, against: Array, loss: Array | float
    ) -> tuple[Array, Array]:
        """Always against the true labels: the hard margin asks for nothing else."""
        results = ShapeDtypeStruct(block.y.shape, jnp.int32), _numbers(len(block.y))
        given = w, jnp.asarray(loss, float), block.y
        rivals, values = on_host(_best_rivals, results, handles_in(block).at, *given)
        return rivals, values

    def dense_atoms(self, block: Block, rivals: Array) -> Array:
        rivals = jnp.where(block.y >= 0, rivals, -1)
        return on_host(_atoms, [_numbers(len(rivals), self.dim)], handles_in(block).at, rivals)[0]

    def check_sample(self, examples: Examples) -> None:
        assert isinstance(examples, StructuredExamples)
        if not cpu_devices():
            raise ValueError(
                "JAX needs the CPU to call a map in plain NumPy, but JAX_PLATFORMS leaves it out. "
                "Add it, as in JAX_PLATFORMS=cuda,cpu."
            )
        check_bonus(examples)


def _numbers(*shape: int) -> ShapeDtypeStruct:
    return ShapeDtypeStruct(shape, jnp.float64)


def _best_rivals(
    examples: StructuredExamples, rows: list[int], w: np.ndarray, loss: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    labels, values = y.copy(), np.full(len(rows), -np.inf)
    if not np.isfinite(w).all():  # no decoder is to blame for that
        return labels, values + np.nan
    for i in np.flatnonzero(y[:, 0] >= 0).tolist():
        atom, values[i] = examples.rivals(rows[i]).best(w, float(loss))
        labels[i, : len(atom.label)] = atom.label
    return labels, values


def _atoms(examples: StructuredExamples, rows: list[int], rivals: np.ndarray) -> list[np.ndarray]:
    found = np.zeros((len(rows), examples.psi.dim))
    for i in np.flatnonzero(rivals[:, 0] >= 0).tolist():
        known = examples.rivals(rows[i])
        atom = known.atom(rivals[i, : len(known.y)])
        found[i, atom.indices] = atom.values
    return [found]
