"""What a user should hear of a model that trained, with the option that would help."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from linmc._base.frontend import NotConvergedWarning, TrainingWarning, option
from linmc._base.labelled import Labelled
from linmc._base.messages import counted, listed, quoted
from linmc._features import Encoder
from linmc._model import Record
from linmc._peers import Shares
from linmc._solvers import PrecisionError
from linmc._training.reading import TrainingSet
from linmc._training.trained import Trained

_GLANCE = 1000  # rows, which are mostly enough to see every class predicted
_MOST_MAPPED = 100_000  # rows of a file on disk whose sizes are looked at


def diagnose(trained: Trained) -> Iterator[Warning]:
    record, solution = trained.record, trained.record.solution
    scaling = _scaling(trained.data, record.encoder)
    settled = solution.converged or not record.learner.has_an_end
    if not settled:
        state = record.learner.unfinished(solution, scaling)
        if trained.fit and trained.fit.stalled:
            sizes = _sizes(record, trained.examples.parts[0])
            advice = f"More passes cannot help. Try {scaling}."
            state = f"can get no further, as precision is lost: {sizes}. {advice}"
        passes = counted(solution.n_iter, "pass")
        yield NotConvergedWarning(f"Training did not converge: after {passes} the model {state}")

    grid, auto = record.options.C, option("C", "auto")
    at_an_end = len(grid) > 1 and solution.C in (grid[0], grid[-1])
    if at_an_end and record.run.cross_validation.get(solution.C):
        end, further = ("least", "smaller") if grid[0] == solution.C else ("greatest", "larger")
        remedy = scaling if record.options.automatic else f"{further} values, or {auto}"
        yield TrainingWarning(
            f"The best C, {solution.C:g}, is the {end} of those tried, so a better one may lie "
            f"beyond that end of the grid. Try {remedy}."
        )
    if settled and not record.options.sequential and (unused := _unused(record, trained.examples)):
        balanced = option("class_weight", "balanced")
        remedies = [balanced] * (not record.options.balanced) + [auto] * (
            not record.options.automatic
        )
        remedy = (
            " or ".join(remedies)
            if record.learner.optimises
            else f"the min-norm learner and {balanced}"
        )
        yield TrainingWarning(
            f"The model never predicts {_named(unused)}, even on its training rows. "
            f"Try {remedy or 'features that tell the classes apart'}."
        )
    yield from about_unseen(trained.whole.parts[0].classes[len(record.classes) :].tolist())


def about_unseen(labels: Sequence[object]) -> Iterator[Warning]:
    if labels:
        yield TrainingWarning(
            f"Only the reserve has the class {_named(labels)}, so the model never predicts it, "
            "and the bound counts that as an error. Add examples of it."
        )


def about_precision(
    error: PrecisionError, data: TrainingSet, encoder: Encoder | None
) -> ValueError:
    """The hard margin's failure, with the column by the name that the user knows."""
    cause = "Precision is lost: the margin is too small for float64"
    if error.column is not None:
        column = _column(error.column, (encoder or data.schema).feature_names)
        cause += f", as {column} has values up to {error.size:.2g}"
    return ValueError(f"{cause}. There is no model and no bound. Try {_scaling(data, encoder)}.")


def _scaling(data: TrainingSet, encoder: Encoder | None) -> str:
    if data.reading is None or data.schema.sequential or (encoder and encoder.recipe.scale):
        return "scaling the features to about unit size"
    return f"scaling the features ({option('scale', True)})"


def _named(labels: Sequence[object]) -> str:
    return listed([quoted(str(label)) for label in labels])


def _sizes(record: Record, sample: Labelled) -> str:
    """The columns of the greatest and the least size."""
    rows = sample.rows[:_MOST_MAPPED] if sample.is_mapped else sample.rows
    peaks = abs(rows.astype(float, copy=False)).max(axis=0)
    peaks = (peaks.toarray() if sparse.issparse(peaks) else np.asarray(peaks)).ravel()

    def described(column: int) -> str:
        return f"{_column(column, record.feature_names)} has values up to {peaks[column]:.3g}"

    most, least = int(peaks.argmax()), int(np.where(peaks > 0, peaks, np.inf).argmin())
    return described(most) + (f", and {described(least)}" if least != most else "")


def _column(number: int, names: Sequence[str] | None) -> str:
    if not names:
        return f"column {number} (from 0)"
    name = names[number]  # a table without a header has the names "column 1" and so on
    number_in_file = name.removeprefix("column ")
    return f"column {number_in_file if number_in_file.isdecimal() else quoted(name)}"


def _unused(record: Record, shares: Shares) -> list[object]:
    """The classes that the model never predicts on its training rows."""
    k, (sample,), peers = len(record.classes), shares.parts, shares.peers
    wanted = np.sum(peers.gather(np.bincount(sample.labels, sample.weight, k).tolist()), axis=0) > 0
    for step in dict.fromkeys([max(1, len(sample) // _GLANCE), 1]) if peers.size == 1 else [1]:
        best = record.predictor.labels(sample.rows[::step] if step > 1 else sample.rows)
        unused = wanted & ~np.any(peers.gather(np.bincount(best, minlength=k).tolist()), axis=0)
        if not unused.any():
            break
    return record.classes[unused].tolist()
