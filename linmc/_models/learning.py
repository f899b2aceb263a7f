"""From the options to the learner that they name."""

import numpy as np

from linmc._models.labelled import Labelled
from linmc._models.options import Options
from linmc._solvers import fit_logistic, fit_min_norm, fit_perceptron
from linmc._solvers.agnostic import fit_agnostic
from linmc._solvers.records import Fit, Job


def learn(sample: Labelled, options: Options, C: float, weight: np.ndarray | None, job: Job) -> Fit:
    """One fit, at one C and with these weights on the examples."""
    psi = options.feature_map(sample.n_features, len(sample.classes))
    X, y, passes = sample.X, sample.y, options.max_iter
    if options.perceptron:
        order = options.order(len(sample))
        return fit_perceptron(
            psi, X, y, max_iter=passes, average=options.average, order=order, job=job
        )
    solve = fit_logistic if options.logistic else fit_agnostic if options.agnostic else fit_min_norm
    return solve(psi, X, y, C=C, tol=options.tol, max_iter=passes, sample_weight=weight, job=job)
