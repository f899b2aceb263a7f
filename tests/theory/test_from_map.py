import numpy as np
import pytest

from linmc.cantor import Circle, WordEmbedding
from linmc.maps import Explicit, Multivector, Words
from linmc.theory import FiniteClass


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_rows_are_the_best_labels_and_natarajan_is_at_most_the_dimension_of_the_map(dim):
    rng = np.random.default_rng(dim)
    X, weights = rng.normal(size=(7, 4, dim)), rng.normal(size=(150, dim))
    hypotheses = FiniteClass.from_map(Explicit(dim), weights, X)
    best = np.einsum("ikd,hd->hik", X, weights).argmax(axis=2)
    assert np.array_equal(hypotheses.table, best[hypotheses.source_rows])
    assert len(hypotheses) == len(np.unique(best, axis=0))
    assert 1 <= hypotheses.natarajan_dimension().value <= dim


def same_up_to_names(first, second):
    pairs = set(zip(first.table.ravel().tolist(), second.table.ravel().tolist(), strict=True))
    return len(pairs) == len(first.labels) == len(second.labels)


def test_the_embeddings_give_the_cantor_classes():
    psi = Circle(4)
    embedded = FiniteClass.from_map(psi, [psi.weights(A) for A in range(16)], psi.shattered())
    assert same_up_to_names(embedded, FiniteClass.first_cantor(4))

    psi, sets = WordEmbedding(3), [{1}, {1, 2}, {2, 3}, set()]
    X = [psi.instance(names) for names in sets]
    embedded = FiniteClass.from_map(psi, [psi.weights(y) for y in range(4)], X)
    assert same_up_to_names(embedded, FiniteClass.second_cantor(3, instances=sets))


def test_weights_that_tie_are_left_out_with_a_warning():
    psi, X = Multivector(n_features=1, n_labels=2), np.array([[1.0], [-1.0]])
    with pytest.warns(UserWarning, match="left out 1 of 4"):
        hypotheses = FiniteClass.from_map(psi, [[1, 1], [1, 0], [2, 0], [0, 1]], X)
    assert hypotheses.table.tolist() == [[0, 1], [1, 0]]
    assert hypotheses.source_rows.tolist() == [1, 3]


def test_a_whole_word_is_one_label():
    psi = Words(n_features=1, n_letters=2, transitions=None)
    X = [np.array([[1.0], [-1.0], [1.0]]), np.array([[-1.0]])]
    hypotheses = FiniteClass.from_map(psi, np.eye(2), X)
    assert hypotheses.table.tolist() == [["0 1 0", "1"], ["1 0 1", "0"]]


def test_refusals():
    psi, X = Multivector(n_features=1, n_labels=2), np.ones((3, 1))
    with pytest.raises(ValueError, match=r"shape \(hypotheses, 2\)"):
        FiniteClass.from_map(psi, [1, 0], X)
    with pytest.raises(ValueError, match="every vector of weights ties"):
        FiniteClass.from_map(psi, [[0, 0]], X)
