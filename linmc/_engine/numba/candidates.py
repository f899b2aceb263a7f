"""The dual variables: for each example a list of candidate words, with their masses."""

from typing import NamedTuple

import numpy as np

from linmc._base.sequences import offsets
from linmc._engine.examples import Examples, spans
from linmc._engine.protocol import Multipliers

from .compiling import inner, with_methods


@with_methods
class Candidates(NamedTuple):
    """List i has the slots from `first[i]` to `first[i + 1]`, of which `used[i]` are in use."""

    first: np.ndarray
    used: np.ndarray
    first_letter: np.ndarray
    letters: np.ndarray

    def of(self, i: int, by_slot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The letters of all of list i's slots, and the part of `by_slot` that it uses."""
        words = self.letters[self.first_letter[i] : self.first_letter[i + 1]]
        return words, by_slot[self.first[i] : self.first[i] + self.used[i]]


class Variables(NamedTuple):
    """The first candidate of each example is its true word."""

    candidates: Candidates
    mass: np.ndarray  # by slot, and 0 in those that are not used
    earlier: np.ndarray  # the mass at the last extrapolation
    # Inner products of atoms, where they have no simple form: a matrix for each example.
    first_product: np.ndarray
    products: np.ndarray  # NaN on the diagonal for a candidate whose products are not known yet


def variables_of(
    examples: Examples, given: Multipliers, least: int | np.ndarray, products: bool
) -> Variables:
    """With at least `least` slots for each example, or as many as it has labels."""
    lengths, starts, (rows, masses, rivals) = examples.lengths, examples.offsets[:-1], given
    count = 1 + np.bincount(rows, minlength=len(examples))
    capacity = np.maximum(2 * count, least)
    capacity = np.where(lengths == 1, np.minimum(capacity, examples.n_labels), capacity)
    first, first_letter = offsets(capacity), offsets(capacity * lengths)
    place = 1 + np.arange(len(rows)) - np.searchsorted(rows, rows)
    mass, letters = np.zeros(first[-1]), np.empty(first_letter[-1], np.int32)
    mass[first[:-1]] = np.maximum(1 - np.bincount(rows, masses, len(starts)), 0)
    mass[first[rows] + place] = masses
    letters[spans(first_letter[:-1], lengths)] = examples.y[:-1]
    letters[spans(first_letter[rows] + place * lengths[rows], lengths[rows])] = rivals
    first_product = offsets(capacity**2 if products else [])
    candidates = Candidates(first, count, first_letter, letters)
    unknown = np.full(first_product[-1], np.nan)
    return Variables(candidates, mass, mass.copy(), first_product, unknown)


def chosen(
    candidates: Candidates, lengths: np.ndarray, lists: np.ndarray, slots: np.ndarray
) -> np.ndarray:
    """The letters in these slots, each of which belongs to one of `lists`."""
    t, place = lengths[lists], slots - candidates.first[lists]
    return candidates.letters[spans(candidates.first_letter[lists] + place * t, t)]


def multipliers_of(examples: Examples, variables: Variables) -> Multipliers:
    used, first = variables.mass > 0, variables.candidates.first
    used[first[:-1]] = False
    slots = np.flatnonzero(used)
    rows, masses = np.searchsorted(first, slots, side="right") - 1, variables.mass[slots]
    masses /= np.maximum(np.bincount(rows, masses), 1)[rows]  # rounding can leave the simplex
    return Multipliers(rows, masses, chosen(variables.candidates, examples.lengths, rows, slots))


@inner
def distance(words: np.ndarray, j: int, length: int) -> int:
    """Δ between word j and the first."""
    found = 0
    for s in range(length):
        found += words[j * length + s] != words[s]
    return found


@inner
def top_and_gap(values: np.ndarray, mass: np.ndarray) -> tuple[float, float]:
    """The greatest value, and how far the mean is below it; at its vertex, minus its lead."""
    top, second, gap, at_vertex = -np.inf, -np.inf, 0.0, False
    for value in values:
        top, second = max(top, value), max(second, min(top, value))
    for j in range(len(mass)):
        gap += mass[j] * (top - values[j])
        at_vertex |= mass[j] == 1
    return top, second - top if at_vertex and gap == 0 else gap


@inner
def project(v: np.ndarray) -> None:
    """Move v to the nearest point of the simplex, by Michelot's method."""
    top = v[0]
    for j in range(1, len(v)):
        top = max(top, v[j])
    threshold = -1.0  # relative to the top, lest rounding swamp the result
    while True:
        total, count = -1.0, 0
        for j in range(len(v)):
            above = v[j] - top > threshold
            total += v[j] - top if above else 0.0
            count += above
        if not total / count > threshold:
            break
        threshold = total / count
    for j in range(len(v)):
        v[j] = max(v[j] - top - threshold, 0.0)
