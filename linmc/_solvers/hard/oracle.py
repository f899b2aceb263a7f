"""A pass of the oracle, and the choice of the atoms of least margin, both on the devices."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse as sp
from jax import Array

from linmc._engine import Examples
from linmc._engine.jax import (
    BatchedMap,
    Block,
    Kernel,
    Part,
    Sample,
    Sparse,
    input_size,
    is_real,
    oracle,
    places,
    round_up,
    take,
)

from .atoms import Atoms

_WIDEST_SPARSE = 1024  # weights, up to which sparse rows are worth making dense
_SHORT = 64  # and up to which whole atoms are
_MOST_NUMBERS = 2**24  # numbers in the atoms from one part
_GOLDEN = (5**0.5 - 1) / 2  # its multiples are spread evenly, and follow no period of the labels


class Offer(NamedTuple):
    """What a pass found in the examples of all processes."""

    atoms: Atoms
    least: float  # the least margin
    margins: np.ndarray | None  # of this process's examples, if they were asked for


class _Choice(NamedTuple):
    violations: Array  # 1 less the margin; −inf where there were too few examples with a rival
    place: Array  # within the device's share
    found: Array | Sparse  # the rivals, if those will do, or else the atoms
    felt: Array | None = None  # which entries of those atoms are not zero


def no_atoms(examples: Examples) -> Atoms:
    """None, in the form in which this sample's are kept."""
    dim, classes = examples.psi.dim, examples.row_wise and examples.starts is None
    k, rows = examples.n_labels if classes else 1, np.zeros(0, np.int64)
    if k == 1:
        return Atoms.of(np.zeros((0, dim)) if dim <= _SHORT else sp.csr_array((0, dim)), rows)
    form = sp.csr_array if examples.sparse and dim > _WIDEST_SPARSE else np.zeros
    return Atoms.of(form((0, dim // k)), rows, np.zeros((0, 2), int), k)


def ask(
    sample: Sample, w: np.ndarray, n: int, view: float = 1, loss: float = 0, margins: bool = False
) -> Offer:
    """About n atoms of least margin, from a share `view` of the examples and one at most of each.

    A rival earns `loss` for each wrong letter but the first.
    """
    examples, group, none = sample.examples, sample.group, no_atoms(sample.examples)
    shared = group.share(
        (examples.to_engine(w) if none.factored else w, np.float64(loss), np.True_)
    )
    total = sum(len(part.rows) for part in sample.parts)

    def launch(_: int, part: Part) -> tuple[_Choice, Array | None]:
        block, share = part.block(), len(part.rows) // group.n_devices
        if view < 1:  # the others become padding, which a dear decoder skips
            seen = np.where(np.arange(len(part.rows)) * _GOLDEN % 1 < view, part.rows, -1)
            block = Block(block.x, group.split(examples.y[places(examples, seen, part.shape)]))
        rivals, values = oracle(group, sample.psi, shared, block)
        width = 2 * input_size(examples, part.shape) if examples.row_wise else len(w)
        quota = min(-(-n * share // total), max(_MOST_NUMBERS // (width + 1), 128))
        static = sample.psi, min(round_up(quota, steps=2), share), none.factored
        return _choose(
            group, static, float(loss), block, rivals, values
        ), values if margins else None

    everyone = np.full(len(examples) + 1, np.inf) if margins else None
    found, most = [none], -np.inf
    answers = jax.device_get(sample.each(launch))
    for part, (choice, values) in zip(sample.parts, answers, strict=True):
        found.append(_atoms(choice, part.rows.reshape(group.n_devices, -1), examples, none))
        most = np.maximum(most, np.float64(choice.violations.max()))
        if everyone is not None:
            everyone[part.rows] = loss - values
    if np.isnan(least := 1 - group.stack(most).max()):
        raise ValueError("a score is not a number: check the map, or scale the features down")
    atoms = _gathered(Atoms.join(*found), sample)
    return Offer(atoms, float(least), None if everyone is None else everyone[:-1])


@Kernel
def _choose(
    static: tuple[BatchedMap, int, bool], loss: float, block: Block, rivals: Array, values: Array
) -> _Choice:
    psi, n, factored = static
    # A CPU selects far quicker in float32, where a violation keeps the digits that a margin loses.
    keys = jnp.where(is_real(block.y), 1 + (values - loss), -jnp.inf).astype(jnp.float32)
    index = jax.lax.top_k(jnp.where(jnp.isnan(keys), jnp.inf, keys), n)[1]  # NaN has no order
    keys = keys[index]
    block, rivals = take((block, rivals), index)
    if factored:
        return _Choice(keys, index, rivals)
    atoms = psi.atoms(block, rivals)
    return _Choice(keys, index, atoms, (atoms.values != 0) & (keys > -jnp.inf)[:, None])


def _atoms(choice: _Choice, shares: np.ndarray, examples: Examples, like: Atoms) -> Atoms:
    """The atoms chosen from a part. `shares` has the part's rows, device by device."""
    real = np.asarray(choice.violations) > -np.inf
    index = np.reshape(choice.place, (len(shares), -1))
    rows, width = np.take_along_axis(shares, index, 1).ravel()[real], like.x.shape[1]
    if not isinstance(choice.found, Sparse):
        order = np.argsort(rows)
        rows, rivals = rows[order], np.asarray(choice.found)[real][order]
        labels = np.column_stack([examples.y[rows], rivals]).astype(int)
        return Atoms.of(_inputs(examples, rows, like.sparse), rows, labels, like.k)
    assert choice.felt is not None
    entries, length = np.flatnonzero(choice.felt), choice.felt.shape[1]
    indices, values = (np.asarray(array).take(entries) for array in choice.found)
    ends = np.searchsorted(entries, length * np.append(np.flatnonzero(real), len(real)))
    matrix = sp.csr_array((values, indices, ends.astype(np.int32)), (len(rows), width))
    if not like.sparse:
        return Atoms.of(matrix.toarray(), rows)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()  # where repeated indices cancel
    return Atoms.of(matrix, rows)


def _inputs(examples: Examples, rows: np.ndarray, sparse: bool) -> np.ndarray | sp.csr_array:
    """These rows of X in float64, with the constant feature."""
    x, ones = examples.X[rows], np.ones((len(rows), 1))
    if sparse:
        x = sp.hstack([x, sp.csr_array(ones)], format="csr") if examples.constant else x
        x = sp.csr_array(x, dtype=float)
        x.eliminate_zeros()
        return x
    x = x.toarray() if examples.sparse else np.asarray(x)
    return np.hstack([x, ones]) if examples.constant else x.astype(float, copy=False)


def _gathered(atoms: Atoms, sample: Sample) -> Atoms:
    """The atoms of all processes, one for each example, with the job's row numbers."""
    group, x = sample.group, atoms.x
    if group.size == 1:
        return atoms
    rows = atoms.examples + group.stack(len(sample.examples))[: group.rank].sum()
    if isinstance(x, np.ndarray):
        labels, rows, x = group.join(atoms.labels, rows, x)
    else:
        given = atoms.labels, rows, x.data, x.indices, np.diff(x.indptr)
        labels, rows, *entries, counts = group.join(*given)
        x = sp.csr_array((*entries, np.append(0, counts.cumsum())), (len(rows), x.shape[1]))
    return Atoms.of(x, rows, labels, atoms.k)
