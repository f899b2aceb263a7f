"""The audit's last step for a model with a reserve: all its training is done again.

That a model is near an optimum is not enough here, since within the tolerance it could have been
moved to suit the reserve. Yet another machine, or a run that was resumed, does stop elsewhere
within the tolerance. Then the two models must differ by no more than chance.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from linmc._base.frontend import BoundWarning
from linmc._base.messages import counted
from linmc._certificates import Guarantee, NotProvedError, Reserve
from linmc._inspection.refit import NOISE
from linmc._learners import EXACT, Check
from linmc._model import Record
from linmc._training import Setting, Trained, TrainingSet, fit, run

_NEAR = 0.05  # of the range of a list of thresholds


def replay(stored: Trained, reserve: Reserve, *, audited: bool) -> Iterator[Check]:
    """`audited` says that the stored weights are proved near the optimum."""
    record, data, job, plan = stored.record, stored.data, stored.job, reserve.plan
    guarantee = record.proof.guarantee
    options = replace(record.options, backend=job.backend)
    delta = guarantee.delta if guarantee else record.delta
    data, setting = _as_trained(record, reserve, data), Setting(job)
    old_search = record.old_rules and len(options.C) > 1  # which is gone, so its C is taken
    if old_search:
        options = replace(options, C=(record.solution.C,))
    try:
        with warnings.catch_warnings(action="ignore", category=BoundWarning):
            if old_search and plan.rounds:
                again = fit(data, options, reserve.training_rows, setting)
            else:
                again = run(data, options, plan, delta, setting)
    except NotProvedError:
        yield Check("replay", False, "a fresh fit does not prove the guarantee")
        return

    fresh = again.record
    if not options.plain or len(options.C) > 1:
        yield _about_choice(record, fresh)
    off = fresh.solution.weights.distance(record.solution.weights)
    source = f"a fresh fit on the {record.n_trained:,} training examples"
    exact = off <= EXACT and not record.embedding
    if off <= (NOISE if record.embedding else EXACT):
        yield Check("replay", True, f"{source} gives the same weights (off by {off:.1e})")
    else:
        # A soft margin piles rows up at a lead of 1, and a threshold may lie within the pile. Under
        # other weights it then parts other rows, so the fresh fit may also take its own.
        stated = _faults(stored, reserve, guarantee)
        near = any(
            all(map(_is_no_worse, _faults(again, reserve, rule), stated))
            for rule in (guarantee, fresh.proof.guarantee or guarantee)
        )
        verdict = "about as well" if near else "worse"
        detail = (
            f"{source} gives other weights (off by {off:.1e}), which do {verdict} on the reserve"
        )
        yield Check("replay", audited and near, detail)
    if plan.rounds and old_search:
        yield _check_old_rounds(record, reserve, data, setting)
    elif plan.rounds and fresh.reserve:
        yield _check_picks(reserve, fresh.reserve, exact)
    if guarantee and guarantee.thresholds and fresh.proof.guarantee:
        yield _check_thresholds(guarantee, fresh.proof.guarantee, exact)


def _faults(trained: Trained, reserve: Reserve, guarantee: Guarantee | None) -> list[int]:
    """The errors of some weights on the reserve, and their faults under a threshold."""
    errors = int(np.count_nonzero(trained.wrong(reserve.rows)))
    return [errors, *(guarantee.faults_on(trained.scored(reserve.rows)) if guarantee else ())]


def _as_trained(record: Record, reserve: Reserve, data: TrainingSet) -> TrainingSet:
    """The sample in the form, and with the weights, that training was given."""
    sample, stated, rows = data.sample, record.provenance, reserve.training_rows
    if record.encoder is None:
        sample = sample.stored(as_sparse=stated.is_sparse)
    if stated.example_weight is not None and record.reading is None:
        weight = np.ones(len(sample))
        weight[rows] = stated.example_weight
        if record.options.balanced and stated.class_weight is not None:  # each fit has its own
            by_class = stated.class_weight[sample.labels[rows]]
            weight[rows] /= np.where(by_class > 0, by_class, 1)
        sample = replace(sample, weight=weight)
    return replace(data, sample=sample)


def _about_choice(stated: Record, fresh: Record) -> Check:
    """On another machine a close call may go the other way. The errors then decide."""
    ours, theirs = ((r.solution.C, r.encoder and r.encoder.recipe) for r in (stated, fresh))
    what = "C" if stated.options.plain else "features and C"
    verdict = f"the stated {what}" if ours == theirs else "otherwise, so the errors must agree"
    return Check("search", True, f"validation on the training rows chooses {verdict}")


def _check_picks(stated: Reserve, fresh: Reserve, exact: bool) -> Check:
    n_differing, picks = int(np.sum(stated.picked_in != fresh.picked_in)), len(stated.picked)
    if n_differing and (exact or not _by_chance(n_differing, picks)):
        return Check("rounds", False, "the fits pick other examples than those stated")
    how = f"all but {n_differing:,} of the" if n_differing else "the"
    return Check(
        "rounds", True, f"{counted(fresh.n_fits, 'fit')} gave {how} {counted(picks, 'stated pick')}"
    )


def _check_old_rounds(
    record: Record, reserve: Reserve, data: TrainingSet, setting: Setting
) -> Check:
    """Each round chose its own C, and only the last is stored. Some C must give its picks."""
    values = sorted(record.options.C, key=lambda C: abs(math.log(C / record.solution.C)))
    for n in range(1, reserve.n_fits + 1):
        rows = replace(reserve, n_fits=n).training_rows
        left = ~np.isin(reserve.rows, rows)
        stated = reserve.picked_in[left] == n
        for C in values:
            options = replace(record.options, C=(C,), backend=setting.job.backend)
            picks = fit(data, options, rows, setting).wrong(reserve.rows[left]) > 0
            if _by_chance(int(np.sum(picks != stated)), int(stated.sum())):
                break
        else:
            return Check("rounds", False, "the fits pick other examples than those stated")
    return Check("rounds", True, f"{counted(reserve.n_fits, 'fit')} gave the stated picks")


def _check_thresholds(stated: Guarantee, fresh: Guarantee, exact: bool) -> Check:
    """Both lists end with the threshold that every row passes."""
    ours, theirs = (np.array(one.thresholds or ())[::-1] for one in (stated, fresh))
    n = min(len(ours), len(theirs))
    slack = (EXACT if exact else _NEAR) * np.abs(theirs[1:]).max(initial=0)
    as_long = abs(len(ours) - len(theirs)) <= (not exact)
    same = as_long and np.allclose(ours[:n], theirs[:n], 0, slack)
    verdict = "the stated" if same else "another"
    return Check("thresholds", bool(same), f"the training rows alone give {verdict} list to test")


def _is_no_worse(found: int, stated: int) -> bool:
    return _by_chance(found - stated, abs(stated))


def _by_chance(difference: int, count: int) -> bool:
    """Whether two counts differ by no more than a count does from one sample to another."""
    return bool(difference <= max(1, math.sqrt(count)))
