"""The digest depends on every value and label, and on nothing else."""

import numpy as np
import pytest
from scipy import sparse

from linmc import _certificates
from linmc._base.labelled import Labelled
from linmc._base.sequences import Sequences
from tests.problems import K, N, chains, noisy


def digest(X, y):
    return _certificates.digest(Labelled.of(X, y, np.arange(K)))


def test_type_and_memory_order_do_not_matter():
    X, y = noisy()
    X = X.round() + 0.0
    assert digest(X, y) == digest(np.asfortranarray(X, np.int8), y.astype(np.uint8))
    full = sparse.csr_matrix(X + 100)
    full.data -= 100  # its zeros are stored
    assert digest(full, y) == digest(sparse.csr_array(X.astype(np.float32)), y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_last_bit_of_the_last_of_many_rows_matters(form):
    X, y = (np.concatenate([part] * 2500) for part in noisy())
    digests = {digest(form(X), y)}
    X[-1, -1] = np.nextafter(X[-1, -1], 9)
    digests.add(digest(form(X), y))
    y[-1] = 0
    assert len(digests | {digest(form(X), y)}) == 3


def test_where_sequences_end_matters():
    X, y = chains()
    joined = ([np.concatenate(part[:2]), part[2][:1], part[2][1:], *part[3:]] for part in (X, y))
    first, second = (digest(Sequences.of(X, N), np.concatenate(y)) for X, y in [(X, y), joined])
    assert first != second
