"""From a file's examples to the learner's, for `linmc train` and for the audit that replays it.

All that is fitted before the learner runs is fitted here, on the training rows alone: the
classes, the encoder of a table, and balanced class weights.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from linmc._base.limits import memory, require_memory
from linmc._models.labelled import Labelled
from linmc._models.model import Model
from linmc._models.options import Options
from linmc._models.peers import ALONE, Peers
from linmc._models.reserve import Marks, leads
from linmc._schema.schema import Schema

if TYPE_CHECKING:
    from linmc._features import Encoder

_DENSE_FROM = 0.2  # the share of non-zero entries above which the dense kernels are faster


@dataclass(frozen=True)
class Prepared:
    sample: Labelled  # the training rows, as the learner takes them
    whole: Labelled  # all rows, encoded. Classes that the training rows lack come last
    encoder: "Encoder | None"
    class_weight: np.ndarray | None


def prepare(
    raw: Labelled,
    schema: Schema | None,
    options: Options,
    rows: np.ndarray | None = None,
    peers: Peers = ALONE,
    as_sparse: bool | None = None,
) -> Prepared:
    """`raw` holds X as it was read. `rows` are those to train on, by default all."""
    whole, encoder, class_weight = raw, None, None
    if schema and options.encodes(schema):
        from linmc._features import Encoder

        encoder, X = Encoder.fit_transform(raw.X, schema, rows=rows, scale=options.scale)
        whole = replace(raw, X=X)
    sample = whole
    if rows is not None:
        if isinstance(whole.rows, np.memmap):
            require_memory(whole.rows.nbytes, "A reserve copies the rows into memory, and that")
        whole, n_classes = _present_first(whole, rows)
        sample = replace(whole.take(rows), classes=whole.classes[:n_classes])
    if options.balanced:
        own = np.bincount(sample.y, sample.weight, len(sample.classes))
        class_weight = balancing(np.sum(peers.gather(own.tolist()), axis=0))
        weight = 1.0 if sample.weight is None else sample.weight
        sample = replace(sample, weight=class_weight[sample.y] * weight)
    as_sparse = _stays_sparse(sample, peers) if as_sparse is None else as_sparse
    return Prepared(sample.stored(as_sparse=as_sparse), whole, encoder, class_weight)


def balancing(totals: np.ndarray) -> np.ndarray:
    """The weight of each class that evens out these totals."""
    return totals.mean() / np.where(totals > 0, totals, np.inf)


def marks_of(model: Model, reserved: Labelled) -> Marks:
    """How the model does on encoded examples."""
    reserved = reserved.stored(as_sparse=model.is_sparse)
    errors = reserved.errors(model.predictor.predict(reserved.X))
    if reserved.sequential:
        return Marks(errors / reserved.X.lengths)
    return Marks(errors, leads(model.predictor.scores(reserved.X)))


def _present_first(sample: Labelled, rows: np.ndarray) -> tuple[Labelled, int]:
    """The sample with the classes of these rows first, and how many those are."""
    chosen = np.zeros(len(sample), bool)
    chosen[rows] = True
    labels = sample.labels[np.repeat(chosen, sample.X.lengths) if sample.sequential else chosen]
    absent = np.bincount(labels, minlength=len(sample.classes)) == 0
    if absent.any():
        order = np.argsort(absent, kind="stable")
        labels = np.argsort(order)[sample.labels]
        y = sample.X.split(labels) if sample.sequential else labels
        sample = replace(sample, y=y, classes=sample.classes[order])
    return sample, int(np.count_nonzero(~absent))


def _stays_sparse(sample: Labelled, peers: Peers) -> bool:
    """Sparse rows are made dense if few of their entries are zero. All processes decide alike."""
    if sample.sequential:
        return sample.is_sparse
    size = len(sample) * sample.n_features
    stays = sample.is_sparse and (sample.X.nnz < _DENSE_FROM * size or 8 * size > memory() / 4)
    return any(peers.gather(bool(stays)))
