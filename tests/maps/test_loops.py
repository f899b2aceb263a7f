"""A map in loops must do what it does in batches, which the contract suite checks."""

import jax
import numpy as np
import pytest
import scipy.sparse as sp

from linmc.maps import Multivector, Words, _native

# XLA hands large operations to threads or libraries, which a native piece cannot call.
MAPS = {
    "small": Multivector(1, 2),
    "wide": Multivector(3000, 300, intercept=True),
    "words": Words(5, 3),
    "long words": Words(700, 150, intercept=True),
}


def test_this_xla_compiles_native_pieces():
    assert _native.available()


def test_an_xla_without_them_is_noticed(monkeypatch):
    monkeypatch.setitem(_native.OPTIONS, "xla_cpu_no_such_option", True)
    assert not _native.available.__wrapped__()


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", MAPS)
def test_loops_agree_with_batches(name, sparse):
    psi, rng = MAPS[name], np.random.default_rng(0)
    lengths = rng.integers(1, 90 if name == "long words" else 5, 6)

    def rows(m):
        values = rng.normal(size=(m, psi.n_features)) * (rng.random((m, psi.n_features)) < 0.3)
        return sp.csr_array(values) if sparse else values

    if isinstance(psi, Words):
        X, y = [*map(rows, lengths)], [rng.integers(psi.n_labels, size=m) for m in lengths]
    else:
        X, y = rows(6), rng.integers(psi.n_labels, size=6)
    examples, w = psi._examples(X, y), rng.normal(size=psi.dim)

    def run(psi, w, block):
        rivals, *values = psi._rival(w, block, block.y, 1.0)
        labels = jax.numpy.stack([block.y, rivals], axis=-1)
        amounts = jax.numpy.arange(12.0).reshape(6, 2)
        total = psi._add(w, block.x, labels, amounts)
        return rivals, *values, psi._scores(w, block.x, labels), total

    def outcome(psi, wrap, **how):
        examples.ragged = sparse and psi._in_loops
        block = examples.pack(np.arange(6), tuple(examples.extents().max(axis=0) + 1))
        with jax.enable_x64(True):
            return jax.jit(wrap(lambda *arrays: run(psi, *arrays)), **how)(w, block)

    in_loops = outcome(psi._looped(), _native.native, compiler_options=_native.OPTIONS)
    for found, expected in zip(in_loops, outcome(psi, lambda f: f), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-9)
