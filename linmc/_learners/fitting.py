"""The way in to the learners: options and input are checked, and JAX is put in float64."""

from numbers import Real
from typing import Any

import jax
import numpy as np

from linmc._arguments import integer
from linmc.maps import FeatureMap
from linmc.maps._examples import Examples

from . import hard_margin, perceptron, soft_margin
from .devices import Team
from .records import Fit, Job
from .sample import Sample
from .threads import blas_for

_PLAIN_JOB = Job()


def fit_min_norm(
    psi: FeatureMap,
    X: Any,
    y: Any,
    *,
    C: float,
    tol: float = 1e-3,
    max_iter: int = 1000,
    sample_weight: np.ndarray | None = None,
    job: Job = _PLAIN_JOB,
) -> Fit:
    """The hard margin if C is infinite, else the soft one. A weight of zero leaves a row out."""
    check_min_norm(C, tol, max_iter)
    team = Team(job.n_devices, job.across_processes)
    examples = _examples(psi, X, y)
    weights = _sample_weights(sample_weight, len(examples))
    rows = np.flatnonzero(weights)
    if not team.add(len(rows)):
        raise ValueError("every sample weight is zero" if len(examples) else "the sample is empty")
    with jax.enable_x64(True):
        if np.inf == C:
            return hard_margin.solve(Sample(psi, examples, team, rows, padded=True), max_iter, job)
        if not examples.mapped:  # files are often sorted by label, and a part should be typical
            np.random.default_rng(0).shuffle(rows)
        with blas_for(0):
            sample = Sample(psi, examples, team, rows)
            return soft_margin.solve(sample, C * weights, tol, max_iter, job)


def fit_perceptron(
    psi: FeatureMap,
    X: Any,
    y: Any,
    *,
    max_iter: int = 1000,
    average: bool = False,
    order: np.ndarray | None = None,
    job: Job = _PLAIN_JOB,
) -> Fit:
    """The perceptron, visiting the rows in `order` or as they come."""
    integer("max_iter", max_iter)
    if job.across_processes or job.n_devices not in (None, 1):
        raise ValueError(
            "the perceptron is sequential, so it cannot be split among devices or processes. "
            "Use one device, or the min-norm learner."
        )
    examples = _examples(psi, X, y)
    if not len(examples):
        raise ValueError("the sample is empty")
    order = np.arange(len(examples)) if order is None else np.asarray(order)
    with jax.enable_x64(True):
        return perceptron.run(psi, examples, order, max_iter, average, job)


def assess(psi: FeatureMap, weights: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """For each example, its label's lead over the best rival, and its hinge loss."""
    examples = _examples(psi, X, y)
    with jax.enable_x64(True):
        sample, w = Sample(psi, examples, Team(1)), psi._weights(weights, examples)
        return -sample.oracle(w).values, np.maximum(sample.oracle(w, loss=1).values, 0)


def check_min_norm(C: Any, tol: Any, max_iter: Any) -> None:
    if not (isinstance(C, Real) and float(C) > 0):
        raise ValueError(f"C must be a positive number, or infinity, not {C!r}")
    if not (isinstance(tol, Real) and 0 < float(tol) < np.inf):
        raise ValueError(f"tol must be a positive number, not {tol!r}")
    integer("max_iter", max_iter)


def _examples(psi: FeatureMap, X: Any, y: Any) -> Examples:
    if not isinstance(psi, FeatureMap):
        raise TypeError(f"psi must be a linmc.maps.FeatureMap, not {type(psi).__name__}")
    if y is None:
        raise ValueError("y is missing: learning needs labels")
    return psi._examples(X, y)


def _sample_weights(sample_weight: Any, m: int) -> np.ndarray:
    weights = np.ones(m) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.shape != (m,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight must hold {m} finite numbers, none of them negative")
    return weights
