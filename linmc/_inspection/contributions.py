"""What each feature, or each column of numbers, adds to a label's lead over its rival."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linmc._features import Encoder
from linmc._model import Record
from linmc._schema.dates import is_time_of_day
from linmc._schema.frames import as_pandas, is_frame
from linmc._schema.values import spell


class Contribution(NamedTuple):
    feature: str
    value: float
    contribution: float  # the value × the difference of its two weights, and that of any curve
    cell: str | None = None  # of a column of numbers, in the user's units


class Effect(NamedTuple):
    """What a column of numbers would contribute at other values than this row's."""

    term: Contribution
    value: float
    values: np.ndarray
    contributions: np.ndarray


def difference(record: Record, label: int, rival: int, columns: np.ndarray) -> np.ndarray:
    """The label's weights less the rival's. Column -1 is the intercept."""
    return record.predictor.weights_at(label, columns) - record.predictor.weights_at(rival, columns)


def of_features(
    record: Record, rows: sparse.csr_matrix, label: np.ndarray, rival: np.ndarray
) -> Iterator[Contribution]:
    """All but those of an encoder's numbers and embeddings."""
    names = record.feature_names
    first = len(record.encoder.owners) if record.encoder else 0
    end = record.encoder.n_exact if record.encoder else record.n_features
    for position in np.flatnonzero(label != rival):
        prefix = f"position {position}: " if record.options.sequential else ""
        row = rows[position]
        *weights, last = difference(
            record, label[position], rival[position], np.append(row.indices, -1)
        ).tolist()
        for column, value, weight in zip(row.indices, row.data.tolist(), weights, strict=True):
            if first <= column < end:
                name = names[column] if names else f"x{column}"
                yield Contribution(prefix + name, value, value * weight)
        if record.options.fit_intercept:
            yield Contribution(f"{prefix}(intercept)", 1.0, last)


def of_embeddings(
    record: Record, features: sparse.csr_matrix, label: int, rival: int
) -> Iterator[Contribution]:
    """One for each text of one row. Its value is the embedding's length."""
    assert record.encoder
    for number, (name, size) in enumerate(record.encoder.embedded):
        own = record.encoder.n_exact + number * size + np.arange(size)
        if (vector := features[:, own].toarray()[0]).any():
            yield Contribution(name, 1.0, float(vector @ difference(record, label, rival, own)))


def of_numbers(
    encoder: Encoder, raw: object, features: sparse.csr_matrix, weights: np.ndarray
) -> Iterator[tuple[Contribution, Effect | None]]:
    """One for each column of one row, with its effect unless the cell is blank or a date."""
    plan, owners = encoder.plan, encoder.owners
    own = features[:, : len(owners)].toarray()[0]
    numbers = sparse.csr_matrix(plan.inputs(raw).numbers).toarray()[0]
    cells = {str(name): c.iloc[0] for name, c in as_pandas(raw).items()} if is_frame(raw) else {}
    parts = np.bincount(owners, own * weights)
    for column in np.unique(owners[own != 0]).tolist():
        name, number, part = plan.numbers[column], float(numbers[column]), float(parts[column])
        if np.isnan(number):
            yield Contribution(f"{name}=(missing)", encoder.weight, part), None
        elif column in plan.dates:
            date = spell(cells.get(name, ""))
            is_time = is_time_of_day(plan.holds[plan.names.index(name)])
            date = date.rpartition(" ")[2] if is_time else date.removesuffix(" 00:00:00")
            yield Contribution(name, float(own[column]), part, date), None
        else:
            term = Contribution(name, float(own[column]), part, f"{number:.15g}")
            yield term, Effect(term, number, *encoder.effect(column, weights, number))
