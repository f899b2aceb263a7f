"""The dual of `Multivector`, whose every block is as curved in one direction as in another."""

import numpy as np

from .candidates import Variables, project, top_and_gap
from .compiling import inner, kernel
from .lanes import maximum
from .rows import Rows
from .structures import Classes, Scratch

_FEWEST_NEW = 8  # candidates that an evaluation may add; more if more have mass


@inner
def ascend(
    classes: Classes,
    i: int,
    w: np.ndarray,
    curvature: float,
    cost: float,
    variables: Variables,
    values: np.ndarray,
    scratch: Scratch,
) -> tuple[float, float]:
    """The exact step for example i. Returns its gain, and the gap that the example had.

    That is minus its slack if it wants no move.
    """
    labels, mass = variables.candidates.of(i, variables.mass)
    values = values[: len(mass)]
    classes.rows.score_some(i, w, labels, values)
    values[0] -= 1
    top, gap = top_and_gap(values, mass)
    if not gap > 0:
        return 0.0, gap
    length = 1 / (curvature + 1e-100)
    for j in range(len(mass)):
        values[j] = mass[j] + length * (values[j] - top)
    project(values)
    for j in range(len(mass)):
        mass[j], values[j] = values[j], cost * (values[j] - mass[j])
    classes.add_atoms(i, w, labels, values, scratch)
    return -values[0], cost * gap


@kernel
def score_rows(rows: Rows, w: np.ndarray, start: int, table: np.ndarray) -> None:
    for j in range(len(table)):
        rows.score_all(start + j, w, table[j])


@kernel
def renew(
    table: np.ndarray,
    start: int,
    k: int,
    variables: Variables,
    reach: float,
    found: np.ndarray,
    values: np.ndarray,
    above: np.ndarray,
) -> None:
    """From the k scores of some examples: their candidates, and the three rows of `found`.

    Those are the best rival's value, the slack, and what a lack of slots excludes.
    """
    candidates = variables.candidates
    for i in range(start, start + len(table)):
        scores, (labels, mass) = table[i - start], candidates.of(i, variables.mass)
        earlier = variables.earlier[candidates.first[i] :]
        truth, own = labels[0], scores[labels[0]] - 1
        scores[truth] = own
        count, n_used, lowest, inside, rival = 0, 0, np.inf, -np.inf, -np.inf
        for j in range(len(mass)):  # those with mass stay, and so does the true label
            label, held, before = labels[j], mass[j], earlier[j]
            mass[j] = earlier[j] = 0
            if held > 0 or j == 0:
                labels[count], mass[count], earlier[count] = label, held, before
                score, scores[label] = scores[label], -np.inf
                rival, count = max(rival, score) if j else rival, count + 1
                if held > 0:
                    n_used, lowest, inside = n_used + 1, min(lowest, score), max(inside, score)
        outside = maximum(scores, k)
        rival, idle = max(rival, outside), outside if mass[0] > 0 else max(outside, own)
        found[0, i] = rival - own
        found[1, i] = lowest - idle if n_used == 1 else min(lowest - idle, 0.0)
        found[2, i] = max(outside - inside, 0.0) if count == len(labels) else 0.0

        # The best of the others follow, in falling order. Ties go by a hash of the example.
        n_free, n_new = min(len(labels) - count, max(_FEWEST_NEW, count)), 0
        floor, n_above = lowest - reach, 0
        for label in range(k if n_free and outside > floor else 0):
            above[n_above] = label
            n_above += scores[label] > floor
        turn = i * 2654435761 % max(n_above, 1)
        for _ in range(n_above):
            turn = turn + 1 if turn + 1 < n_above else 0
            label = above[turn]
            if scores[label] > floor:
                j = min(n_new, n_free - 1)
                while j and values[j - 1] < scores[label]:
                    values[j], labels[count + j] = values[j - 1], labels[count + j - 1]
                    j -= 1
                values[j], labels[count + j], n_new = scores[label], label, min(n_new + 1, n_free)
                floor = values[n_free - 1] if n_new == n_free else floor
        candidates.used[i] = count + n_new
