"""The dual of any structure, whose candidates come from the oracle one at a time.

No kernel here calls the oracle, which each would then have to compile.
"""

from typing import NamedTuple

import numpy as np

from .candidates import Variables
from .compiling import inner, kernel
from .structures import Scratch, Structure, first_max

_ROUGH = 0.1  # a visit ends when its worst pair of candidates differs by this share of the first
_IDLE = 5  # a candidate with no mass, this many reaches below the best, gives up its place


class Buffers(NamedTuple):
    by_candidate: np.ndarray  # their values
    amounts: np.ndarray
    atom: np.ndarray  # weights, which are zero between uses


@inner
def products_of(variables: Variables, i: int) -> tuple[np.ndarray, int]:
    """Example i's matrix of inner products, flat, and its width."""
    first = variables.candidates.first
    return variables.products[variables.first_product[i] :], first[i + 1] - first[i]


@inner
def _has(words: np.ndarray, count: int, word: np.ndarray) -> bool:
    t = len(word)
    for j in range(count):
        same = 0
        while same < t and words[j * t + same] == word[same]:
            same += 1
        if same == t:
            return True
    return False


@inner
def pairwise_steps(
    products: np.ndarray, width: int, cost: float, values: np.ndarray, mass: np.ndarray
) -> None:
    """Pairwise Frank–Wolfe among one example's candidates. It moves their masses and values."""
    enough = 0.0
    for _ in range(2 * len(mass)):
        up = down = first_max(values, len(mass))
        for j in range(len(mass)):
            down = j if mass[j] > 0 and values[j] < values[down] else down
        rise = values[up] - values[down]
        if not rise > enough:
            break
        ups, downs, enough = up * width, down * width, enough or _ROUGH * rise
        curvature = cost * (products[ups + up] + products[downs + down] - 2 * products[ups + down])
        step = mass[down] if rise >= mass[down] * curvature else rise / curvature
        mass[up], mass[down] = mass[up] + step, mass[down] - step
        for j in range(len(mass)):
            values[j] -= cost * step * (products[ups + j] - products[downs + j])
    total = 0.0
    for held in mass:
        total += held
    for j in range(len(mass)):
        mass[j] /= total  # so that a vertex is exactly 1


@kernel
def renew(
    structure: Structure,
    rows: np.ndarray,
    w: np.ndarray,
    rivals: np.ndarray,
    variables: Variables,
    reach: float,
    found: np.ndarray,
    values: np.ndarray,
    scratch: Scratch,
) -> None:
    """Admit the best rivals, whose values `found` has. It is as in `class_steps.renew`."""
    for i in rows:
        (words, mass), (start, t) = variables.candidates.of(i, variables.mass), structure.span(i)
        value = found[0, i]
        found[1, i], found[2, i] = -value if mass[0] == 1 else 0.0, 0.0
        if not value > -reach or _has(words, len(mass), rivals[start : start + t]):
            continue
        structure.values(i, w, 1.0, words, values[: len(mass)], scratch)
        (products, capacity), place = products_of(variables, i), len(mass)
        top = values[first_max(values, len(mass))]
        worst = np.inf if place == capacity else top - _IDLE * reach
        for j in range(1, len(mass)):
            if mass[j] == 0 and values[j] < worst:
                place, worst = j, values[j]
        if place == capacity:
            found[2, i] = value - top
            continue
        for s in range(t):
            words[place * t + s] = rivals[start + s]
        products[place * capacity + place] = np.nan
        variables.earlier[variables.candidates.first[i] + place] = 0
        variables.candidates.used[i] = max(len(mass), place + 1)
