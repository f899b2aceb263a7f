"""A round of block-coordinate ascent on the dual (Lacoste-Julien et al., ICML 2013).

Once the gap falls slowly, the sweeps get Nesterov's momentum, which restarts whenever the dual
falls (O'Donoghue and Candès, 2015).
"""

from typing import NamedTuple

import numpy as np

from linmc._engine import Dual, DualPoint, Processes

REACH = 0.02  # an example or a rival with more slack than this sits the round out
_VISITS = 3, 9  # to an example in a round; the more, the more labels make an evaluation dear
_SWEEPS = 2  # of the active examples, between two extrapolations
_PATIENCE = 12, 96  # rounds in which the gap must halve, for classes and for sequences


class Momentum(NamedTuple):
    """What one round hands to the next."""

    streak: int = 0  # extrapolations since the last restart; 0 until the first
    value: float = -np.inf  # of the dual, before the last of them
    reach: float = REACH


def improve(
    dual: Dual,
    processes: Processes,
    point: DualPoint,
    active: np.ndarray,
    momentum: Momentum,
    gaps: tuple[float, ...],
    n_labels: int,
) -> tuple[DualPoint, np.ndarray, Momentum]:
    """Also gives the mean weights of the round, which are far steadier than the last."""
    m, n_active = map(int, processes.add([len(active), active.sum()]))
    (streak, value, reach), visits = momentum, m * int(np.clip(n_labels // 200, *_VISITS))
    if not streak and (len(gaps) < 3 or gaps[-1] < 0.3 * gaps[-3]):
        if gaps and point.support is not None:  # a mass that came and went leaves no exact zeros
            point = dual.recomputed(point)
        return *dual.sweep(point, active, reach, visits, seed=len(gaps)), momentum
    budget, total = _SWEEPS * n_active + 1, np.zeros(len(point.weights))
    n_turns = int(np.clip(visits // budget, 1, 8))
    for turn in range(n_turns):
        streak, value = 0 if processes.agree(point.value < value) else streak, point.value
        point = dual.extrapolated(point, min(0.95, streak / (streak + 2)))
        point, mean = dual.sweep(point, active, reach, budget, seed=16 * len(gaps) + turn)
        streak, total = streak + 1, np.add(total, mean, out=mean)
    return point, np.divide(total, n_turns, out=total), Momentum(streak, value)


def is_stalled(gaps: tuple[float, ...], sequences: bool) -> bool:
    """From the relative gaps of the rounds so far.

    A Newton step finds only one more rival of a sequence, so there it is the last resort.
    """
    patience = _PATIENCE[sequences]
    hopeless = len(gaps) == patience // 4 and gaps[-1] > 0.99
    return hopeless or (len(gaps) > patience and gaps[-1] > gaps[-1 - patience] / 2)
