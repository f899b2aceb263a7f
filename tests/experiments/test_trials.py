import numpy as np
import pytest

from linmc.experiments import _exact
from linmc.experiments._cases import Goal, Layout
from linmc.experiments._occupancy import exact_need
from linmc.experiments._trials import TrialLearner, Trials

STAR = Layout(0, tuple(range(7)), (7,))


def memoriser_need(goal, seed=0, doublings=2):
    """It errs on all that it has not seen, as the bad ERM does on the constant star."""
    learner = TrialLearner(lambda target, sets, rng: ~sets, doublings=doublings)
    cases = [STAR.case(mass, 8) for mass in goal.light_masses(7)[:4]]
    return Trials(learner, cases, goal, [seed]).need(goal.wait)


def test_the_interval_covers_the_exact_need():
    estimates = [memoriser_need(Goal(), seed) for seed in range(60)]
    assert all(low <= value <= high for value, low, high in estimates)
    assert np.mean([low <= 52 <= high for _, low, high in estimates]) >= 0.95
    assert np.mean([value for value, _, _ in estimates]) == pytest.approx(52, abs=1.5)
    assert np.mean([high - low for _, low, high in estimates]) < 14


@pytest.mark.parametrize(("epsilon", "delta"), [(0.01, 0.1), (0.1, 0.01), (0.13, 0.5)])
def test_other_accuracies_and_confidences(epsilon, delta):
    goal = Goal(epsilon, delta)
    value, low, high = memoriser_need(goal, doublings=4)
    assert 1 <= low <= _exact.bad_erm_need(8, goal) <= high <= 1.15 * value + 1


def test_a_learner_that_is_always_right_needs_one_example_and_one_never_right_is_reported():
    def need(wrong):
        learner = TrialLearner(lambda target, sets, rng: np.full(sets.shape, wrong), doublings=0)
        return Trials(learner, [STAR.case(0.1, 8)], Goal(), [0]).need(10)

    assert need(False) == (1, 1, 1)
    with pytest.raises(ValueError, match="still fails"):
        need(True)
    with pytest.raises(ValueError, match="still fails"):
        exact_need((1, 1), np.ones((1, 4)), Goal())
