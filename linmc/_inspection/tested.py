"""A model's predictions on a sample, counted."""

from functools import cached_property

import numpy as np

from linmc._base.labelled import Labelled
from linmc._inspection import scoring
from linmc._model import Counts, Record


class Tested:
    def __init__(self, record: Record, sample: Labelled) -> None:
        self.record, self.sample, self.names = record, sample, record.spelt(sample.classes)
        self.best = record.predictor.labels(sample.X)
        self.misses = sample.errors(self.best)
        self.wrong = self.misses > 0
        self.by_class = scoring.class_counts(self.names, sample.labels, self.best)

    @cached_property
    def by_type(self) -> dict[str, Counts] | None:
        """Of entities, where the labels are tags that mark them."""
        if not self.record.options.sequential or not scoring.are_entity_tags(self.names):
            return None
        return scoring.entity_counts(self.names, self.sample.labels, self.best, self.sample.starts)

    @cached_property
    def answered(self) -> np.ndarray | None:
        """If the model may not know: for each row that it answers, whether that is wrong."""
        guarantee = self.record.proof.guarantee
        if guarantee is None or not guarantee.abstains:
            return None
        return self.wrong[self.record.predictor.from_tables(self.sample.rows, guarantee.answers)]

    @cached_property
    def sets(self) -> tuple[float, float] | None:
        """If it gives sets: the share of them that lack the true label, and their mean size."""
        guarantee, sample = self.record.proof.guarantee, self.sample
        if guarantee is None or not guarantee.gives_sets:
            return None
        n_hits = n_labels = 0
        for rows, table in self.record.predictor.tables(sample.rows):
            members, labels = np.nonzero(guarantee.sets(table))
            n_hits += int(np.count_nonzero(labels == sample.labels[rows][members]))
            n_labels += len(labels)
        return (len(sample) - n_hits) / len(sample), n_labels / len(sample)
