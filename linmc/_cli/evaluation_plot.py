"""The picture of `linmc evaluate --plot`."""

import warnings
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from scipy import sparse

from linmc._base.figures import BLUE, RED, figure, literal
from linmc._cli import output, reports
from linmc._cli.evaluation import Evaluation
from linmc._models.scoring import error_by_coverage

CLASSES_DRAWN = 20
_NAME_LENGTH = 22
_FEWEST = 20  # the error of fewer answers than this is noise


def draw(evaluation: Evaluation, path: Path) -> None:
    with (
        warnings.catch_warnings(record=True) as caught,
        figure(path, columns=2, size=(13, 6.4), width_ratios=(7, 5)) as (_, (left, right)),
    ):
        _confusion(left, evaluation)
        _coverage(right, evaluation)
    if any("missing from font" in str(warning.message) for warning in caught):
        output.warn("The picture's font lacks characters of some labels. An .svg may show them.")


def _confusion(axes: Axes, evaluation: Evaluation) -> None:
    """Of many classes, those of the pairs that are confused most."""
    true, best, k = evaluation.sample.labels, evaluation.best, len(evaluation.names)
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
    names = [literal(_short(evaluation.names[label])) for label in drawn]
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(title=title, xlabel="predicted", ylabel="true")
    axes.grid(False)
    axes.figure.colorbar(image, format=PercentFormatter(1), label="of the true class", shrink=0.6)


def _coverage(axes: Axes, evaluation: Evaluation) -> None:
    model, m = evaluation.model, len(evaluation.sample)
    scores = model.predictor.rank(evaluation.sample.X, 2).scores
    answered, errors = error_by_coverage(scores[:, 0] - scores[:, 1], evaluation.wrong)
    steady = answered >= min(_FEWEST / m, 0.2)
    axes.plot(answered[steady], errors[steady], color=BLUE, clip_on=False)
    ends = [(1.0, errors[-1], BLUE, "answering all")]
    if (own := evaluation.answered) is not None and len(own):
        ends.append((len(own) / m, own.mean(), RED, "the model's own threshold"))
    for share, error, colour, name in ends:
        label = f"{name}: {output.percent(error)} wrong"
        axes.plot(share, error, "o", color=colour, label=label, clip_on=False)
    unit = reports.unit(model)
    axes.set(title="Error against the share answered", xlim=(0, 1))
    axes.set(
        xlabel=f"{unit}s answered, the surest first", ylabel=f"answered {unit}s that are wrong"
    )
    axes.set_ylim(0, 1.2 * errors[steady].max() or 0.01)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper left")


def _short(name: str) -> str:
    name = output.printable(name)
    return name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 1]}…"
