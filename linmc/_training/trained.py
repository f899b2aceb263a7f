"""A model beside its sample, and the last step: counting what it proves."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from linmc._base.labelled import Labelled
from linmc._certificates import (
    Cause,
    NoBound,
    Proof,
    Prover,
    Reserve,
    Sampling,
    Scored,
    digest,
    sketch,
)
from linmc._learners import Solution
from linmc._model import Counts, Record, Summary
from linmc._peers import Shares
from linmc._schema.groups import Groups
from linmc._solvers import Fit, Job
from linmc._training.encoding import hashable
from linmc._training.reading import TrainingSet, columns_in_full
from linmc._training.shrinking import shrunk_like


@dataclass(frozen=True, eq=False)
class Trained:
    """It is what a reserve's `Prover` questions. With a reserve there is just one share."""

    record: Record
    data: TrainingSet
    rows: np.ndarray | None  # that were trained on, if not all
    examples: Shares  # those, as the learner took them
    whole: Shares  # all, as in `Encoded`. Classes that the model lacks come last
    fingerprints: np.ndarray  # of all
    job: Job
    fit: Fit | None = None

    def certified(self, reserve: Reserve | None, delta: float) -> "Trained":
        """With a record that has its proof, and all else that is counted on the sample."""
        proof = Prover(self, reserve, delta).prove() if reserve else self.compression()
        return replace(self, record=self.completed(proof, reserve, delta))

    def compression(self) -> Proof:
        record = self.record
        if record.embedding:
            return Proof(self.sampling.fault or NoBound.because(Cause.EMBEDDED))
        fitted = record.encoder.fitted if record.encoder else None
        if not record.options.plain:
            fitted = "the choice of features"
        return Proof(record.learner.certify(record.solution, self.examples, self.sampling, fitted))

    def completed(self, proof: Proof, reserve: Reserve | None, delta: float) -> Record:
        groups, sampling = self.data.groups, self.sampling
        provenance = replace(
            self.record.provenance,
            reserved_digest=digest_for(self.record, self._take(reserve.rows)) if reserve else None,
            sketch=None if sampling.coarse else sketch(self.fingerprints),
            coarse=sampling.coarse,
            independent=self.data.independent,
            group=groups.name,
            group_guessed=groups.guessed,
            groups=groups.codes if groups.name is None else None,
        )
        record = replace(
            self.record, proof=proof, reserve=reserve, delta=delta, provenance=provenance
        )
        return record if record.reading is None else replace(record, summary=self._summary(record))

    @cached_property
    def sampling(self) -> Sampling:
        data, whole = self.data, self.whole
        alone, groups = len(self.record.provenance.shares) == 1, data.groups
        if not alone:  # no process sees all the columns, or can tell whose groups are the same
            names = {name for own in whole.peers.gather(groups.candidates) for name in own}
            groups = Groups(candidates=tuple(sorted(names)))
        return Sampling.of(
            columns_in_full(data.sample.X, data.schema) if alone else None,
            self.fingerprints,
            None if self.record.options.sequential else whole.each(lambda part: part.labels),
            self.record.spelt(whole.parts[0].classes),
            groups,
            independent=data.independent,
        )

    @property
    def classes(self) -> list[object]:
        return self.record.classes.tolist()

    def wrong(self, rows: np.ndarray) -> np.ndarray:
        sample = self._take(rows)
        return sample.errors(self._plain.predictor.labels(sample.X)) / sample.lengths

    def scored(self, rows: np.ndarray) -> Iterator[Scored]:
        sample = self._take(rows)
        true = np.where(sample.labels < len(self.record.classes), sample.labels, -1)
        for batch, scores in self._plain.predictor.tables(sample.rows):
            yield Scored(scores, true[batch], scores.argmax(axis=1))

    def refitted(self, rows: np.ndarray) -> "Trained":
        """With the features, the classes, the C and the number of weights that it has."""
        assert self.rows is not None
        record, sample = self.record, self.examples.parts[0].take(self.rows.searchsorted(rows))
        job = replace(self.job, start=None, backend=record.options.backend)
        fit = record.learner.solve(sample, record.solution.C, job)
        solution = Solution.of(fit, record.solution.C)
        solution = replace(solution, weights=shrunk_like(record, solution.weights, sample))
        return replace(self, record=replace(record, solution=solution))

    @cached_property
    def _plain(self) -> Record:
        """The weights, without any guarantee that changes their labels."""
        return replace(self.record, proof=Proof(self.record.proof.certificate))

    def _take(self, rows: np.ndarray) -> Labelled:
        return self.whole.parts[0].take(rows).stored(as_sparse=self.record.provenance.is_sparse)

    def _summary(self, record: Record) -> Summary:
        k, reserve, predictor = len(record.classes), record.reserve, record.predictor
        true, best = (self.examples.each(f) for f in (_labels, lambda s: predictor.labels(s.X)))
        wrong = _by_example(self.examples, best != true)
        commonest = int(np.bincount(labels := self.whole.each(_labels))[:k].argmax())
        missed = _by_example(self.whole, labels != commonest)
        shares = missed / self.whole.each(lambda part: part.lengths)
        n_labels = len(true)
        if reserve and not reserve.plan.rounds:
            sample = self._take(reserve.plan.split(reserve.n_examples, self.data.groups).counted)
            true, best = sample.labels, predictor.labels(sample.X)
        columns = (
            np.bincount(some, minlength=k)[:k].tolist() for some in (true, best, true[true == best])
        )
        return Summary(
            n_labels=n_labels,
            wrong_labels=int(wrong.sum()),
            wrong_examples=int(np.count_nonzero(wrong)),
            commonest=commonest,
            baseline_error=float(np.mean(missed > 0)),
            baseline_share=float(shares.mean()),
            by_class=tuple(map(Counts, *columns)),
        )


def digest_for(record: Record, sample: Labelled) -> str:
    """That of encoded examples. The labels that the model lacks all count as one."""
    sample = hashable(sample, record.encoder)
    sample = replace(sample, labels=sample.labels.clip(max=len(record.classes)))
    return digest(sample.stored(as_sparse=record.provenance.is_sparse))


def _labels(sample: Labelled) -> np.ndarray:
    return sample.labels


def _by_example(shares: Shares, values: np.ndarray) -> np.ndarray:
    lengths = shares.each(lambda part: part.lengths)
    return np.add.reduceat(values.astype(int), lengths.cumsum() - lengths)
