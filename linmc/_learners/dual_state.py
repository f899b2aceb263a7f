"""Dual points to and from plain arrays, for warm starts and checkpoints.

A state lists the rivals that have mass: their `rows`, their `masses`, and the labels of the
`rivals`, letter after letter. It does not depend on how the sample is split or padded.
"""

from typing import Any

import numpy as np

from linmc.maps._blocks import round_up

from .points import EMPTY, Points
from .records import State
from .sample import Part, Sample

_WORD_MENU, _FLAT_MENU = 16, 64  # their lengths at first


def rivals_with_mass(sample: Sample, part: Part, points: Points) -> np.ndarray:
    """A mask, example × candidate."""
    used = (np.asarray(points.mass) > 0) & (part.rows >= 0)[:, None]
    used[np.arange(len(used)), sample.examples.y[part.rows] if points.menu is None else 0] = False
    return used


def save(sample: Sample, all_points: list[Points]) -> State:
    found: list[Any] = [(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int32))]
    for part, points in zip(sample.parts, all_points, strict=True):
        at, place = np.nonzero(rivals_with_mass(sample, part, points))
        labels = place if points.menu is None else np.asarray(points.menu)[at, ..., place]
        masses = np.asarray(points.mass)[at, place].astype(np.float64)
        masses /= np.maximum(np.bincount(at, masses), 1)[at]  # float32 steps drift off the simplex
        found.append((part.rows[at] + sample.first_row, masses, labels[labels >= 0]))
    rows, masses, rivals = sample.team.join(*map(np.concatenate, zip(*found, strict=True)))
    return {"rows": rows, "masses": masses, "rivals": rivals}


def restore(
    sample: Sample, costs: np.ndarray, dtype: Any, listed: bool, state: State | None
) -> list[Points]:
    """The points of `state`; without one, all mass is on the true labels."""
    examples = sample.examples
    rows, masses, rivals, firsts = _own_share(sample, state)
    all_points = []
    for part in sample.parts:
        y = examples.y[examples.places(part.rows, part.shape)]
        position = np.full(len(examples) + 1, -1)
        position[part.rows] = np.arange(len(y))
        mine = np.flatnonzero(position[rows] >= 0)
        at = position[rows[mine]]
        if listed:
            menu, own, place, width = None, y, rivals[firsts[mine]], sample.psi._n_listed(examples)
        else:
            own, place = 0, 1 + np.arange(len(at)) - np.searchsorted(rows[mine], rows[mine])
            least = _FLAT_MENU if y.ndim == 1 else _WORD_MENU
            width = max(least, int(round_up(place.max(initial=0) + 2)))
            menu = np.repeat(y[..., None], width, axis=-1)
            letters = np.add.outer(firsts[mine], np.arange(y[0].size).reshape(y[0].shape))
            menu[at, ..., place] = np.where(y[at] >= 0, rivals.take(letters, mode="clip"), -1)
        mass = np.zeros((len(y), width), dtype)
        mass[at, place] = masses[mine]
        mass[np.arange(len(y)), own] = np.maximum(1 - np.bincount(at, masses[mine], len(y)), 0)
        worth = None if listed else np.full(mass.shape, EMPTY, dtype)
        cost = np.where(part.rows >= 0, costs[part.rows], 0)
        all_points.append(sample.team.split(Points(mass, cost, menu, worth)))
    return all_points


def _own_share(sample: Sample, state: State | None) -> tuple[np.ndarray, ...]:
    """This process's entries, by row, and where each one's letters begin."""
    if not state:
        return np.zeros(0, int), np.zeros(0), np.zeros(1, int), np.zeros(0, int)
    rows = state["rows"] - sample.first_row
    lengths = state["lengths"][state["rows"]] if "lengths" in state else np.ones_like(rows)
    mine = np.flatnonzero((rows >= 0) & (rows < len(sample.examples)))
    mine = mine[np.argsort(rows[mine], kind="stable")]
    firsts = np.cumsum(lengths) - lengths
    return rows[mine], state["masses"][mine], np.append(state["rivals"], 0), firsts[mine]
