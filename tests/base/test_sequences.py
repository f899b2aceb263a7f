"""`Sequences` behaves as the list of matrices that it was made of."""

import numpy as np
import pytest
from scipy import sparse

from linmc._base.sequences import Sequences


def dense(matrices):
    return [(x.toarray() if sparse.issparse(x) else x).tolist() for x in matrices]


@pytest.mark.parametrize("form", [np.asarray, sparse.coo_array, np.ndarray.tolist])
def test_it_is_indexed_as_a_list_is(form):
    random = np.random.default_rng(0)
    given = [random.integers(3, size=(t, 4)) for t in (2, 0, 5, 1, 0)]
    X = Sequences.of([form(x) for x in given], allow_empty=True)
    assert dense(X) == dense(given) == dense(X[i] for i in range(-5, 0))
    for part in np.s_[1:4], np.s_[3:1], np.s_[::-2], np.s_[2:99], np.s_[9:]:
        assert dense(X[part]) == dense(given[part])
    for chosen in [2, 2, -2, 1, 0], []:
        assert dense(X.take(chosen)) == dense(given[i] for i in chosen)
    assert dense(Sequences.join([X[:2], X[2:]])) == dense(given)
    assert X.locate(2) == "sequence 2, position 0"
    with pytest.raises(IndexError):
        X[5]


def test_an_array_on_disk_stays_there(tmp_path):
    np.save(tmp_path / "X.npy", np.ones((3, 2, 4)))
    X = Sequences.of(np.load(tmp_path / "X.npy", mmap_mode="r"))
    assert isinstance(X[1:].rows, np.memmap) and X.lengths.tolist() == [2, 2, 2]


@pytest.mark.parametrize("index", [4, -1])
def test_an_index_outside_the_matrix_is_refused(index):
    bad = sparse.csr_matrix(([1.0, 1.0], [0, index], [0, 1, 2]), shape=(2, 4))
    with pytest.raises(ValueError, match="out of range in sequence 1, position 1"):
        Sequences.of([np.ones((3, 4)), bad])
