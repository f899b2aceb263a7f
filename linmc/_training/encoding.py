"""From the examples as they were read to the learner's.

All that is fitted before the learner runs is fitted here, on the training rows alone: the
classes, the encoder of a table, and balanced class weights.
"""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from linmc._base.arrays import Matrix
from linmc._base.labelled import Labelled, LabelledSequences
from linmc._base.limits import memory, require_memory
from linmc._certificates import digest, fingerprints
from linmc._features import Cells, Encoder, Recipe
from linmc._learners import Options
from linmc._model import Record
from linmc._peers import ALONE, Peers
from linmc._training.reading import TrainingSet

_DENSE_FROM = 0.2  # the share of non-zero entries above which the dense kernels are faster


@dataclass(frozen=True)
class Encoded:
    rows: np.ndarray | None  # the training rows, if not all
    sample: Labelled  # those, as the learner takes them
    whole: Labelled  # all rows, to take some from. Classes that the training rows lack come last
    encoder: Encoder | None
    class_weight: np.ndarray | None

    def digest(self) -> str:
        """Of the training rows."""
        return digest(hashable(self.sample, self.encoder))

    def fingerprints(self) -> np.ndarray:
        """Of all rows."""
        if self.rows is None:
            return self._prints(self.whole)
        found = np.empty(len(self.whole), np.uint64)
        found[self.rows] = self._prints(self.sample)
        if len(others := np.delete(np.arange(len(found)), self.rows)):
            found[others] = self._prints(self.whole.take(others))
        return found

    def narrowed(self, encoder: Encoder) -> "Encoded":
        """With the features of an encoder that has fewer n-grams."""
        assert self.encoder
        columns, X = np.flatnonzero(self.encoder.shared_with(encoder)), self.whole.X
        X = replace(X, encoder=encoder) if isinstance(X, _OnDemand) else self.whole.rows[:, columns]
        sample = replace(self.sample, X=self.sample.rows[:, columns])
        return replace(self, sample=sample, whole=replace(self.whole, X=X), encoder=encoder)

    def _prints(self, sample: Labelled) -> np.ndarray:
        return fingerprints(hashable(sample, self.encoder).X)


def hashable(sample: Labelled, encoder: Encoder | None) -> Labelled:
    """Without the embeddings, whose last bits vary. The n-grams stand for the texts."""
    if encoder is None or encoder.embedding is None:
        return sample
    return replace(sample, X=sample.rows[:, : encoder.n_exact])


@dataclass(frozen=True)
class _OnDemand:
    """Stands in for the features of all rows, which would double the memory that is needed."""

    encoder: Encoder
    cells: Cells

    def __getitem__(self, rows: np.ndarray) -> Matrix:
        return self.encoder.encode(self.cells.take(rows))


def encode(
    data: TrainingSet,
    options: Options,
    rows: np.ndarray | None,
    recipe: Recipe,
    peers: Peers = ALONE,
) -> Encoded:
    """`rows` are those to train on, by default all. `recipe` matters if there is an encoder."""
    whole, encoder, class_weight = data.sample, None, data.class_weight
    if options.encodes(data.schema):
        encoder = Encoder.of(data.cells, data.schema, recipe, rows, data.embedding)
        if data.embedding:  # all at once, under one progress bar
            data.embedding.of([*chain.from_iterable(data.cells.texts)])
        X = encoder.encode(data.cells) if rows is None else _OnDemand(encoder, data.cells)
        whole = replace(whole, X=X)
    sample, whole = _split(whole, rows)
    if options.balanced:
        own = np.bincount(sample.labels, sample.weight, len(sample.classes))
        class_weight = _balancing(np.sum(peers.gather(own.tolist()), axis=0))
        weight = 1.0 if sample.weight is None else sample.weight
        sample = replace(sample, weight=class_weight[sample.labels] * weight)
    # An estimator keeps the form that it was given, and curves take far more room when dense.
    if data.reading is not None and not (encoder and encoder.curves.columns):
        sample = sample.stored(as_sparse=_stays_sparse(sample, peers))
    return Encoded(rows, sample, whole, encoder, class_weight)


def plain_recipe(options: Options) -> Recipe:
    """That of a model whose features are not chosen."""
    return Recipe(scale=options.scale is not False)


def encode_like(record: Record, raw: Labelled, rows: np.ndarray | None) -> Encoded:
    """The same by a model's own encoder, which a fresh one equals only to rounding."""
    X = record.encoder.transform(raw.X, lambda _: None) if record.encoder else raw.X
    sample, whole = _split(replace(raw, X=X), rows)
    sample = sample.stored(as_sparse=record.provenance.is_sparse)
    return Encoded(rows, sample, whole, record.encoder, record.provenance.class_weight)


def _split(whole: Labelled, rows: np.ndarray | None) -> tuple[Labelled, Labelled]:
    """These rows with their own classes, and the whole sample with those classes first."""
    if rows is None:
        return whole, whole
    if whole.is_mapped:
        require_memory(whole.rows.nbytes, "A reserve copies the rows into memory, and that")
    sample = whole.take(rows)
    absent = np.bincount(sample.labels, minlength=len(whole.classes)) == 0
    if absent.any():
        order = np.argsort(absent, kind="stable")
        classes, place = whole.classes[order], np.argsort(order)
        whole = replace(whole, labels=place[whole.labels], classes=classes)
        sample = replace(sample, labels=place[sample.labels], classes=classes[~absent[order]])
    return sample, whole


def _balancing(totals: np.ndarray) -> np.ndarray:
    """The weight of each class that evens out these totals."""
    return totals.mean() / np.where(totals > 0, totals, np.inf)


def _stays_sparse(sample: Labelled, peers: Peers) -> bool:
    """Sparse rows are made dense if few of their entries are zero. All processes decide alike."""
    if isinstance(sample, LabelledSequences):
        return sample.is_sparse
    size = len(sample) * sample.n_features
    stays = sample.is_sparse and (sample.rows.size < _DENSE_FROM * size or 8 * size > memory() / 4)
    return any(peers.gather(bool(stays)))
