import numpy as np
import pytest

from linmc._experiments import exact, gaps
from linmc._experiments.cases import seen, six_cases
from linmc._experiments.complexity import sample_complexity
from linmc._experiments.plans import Settings
from linmc.cantor import AveragedWordEmbedding, Circle, Margin, WordEmbedding


def test_the_six_cases():
    cases = six_cases(3, 2, 0.1)
    assert [case.target for case in cases] == [0, 0, 0b101, 0b101, 0b101, 0b101]
    assert np.allclose(cases[1].mass, [0.8, 0.04, 0.04, 0.04, 0.04, 0.04])
    assert np.allclose(cases[3].mass, [0.05, 0.4, 0.05, 0.05, 0.4, 0.05])
    assert np.allclose(cases[4].mass, np.tile([0.899 / 4, 0.101 / 2, 0.899 / 4], 2))


def memoriser_need(settings, n=8, doublings=2):
    """It errs on all that it has not seen, as the bad ERM does on the constant star."""
    cases = six_cases(n, 1, settings.epsilon)[:2]
    learner = {0: lambda samples, rng: ~seen(samples, n)}
    return sample_complexity(learner, cases, settings, doublings=doublings)


def test_the_interval_covers_the_exact_need():
    estimates = [memoriser_need(Settings(seed=seed)) for seed in range(200)]
    assert all(low <= value <= high for value, low, high in estimates)
    assert np.mean([low <= 43 <= high for _, low, high in estimates]) >= 0.95
    assert np.mean([value for value, _, _ in estimates]) == pytest.approx(43, abs=1)
    assert np.mean([high - low for _, low, high in estimates]) < 12


@pytest.mark.parametrize(("epsilon", "delta"), [(0.01, 0.1), (0.2, 0.01), (0.45, 0.5), (0.4, 0.99)])
def test_other_accuracies_and_confidences(epsilon, delta):
    settings = Settings(epsilon=epsilon, delta=delta)
    value, low, high = memoriser_need(settings, doublings=5)
    assert 1 <= low <= exact.bad_erm_need(8, settings) <= high <= 1.1 * value + 1


def test_a_learner_that_is_always_right_needs_one_example_and_one_never_right_is_reported():
    cases = six_cases(2, 1, 0.4)[:1]

    def need(wrong):
        learner = {0: lambda samples, rng: np.full((len(samples), 2), wrong)}
        return sample_complexity(learner, cases, Settings(epsilon=0.4), doublings=0)

    assert need(False) == (1, 1, 1)
    with pytest.raises(ValueError, match="still fails"):
        need(True)


@pytest.mark.parametrize(
    ("psi", "bad", "good"),
    [
        (Margin(4), 23, 22),
        (Circle(8), 43, 22),
        (Circle(4, copies=4), 79, 22),
        (Margin(4, copies=8), 144, 41),
        (WordEmbedding(63), 34, 22),
        (AveragedWordEmbedding(15), 23, 22),
    ],
)
def test_the_measured_needs_of_the_erms_agree_with_the_exact_ones(psi, bad, good):
    points = {point.series: point for point in gaps.measure(psi, 0, [], Settings(), doublings=5)}
    for series, need in ("bad-erm", bad), ("good-erm", good):
        assert points[series].low <= need <= points[series].high
        assert points[series].y == pytest.approx(need, rel=0.1)
        assert points["theory-" + series].y == need
