"""A sample's dual variables, to and from the multipliers that any engine can read."""

import jax
import numpy as np

from linmc._base.sequences import offsets
from linmc._engine.examples import Examples, spans
from linmc._engine.protocol import Multipliers

from .blocks import leaf, round_up
from .candidates import Slots
from .packing import places
from .sample import Sample


def least_slots(examples: Examples) -> int:
    return 64 if examples.starts is None else 16


def multipliers_of(sample: Sample, all_variables: list[Slots]) -> Multipliers:
    examples = sample.examples
    found = [Multipliers(np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.int32))]
    for part, variables in zip(sample.parts, all_variables, strict=True):
        mass, labels = jax.device_get(variables[:2])
        used = (mass > 0) & (part.rows >= 0)[:, None]
        used[np.arange(len(used)), examples.y[part.rows] if labels is None else 0] = False
        at, slot = np.nonzero(used)
        rivals, masses = slot if labels is None else labels[at, ..., slot], mass[at, slot]
        masses /= np.maximum(np.bincount(at, masses), 1)[at]  # rounding can leave the simplex
        found.append(Multipliers(part.rows[at], masses, rivals[rivals >= 0]))
    rows, masses, rivals = map(np.concatenate, zip(*found, strict=True))
    order, lengths = np.argsort(rows, kind="stable"), examples.lengths[rows]
    letters = spans(offsets(lengths)[order], lengths[order])
    return Multipliers(rows[order], masses[order], rivals[letters])


def variables_of(sample: Sample, given: Multipliers, listed: bool) -> list[Slots]:
    """On the host. If `listed`, every label is a candidate."""
    examples, (rows, masses, rivals), found = sample.examples, given, []
    firsts, rivals = offsets(examples.lengths[rows]), np.append(rivals, 0)
    for part in sample.parts:
        y = examples.y[places(examples, part.rows, part.shape)]
        position = np.full(len(examples) + 1, -1)
        position[part.rows] = np.arange(len(y))
        mine = np.flatnonzero(position[rows] >= 0)
        at = position[rows[mine]]
        if listed:
            labels, own, slot, width = None, y, rivals[mine], examples.n_labels
        else:
            own, slot = 0, 1 + np.arange(len(at)) - np.searchsorted(rows[mine], rows[mine])
            width = max(least_slots(examples), round_up(int(1.5 * slot.max(initial=0)) + 2))
            labels = np.repeat(y[..., None], width, axis=-1)
            letters = np.add.outer(firsts[mine], np.arange(y[0].size).reshape(y[0].shape))
            labels[at, ..., slot] = np.where(y[at] >= 0, rivals.take(letters, mode="clip"), -1)
        mass = np.zeros((len(y), width))
        mass[at, slot] = masses[mine]
        mass[np.arange(len(y)), own] = np.maximum(1 - np.bincount(at, masses[mine], len(y)), 0)
        found.append(Slots(leaf(mass), None if labels is None else leaf(labels), None))
    return found
