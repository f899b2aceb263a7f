"""The one way from data to a certified model.

`linmc.train`, and so the command, comes through here. So do the estimators, and the audit.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from linmc._base.background import in_background
from linmc._base.frontend import frontend
from linmc._base.limits import memory, size
from linmc._certificates import (
    Cause,
    NoBound,
    Proof,
    ReservePlan,
    fit_around,
    is_worth_threads,
)
from linmc._learners import Options, Solution, check_labels, forbidden_pairs, learner_of
from linmc._model import Provenance, Record, Run, room_for_proof
from linmc._peers import ALONE, Peers, Shares
from linmc._solvers import Job, NotSeparableError, PrecisionError
from linmc._training.checkpoint import Checkpoint, resumed, supervised
from linmc._training.diagnosis import about_precision
from linmc._training.encoding import Encoded, encode, plain_recipe
from linmc._training.reading import TrainingSet
from linmc._training.search import choose
from linmc._training.shrinking import shrink
from linmc._training.trained import Trained

MAX_WEIGHTS = 2**31 - 1


@dataclass(frozen=True)
class Setting:
    """Where and how a model is trained, as opposed to what it is."""

    job: Job
    peers: Peers = ALONE
    checkpoint: Checkpoint | None = None


def run(
    data: TrainingSet, options: Options, plan: ReservePlan | None, delta: float, setting: Setting
) -> Trained:
    """Split, fit and certify."""
    if plan is None:
        return fit(data, options, None, setting).certified(None, delta)
    trained, reserve = fit_around(
        plan, len(data.sample), data.groups, lambda rows: fit(data, options, rows, setting, plan)
    )
    return trained.certified(reserve, delta)


def fit(
    data: TrainingSet,
    options: Options,
    rows: np.ndarray | None,
    setting: Setting,
    plan: ReservePlan | None = None,
) -> Trained:
    """Encode, choose, solve and shrink, with a look at these rows alone; by default at all."""
    peers = setting.peers
    encoded = encode(data, options, rows, plain := plain_recipe(options), peers)
    peers.attempt(partial(_check, encoded, options, setting.job))
    forbidden = forbidden_pairs(options.constraints, encoded.sample.classes)
    options = replace(options, forbidden=forbidden)

    job = replace(setting.job, across_processes=peers.size > 1, backend=options.backend)
    job, journal = resumed(job, setting.checkpoint, encoded, options)
    try:
        with supervised(job, setting.checkpoint) as (job, save):
            recipe, C, errors, start = choose(data, encoded, options, job, peers, journal)
            if recipe != plain:
                del encoded  # to make room
                encoded = encode(data, options, rows, recipe)
                _check(encoded, options, job)
            sample, hashes = encoded.sample, _hashing(encoded)
            found = learner_of(options).solve(sample, C, replace(job, start=job.start or start))
            save(found.state)
    except NotSeparableError as error:
        raise error if rows is None else NotSeparableError(rows[error.witness]) from None
    except PrecisionError as error:
        raise about_precision(error, data, encoded.encoder) from None

    own_digest, prints = hashes()
    record = Record(
        options=options,
        classes=sample.classes,
        schema=data.schema,
        reading=data.reading,
        encoder=encoded.encoder,
        solution=Solution.of(found, C),
        provenance=Provenance(
            shares=tuple((n, text) for n, text in peers.gather((len(sample), own_digest))),
            is_sparse=sample.is_sparse,
            example_weight=sample.weight,
            class_weight=encoded.class_weight,
        ),
        proof=Proof(NoBound.because(Cause.RESERVED)),
        run=Run(found.device, cross_validation=errors),
    )
    spare = 0
    if options.max_size is not None:
        spare = room_for_proof(data.sample, len(sample.classes), data.groups, plan)
    record = shrink(record, sample, spare, len(data.sample) - len(sample))
    if record.encoder and record.n_features < sample.n_features:
        encoded = encoded.narrowed(record.encoder)
        sample, prints = encoded.sample, encoded.fingerprints()
        provenance = replace(record.provenance, shares=((len(sample), encoded.digest()),))
        record = replace(record, provenance=provenance)
    shares = Shares([sample], peers), Shares([encoded.whole], peers)
    return Trained(record, data, rows, *shares, peers.join(prints), setting.job, found)


def _hashing(encoded: Encoded) -> Callable[[], tuple[str, np.ndarray]]:
    """It goes on beside the solver, which on a CPU leaves a core free; but not on one disk.

    Nor for few numbers, since a thread's memory stays with the process.
    """

    def hashes() -> tuple[str, np.ndarray]:
        return encoded.digest(), encoded.fingerprints()

    return (
        in_background(hashes)
        if is_worth_threads(encoded.sample) and not encoded.sample.is_mapped
        else hashes
    )


def _check(encoded: Encoded, options: Options, job: Job) -> None:
    """Refuse a problem with nothing to learn, or with weights that plainly will not fit."""
    sample = encoded.sample
    k, n = len(sample.classes), sample.n_features
    if k < 2 <= len(encoded.whole.classes):
        raise ValueError("Outside the reserve there is only one class. Training needs two.")
    if k < 2:
        label = sample.classes.tolist()[0]
        raise ValueError(f"The data have only one class, {label!r}. Training needs at least two.")
    n_weights = options.n_weights(n, k)
    problem = f"{k:,} classes and {n:,} features make {n_weights:,} weights"
    advice = "Use fewer features, and check that the labels are classes rather than identifiers."
    if n_weights > MAX_WEIGHTS:
        raise ValueError(f"{problem}, and the limit is {MAX_WEIGHTS:,}. {advice}")
    held = sample if encoded.encoder else encoded.whole  # other rows are encoded on demand
    if (needed := learner_of(options).peak_memory(sample, held, job)) > memory():
        raise ValueError(
            f"{problem}. Training them needs about {size(needed)} of memory, and this machine "
            f"has {size(memory())}. {advice}"
        )
    n_filled = min(n_weights, sample.rows.size)  # the rest may well be zeros
    frontend().check_room(min(8 * n_filled, options.max_size or 8 * n_filled))
    check_labels(sample, options.constraints)
