"""Checking a model against its training data, taking nothing that it says on trust."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from linmc._learners import assess, fit_min_norm, fit_perceptron
from linmc._learners.records import Fit, Job, NotSeparableError, Progress
from linmc._models.certificate import certify
from linmc._models.labelled import Labelled, join
from linmc._models.model import Model
from linmc._models.training import own_rows
from linmc.datasets._messages import counted

_ROUNDING = 1e-9  # relative, between two sums of the same terms
_EXACT = 1e-6  # relative, between two solutions of the hard margin
_SHORT = 1e-5  # by which a hard margin of 1 may fall short


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


def audit(
    model: Model, samples: list[Labelled], report: Callable[[Progress], None] | None = None
) -> list[Check]:
    """The checks, up to the first that fails. `samples` are the training files, in order."""
    checks = []
    for check in _checks(model, samples, Job(report=report)):
        checks.append(check)
        if not check.passed:
            break
    return checks


def _checks(model: Model, samples: list[Labelled], job: Job) -> Iterator[Check]:
    options = model.options
    if options.average:
        reason = "an averaged perceptron cannot be audited: it depends on all examples"
        yield Check("model", False, reason)
    if not model.converged:
        yield Check("model", False, "training did not converge, so there is nothing to certify")

    sizes = [size for size, _ in model.shares]
    spans = [slice(*span) for span in pairwise(accumulate(sizes, initial=0))]
    if [len(sample) for sample in samples] == [sum(sizes)] and len(sizes) > 1:
        samples = [samples[0].take(span) for span in spans]  # the files, joined into one
    if (given := [len(sample) for sample in samples]) != sizes:
        had, has = (" + ".join(f"{n:,}" for n in counts) for counts in (sizes, given))
        yield Check("data", False, f"the model was trained on {had} examples, not on {has}")
    samples = [sample.stored(as_sparse=model.is_sparse) for sample in samples]
    if [sample.digest for sample in samples] != [digest for _, digest in model.shares]:
        yield Check("data", False, "these are not the examples that the model was trained on")
    yield Check("data", True, f"the {sum(sizes):,} examples have the digest that the model holds")

    if not len(model.kept):
        yield Check("weights", False, "the model keeps no example")
    if (weight := model.example_weight) is not None:
        samples = [replace(s, weight=weight[span]) for s, span in zip(samples, spans, strict=True)]
    auditor = _Auditor(model, samples, job)
    if options.perceptron:
        yield from auditor.perceptron()
    else:
        yield from auditor.hard_margin() if options.hard else auditor.soft_margin()
    yield auditor.certificate()


class _Auditor:
    """The checks that need the learner, for data that are known to be the model's own."""

    def __init__(self, model: Model, samples: list[Labelled], job: Job) -> None:
        self.model, self.samples, self.job = model, samples, job
        self.psi = model.options.feature_map(model.n_features, len(model.classes))
        self.m = model.certificate.n_examples
        self.weight = np.ones(self.m) if model.example_weight is None else model.example_weight
        self.kept = self._take(model.kept)
        self.source = f"the {counted(len(model.kept), 'kept example')} alone"

    def perceptron(self) -> Iterator[Check]:
        same = self._reproduces(self.model.kept)
        verdict = "identical weights" if same else "other weights"
        yield Check("weights", same, f"{self.source} give {verdict}")
        wrong = np.flatnonzero(self._assess(self.model.weights)[0] <= 0)
        # Rounding can turn a near-tie either way, so the perceptron's own arithmetic decides.
        if len(wrong) and self._reproduces(np.union1d(self.model.kept, wrong)):
            wrong = wrong[:0]
        yield _examples(len(wrong), "every example is classified correctly", "classified wrongly")

    def hard_margin(self) -> Iterator[Check]:
        weights = self.model.weights
        try:
            fit = self._solve(self.model.options.tol, self.job)
        except NotSeparableError:
            yield Check("weights", False, f"{self.source} are not separable")
            return
        distance = np.linalg.norm(fit.weights - weights) / np.linalg.norm(fit.weights)
        same = bool(fit.converged and distance <= _EXACT)
        verdict = "the same weights" if same else "other weights"
        yield Check("weights", same, f"{self.source} give {verdict} (off by {distance:.1e})")
        margins = np.minimum(self._assess(weights)[0], self._assess(fit.weights)[0])
        short = np.count_nonzero(~(margins >= 1 - _SHORT) & (self.weight > 0))
        yield _examples(
            int(short), "every example has a margin of 1 or more", "short of a margin of 1"
        )
        yield self._objective(weights @ weights / 2, _EXACT)

    def soft_margin(self) -> Iterator[Check]:
        model, tol = self.model, self.model.options.tol
        losses = self.weight * self._assess(model.weights)[1]
        objective = model.weights @ model.weights / 2 + model.C * losses.sum()
        yield self._objective(objective, _ROUNDING)

        # The optimum on the kept examples lies between their dual and primal values, and is at
        # most the optimum on all. Narrow that interval until it lies on one side of the target.
        target = objective * (1 - tol - _ROUNDING)
        job, accuracy = self.job, tol
        while True:
            fit = self._solve(accuracy, job)
            assert fit.objective is not None and fit.gap is not None
            dual = fit.objective - fit.gap
            if dual >= target or fit.objective < target or accuracy < _ROUNDING:
                break
            job, accuracy = replace(job, start=fit.state), accuracy / 4
        proof = "prove" if dual >= target else "do not prove"
        detail = f"{self.source} {proof} the weights optimal to within tol = {tol:g}"
        yield Check("weights", bool(dual >= target), f"{detail} (dual value {dual:.7g})")

        assert model.gap is not None
        least = objective - fit.objective
        slack = _ROUNDING * objective
        if not least - slack <= model.gap <= tol * objective + slack:
            yield Check("objective", False, f"the stated duality gap, {model.gap:.3g}, is false")
        missing = np.count_nonzero(np.delete(losses, model.kept) > _ROUNDING)
        yield _examples(
            int(missing), "every example with a loss is kept", "left out despite a loss"
        )

    def certificate(self) -> Check:
        model = self.model
        recomputed = certify(
            model.options,
            n_examples=self.m,
            n_kept=len(model.kept),
            n_absent=len(model.classes) - len(np.unique(self.kept.labels)),
            converged=True,
            zero_weight=not self.weight.all(),
        )
        same = recomputed == model.certificate
        return Check("certificate", same, f"its counts are {'right' if same else 'wrong'}")

    def _objective(self, actual: float, tolerance: float) -> Check:
        stated = self.model.objective
        if stated is not None and abs(actual - stated) <= tolerance * stated:
            return Check("objective", True, f"the weights have the stated objective, {actual:.7g}")
        return Check("objective", False, f"the weights have {actual:.12g}, not {stated:.12g}")

    def _reproduces(self, rows: np.ndarray) -> bool:
        """Whether the perceptron, run on these rows alone, ends with the model's weights."""
        model, sample = self.model, self._take(rows)
        order = model.options.order(self.m)
        if order is not None:
            order = np.searchsorted(rows, order[np.isin(order, rows)])
        passes = max(model.n_iter, 1)
        fit = fit_perceptron(
            self.psi, sample.X, sample.y, max_iter=passes, order=order, job=self.job
        )
        return fit.converged and np.array_equal(fit.weights, model.weights)

    def _solve(self, tol: float, job: Job) -> Fit:
        kept, passes = self.kept, max(self.model.options.max_iter, 1000)
        return fit_min_norm(
            self.psi,
            kept.X,
            kept.y,
            C=self.model.C,
            tol=tol,
            max_iter=passes,
            sample_weight=kept.weight,
            job=job,
        )

    def _assess(self, weights: np.ndarray) -> np.ndarray:
        """A row of margins and a row of losses, over all examples."""
        return np.hstack([assess(self.psi, weights, share.X, share.y) for share in self.samples])

    def _take(self, rows: np.ndarray) -> Labelled:
        sizes = [len(share) for share in self.samples]
        return join([share.take(own_rows(rows, sizes, i)) for i, share in enumerate(self.samples)])


def _examples(n_failing: int, success: str, failure: str) -> Check:
    detail = f"{counted(n_failing, 'example')} {failure}" if n_failing else success
    return Check("examples", not n_failing, detail)
