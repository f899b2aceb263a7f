"""What `train` reports, for programs and for people."""

import math
from collections.abc import Iterator, Mapping
from decimal import ROUND_CEILING, Context

import numpy as np

from linmc._base.messages import counted, percent, plural, quoted
from linmc._base.results import Result, Section, TextTable
from linmc._certificates import USUAL_SHARE, Advice, NoBound, holdout_bound
from linmc._features import Encoder
from linmc._model import statements
from linmc._model.record import Counts, Record

_ENGINES = {"jax": "JAX", "numba": "Numba", "host": "NumPy"}
_CLASSES_SHOWN = 5
_RECALLS_SHOWN = 12
_TRIALS_SHOWN = 5
_WEAK = 0.05  # a bound below this needs no advice
_GAIN = 1.5  # by which a reserve must promise to tighten it, as it costs training rows


class Report(Result):
    """A model's error, what is proved of it, and how it was trained.

    A loaded model does not know its `device`, `seconds` or `cross_validation`.
    """

    def __init__(self, record: Record) -> None:
        self._record = record

    def _facts(self) -> Mapping[str, object]:
        record = self._record
        solution, learner, summary = record.solution, record.learner, record.summary
        has_C = learner.optimises and float("inf") > solution.C
        result = {
            "examples": record.n_examples,
            "features": record.n_features,
            "classes": len(record.classes),
            "weights": solution.weights.size,
            "learner": record.options.learner,
            "C": solution.C if has_C else None,
            "chosen_features": _recipe(record),
            "kept": len(solution.kept) if learner.keeps else None,
            "converged": solution.converged,
            "passes": solution.n_iter,
            "objective": solution.objective,
            "duality_gap": solution.gap,
            "margin": solution.margin if learner.has_margin else None,
            "training_error": summary and summary.wrong_labels / summary.n_labels,
            "baseline_error": summary and summary.baseline_error,
            **statements.bounds(record, record.delta),
            "device": record.run.device,
            "backend": solution.backend,
            "seconds": record.run.seconds,
        }
        if record.options.sequential:
            result["positions"] = summary and summary.n_labels
            result["training_sequence_error"] = (
                summary and summary.wrong_examples / record.n_trained
            )
        if record.reserve and (measured := record.proof.measured):
            result["picked"] = len(record.reserve.picked)
            result["reserve_error"] = measured.n_errors / measured.n
        if (errors := record.run.cross_validation) and len(record.options.C) > 1:
            result["cross_validation"] = [{"C": C, "error": error} for C, error in errors.items()]
        return result

    def _sections(self) -> Iterator[Section]:
        record = self._record
        measured = statements.measured_sentence(record)
        if record.options.balanced:  # guessing may well have the lower error
            yield self._recalls()
        yield statements.guarantee_sentences(record)
        yield [*filter(None, [measured]), *statements.bound_sentences(record, record.delta)]
        share = {} if record.reserve else {"reserve": USUAL_SHARE}
        yield [line for advice in self._advice() for line in advice.lines(share)]
        yield [] if record.options.balanced else self._worst_classes()
        yield record.encoder.describe() if record.encoder else []
        yield [TextTable.of(self._training())]
        yield statements.assumptions(record)

    def _by_class(self) -> list[tuple[str, Counts]]:
        """Those that occur, from the least recall up."""
        summary = self._record.summary
        named = zip(self._record.spelt(), summary.by_class if summary else (), strict=False)
        found = [(name, counts) for name, counts in named if counts.true]
        return sorted(found, key=lambda pair: (pair[1].right / pair[1].true, -pair[1].true))

    def _place(self) -> str:
        reserve = self._record.reserve
        units = plural(self._record.kind.unit)
        return (
            f"the {units} set aside"
            if reserve and not reserve.plan.rounds
            else f"the training {units}"
        )

    def _recalls(self) -> Section:
        found = self._by_class()
        recalls = [f"{percent(c.right / c.true)} of {quoted(name)}" for name, c in found]
        if len(found) <= 3:
            return [f"In {self._place()}, the model finds {', '.join(recalls)}."] if found else []
        mean = percent(sum(counts.right / counts.true for _, counts in found) / len(found))
        lead = f"In {self._place()}, the model finds {mean} of a class on average"
        rest = ", and least of these:" if len(found) > _RECALLS_SHOWN else ":"
        return [lead + rest, class_table("class", "rows", found[:_RECALLS_SHOWN])]

    def _worst_classes(self) -> Section:
        found, promised = self._by_class(), statements.promised_class(self._record)
        worst = [pair for pair in found[:_CLASSES_SHOWN] if pair[1].errors]
        worst += [pair for pair in found if pair[0] == promised and pair not in worst]
        table = class_table("class", plural(self._record.kind.position), worst)
        return [f"The classes that fare worst in {self._place()}:", table] if worst else []

    def _advice(self) -> list[Advice]:
        """The options that would prove much more."""
        record, delta = self._record, self._record.delta
        (certificate, _, measured), summary, reserve = record.proof, record.summary, record.reserve
        can_reserve = len(record.provenance.shares) == 1 and record.n_examples >= 10
        if summary is None or not (reserve or can_reserve):
            return []
        if isinstance(certificate, NoBound):
            return certificate.advice()
        if (bound := certificate.bound(delta)) <= _WEAK:
            return []
        if reserve and measured:
            loose = bound > 2 * measured.n_errors / measured.n and reserve.plan.share < 0.4
            small = loose and not reserve.plan.rounds and record.n_examples >= 10
            return [Advice("For a tighter bound, from a larger reserve", {"reserve": 0.4})] * small
        n = record.n_examples // 5
        promised = holdout_bound(round(n * summary.wrong_examples / record.n_trained), n, delta)
        return [Advice("For a tighter bound, from a reserve", {})] * (bound > _GAIN * promised)

    def _training(self) -> dict[str, str]:
        record, solution, run = self._record, self._record.solution, self._record.run
        learner, unit = record.learner, record.kind.unit
        sizes = counted(record.n_examples, unit), counted(record.n_features, "feature")
        facts = {"Data": f"{', '.join(sizes)}, {len(record.classes):,} classes"}
        facts["Learner"] = learner.title(solution) + ", balanced classes" * record.options.balanced
        if (errors := run.cross_validation) and len(record.options.C) > 1:
            nearest = sorted(errors, key=lambda C: abs(math.log(C / solution.C)))[:_TRIALS_SHOWN]
            each = (f"{percent(errors[C])} at {C:.3g}" for C in sorted(nearest))
            facts["Choice of C"] = f"validation error {', '.join(each)}"
        if record.encoder and not record.options.plain:
            facts["Features"] = f"chosen by validation: {_chosen(record.encoder)}"
        passes = counted(solution.n_iter, "pass")
        if learner.has_an_end:
            passes = f"{'converged' if solution.converged else 'DID NOT CONVERGE'} in {passes}"
        facts["Training"] = f"{passes}, by {_ENGINES[solution.backend]}"
        if run.seconds is not None:
            facts["Training"] += f" on {run.device}; {run.seconds:.1f} s elapsed"
        if learner.optimises:
            gap = float(Context(2, ROUND_CEILING).create_decimal(repr(solution.gap)))
            facts["Objective"] = f"{solution.objective:.8g}, at most {gap:g} above the optimum"
        if (limit := record.options.max_size) is not None:
            n, size = np.count_nonzero(solution.weights.values), solution.weights.size
            facts["Shrunk"] = f"to {n:,} of {size:,} weights, for a file of at most {limit:,} bytes"
        if learner.keeps:
            k, m = len(solution.kept), record.n_trained
            facts["Kept"] = f"{k:,} of {counted(m, unit)} ({percent(k / m)})"
        if record.reserve and (summary := record.summary):
            error = percent(summary.wrong_labels / summary.n_labels)
            facts["Training error"] = f"{error} of {plural(record.kind.position)}"
        return facts


def _recipe(record: Record) -> dict[str, object] | None:
    if record.options.plain or (encoder := record.encoder) is None:
        return None
    curves = [encoder.plan.numbers[column] for column in encoder.curves.columns]
    weight = encoder.weight if encoder.plan.has_columns_beside_text else None
    return {"scaled": encoder.recipe.scale, "curves": curves, "weight_beside_text": weight}


def _chosen(encoder: Encoder) -> str:
    scale, quantiles, weight = encoder.recipe
    if not weight:
        return "the text alone"
    found = ["scaling" if scale else "no scaling", "curves" if quantiles else "no curves"]
    found = found if encoder.plan.numbers else []
    beside = [f"a weight of {weight:g} beside the text"] * encoder.plan.has_columns_beside_text
    return ", ".join(found + beside)


def class_table(key: str, units: str, counts: list[tuple[str, Counts]]) -> TextTable:
    rows = []
    for name, own in counts:
        shares = [percent(own.right / n) if n else "-" for n in (own.true, own.predicted)]
        rows.append(
            [name, f"{own.true:,}", f"{own.errors:,}", *shares, percent(own.scores()["f1"])]
        )
    return TextTable([key, units, "errors", "recall", "precision", "F1"], rows)
