"""The choice among several values of C, by cross-validation."""

from dataclasses import replace
from itertools import product

import numpy as np

from linmc._learners import fit_min_norm
from linmc._learners.records import Job
from linmc._models.labelled import Labelled
from linmc._models.options import Options
from linmc._models.peers import Peers
from linmc._models.predictor import Predictor
from linmc.maps import FeatureMap

N_FOLDS = 5
_TOL = 1e-2  # near enough to the optimum to rank the values


def choose_C(
    psi: FeatureMap, sample: Labelled, options: Options, job: Job, peers: Peers, trials: list[float]
) -> tuple[float, Job]:
    """The C with the fewest held-out errors, the smallest among equals, and a job to fit it.

    Each fit appends its held-out errors to `trials`: fold by fold, and by rising C within a fold.
    Those already there are not run again, which is how a checkpoint is resumed.

    A fold is held out by giving it no weight. X, which may be on disk, is then never copied, and
    rows keep their numbers, so that one fit can start from another.
    """
    sizes = peers.gather(len(sample))
    n_folds = min(N_FOLDS, sum(sizes))
    folds = (_places(sample) + sum(sizes[: peers.rank])) % n_folds
    weight = np.ones(len(sample)) if sample.weight is None else sample.weight
    states = {}
    for fold, C in list(product(range(n_folds), options.C))[len(trials) :]:
        held_out = folds == fold
        fit = fit_min_norm(
            psi,
            sample.X,
            sample.y,
            C=C,
            tol=max(options.tol, _TOL),
            max_iter=options.max_iter,
            sample_weight=weight * ~held_out,
            job=_titled(job, f"fold {fold + 1} of {n_folds}, C = {C:g}"),
        )
        predictor = Predictor(options, sample.n_features, len(sample.classes), fit.weights)
        errors = sample.errors(predictor.predict(sample.X))
        trials.append(sum(peers.gather(float(errors[held_out] @ weight[held_out]))))
        if fold == n_folds - 1:
            states[C] = fit.state
        # The next fold starts afresh, since this fit has seen the examples that it holds out.
        job = replace(job, start=None if options.C[-1] == C else fit.state, resume=False)
    best = options.C[held_out_errors(options, trials).argmin()]
    return best, replace(job, start=states.get(best, job.start))


def held_out_errors(options: Options, trials: list[float]) -> np.ndarray:
    """The wrong labels for each C, summed over the folds."""
    return np.reshape(trials, (-1, len(options.C))).sum(axis=0)


def _places(sample: Labelled) -> np.ndarray:
    """A place for each example in a shuffled queue, with the examples of a class together."""
    queue = np.random.RandomState(0).permutation(len(sample))
    if not sample.sequential:
        queue = queue[np.argsort(sample.y[queue], kind="stable")]
    return np.argsort(queue)


def _titled(job: Job, title: str) -> Job:
    if (report := job.report) is None:
        return job
    return replace(job, report=lambda now: report(replace(now, summary=f"{now.summary} ({title})")))
