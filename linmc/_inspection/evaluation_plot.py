"""The picture of `linmc evaluate --plot`."""

import os

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy import sparse

from linmc._base.figures import BLUE, GREY, RED, figure, literal
from linmc._base.messages import percent, plural
from linmc._certificates import Guarantee, lead_of
from linmc._inspection.pictures import one_warning_of_fonts, short
from linmc._inspection.scoring import error_by_coverage
from linmc._inspection.tested import Tested

CLASSES_DRAWN = 20
_FEWEST = 20  # the error of fewer answers than this is noise
_POINTS = 200  # of the curve of sets


def draw(outcome: Tested, path: str | os.PathLike[str]) -> None:
    guarantee = outcome.record.proof.guarantee
    with (
        one_warning_of_fonts(),
        figure(path, columns=2, size=(13, 6.4), width_ratios=(7, 5)) as (_, (left, right)),
    ):
        _confusion(left, outcome)
        if guarantee is None or guarantee.abstains:
            _coverage(right, outcome, guarantee)
        elif guarantee.target is None:
            _sets(right, outcome, guarantee)
        else:
            _precision(right, outcome, guarantee, guarantee.target)
        right.yaxis.set_major_formatter(PercentFormatter(1))


def _confusion(axes: Axes, outcome: Tested) -> None:
    """Of many classes, those of the pairs that are confused most."""
    true, best, k = outcome.sample.labels, outcome.best, len(outcome.names)
    table = sparse.csr_array((np.ones(len(true), int), (true, best)), shape=(k, k))
    drawn, title = np.union1d(true, best), "Confusion matrix"
    if len(drawn) > CLASSES_DRAWN:
        title += f": the {CLASSES_DRAWN} most confused of {len(drawn):,} classes"
        cells = table.tocoo()
        worst = np.lexsort((-cells.data, cells.row == cells.col))
        named = dict.fromkeys(np.column_stack([cells.row, cells.col])[worst].ravel().tolist())
        drawn = np.array(list(named)[:CLASSES_DRAWN])
    counts = table[drawn][:, drawn].toarray()
    shares = counts / np.maximum(table.sum(axis=1)[drawn, None], 1)
    image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        size = min(11, 560 / len(drawn) / max(len(str(counts.max())), 3) / 1.2)
        text = str(counts[row, column])
        axes.text(column, row, text, ha="center", va="center", color=colour, size=size)
    names = [literal(short(outcome.names[label])) for label in drawn]
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(title=title, xlabel="predicted", ylabel="true")
    axes.grid(False)
    axes.figure.colorbar(image, format=PercentFormatter(1), label="of the true class", shrink=0.6)


def _coverage(axes: Axes, outcome: Tested, guarantee: Guarantee | None) -> None:
    m, units = len(outcome.sample), plural(outcome.sample.unit)
    scores = outcome.record.predictor.rank(outcome.sample.X, 2).scores
    answered, errors = error_by_coverage(scores[:, 0] - scores[:, 1], outcome.wrong)
    steady = answered >= min(_FEWEST / m, 0.2)
    axes.plot(answered[steady], errors[steady], color=BLUE, clip_on=False)
    _mark(axes, 1.0, errors[-1], f"answering all: {percent(errors[-1])} wrong", BLUE)
    if (own := outcome.answered) is not None and len(own):
        label = f"the model: {percent(len(own) / m)} answered, {percent(own.mean())} wrong"
        _mark(axes, len(own) / m, own.mean(), label)
    level = guarantee.promise.level if guarantee else 0
    if level:
        axes.axhline(level, color=GREY, linestyle="--", label="the promise")
    axes.set(title="Error against the share answered", xlim=(0, 1))
    axes.set(
        xlabel=f"{units} answered, the surest first", ylabel=f"answered {units} that are wrong"
    )
    axes.set_ylim(0, 1.3 * max(errors[steady].max(), level) or 0.01)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper left")


def _precision(axes: Axes, outcome: Tested, guarantee: Guarantee, target: int) -> None:
    has, name = outcome.sample.labels == target, outcome.names[target]
    leads = outcome.record.predictor.from_tables(
        outcome.sample.rows, lambda scores: lead_of(scores, np.full(len(scores), target))[0]
    )
    given, errors = error_by_coverage(leads, ~has)
    recalls = given * len(has) * (1 - errors) / max(has.sum(), 1)
    steady = given >= min(_FEWEST / len(has), has.mean() / 4)
    axes.plot(recalls[steady], 1 - errors[steady], color=BLUE, clip_on=False)
    if counts := outcome.by_class.get(name):
        precision, recall, _ = counts.scores().values()
        label = f"the model: recall {percent(recall)}, precision {percent(precision)}"
        _mark(axes, recall, precision, label)
    (axes.axvline if guarantee.promise.by_rank else axes.axhline)(
        guarantee.promise.level, color=GREY, linestyle="--", label="the promise"
    )
    axes.set(title=f"Precision against recall, of {literal(short(name))}", xlim=(0, 1), ylim=(0, 1))
    axes.set(xlabel="recall: rows of the class that get its label")
    axes.set(ylabel="precision: rows with the label that are right")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower left")


def _sets(axes: Axes, outcome: Tested, guarantee: Guarantee) -> None:
    predictor, sample = outcome.record.predictor, outcome.sample
    known = sample.labels < predictor.n_classes
    own = [
        lead_of(t, (sample.labels * known)[rows])[0] for rows, t in predictor.tables(sample.rows)
    ]
    leads = np.sort(np.where(known, np.concatenate(own), -np.inf))
    behind = leads[np.isfinite(leads) & (leads < 0)]
    thresholds = np.append(np.nextafter(behind[:: max(1, len(behind) // _POINTS)], -np.inf), 0.0)
    sizes = np.ones(len(thresholds))
    for _, table in predictor.tables(sample.rows):
        others = np.sort(np.sort(table - table.max(axis=1, keepdims=True))[:, :-1], axis=None)
        sizes += (len(others) - others.searchsorted(thresholds, "right")) / len(leads)
    missed = leads.searchsorted(thresholds, "right") / len(leads)
    axes.plot(sizes, missed, color=BLUE)
    assert outcome.sets is not None
    share, size = outcome.sets
    _mark(axes, size, share, f"the model: {size:.2f} labels, {percent(share)} missed")
    axes.axhline(guarantee.promise.level, color=GREY, linestyle="--", label="the promise")
    axes.set(title="Missed labels against the size of a set")
    axes.set(xlabel="labels in a set, on average", ylabel="sets that lack the true label")
    axes.set_xlim(1, max(min(sizes.max(), 3 * size - 1), size, 1.1))
    axes.set_ylim(0, 1.3 * max(missed.max(), guarantee.promise.level))
    axes.legend(loc="upper right")


def _mark(axes: Axes, x: float, y: float, label: str, colour: str = RED) -> None:
    axes.plot(x, y, "o", color=colour, label=label, markersize=7, clip_on=False, zorder=3)
