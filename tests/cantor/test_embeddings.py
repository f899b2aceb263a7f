from itertools import product

import jax
import numpy as np
import pytest

from linmc import MinNorm, Perceptron
from linmc._solvers.fitting import assess
from linmc.cantor import AveragedWordEmbedding, Circle, Margin, WordEmbedding
from tests.cantor.classes import SMALL, SUBSETS, inputs, name, on_words, targets, truth


@pytest.mark.parametrize("psi", SMALL, ids=name)
def test_every_hypothesis_is_realised_on_every_instance(psi):
    X = inputs(psi)
    for target in targets(psi):
        y = truth(psi, target)
        assert np.array_equal(psi.labels(target, X), y)
        assert np.array_equal(psi.predict(psi.weights(target), X), y)


@pytest.mark.parametrize("psi", SMALL, ids=name)
def test_a_target_is_not_the_star_on_the_shattered_points_of_its_bits(psi):
    X = psi.shattered()
    stars = psi.labels(0, X).reshape(len(X), -1)
    assert len(X) == psi.copies * psi.n_points
    for bits in product([0, 1], repeat=len(X)):
        target = np.reshape(bits, (psi.copies, -1)) @ 2 ** np.arange(psi.n_points)
        assert tuple((psi.labels(target, X).reshape(stars.shape) != stars).any(axis=1)) == bits


@pytest.mark.parametrize(
    ("psi", "R"), [(Margin(3), 5), (Margin(2, copies=2), 10), (AveragedWordEmbedding(3), 40)]
)
def test_the_margin_classes_have_margin_one_by_enumeration(psi, R):
    labels = list(product([0, 1], repeat=3) if on_words(psi) else range(psi.n_labels))
    tables = np.array([[psi(x, label) for label in labels] for x in inputs(psi)])
    assert np.linalg.norm(tables, axis=2).max() <= 1 + 1e-12
    for target in targets(psi):
        w = psi.weights(target)
        scores = np.sort(tables @ w, axis=1)
        assert (scores[:, -1] - scores[:, -2]).min() == pytest.approx(1)
        assert w @ w <= R + 1e-12
    assert w @ w == pytest.approx(R)


@pytest.mark.parametrize("n", [1, 2, 5, 16])
def test_the_compact_margin_holds_in_few_dimensions(n):
    psi = Margin(n, compact=True)
    X = psi.shattered()
    assert psi.dim == 6 * n + 1 and 0.9999 < np.linalg.norm(psi(0, 1)) <= 1
    for target in {0, 1, psi.star // 3, psi.star - 1}:
        w = psi.weights(target)
        assert w @ w <= 25 and assess(psi, w, X, psi.labels(target, X))[0].min() >= 1


@pytest.mark.parametrize("psi", SUBSETS, ids=name)
def test_the_fast_scores_are_those_of_the_features(psi):
    w = np.random.default_rng(0).standard_normal(psi.dim)
    labels = np.arange(psi.n_labels)
    for x in psi.shattered():
        table = np.array([psi(x, label) for label in labels])
        with jax.enable_x64(True):
            assert np.allclose(psi.scores(w, x), table @ w, atol=1e-14)
            assert np.allclose(jax.vmap(psi.features, (None, 0))(x, labels), table, atol=1e-14)


@pytest.mark.parametrize("psi", [Circle(20), WordEmbedding(2**15 - 1, copies=2)], ids=name)
def test_float64_holds_at_large_sizes(psi):
    X = psi.shattered()[[0, 1, 2, -1]]
    for target in (0, 1, 12345, 2**15 - 1):
        assert (assess(psi, psi.weights(target), X, psi.labels(target, X))[0] > 0).all()


@pytest.mark.parametrize("psi", [Circle(16), WordEmbedding(4, copies=2)], ids=name)
def test_the_minimum_norm_keeps_at_most_d_examples(psi):
    X = psi.shattered()
    y = psi.labels(3, X)
    kept = MinNorm().compress(psi, X, y).kept
    assert len(kept) <= psi.dim
    assert np.array_equal(psi.predict(MinNorm().decompress(psi, X[kept], y[kept]), X), y)


def test_the_minimum_norm_on_the_margin_embedding_is_the_targets_weights():
    psi = Margin(2, copies=3)
    X = psi.shattered()
    weights = MinNorm().compress(psi, X, psi.labels([1, 2, 1], X)).weights
    assert np.allclose(weights, psi.weights([1, 2, 1]), atol=1e-6)


def test_the_perceptron_makes_at_most_4r_mistakes_among_65537_labels():
    psi = Margin(16)
    X = psi.shattered()
    y = psi.labels(0b1011_0000_1110_0101, X)
    result = Perceptron().compress(psi, X, y)
    assert len(result.mistakes) <= 4 * 5
    assert np.array_equal(psi.predict(result.weights, X), y)


def test_equal_embeddings_are_equal_so_that_they_share_compiled_code():
    assert len({Circle(3), Circle(3), Margin(3), WordEmbedding(3), WordEmbedding(3)}) == 3
    assert Circle(3) != Circle(3, copies=2) and WordEmbedding(4) != WordEmbedding(5)


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        (lambda: Circle(1), "at least 2"),
        (lambda: Circle(2.5), "integer"),
        (lambda: Circle(21), "precision"),
        (lambda: Circle(10**9), "precision"),
        (lambda: Circle(3, copies=0), "copies"),
        (lambda: Margin(40), "memory"),
        (lambda: Margin(40, compact=True), "memory"),
        (lambda: Margin(4, compact="yes"), "True or False"),
        (lambda: Margin(20, copies=1000), "memory"),
        (lambda: WordEmbedding(2), "at least 3"),
        (lambda: WordEmbedding(10**7), "precision"),
        (lambda: WordEmbedding(4095, copies=2000), "precision"),
        (lambda: AveragedWordEmbedding(10**5), "memory"),
        (lambda: AveragedWordEmbedding(8191).shattered(), "memory"),
        (lambda: Circle(3).weights(8), "from 0 to 7"),
        (lambda: Circle(3).weights(0.5), "from 0 to 7"),
        (lambda: Circle(3, copies=2).weights([1, 2, 3]), "each copy"),
        (lambda: Circle(3).predict(np.ones(3), [3]), "below 3"),
        (lambda: Circle(3).labels(1, [0.5]), "below 3"),
        (lambda: WordEmbedding(3).instance([0]), "from 1 to 3"),
        (lambda: WordEmbedding(3).instance([1], copy=1), "from 0 to 0"),
        (lambda: WordEmbedding(3).labels(1, np.ones((1, 3, 5))), "not an instance"),
        (lambda: WordEmbedding(3).labels(1, np.ones((1, 4, 5))), "not an instance"),
    ],
)
def test_bad_input_is_refused_with_the_reason(call, reason):
    with pytest.raises(ValueError, match=reason):
        call()
