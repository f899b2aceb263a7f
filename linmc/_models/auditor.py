"""The checks of a model's weights and counts, on examples that are known to be its own."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from linmc._base.messages import counted
from linmc._engine import has_numba
from linmc._models.certificate import certify
from linmc._models.labelled import Labelled, join
from linmc._models.model import Model
from linmc._models.training import own_rows
from linmc._solvers import assess, assess_logistic, fit_min_norm, fit_perceptron
from linmc._solvers.agnostic import fit_separable
from linmc._solvers.records import Fit, Job, NotSeparableError, PrecisionError

ROUNDING = 1e-9  # relative, between two sums of the same terms
EXACT = 1e-6  # relative, between two solutions of the hard margin
_SHORT = 1e-5  # by which a hard margin of 1 may fall short


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool
    detail: str


def engine_for(model: Model) -> str:
    """The engine that trained, if it is installed. An agnostic fit may have used both."""
    engine = model.options.backend if model.options.agnostic else model.backend
    return engine if engine != "numba" or has_numba() else "jax"


def distance(weights: np.ndarray, other: np.ndarray) -> float:
    """How far apart they are, relative to the first."""
    if weights.shape != other.shape:
        return np.inf
    return float(np.linalg.norm(weights - other) / (np.linalg.norm(weights) or 1))


class Auditor:
    """`samples` are the encoded examples that the model was trained on, file by file."""

    def __init__(self, model: Model, samples: list[Labelled], job: Job) -> None:
        self.model, self.samples, self.job = model, samples, replace(job, backend=engine_for(model))
        self.psi = model.options.feature_map(model.n_features, len(model.classes))
        self.m = model.certificate.n_examples
        self.weight = np.ones(self.m) if model.example_weight is None else model.example_weight
        self.kept = self._take(model.kept)
        self.source = f"the {counted(len(model.kept), 'kept example')} alone"

    def checks(self) -> Iterator[Check]:
        options = self.model.options
        if options.logistic:
            yield from self.logistic()
        elif options.agnostic:
            yield from self.agnostic()
        elif not len(self.model.kept):
            yield Check("weights", False, "the model keeps no example")
        elif options.perceptron:
            yield from self.perceptron()
        else:
            yield from self.hard_margin() if options.hard else self.soft_margin()
        yield self.certificate()

    def perceptron(self) -> Iterator[Check]:
        same = self._reproduces(self.model.kept)
        verdict = "the same weights" if same else "other weights"
        yield Check("weights", same, f"{self.source} give {verdict}")
        wrong = np.flatnonzero(self._assess(self.model.weights)[0] <= 0)
        # Rounding can turn a near-tie either way, so the perceptron's own arithmetic decides.
        if len(wrong) and self._reproduces(np.union1d(self.model.kept, wrong)):
            wrong = wrong[:0]
        yield _examples(len(wrong), "every example is classified correctly", "classified wrongly")

    def hard_margin(self) -> Iterator[Check]:
        weights = self.model.weights
        check, rebuilt = self._rebuild(self.kept.weight)
        yield check
        margins = np.minimum(self._assess(weights)[0], self._assess(rebuilt)[0])
        short = np.count_nonzero(~(margins >= 1 - _SHORT) & (self.weight > 0))
        yield _examples(
            int(short), "every example has a margin of 1 or more", "short of a margin of 1"
        )
        yield self._objective(weights @ weights / 2, EXACT)

    def agnostic(self) -> Iterator[Check]:
        weights, stated = self.model.weights, self.model.certificate.n_errors or 0
        yield self._rebuild(None)[0]
        leads = self._assess(weights)[0]
        least, most = (np.count_nonzero(~(leads > tie)) for tie in (-ROUNDING, EXACT))
        if least <= stated <= most:
            yield Check("examples", True, f"the weights err on {stated:,} of them, as stated")
        else:
            yield Check("examples", False, f"the weights err on {most:,} of them, not {stated:,}")
        yield self._objective(weights @ weights / 2, EXACT)

    def logistic(self) -> Iterator[Check]:
        """By strong convexity, the objective is within ½‖gradient‖² of the optimum."""
        model, whole = self.model, self.samples[0] if len(self.samples) == 1 else join(self.samples)
        objective, norm = assess_logistic(
            self.psi,
            model.weights,
            whole.X,
            whole.y,
            C=model.C,
            sample_weight=whole.weight,
            backend=self.job.backend,
        )
        yield self._objective(objective, ROUNDING)
        gap, tol, slack = norm**2 / 2, model.options.tol, ROUNDING * objective
        optimal = gap <= tol * objective + slack
        proof = f"{'proves' if optimal else 'does not prove'} them optimal to within tol = {tol:g}"
        yield Check("weights", optimal, f"their gradient, of norm {norm:.3g}, {proof}")
        if model.gap is None or model.gap < gap * (1 - EXACT) - slack:
            yield Check("objective", False, f"the stated duality gap, {model.gap:.3g}, is false")

    def soft_margin(self) -> Iterator[Check]:
        model, tol = self.model, self.model.options.tol
        losses = self.weight * self._assess(model.weights)[1]
        objective = model.weights @ model.weights / 2 + model.C * losses.sum()
        yield self._objective(objective, ROUNDING)

        # The optimum on the kept examples lies between their dual and primal values, and is at
        # most the optimum on all. Narrow that interval until it lies on one side of the target.
        target = objective * (1 - tol - ROUNDING)
        job, accuracy = self.job, tol
        while True:
            fit = self._solve(accuracy, job)
            assert fit.objective is not None and fit.gap is not None
            dual = fit.objective - fit.gap
            if dual >= target or fit.objective < target or accuracy < ROUNDING:
                break
            job, accuracy = replace(job, start=fit.state), accuracy / 4
        proof = "prove" if dual >= target else "do not prove"
        detail = f"{self.source} {proof} the weights optimal to within tol = {tol:g}"
        yield Check("weights", bool(dual >= target), f"{detail} (dual value {dual:.7g})")

        assert model.gap is not None
        least = objective - fit.objective
        slack = ROUNDING * objective
        if not least - slack <= model.gap <= tol * objective + slack:
            yield Check("objective", False, f"the stated duality gap, {model.gap:.3g}, is false")
        missing = np.count_nonzero(np.delete(losses, model.kept) > ROUNDING)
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
            n_errors=model.certificate.n_errors or 0,
            fitted=model.encoder.fitted if model.encoder else None,
        )
        if model.reserve:
            recomputed = (
                replace(model, certificate=recomputed).after_picks(model.reserve).certificate
            )
        # A model may claim less than it could, and in any words.
        same = (
            replace(recomputed, void=model.certificate.void or recomputed.void) == model.certificate
        )
        return Check("certificate", same, f"its counts are {'right' if same else 'wrong'}")

    def _rebuild(self, weight: np.ndarray | None) -> tuple[Check, np.ndarray]:
        """The hard margin of the kept examples, and whether it is the model."""
        model, kept = self.model, self.kept
        among = None if weight is None else weight > 0
        try:
            fit = fit_separable(self.psi, kept.X, kept.y, among, model.options.max_iter, self.job)
        except NotSeparableError:
            return Check("weights", False, f"{self.source} are not separable"), model.weights
        except PrecisionError as error:
            return Check("weights", False, f"on {self.source}, {error}".rstrip(".")), model.weights
        off = distance(fit.weights, model.weights)
        same = bool(fit.converged and off <= EXACT)
        verdict = "the same weights" if same else "other weights"
        return Check(
            "weights", same, f"{self.source} give {verdict} (off by {off:.1e})"
        ), fit.weights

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
        return fit.converged and distance(fit.weights, model.weights) <= ROUNDING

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
        return np.hstack(
            [assess(self.psi, weights, s.X, s.y, self.job.backend) for s in self.samples]
        )

    def _take(self, rows: np.ndarray) -> Labelled:
        sizes = [len(share) for share in self.samples]
        return join([share.take(own_rows(rows, sizes, i)) for i, share in enumerate(self.samples)])


def _examples(n_failing: int, success: str, failure: str) -> Check:
    detail = f"{counted(n_failing, 'example')} {failure}" if n_failing else success
    return Check("examples", not n_failing, detail)
