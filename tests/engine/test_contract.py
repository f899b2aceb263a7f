"""What every map owes the learners on every engine, judged by brute force over all labels."""

import jax
import numpy as np
import pytest

from linmc._engine import decoder, sequential_engine
from linmc._engine.examples import examples_of
from linmc._engine.jax.batching import batched
from linmc._engine.jax.packing import buckets, pack
from linmc._engine.protocol import PerceptronWeights
from tests.problems import (
    MAPS,
    ON_EVERY_ENGINE,
    WORDS,
    all_vectors,
    atoms_of,
    by_definition,
    given,
    inputs,
    labels_of,
)

every_map = pytest.mark.parametrize("name", MAPS)
every_engine = pytest.mark.parametrize(("name", "backend"), ON_EVERY_ENGINE)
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


def drawn_examples(name, seed):
    psi, X, y, w = draw_case(name, seed)
    examples = examples_of(psi, given(name, X), y)
    return psi, X, y, w, examples


def packed(examples):
    [(shape, rows)] = buckets(examples, np.arange(M))
    return pack(examples, np.append(rows, -1), shape)


def best_label(psi, x, w):
    return labels_of(psi, x)[(all_vectors(psi, x) @ w).argmax()]


@every_map
def test_psi_follows_its_definition(name):
    psi, X, y, _ = draw_case(name, 0)
    for x, label in zip(X[2:4], y[2:4], strict=True):
        np.testing.assert_allclose(psi(x, label), by_definition(psi, x, label), atol=1e-14)


@every_map
def test_predict_is_the_argmax_and_marks_ties(name):
    for seed in range(6):
        psi, X, _, w = draw_case(name, seed)
        for x, marked in zip(X, psi.predict(w, given(name, X)), strict=True):
            scores, best = all_vectors(psi, x) @ w, best_label(psi, x, w)
            tied = np.sum(scores == scores.max()) > 1
            np.testing.assert_array_equal(marked, np.full_like(best, -1) if tied else best)


@every_engine
def test_the_best_label_is_the_first_among_equals(name, backend):
    for seed in range(6):
        psi, X, _, w, examples = drawn_examples(name, seed)
        found = sequential_engine(psi, backend).best_labels(examples, examples.to_engine(w))
        expected = np.hstack([best_label(psi, x, w) for x in X])
        np.testing.assert_array_equal(found, expected)
        if name in WORDS:
            with_empty = np.repeat(examples.starts, 2)
            found = decoder(psi, w, backend).decode(examples.X, with_empty)
            np.testing.assert_array_equal(found, expected)


@every_engine
def test_margins_are_leads_over_the_best_rival(name, backend):
    for seed in range(8):
        psi, X, y, w, examples = drawn_examples(name, seed)
        y[::2] = [best_label(psi, x, w) for x in X[::2]]  # whose best rival is second best
        examples = examples_of(psi, given(name, X), y)
        atoms = [atoms_of(psi, *example) for example in zip(X, y, strict=True)]
        for loss in (0.0, 1.0):
            found = sequential_engine(psi, backend).margins(examples, examples.to_engine(w), loss)
            expected = [(Z @ w - loss * distances).min() for Z, distances in atoms]
            np.testing.assert_allclose(found, expected, atol=1e-12)


@every_engine
def test_a_mistake_adds_the_atom_of_the_first_best_rival(name, backend):
    for seed in (0, 1, 3, 5):
        psi, X, y, w, examples = drawn_examples(name, seed)
        passes = sequential_engine(psi, backend).passes(examples, np.arange(M))
        start = PerceptronWeights(examples.weights(w), np.zeros(0))
        (last, _), wrong = passes.run(start, time=0, learn=True)
        mistakes = []
        for i, example in enumerate(zip(X, y, strict=True)):
            Z = atoms_of(psi, *example)[0]
            if (Z @ w).min() <= 0:
                w = w + Z[(Z @ w).argmin()]
                mistakes.append(i)
        assert wrong.tolist() == mistakes
        np.testing.assert_allclose(examples.to_map(last), w, atol=1e-12)


@every_map
def test_batched_scores_sums_and_atoms_agree_with_psi(name):
    psi, X, y, w, examples = drawn_examples(name, 0)
    other, batch = [labels_of(psi, x)[-1] for x in X], batched(psi)
    block, rivals = packed(examples), packed(examples_of(psi, given(name, X), other)).y
    vectors = np.array(
        [[by_definition(psi, x, v) for v in both] for x, *both in zip(X, y, other, strict=True)]
    )
    amounts = np.r_[np.random.default_rng(0).normal(size=(M, 2)), [[0, 0]]]

    @jax.jit
    def run(w, block, labels):
        scores = batch.scores(w, block.x, labels)
        return scores, batch.add(w, block.x, labels, amounts), batch.atoms(block, labels[..., 1])

    with jax.enable_x64(True):
        labels = np.stack([block.y, rivals], axis=-1)
        scores, total, atoms = jax.device_get(run(examples.to_engine(w), block, labels))
    np.testing.assert_allclose(scores[:M], vectors @ w, atol=1e-12)
    expected = w + np.einsum("br,brd->d", amounts[:M], vectors)
    np.testing.assert_allclose(examples.to_map(total), expected, atol=1e-12)
    for indices, values, (own, rival) in zip(*atoms, vectors, strict=False):
        atom = np.bincount(indices[values != 0], values[values != 0], minlength=psi.dim)
        np.testing.assert_allclose(examples.to_map(atom), own - rival, atol=1e-12)
