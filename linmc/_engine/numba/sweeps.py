"""A pass of block-coordinate ascent: each example moves from the weights that the last one left.

Both kernels return the gain, and note in `gaps` what each step found.
"""

import numpy as np

from . import class_steps, word_steps
from .candidates import Variables, distance, top_and_gap
from .compiling import inner, kernel
from .lanes import prefetch
from .structures import Classes, Scratch, Structure


@inner
def _look_ahead(structure: Structure, variables: Variables, order: np.ndarray, turn: int) -> None:
    """The order is random, so a step would mostly wait for memory."""
    candidates, last = variables.candidates, len(order) - 1
    far, near = order[min(turn + 6, last)], order[min(turn + 2, last)]
    prefetch(candidates.first, far)
    prefetch(candidates.first_letter, far)
    prefetch(candidates.used, far)
    prefetch(variables.mass, candidates.first[near])
    prefetch(candidates.letters, candidates.first_letter[near])
    structure.rows.fetch(structure.span(near)[0])


@kernel
def sweep_classes(
    classes: Classes,
    order: np.ndarray,
    w: np.ndarray,
    costs: np.ndarray,
    squares: np.ndarray,
    variables: Variables,
    gaps: np.ndarray,
    values: np.ndarray,
    scratch: Scratch,
) -> float:
    gain = 0.0
    for turn in range(len(order)):
        _look_ahead(classes, variables, order, turn)
        i, next_but_one = order[turn], order[min(turn + 2, len(order) - 1)]
        prefetch(costs, next_but_one)
        prefetch(squares, next_but_one)
        curvature = costs[i] * squares[i]
        more, gaps[i] = class_steps.ascend(
            classes, i, w, curvature, costs[i], variables, values, scratch
        )
        gain += more
    return gain


@kernel
def sweep_words(
    structure: Structure,
    order: np.ndarray,
    w: np.ndarray,
    costs: np.ndarray,
    variables: Variables,
    gaps: np.ndarray,
    buffers: word_steps.Buffers,
    scratch: Scratch,
) -> float:
    gain = 0.0
    for turn in range(len(order)):
        _look_ahead(structure, variables, order, turn)
        i = order[turn]
        words, mass = variables.candidates.of(i, variables.mass)
        t = structure.span(i)[1]
        cost = costs[i]
        values, amounts = buffers.by_candidate[: len(mass)], buffers.amounts[: len(mass)]
        structure.values(i, w, 1.0, words, values, scratch)
        gaps[i] = top_and_gap(values, mass)[1]
        if not gaps[i] > 0:
            continue
        gaps[i] *= cost
        products, width = word_steps.products_of(variables, i)
        for j in range(len(mass)):
            if not np.isnan(products[j * width + j]):
                continue
            for sign in (-1.0, 1.0):  # a value is minus the product with an atom
                amounts[0] = sign
                structure.add_atoms(i, buffers.atom, words[j * t :], amounts[:1], scratch)
                if sign < 0:
                    structure.values(i, buffers.atom, 0.0, words, amounts, scratch)
                    for other in range(len(mass)):
                        products[j * width + other] = products[other * width + j] = amounts[other]
        for j in range(len(mass)):
            amounts[j] = mass[j]
        word_steps.pairwise_steps(products, width, cost, values, mass)
        for j in range(len(mass)):
            amounts[j] = cost * (mass[j] - amounts[j])
            gain += amounts[j] * distance(words, j, t)
        structure.add_atoms(i, w, words, amounts, scratch)
    return gain
