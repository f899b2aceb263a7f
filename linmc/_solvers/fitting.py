"""The way in to the learners: options and input are checked, and an engine is chosen."""

from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from linmc._base.arguments import integer
from linmc._engine import (
    Engine,
    Examples,
    MapKind,
    Weights,
    examples_of,
    hard_margin_engine,
    one_blas_thread,
    parallel_engine,
    pass_engine,
    sequential_engine,
    sparse_leads,
)
from linmc.maps import FeatureMap, Multivector, Words

from .driver import run
from .logistic import Logistic
from .perceptron import PerceptronLearner
from .records import Fit, Job
from .soft import DualSolver

_PLAIN_JOB = Job()


def fit_min_norm(
    psi: FeatureMap,
    X: object,
    y: object,
    *,
    C: float,
    tol: float = 1e-3,
    max_iter: int = 1000,
    sample_weight: ArrayLike | None = None,
    job: Job = _PLAIN_JOB,
) -> Fit:
    """The hard margin if C is infinite, else the soft one. A weight of zero leaves a row out."""
    check_min_norm(C, tol, max_iter)
    examples = _examples(psi, X, y).within(job.memory)
    weights = _sample_weights(sample_weight, len(examples))
    if np.inf == C:
        from .hard import solve  # it imports JAX

        on_jax = hard_margin_engine(examples, job.backend, job.n_devices, job.across_processes)
        _check_not_empty(on_jax, weights)
        with on_jax.as_default():
            return solve(on_jax, examples, np.flatnonzero(weights), max_iter, job)
    engine = parallel_engine(examples, job.backend, job.n_devices, job.across_processes)
    _check_not_empty(engine, weights)
    with one_blas_thread():
        return run(DualSolver(engine, examples, float(C) * weights, tol), engine, max_iter, job)


def fit_logistic(
    psi: FeatureMap,
    X: object,
    y: object,
    *,
    C: float,
    tol: float = 1e-4,
    max_iter: int = 1000,
    sample_weight: ArrayLike | None = None,
    job: Job = _PLAIN_JOB,
) -> Fit:
    """Logistic regression for classes, or a conditional random field for sequences."""
    examples, costs = _logistic_problem(psi, X, y, C, sample_weight)
    check_min_norm(C, tol, max_iter)
    examples = examples.within(job.memory)
    engine = parallel_engine(examples, job.backend, job.n_devices, job.across_processes)
    _check_not_empty(engine, costs)
    with one_blas_thread():
        return run(Logistic(engine, examples, costs, tol), engine, max_iter, job)


def fit_perceptron(
    psi: FeatureMap,
    X: object,
    y: object,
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
    examples = _examples(psi, X, y).within(job.memory)
    if not len(examples):
        raise ValueError("the sample is empty")
    order = np.arange(len(examples)) if order is None else np.asarray(order)
    engine = sequential_engine(psi, job.backend)
    return run(PerceptronLearner(engine, examples, order, average), engine, max_iter, job)


def assess(
    psi: FeatureMap, weights: Weights | ArrayLike, X: object, y: object, backend: str = "auto"
) -> tuple[np.ndarray, np.ndarray]:
    """For each example, its label's lead over the best rival, and its hinge loss."""
    examples, engine = _examples(psi, X, y), sequential_engine(psi, backend)
    leads = _margins(engine, examples, weights, 0.0)
    with_loss = leads - 1 if examples.starts is None else _margins(engine, examples, weights, 1.0)
    return leads, np.maximum(-with_loss, 0)


def slacks(
    psi: FeatureMap, weights: Weights | ArrayLike, X: object, y: object, backend: str = "auto"
) -> np.ndarray:
    """By how much each example's margin exceeds what its loss asks. Below 0, that is its loss."""
    examples = _examples(psi, X, y)
    return _margins(pass_engine(examples, backend), examples, weights, 1.0)


def assess_logistic(
    psi: FeatureMap,
    weights: ArrayLike,
    X: object,
    y: object,
    *,
    C: float,
    sample_weight: ArrayLike | None = None,
    backend: str = "auto",
) -> tuple[float, float]:
    """The logistic objective at these weights, and the norm of its gradient."""
    examples, costs = _logistic_problem(psi, X, y, C, sample_weight)
    solver = Logistic(pass_engine(examples, backend), examples, costs, 0.0)
    with one_blas_thread():
        point = solver.at(examples.weights(weights))
    return point.objective, float(np.sqrt(2 * point.gap))


def check_min_norm(C: object, tol: object, max_iter: object) -> None:
    if not (isinstance(C, Real) and float(C) > 0):
        raise ValueError(f"C must be a positive number, or infinity, not {C!r}")
    if not (isinstance(tol, Real) and 0 < float(tol) < np.inf):
        raise ValueError(f"tol must be a positive number, not {tol!r}")
    integer("max_iter", max_iter)


def _examples(psi: FeatureMap, X: object, y: object) -> Examples:
    if y is None:
        raise ValueError("y is missing: learning needs labels")
    return examples_of(psi, X, y)


def _margins(
    engine: Engine, examples: Examples, weights: Weights | ArrayLike, loss: float
) -> np.ndarray:
    """The engine would make sparse weights dense, so on sparse rows of classes it is not asked."""
    if not isinstance(weights, Weights):
        return engine.margins(examples, examples.weights(weights), loss)
    if weights.places is not None and examples.sparse and examples.starts is None:
        return sparse_leads(examples, weights) - loss
    return _margins(engine, examples, weights.dense, loss)


def _logistic_problem(
    psi: FeatureMap, X: object, y: object, C: float, sample_weight: ArrayLike | None
) -> tuple[Examples, np.ndarray]:
    """The examples and their costs."""
    if not (isinstance(C, Real) and 0 < float(C) < np.inf):
        raise ValueError(f"C must be a positive, finite number for the logistic loss, not {C!r}")
    classes = isinstance(psi, Multivector) and psi.map_kind is MapKind.CLASSES
    if not (classes or (isinstance(psi, Words) and not psi.needs_search())):
        raise ValueError(
            "the logistic learner sums over all labels, which it can do for Multivector, and for "
            "Words with transitions='counts' or None. Use the min-norm learner or the perceptron."
        )
    examples = _examples(psi, X, y)
    if isinstance(psi, Words) and psi.forbidden:
        labels, before = examples.y[:-1], np.roll(examples.y[:-1], 1)
        before[examples.offsets[:-1]] = -1
        for place in np.flatnonzero(psi.barriers()[before, labels])[:1]:
            raise ValueError(f"the label in {examples.locate(place)} is forbidden there")
    return examples, float(C) * _sample_weights(sample_weight, len(examples))


def _check_not_empty(engine: Engine, weights: np.ndarray) -> None:
    if not engine.processes.add(np.count_nonzero(weights)):
        raise ValueError("every sample weight is zero" if len(weights) else "the sample is empty")


def _sample_weights(sample_weight: ArrayLike | None, m: int) -> np.ndarray:
    weights = np.ones(m) if sample_weight is None else np.asarray(sample_weight, float)
    if weights.shape != (m,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"sample_weight must hold {m} finite numbers, none of them negative")
    return weights
