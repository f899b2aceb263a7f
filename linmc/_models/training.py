"""From a sample and options to a model: the one path of the estimators and the command."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from linmc._base.limits import memory, size
from linmc._models.certificate import certify
from linmc._models.constraints import check_labels, forbidden_pairs
from linmc._models.labelled import Labelled
from linmc._models.learning import learn
from linmc._models.model import Model
from linmc._models.options import Options
from linmc._models.peers import ALONE, Peers
from linmc._models.selection import choose_C
from linmc._solvers.records import Fit, Job

MAX_WEIGHTS = 2**31 - 1
_COPIES = 4  # of the weights, which no learner does with fewer


def train(
    sample: Labelled,
    options: Options,
    job: Job,
    peers: Peers = ALONE,
    trials: list[float] | None = None,
    fitted: str | None = None,
) -> tuple[Model, Fit]:
    """Train on this process's share of the examples.

    `trials` is as for `choose_C`, and `fitted` as for `certify`.
    """
    peers.attempt(lambda: check_size(sample, options))
    peers.attempt(lambda: check_labels(sample, options.constraints))
    options = replace(options, forbidden=forbidden_pairs(options.constraints, sample.classes))
    own_digest = _begin_digest(sample)
    job = replace(job, across_processes=peers.size > 1, backend=options.backend)
    C = options.C[0]
    errors: dict[float, float] = {}
    if len(options.C) > 1:
        C, errors, job = choose_C(sample, options, job, peers, [] if trials is None else trials)
    fit = learn(sample, options, C, sample.weight, job)

    shares = tuple((n, digest) for n, digest in peers.gather((len(sample), own_digest())))
    own = own_rows(fit.kept, [n for n, _ in shares], peers.rank)
    present = set().union(*peers.gather(_labels_of(sample, own)))
    certificate = certify(
        options,
        n_examples=sum(n for n, _ in shares),
        n_kept=len(fit.kept),
        n_absent=len(sample.classes) - len(present),
        converged=fit.converged,
        zero_weight=sample.weight is not None and not sample.weight.all(),
        n_errors=sum(peers.gather(fit.n_errors)) if options.agnostic else 0,
        fitted=fitted,
    )
    model = Model(
        options=options,
        classes=sample.classes,
        n_features=sample.n_features,
        weights=np.asarray(fit.weights, dtype=np.float64),
        kept=np.asarray(fit.kept, dtype=np.int64),
        converged=bool(fit.converged),
        n_iter=int(fit.n_iter),
        C=C,
        objective=None if fit.objective is None else float(fit.objective),
        gap=None if fit.gap is None else float(fit.gap),
        certificate=certificate,
        backend=fit.backend,
        shares=shares,
        is_sparse=sample.is_sparse,
        example_weight=sample.weight,
        cross_validation=errors,
    )
    return model, fit


def check_size(sample: Labelled, options: Options) -> None:
    """Refuse a problem with nothing to learn, or with weights that plainly will not fit."""
    k, n = len(sample.classes), sample.n_features
    if k < 2:
        label = sample.classes.tolist()[0]
        raise ValueError(f"The data have only one class, {label!r}. Training needs at least two.")
    n_weights = options.n_weights(n, k)
    problem = f"{k:,} classes and {n:,} features make {n_weights:,} weights"
    advice = "Use fewer features, and check that the labels are classes rather than identifiers."
    if n_weights > MAX_WEIGHTS:
        raise ValueError(f"{problem}, and the limit is {MAX_WEIGHTS:,}. {advice}")
    if (needed := 8 * _COPIES * n_weights) > memory():
        raise ValueError(
            f"{problem}. Training them needs at least {size(needed)} of memory, and this machine "
            f"has {size(memory())}. {advice}"
        )


def own_rows(rows: np.ndarray, sizes: list[int], share: int) -> np.ndarray:
    """Those of these rows of the whole sample that lie in one share, numbered within it."""
    rows = np.asarray(rows) - sum(sizes[:share])
    return rows[(rows >= 0) & (rows < sizes[share])]


def _begin_digest(sample: Labelled) -> Callable[[], str]:
    """Hash the sample in a thread, since on a CPU the learners leave a core free."""
    if isinstance(sample.rows, np.memmap):  # that may take minutes, and Ctrl-C waits for threads
        return lambda: sample.digest
    helper = ThreadPoolExecutor(1)
    digest = helper.submit(lambda: sample.digest)
    helper.shutdown(wait=False)
    return digest.result


def _labels_of(sample: Labelled, rows: np.ndarray) -> list[int]:
    labels = [sample.y[row] for row in rows] if sample.sequential else [sample.y[rows]]
    return np.unique(np.concatenate([np.empty(0, int), *labels])).tolist()
