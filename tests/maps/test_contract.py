"""What every map owes the learners, judged by brute force over all labels."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.problems import MAPS, all_vectors, by_definition, given, inputs, labels_of

every_map = pytest.mark.parametrize("name", MAPS)
M = 40


def draw_case(name, seed):
    """Odd seeds draw few, whole values, so that ties abound and all sums are exact."""
    psi, rng = MAPS[name], np.random.default_rng(seed)
    if seed % 2:
        X = inputs(name, rng, M, lambda shape: 180.0 * rng.integers(-1, 2, shape), longest=5)
        w = rng.integers(-1, 2, psi.dim) * (seed > 1) * 1.0
        if getattr(psi, "transitions", None):
            w[-(psi.n_letters**2) :] *= 180
    else:
        X, w = inputs(name, rng, M, longest=5), rng.normal(size=psi.dim)
    y = [(options := labels_of(psi, x))[rng.integers(len(options))] for x in X]
    return psi, X, y, w


def packed(name, X, y):
    examples = MAPS[name]._examples(given(name, X), y)
    [(shape, rows)] = examples.buckets(np.arange(M))
    return examples, examples.pack(np.append(rows, -1), shape)


def trimmed(label, like):
    return np.ravel(label)[: np.size(like)].reshape(np.shape(like))


@every_map
def test_psi_follows_its_definition(name):
    psi, X, y, _ = draw_case(name, 0)
    for x, label in zip(X[:6], y, strict=False):
        np.testing.assert_allclose(psi(x, label), by_definition(psi, x, label), atol=1e-14)


@every_map
def test_predict_is_the_argmax_and_marks_ties(name):
    for seed in range(6):
        psi, X, _, w = draw_case(name, seed)
        predicted, decoded = psi.predict(w, given(name, X)), psi._decode(w, given(name, X))
        for x, marked, first in zip(X, predicted, decoded, strict=True):
            scores = all_vectors(psi, x) @ w
            best = labels_of(psi, x)[scores.argmax()]
            tied = np.sum(scores == scores.max()) > 1
            np.testing.assert_array_equal(first, best)
            np.testing.assert_array_equal(marked, np.full_like(best, -1) if tied else best)


@every_map
def test_the_oracle_finds_the_best_rival(name):
    oracle = jax.jit(MAPS[name]._rival)
    for seed, loss in [(seed, loss) for seed in range(8) for loss in (0.0, 1.0)]:
        psi, X, y, w = draw_case(name, seed)
        values = [
            (all_vectors(psi, x) - by_definition(psi, x, truth)) @ w
            + loss * np.array([np.sum(label != truth) for label in labels_of(psi, x)])
            for x, truth in zip(X, y, strict=True)
        ]
        avoided = [v.argmax() if i % 3 else i % len(v) for i, v in enumerate(values)]
        examples, block = packed(name, X, y)
        against = packed(name, X, [labels_of(psi, x)[a] for x, a in zip(X, avoided, strict=True)])
        with jax.enable_x64(True):
            found = jax.device_get(oracle(psi._inward(w, examples), block, against[1].y, loss))
        for x, v, a, rival, value, own in zip(X, values, avoided, *found, strict=False):
            others = np.where(np.arange(len(v)) == a, -np.inf, v)
            expected = labels_of(psi, x)[others.argmax()]
            np.testing.assert_array_equal(trimmed(rival, expected), expected)
            np.testing.assert_allclose([value, own], [others.max(), v[a]], atol=1e-12)


@every_map
def test_scores_sums_and_atoms_agree_with_psi(name):
    psi, X, y, w = draw_case(name, 0)
    other = [labels_of(psi, x)[-1] for x in X]
    (examples, block), (_, rivals) = packed(name, X, y), packed(name, X, other)
    vectors = np.array(
        [[by_definition(psi, x, v) for v in both] for x, *both in zip(X, y, other, strict=True)]
    )
    amounts = np.r_[np.random.default_rng(0).normal(size=(M, 2)), [[0, 0]]]

    @jax.jit
    def run(w, block, rivals):
        labels = jnp.stack([block.y, rivals], axis=-1)
        scores = psi._scores(w, block.x, labels)
        return scores, psi._add(w, block.x, labels, amounts), psi._atoms(block, rivals)

    with jax.enable_x64(True):
        scores, total, atoms = jax.device_get(run(psi._inward(w, examples), block, rivals.y))
    np.testing.assert_allclose(scores[:M], vectors @ w, atol=1e-12)
    expected = w + np.einsum("br,brd->d", amounts[:M], vectors)
    np.testing.assert_allclose(psi._outward(total, examples), expected, atol=1e-12)
    for indices, values, (own, rival) in zip(*atoms, vectors, strict=False):
        atom = np.bincount(indices[values != 0], values[values != 0], minlength=psi.dim)
        np.testing.assert_allclose(psi._outward(atom, examples), own - rival, atol=1e-12)
