"""The audit of weights that are not exact: they were rounded, or their features are embeddings.

The learner's own audit would fail them. But two fits of one problem lie within their duality gaps
of its optimum, and so of each other. A fresh one must give the stored weights, but for that and
for what shrinking does.
"""

import math

import numpy as np

from linmc._features import Recipe
from linmc._learners import Check
from linmc._training import FEWEST_BITS, USUAL_BITS, Shrinker, Trained, encode, entries, moved

NOISE = 1e-3  # relative: how far the last bits of embeddings may move a fit
_TIES = 1.05  # which weights are the strongest is a close call for some


def check_by_refit(stored: Trained) -> Check:
    record, options, solution = stored.record, stored.record.options, stored.record.solution
    recipe = record.encoder.recipe if record.encoder else Recipe()
    encoded = encode(stored.data, options, stored.rows, recipe)
    fit = record.learner.solve(encoded.sample, solution.C, stored.job)
    fresh, weights = fit.weights, solution.weights
    if encoded.encoder and record.encoder and encoded.encoder.ngrams != record.encoder.ngrams:
        columns = np.flatnonzero(encoded.encoder.shared_with(record.encoder))
        n_features = encoded.encoder.n_features
        weights = moved(weights, options, len(record.classes), columns, n_features)

    radius = NOISE * fresh.norm
    if fit.objective is not None:
        stated, gap = solution.objective or 0.0, solution.gap or 0.0
        slack = NOISE**2 * 10 * fit.objective
        own = max(fit.gap or 0.0, 0.0)
        within = fit.objective - own - slack <= stated <= fit.objective + gap + slack
        if not within or gap > options.tol * stated + slack:
            return Check("objective", False, "a fresh fit refutes the stated objective or its gap")
        radius += math.sqrt(2 * max(gap, 0.0)) + math.sqrt(2 * own)

    places, values = entries(weights)
    found = fresh.at(places)
    bits = USUAL_BITS if options.max_size is None else FEWEST_BITS
    rounding = abs(values) * 2.0**-bits * record.is_rounded
    off = float(np.linalg.norm(np.maximum(abs(found - values) - rounding, 0)))
    lost, least = _rest(fresh.norm, found), 0.0
    if options.max_size is not None:
        strongest = Shrinker(fresh, encoded.sample, options).strongest(len(places))
        least = _TIES * _rest(fresh.norm, fresh.at(strongest))
    near = math.hypot(off, max(lost - least, 0)) <= radius
    verdict = "gives" if near else "does not give"
    but = "its tolerance" + " and the shrinking" * record.is_rounded
    return Check("weights", near, f"a fresh fit {verdict} the weights, but for {but}")


def _rest(norm: float, some: np.ndarray) -> float:
    """The norm of a vector without some of its entries."""
    return math.sqrt(max(norm**2 - float(some @ some), 0))
