"""Agnostic compression (Daniely and Shalev-Shwartz, Appendix A and Theorem B.5).

The examples that the soft margin gets strictly right are separable, so their hard margin rests on
at most d of them. It is a function of those alone, and makes no more errors on the sample.
"""

from collections.abc import Sized
from dataclasses import replace

import numpy as np

from linmc._engine import Weights
from linmc.maps import FeatureMap

from .fitting import assess, fit_min_norm
from .records import Fit, Job, Progress

_TIE = 1e-9  # a lead below this, where the margin is 1, may be a tie that rounding has broken
_PASSES = 1000  # the soft margin may be cut short at no cost to the bound, but not the hard one


def fit_agnostic(
    psi: FeatureMap,
    X: object,
    y: object,
    *,
    C: float,
    tol: float,
    max_iter: int,
    sample_weight: np.ndarray | None = None,
    job: Job,
) -> Fit:
    """The hard margin of what the soft margin gets right. Only the former has to converge.

    `n_errors` counts this process's share of the sample.
    """
    soft = fit_min_norm(
        psi, X, y, C=C, tol=tol, max_iter=max_iter, sample_weight=sample_weight, job=job
    )
    right = assess(psi, soft.weights, X, y, job.backend)[0] > _TIE
    if sample_weight is not None:
        right &= sample_weight > 0

    def report(now: Progress) -> None:
        # A checkpoint holds the soft margin, from which the second stage can be done again.
        if job.report:
            summary = f"hard margin, {now.summary}"
            job.report(Progress(soft.n_iter + now.n_iter, summary, lambda: soft.state))

    second = replace(job, start=None, resume=False, report=report)
    hard = fit_separable(psi, X, y, right, max_iter, second)
    n_errors = int(np.count_nonzero(~(assess(psi, hard.weights, X, y, job.backend)[0] > _TIE)))
    return replace(hard, n_iter=soft.n_iter + hard.n_iter, n_errors=n_errors, state=soft.state)


def fit_separable(
    psi: FeatureMap, X: object, y: object, among: np.ndarray | None, max_iter: int, job: Job
) -> Fit:
    """The hard margin of the examples in a mask, or of all. That of none is zero."""
    n_examples = len(y) if isinstance(y, Sized) else -1
    if (n_examples == 0 or (among is not None and not among.any())) and not job.across_processes:
        return Fit(
            weights=Weights.of(np.zeros(psi.dim)),
            kept=np.zeros(0, np.int64),
            converged=True,
            n_iter=0,
            n_examples=n_examples,
            n_errors=n_examples,
            device="CPU",
            backend="jax",
            objective=0.0,
            gap=0.0,
        )
    return fit_min_norm(
        psi,
        X,
        y,
        C=np.inf,
        max_iter=max(max_iter, _PASSES),
        sample_weight=None if among is None else among.astype(float),
        job=replace(job, backend="jax" if job.backend == "jax" else "auto"),
    )
