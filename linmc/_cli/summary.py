"""What `linmc train` reports, for programs and for people."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from pathlib import Path

import numpy as np

from linmc._base.messages import counted
from linmc._cli import output, reports
from linmc._models.model import Model
from linmc._models.peers import Peers
from linmc._models.preparation import Prepared
from linmc._solvers.records import Fit

_ENGINES = {"jax": "JAX", "numba": "Numba"}


@dataclass(frozen=True)
class Summary:
    model: Model
    device: str
    seconds: float
    n_labels: int  # of the examples trained on, like the errors
    wrong_labels: int
    wrong_examples: int
    guessing: float

    @classmethod
    def of(
        cls, model: Model, fit: Fit, prepared: Prepared, seconds: float, peers: Peers
    ) -> "Summary":
        sample = prepared.sample
        errors = sample.errors(model.predictor.predict(sample.X)) if fit.n_errors else np.zeros(0)
        own = [len(sample.labels), int(errors.sum()), int(np.count_nonzero(errors))]
        n_labels, wrong_labels, wrong_examples = np.sum(peers.gather(own), axis=0).tolist()
        guessing = reports.guessing_error([prepared.whole], peers)
        return cls(model, fit.device, seconds, n_labels, wrong_labels, wrong_examples, guessing)

    def as_json(self, delta: float) -> dict[str, object]:
        model, options, reserve = self.model, self.model.options, self.model.reserve
        result = {
            "examples": model.proof.n_examples,
            "features": model.n_features,
            "classes": len(model.classes),
            "weights": len(model.weights),
            "learner": options.learner,
            "C": None if options.perceptron or options.hard else model.C,
            "kept": None if options.logistic else len(model.kept),
            "converged": model.converged,
            "passes": model.n_iter,
            "objective": model.objective,
            "duality_gap": model.gap,
            "margin": model.margin if options.hard or options.agnostic else None,
            "training_error": self.wrong_labels / self.n_labels,
            "baseline_error": self.guessing,
            **reports.bounds(model, delta),
            "device": self.device,
            "backend": model.backend,
            "seconds": self.seconds,
        }
        if options.sequential:
            result |= {"positions": self.n_labels, "training_sequence_error": self._error}
        if reserve:
            error = reserve.n_errors / len(reserve.rows)
            result |= {"picked": len(reserve.picked), "reserve_error": error}
        if errors := model.cross_validation:
            result["cross_validation"] = [{"C": C, "error": error} for C, error in errors.items()]
        return result

    def show(self, delta: float, path: Path) -> None:
        model = self.model
        output.facts(reports.describe_bounds(model, delta, self.guessing))
        remarks = reports.assumptions(model, delta, self.guessing)
        for remark in remarks + reports.remedies(model, delta, self.guessing, self._error):
            output.show(remark)
        output.show()
        output.facts(self._data() | self._training() | {"Model": path})
        if model.encoder:
            output.show("\n".join(["", *model.encoder.describe()]))

    @property
    def _error(self) -> float:
        return self.wrong_examples / self.model.certificate.n_examples

    def _data(self) -> dict[str, str]:
        model, reserve, unit = self.model, self.model.reserve, reports.unit(self.model)
        sizes = counted(model.proof.n_examples, unit), counted(model.n_features, "feature")
        facts = {"Data": f"{', '.join(sizes)}, {len(model.classes):,} classes"}
        if reserve and reserve.plan.rounds:
            facts["Reserve"] = (
                f"{counted(len(reserve.rows), unit)}, of which {counted(reserve.n_fits, 'fit')} "
                f"picked {len(reserve.picked):,} as wrong"
            )
        elif reserve:
            facts["Reserve error"] = reports.describe_errors(
                reserve.n_errors, len(reserve.rows), unit
            )
        return facts

    def _training(self) -> dict[str, str]:
        model, options, m = self.model, self.model.options, self.model.certificate.n_examples
        facts = {"Learner": _learner(model)}
        if errors := model.cross_validation:
            each = (f"{output.percent(error)} at {C:.3g}" for C, error in errors.items())
            facts["Choice of C"] = f"cross-validated error {', '.join(each)}"
        passes = f"{model.n_iter:,} {'pass' if model.n_iter == 1 else 'passes'}"
        if not options.average:
            passes = f"{'converged' if model.converged else 'DID NOT CONVERGE'} in {passes}"
        engine = f"{_ENGINES[model.backend]} on {self.device}"
        facts["Training"] = f"{passes}, by {engine}; {self.seconds:.1f} s elapsed"
        if not options.perceptron:
            gap = float(Context(2, ROUND_CEILING).create_decimal(repr(model.gap)))  # an upper limit
            facts["Objective"] = f"{model.objective:.8g}, at most {gap:g} above the optimum"
        if not options.logistic:
            k, examples = len(model.kept), counted(m, reports.unit(model))
            facts["Kept"] = f"{k:,} of {examples} ({output.percent(k / m)})"
        facts["Training error"] = output.percent(self.wrong_labels / self.n_labels)
        if options.sequential:
            whole = output.percent(self._error)
            facts["Training error"] += f" of positions, {whole} of whole sequences"
        return facts


def _learner(model: Model) -> str:
    options = model.options
    if options.perceptron:
        return "averaged perceptron" if options.average else "perceptron"
    if options.hard:
        return f"minimum norm, hard margin of {model.margin:.4g}"
    name = "conditional random field" if options.sequential else "logistic regression"
    if not options.logistic:
        name = "agnostic minimum norm" if options.agnostic else "minimum norm"
    return f"{name}, C = {model.C:g}" + (", balanced classes" if options.balanced else "")
