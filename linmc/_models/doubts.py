"""What a user should hear of a model that trained, with the option that would help."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linmc._base.messages import listed, quoted
from linmc._models.labelled import Labelled
from linmc._models.model import Model
from linmc._models.peers import ALONE, Peers
from linmc._solvers.records import Fit, PrecisionError

COPIES = "Many examples are exact copies"
_MANY = 1 / 3
_GLANCE = 1000  # rows, which are mostly enough to see every class predicted
_MOST_MAPPED = 100_000  # rows of a file on disk that are searched for copies


class Spelling(NamedTuple):
    """The options, as one interface writes them."""

    max_iter: str
    average: str
    soft: str
    balanced: str
    auto: str
    scale: str


PYTHON = Spelling(
    "max_iter",
    "average=True",
    "the min-norm learner with a finite C",
    "class_weight='balanced'",
    "C='auto'",
    "scaling the features to about unit size",
)
COMMAND = Spelling(
    "--max-iter",
    "--average",
    "the min-norm learner with -C",
    "--class-weight balanced",
    "-C auto",
    "scaling the features (--scale)",
)


def shortfall(model: Model, fit: Fit, sample: Labelled, names: Spelling) -> str | None:
    """Why a fit did not converge, and what to try. Averaging is meant to stop at `max_iter`."""
    options, more = model.options, f"a larger {names.max_iter}"
    if model.converged or options.average:
        return None
    if options.sequential:  # --scale is for tables
        names = names._replace(scale=PYTHON.scale)
    if fit.stalled:
        state = f"can get no further, as precision is lost: {_scales(model, sample)}"
        advice = f"More passes cannot help. Try {names.scale}."
    elif options.perceptron:
        state = "still makes mistakes"
        advice = f"The data may not be separable. Try {names.soft}, {names.average} or {more}."
    elif options.hard or options.agnostic:
        state = "has not found the exact optimum"
        advice = f"The margin may be tiny. Try {names.scale}, {names.soft} or {more}."
    else:
        share = (model.gap or 0.0) / (model.objective or 1.0)
        state = f"has a duality gap of {share:.2g} × its objective, above tol = {options.tol:g}"
        advice = f"Try {names.scale}, a smaller C or {more}."
    passes = "1 pass" if model.n_iter == 1 else f"{model.n_iter:,} passes"
    loss = "" if options.logistic else " It has no risk bound from the examples kept."
    return f"Training did not converge: after {passes} the model {state}.{loss} {advice}"


def about_precision(error: PrecisionError, features: Sequence[str] | None, names: Spelling) -> str:
    """The hard margin's failure, with the column by the name that the user knows."""
    cause = "Precision is lost: the margin is too small for float64"
    if error.column is not None:
        cause += f", as {_column(error.column, features)} has values up to {error.size:.2g}"
    return f"{cause}. There is no model and no bound. Try {names.scale}."


def doubts(model: Model, sample: Labelled, names: Spelling, peers: Peers = ALONE) -> Iterator[str]:
    """Warnings on the choice of C and on classes that are never predicted."""
    errors, grid = model.cross_validation, model.options.C
    if errors.get(model.C) and model.C in (grid[0], grid[-1]):
        end, further = ("least", "smaller") if grid[0] == model.C else ("greatest", "larger")
        remedy = names.scale if model.options.automatic else f"{further} values, or {names.auto}"
        yield (
            f"The best C, {model.C:g}, is the {end} of those tried, so a better one may lie beyond "
            f"that end of the grid. Try {remedy}."
        )
    settled = model.converged or model.options.average  # else `shortfall` has the remedy
    if settled and not sample.sequential and (unused := _never_predicted(model, sample, peers)):
        options, remedies = model.options, [names.balanced, names.auto]
        wanted = [not options.balanced, not options.automatic]
        remedy = " or ".join(text for text, apt in zip(remedies, wanted, strict=True) if apt)
        remedy = f"{names.soft} and {names.balanced}" if options.perceptron else remedy
        yield (
            f"The model never predicts {listed([quoted(str(label)) for label in unused])}, even on "
            f"its training rows. Try {remedy or 'features that tell the classes apart'}."
        )


def copies(sample: Labelled) -> str | None:
    """A warning, if so many examples repeat others that they can hardly be independent."""
    if isinstance(sample.rows, np.memmap):
        sample = sample.take(slice(_MOST_MAPPED))
    # Rows that differ mostly do so in any few columns, and those are quicker to read.
    middle = sample.n_features // 2
    few = [slice(middle - 16, middle + 16)] if middle > 32 and not sample.is_sparse else []
    for columns in *few, slice(None):
        warning = about_copies(len(np.unique(_fingerprints(sample, columns))), len(sample))
        if warning is None:
            break
    return warning


def about_copies(n_distinct: int, n_examples: int) -> str | None:
    if n_examples - n_distinct < max(_MANY * n_examples, 10):
        return None
    return (
        f"{COPIES}: only {n_distinct:,} of {n_examples:,} are distinct. The risk bound holds only "
        "if they were drawn independently. If rows were repeated, remove the copies."
    )


def about_unseen(labels: list[object]) -> str | None:
    if not labels:
        return None
    return (
        f"Only the reserve has the class {listed([quoted(str(label)) for label in labels])}, so "
        "the model never predicts it, and the bound counts that as an error. Add examples of it."
    )


def _scales(model: Model, sample: Labelled) -> str:
    """The columns of the greatest and the least size."""
    rows = sample.rows[:_MOST_MAPPED] if isinstance(sample.rows, np.memmap) else sample.rows
    peaks = abs(rows.astype(float, copy=False)).max(axis=0)
    peaks = (peaks.toarray() if sparse.issparse(peaks) else np.asarray(peaks)).ravel()

    def described(column: int) -> str:
        return f"{_column(column, model.names)} has values up to {peaks[column]:.3g}"

    most, least = int(peaks.argmax()), int(np.where(peaks > 0, peaks, np.inf).argmin())
    return described(most) + (f", and {described(least)}" if least != most else "")


def _column(number: int, names: Sequence[str] | None) -> str:
    if not names:
        return f"column {number} (from 0)"
    name = names[number]  # a table without a header has the names "column 1" and so on
    number_in_file = name.removeprefix("column ")
    return f"column {number_in_file if number_in_file.isdecimal() else quoted(name)}"


def _fingerprints(sample: Labelled, columns: slice) -> np.ndarray:
    """A random projection of each example and its labels."""
    random, rows = np.random.default_rng(0), sample.rows
    if sparse.issparse(rows):
        marks = rows @ random.random(rows.shape[1])
    else:  # unlike BLAS, einsum copies nothing, and rounds every row alike
        marks = np.einsum("ij,j->i", rows[:, columns], random.random(rows.shape[1:])[columns])
    marks += random.random(len(sample.classes))[sample.labels]
    if not sample.sequential:
        return marks
    starts, lengths = sample.X.starts[:-1], sample.X.lengths
    places = np.arange(len(marks)) - np.repeat(starts, lengths)
    return np.add.reduceat(marks * random.random((lengths.max(),))[places], starts)


def _never_predicted(model: Model, sample: Labelled, peers: Peers) -> list[object]:
    k = len(model.classes)
    wanted = np.sum(peers.gather(np.bincount(sample.y, sample.weight, k).tolist()), axis=0) > 0
    for step in dict.fromkeys([max(1, len(sample) // _GLANCE), 1]) if peers.size == 1 else [1]:
        best = model.predictor.predict(sample.X[::step] if step > 1 else sample.X)
        unused = wanted & ~np.any(peers.gather(np.bincount(best, minlength=k).tolist()), axis=0)
        if not unused.any():
            break
    return model.classes[unused].tolist()
