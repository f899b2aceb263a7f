"""The work of `linmc train`, once its options are known to make sense."""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer

from linmc._base import atomic
from linmc._base.messages import listed
from linmc._cli import files, output
from linmc._cli.options import Reading
from linmc._cli.summary import Summary
from linmc._cli.supervisor import supervised
from linmc._models import container, doubts, training
from linmc._models.checkpoint import Checkpoint
from linmc._models.constraints import check_labels
from linmc._models.labelled import Labelled
from linmc._models.model import Model
from linmc._models.model_file import write_model
from linmc._models.options import Options
from linmc._models.peers import Peers
from linmc._models.preparation import Prepared, marks_of, prepare
from linmc._models.reserve import Plan, fit_with_reserve
from linmc._schema.schema import Schema
from linmc._solvers.records import Fit, Job, NotSeparableError, PrecisionError
from linmc.datasets import Dataset

WITNESS_SHOWN = 200


class Trained(NamedTuple):
    model: Model
    fit: Fit
    prepared: Prepared


@dataclass(frozen=True)
class Run:
    """Where a run reads, writes and computes."""

    file: Path
    reading: Reading
    model_file: Path
    checkpoint_file: Path | None
    interval: float
    n_devices: int | None
    peers: Peers

    def train(
        self,
        options: Options,
        transitions: str | None,
        plan: Plan | None,
        delta: float,
        as_json: bool,
    ) -> None:
        peers = self.peers
        peers.attempt(self._check_writable)
        (data,) = files.read_training([self.file], self.reading, peers)
        options = self._suited(options, transitions, plan, data.schema)
        data = data.as_table() if options.scale else data
        counters = list(dict.fromkeys(c for own in peers.gather(data.counters) for c in own))
        files.warn_of_counters(counters)
        schema, raw = data.schema, files.as_sample(data, data.schema.classes)
        peers.attempt(lambda: check_labels(raw, options.constraints, data.lines))

        started = time.perf_counter()
        try:
            if plan:
                model, fit, prepared = self._fit_with_reserve(raw, schema, options, plan)
            else:
                model, fit, prepared = self._fit(raw, schema, options)
        except NotSeparableError as error:
            self._show_witness(error.witness, data, len(raw), as_json)
            raise typer.Exit(1) from None
        seconds = time.perf_counter() - started
        model = files.without_bound_if_numbered(model, counters)
        peers.attempt(lambda: write_model(model, self.model_file) if peers.leads else None)

        self._warn(model, fit, prepared)
        summary = Summary.of(model, fit, prepared, seconds, peers)
        if as_json:
            output.print_json(summary.as_json(delta))
        else:
            summary.show(delta, self.model_file)

    def _check_writable(self, n_bytes: int = 1) -> None:
        if not self.peers.leads:
            return
        for path in filter(None, (self.model_file, self.checkpoint_file)):
            atomic.check_writable(path, n_bytes)
        if container.is_foreign("model", self.model_file):
            raise ValueError(
                f"{self.model_file} is not a linmc model, and would be overwritten. "
                "Choose another name, or remove it first."
            )

    def _suited(
        self, options: Options, transitions: str | None, plan: Plan | None, schema: Schema
    ) -> Options:
        """The options, completed and checked now that the kind of data is known."""
        for_sequences = {"--transitions": transitions, "--constraints": options.constraints}
        for_rows = {
            "--class-weight": options.balanced,
            "--max-error": plan and plan.max_error,
            "--scale": options.scale,
        }
        wanted, held = ("rows", "sequences") if schema.sequential else ("sequences", "rows")
        for name, given in (for_rows if schema.sequential else for_sequences).items():
            if given:
                raise ValueError(f"{name} is for {wanted}, and {self.file} holds {held}.")
        if schema.sequential:
            transitions = None if transitions == "none" else transitions or "counts"
            options = replace(options, sequential=True, transitions=transitions)
        if any(theirs != repr(options) for theirs in self.peers.gather(repr(options))):
            raise ValueError("The processes of this job were given different options.")
        if self.peers.size > 1 and options.encodes(schema):
            raise ValueError(
                "Categories, text, blanks and --scale are encoded on one machine. For a job on "
                "several, give each a file of plain numbers."
            )
        return options

    def _fit_with_reserve(
        self, raw: Labelled, schema: Schema, options: Options, plan: Plan
    ) -> Trained:
        (model, fit, prepared), reserve = fit_with_reserve(
            plan,
            len(raw),
            lambda rows: self._fit(raw, schema, options, rows),
            lambda last, rows: marks_of(last.model, last.prepared.whole.take(rows)),
        )
        reserve = replace(reserve, digest=model.digest_of(prepared.whole.take(reserve.rows)))
        return Trained(replace(model.after_picks(reserve), reserve=reserve), fit, prepared)

    def _fit(
        self, raw: Labelled, schema: Schema, options: Options, rows: np.ndarray | None = None
    ) -> Trained:
        """Train on these rows, by default all."""
        peers = self.peers
        prepared = prepare(raw, schema, options, rows, peers)
        sample, encoder = prepared.sample, prepared.encoder
        if len(sample.classes) < 2 <= len(raw.classes):
            raise ValueError("Outside the reserve there is only one class. Training needs two.")
        n_weights = options.n_weights(sample.n_features, len(sample.classes))
        peers.attempt(lambda: training.check_size(sample, options))
        peers.attempt(lambda: self._check_writable(8 * n_weights))
        try:
            model, fit = self._learn(sample, options, encoder.fitted if encoder else None)
        except NotSeparableError as error:
            raise error if rows is None else NotSeparableError(rows[error.witness]) from None
        except PrecisionError as error:
            names = (encoder or schema).feature_names
            raise ValueError(doubts.about_precision(error, names, doubts.COMMAND)) from None
        model = replace(
            model,
            schema=schema,
            reading=self.reading,
            encoder=encoder,
            class_weight=prepared.class_weight,
        )
        return Trained(model, fit, prepared)

    def _learn(self, sample: Labelled, options: Options, fitted: str | None) -> tuple[Model, Fit]:
        checkpoint, state = None, None
        if self.checkpoint_file:
            checkpoint = Checkpoint(
                self.checkpoint_file, self.interval, sample, options, self.peers
            )
            if (state := checkpoint.load()) is not None:
                output.note(f"Going on from {self.checkpoint_file}.")
        trials = checkpoint.trials if checkpoint else []
        with supervised(checkpoint, self.peers) as report:
            job = Job(self.n_devices, start=state, resume=state is not None, report=report)
            model, fit = training.train(sample, options, job, self.peers, trials, fitted)
            if checkpoint:
                checkpoint.save(lambda: fit.state)
        return model, fit

    def _warn(self, model: Model, fit: Fit, prepared: Prepared) -> None:
        found = [
            doubts.shortfall(model, fit, prepared.sample, doubts.COMMAND),
            *doubts.doubts(model, prepared.sample, doubts.COMMAND, self.peers),
            doubts.about_unseen(prepared.whole.classes[len(model.classes) :].tolist()),
            model.reserve.shortfall() if model.reserve else None,
            None if model.proof.void else doubts.copies(prepared.whole),
        ]
        for warning in filter(None, found):
            output.warn(warning)

    def _show_witness(self, witness: np.ndarray, data: Dataset, size: int, as_json: bool) -> None:
        witness = np.sort(witness)
        rows = training.own_rows(witness, self.peers.gather(size), self.peers.rank)
        lines = None if data.lines is None else data.lines[rows].tolist()
        shares = self.peers.gather((str(self.file), rows.tolist(), lines))
        if as_json:
            places = [lines for _, _, lines in shares]
            lines = None if None in places else [line for part in places for line in part or ()]
            output.print_json({"separable": False, "witness": witness, "witness_lines": lines})
            return
        examples = "this example" if len(witness) == 1 else f"these {len(witness):,} examples"
        output.show(f"The data are not separable. No weights are right on {examples} together:")
        for name, numbers, lines in shares:
            if numbers:
                kind = "rows, from 0," if lines is None else "line" if len(lines) == 1 else "lines"
                output.show(f"  {name}: {kind} {listed(lines or numbers, WITNESS_SHOWN)}")
        output.show("Correct their labels, or allow errors with -C in place of --hard.")
