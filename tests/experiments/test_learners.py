"""Trials share their work, and must still err exactly where the plain learners do."""

from functools import partial

import numpy as np
import pytest

from linmc import MinNorm, Perceptron, cantor
from linmc._experiments import baselines, gaps, learners, proper_gap
from linmc._experiments.cases import alternating, seen
from linmc._experiments.support import Support
from linmc.cantor import AveragedWordEmbedding, Circle, Margin, WordEmbedding

PLAIN = {
    "bad-erm": cantor.bad_erm,
    "good-erm": cantor.good_erm,
    "perceptron": lambda *sample: Perceptron().compress(*sample).weights,
    "min-norm": lambda *sample: MinNorm().compress(*sample).weights,
}


def wrong(support, w):
    return (support.psi.predict(w, support.X) != support.y).reshape(len(support), -1).any(axis=1)


def check_against_the_plain_learner(name, psi):
    rng, patterns = np.random.default_rng(0), set()
    for target in 0, alternating(psi.n_points):
        support = Support(psi, target)
        learner = gaps.LEARNERS[name](support)
        for m in 2, 6, 3:
            samples = rng.integers(len(support), size=(8, m))
            for rows, flags in zip(samples, learner(samples, rng), strict=True):
                w = PLAIN[name](psi, support.X[rows], support.y[rows])
                assert np.array_equal(flags, wrong(support, w))
                patterns.add(flags.tobytes())
    assert len(patterns) > 1


@pytest.mark.parametrize(
    ("name", "psi"),
    [
        ("bad-erm", Circle(4, copies=2)),
        ("bad-erm", WordEmbedding(15)),
        ("good-erm", Margin(3, copies=2)),
        ("perceptron", Margin(3, copies=2)),
        ("perceptron", AveragedWordEmbedding(7)),
        ("min-norm", Circle(4, copies=2)),
        ("min-norm", Circle(6)),
        ("min-norm", WordEmbedding(15)),
    ],
)
def test_trials_err_where_the_plain_learner_does(name, psi):
    check_against_the_plain_learner(name, psi)


def test_the_perceptron_may_forget_its_past_weights(monkeypatch):
    monkeypatch.setattr(learners, "_MOST_REMEMBERED", 0)
    check_against_the_plain_learner("perceptron", Margin(3, copies=2))


@pytest.mark.parametrize("psi", [Circle(4), Margin(3, copies=2)])
@pytest.mark.parametrize("name", gaps.BASELINES)
def test_the_baselines_make_no_training_error(name, psi):
    descend = partial(baselines.descended_weights, name)
    fit = baselines.feasible_weights if name == "feasibility" else descend
    support = Support(psi, 0b101)
    sets = seen(np.random.default_rng(0).integers(len(support), size=(12, 4)), len(support))
    for flags, w in zip(sets, fit(support, sets), strict=True):
        assert not wrong(support, w)[flags].any()


def test_the_proper_learner_answers_with_a_uniform_half_of_the_unseen_points():
    ruled_out = np.tile(np.arange(8) < 3, (4000, 1))
    guesses = proper_gap.random_half(ruled_out, np.random.default_rng(0))
    assert (guesses.sum(axis=1) == 4).all() and not guesses[ruled_out].any()
    assert np.allclose(guesses.mean(axis=0)[3:], 4 / 5, atol=0.03)


def test_errors_on_the_abstract_class_are_those_of_the_embedded_one():
    support, rng = Support(Margin(4), 0b0101), np.random.default_rng(0)
    target, samples = np.arange(4) % 2 == 0, rng.integers(4, size=(50, 2))
    for guess, erm in (proper_gap.constant_star, "good-erm"), (lambda s, _: ~s, "bad-erm"):
        abstract = proper_gap.wrong_points(guess, target, samples, rng)
        assert np.array_equal(abstract, gaps.LEARNERS[erm](support)(samples, rng))
