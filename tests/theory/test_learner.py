from itertools import product

import numpy as np
import pytest

from linmc.theory import FiniteClass, OneInclusionLearner
from tests.theory.definitions import HEXAGON, grid, random_table


def refit_without_each(learner, points, labels):
    return [
        learner.fit(np.delete(points, i), np.delete(labels, i)).predict([point])[0]
        for i, point in enumerate(points)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_leave_one_out_mistakes_are_the_out_degree_in_any_order(seed):
    rng = np.random.default_rng(seed)
    hypotheses = FiniteClass(random_table(seed, most_rows=16, most_labels=3))
    learner = OneInclusionLearner(FiniteClass(rng.permutation(hypotheses.table)))
    for row, out_degree in zip(hypotheses.table, hypotheses.orientation().out_degrees, strict=True):
        points = rng.permutation(hypotheses.n_points)
        answers = refit_without_each(learner, points, row[points])
        assert np.sum(answers != row[points]) == out_degree
        assert learner.leave_one_out(points, row[points]).tolist() == answers


def test_leave_one_out_on_some_of_the_points_and_with_repeats():
    hypotheses = FiniteClass(np.random.default_rng(0).permutation(grid(3, 5))[:40])
    learner, restricted = OneInclusionLearner(hypotheses), hypotheses.restrict([0, 2, 3])
    for row, out_degree in zip(restricted.table, restricted.orientation().out_degrees, strict=True):
        assert np.sum(learner.leave_one_out([3, 2, 0], row[::-1]) != row[::-1]) == out_degree
        points, labels = [2, 0, 3, 2], row[[1, 0, 2, 1]]
        answers = refit_without_each(learner, points, labels)
        assert learner.leave_one_out(points, labels).tolist() == answers


def test_the_expected_error_over_all_samples_is_within_the_guarantee():
    hypotheses, mass = FiniteClass.first_cantor(4), np.array([0.4, 0.3, 0.2, 0.1])
    learner = OneInclusionLearner(hypotheses)
    size = learner.sample_size(0.25)
    assert size == 3
    for row in hypotheses.table[[0, 1, 6, 8]]:
        expected = sum(
            mass[points].prod() * mass @ (learner.fit(points, row[points]).predict(range(4)) != row)
            for points in map(list, product(range(4), repeat=size))
        )
        assert expected <= 0.25


def test_it_can_answer_outside_the_class():
    hypotheses = FiniteClass(1 - np.eye(6, dtype=int))
    answers = OneInclusionLearner(hypotheses).fit([0], [1]).predict(range(6))
    assert answers.tolist() not in hypotheses.table.tolist()


def test_the_pac_learner_meets_its_guarantee():
    rng = np.random.default_rng(0)
    hypotheses, mass = FiniteClass(grid(3, 5)), np.array([0.7, 0.25, 0.04, 0.009, 0.001])
    learner = OneInclusionLearner(hypotheses, delta=0.1)
    size = learner.sample_size(0.2)
    assert size == 2 * 737  # validation: 32 ln(2 · 5 / 0.1) / 0.2, above 5 parts of 4 · 5 / 0.2
    for row in rng.permutation(hypotheses.table)[:10]:
        points = rng.choice(5, size=size, p=mass)
        assert mass @ (learner.fit(points, row[points]).predict(range(5)) != row) <= 0.2


@pytest.mark.parametrize("good_part", range(3))
def test_the_pac_learner_keeps_the_part_that_validates_best(good_part):
    hypotheses = FiniteClass(grid(3, 2))
    training = np.zeros((3, 2), dtype=int)
    training[good_part, 1] = 1
    points = np.append(training, [0, 1] * 3)
    learner = OneInclusionLearner(hypotheses, delta=0.25)
    for row in hypotheses.table:
        assert np.array_equal(learner.fit(points, row[points]).predict([0, 1]), row)


@pytest.mark.parametrize("delta", [None, 0.1])
def test_an_empty_sample_gives_the_labels_that_all_rows_share(delta):
    learner = OneInclusionLearner(FiniteClass([["a", 1], ["a", 2]]), delta=delta)
    assert learner.fit([], []).predict([0]).tolist() == ["a"]
    assert learner.leave_one_out([], []).size == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda learner: learner.predict([0]), "call fit first"),
        (lambda learner: learner.fit([0, 1], ["1", "4"]), "label '4' to point 1"),
        (lambda learner: learner.fit([0, 0], ["1", "3"]), "no hypothesis fits"),
        (lambda learner: learner.fit([0], [1]), "label 1 to point 0"),
        (lambda learner: learner.fit([0, 1], ["1"]), "2 points need as many labels"),
        (lambda learner: learner.fit([-1], ["2"]), "no point -1"),
        (lambda learner: learner.fit([0.5], ["2"]), "integers"),
        (lambda learner: learner.sample_size(0), "epsilon"),
        (lambda learner: OneInclusionLearner(learner.hypotheses, delta=1), "delta"),
        (lambda learner: OneInclusionLearner(HEXAGON), "must be a FiniteClass"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(OneInclusionLearner(FiniteClass(HEXAGON)))
