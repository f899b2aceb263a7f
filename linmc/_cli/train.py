"""`linmc train`."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer.models import OptionInfo

import linmc
from linmc._base.atomic import check_apart
from linmc._cli import output
from linmc._cli.failures import failures_reported, tidy_on_sigterm
from linmc._cli.options import Delta, Json, ModelFile, Reading, reads_data
from linmc._cli.terminal import TrainingTerminal

_GRACE_SECONDS = 3


class Learner(StrEnum):
    MIN_NORM = "min-norm"
    PERCEPTRON = "perceptron"
    LOGISTIC = "logistic"


class Backend(StrEnum):
    AUTO = "auto"
    JAX = "jax"
    NUMBA = "numba"


class Transitions(StrEnum):
    COUNTS = "counts"
    PRESENCE = "presence"
    NONE = "none"


class Constraints(StrEnum):
    BIO = "bio"


class ClassWeight(StrEnum):
    BALANCED = "balanced"


def _option(name: str, text: str, metavar: str | None = None, min: int | None = None) -> OptionInfo:
    return typer.Option(name, help=text, metavar=metavar, min=min)


@reads_data
def train(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A data file, or a folder with X.npy and y.npy.")
    ],
    *,
    model_file: ModelFile,
    learner: Annotated[Learner, _option("--learner", "How to learn.")] = Learner.MIN_NORM,
    C: Annotated[
        str | None,
        _option(
            "-C", "The cost of a loss; several to choose among; or auto, the default.", "C[,C...]"
        ),
    ] = None,
    class_weight: Annotated[
        ClassWeight | None,
        _option("--class-weight", "Give rare classes the weight of common ones."),
    ] = None,
    hard: Annotated[bool, _option("--hard", "Allow no loss: the exact hard margin.")] = False,
    tol: Annotated[
        float | None,
        _option("--tol", "Stop at this relative duality gap: 0.001, or 0.0001 for logistic."),
    ] = None,
    max_iter: Annotated[int, _option("--max-iter", "The most passes.", "N", min=1)] = 1000,
    scale: Annotated[
        bool | None,
        _option("--scale/--no-scale", "Standardise numbers. Default: chosen, for a table."),
    ] = None,
    plain: Annotated[
        bool, _option("--plain", "Choose no features: no curves, and all columns at full weight.")
    ] = False,
    embed: Annotated[
        str | None,
        _option("--embed", "Add a sentence embedding: a repository or a folder.", "MODEL"),
    ] = None,
    max_size: Annotated[
        str | None, _option("--max-size", "Shrink the model's file to this, as in 800kB.", "SIZE")
    ] = None,
    no_intercept: Annotated[bool, _option("--no-intercept", "Add no constant feature.")] = False,
    average: Annotated[bool, _option("--average", "Average the perceptron's weights.")] = False,
    shuffle: Annotated[
        int | None, _option("--shuffle", "Permute the perceptron's rows once.", "SEED", min=0)
    ] = None,
    transitions: Annotated[
        Transitions | None, _option("--transitions", "For sequences; counts by default.")
    ] = None,
    constraints: Annotated[
        Constraints | None, _option("--constraints", "For tags: I-X follows only B-X or I-X.")
    ] = None,
    agnostic: Annotated[
        bool, _option("--agnostic", "Keep few examples of noisy data, for an exact bound.")
    ] = False,
    reserve: Annotated[
        float | None,
        _option(
            "--reserve", "The share to set aside for the bound: a fifth by default, or 0.", "SHARE"
        ),
    ] = None,
    rounds: Annotated[
        int | None,
        _option("--rounds", "Refit up to N times, with the reserved rows that were wrong.", "N", 0),
    ] = None,
    max_error: Annotated[
        float | None,
        _option("--max-error", "Answer only where the reserve proves at most this error.", "E"),
    ] = None,
    min_recall: Annotated[
        str | None,
        _option("--min-recall", "Guarantee this recall of a class, as in fraud=0.9.", "CLASS=R"),
    ] = None,
    min_precision: Annotated[
        str | None,
        _option("--min-precision", "Guarantee this precision of a class.", "CLASS=P"),
    ] = None,
    max_miss: Annotated[
        float | None,
        _option("--max-miss", "Give sets of labels, at most this share of which miss.", "M"),
    ] = None,
    seed: Annotated[
        int | None, _option("--seed", "Seeds the draw of the reserve, 0 by default.", "S", 0)
    ] = None,
    delta: Delta = 0.05,
    as_json: Json = False,
    checkpoint: Annotated[
        Path | None, _option("--checkpoint", "Save progress here, and go on from it.", "PATH")
    ] = None,
    checkpoint_every: Annotated[
        float, _option("--checkpoint-every", "The time between saves.", "SECONDS", min=0)
    ] = 30,
    backend: Annotated[
        Backend, _option("--backend", "The engine; auto picks the quickest.")
    ] = Backend.AUTO,
    devices: Annotated[
        int | None,
        _option("--devices", "Split among N devices. A large job takes every GPU.", "N", min=1),
    ] = None,
    coordinator: Annotated[
        str | None, _option("--coordinator", "Where process 0 of a job listens.", "HOST:PORT")
    ] = None,
    processes: Annotated[
        int | None, _option("--processes", "The number of processes in the job.", "N", min=1)
    ] = None,
    process_id: Annotated[
        int | None, _option("--process-id", "Which of them this is, from 0.", "I", min=0)
    ] = None,
    reading: Reading,
) -> None:
    """Train a model, and prove a bound on its error.

    Exits with 1 if --hard finds that the data are not separable, or if a guarantee other than
    --max-error cannot be proved.
    """
    arguments = dict(locals())
    from linmc._certificates import NotProvedError
    from linmc._peers import Peers
    from linmc._training import WitnessedError

    defaults = linmc.train.__kwdefaults__ or {}
    given = {k: v for k, v in (arguments | reading).items() if v != defaults.get(k, v)}
    options = {name: _parsed(name, value) for name, value in given.items()}
    check_apart([file], [path for path in (model_file, checkpoint) if path])
    peers = Peers(processes or 1, process_id or 0)
    with TrainingTerminal(file, model_file, given, peers.leads).in_use(), _leaving(peers.size):
        try:
            model = linmc.train(file, **options)  # type: ignore[arg-type]
        except WitnessedError as error:
            output.result(error.report, as_json)
            raise typer.Exit(1) from None
        except NotProvedError as error:
            output.error(str(error))
            if as_json:
                output.print_json({"guarantee": None, "reason": str(error)})
            raise typer.Exit(1) from None
        peers.attempt(lambda: _save(model, model_file) if peers.leads else None)
        output.result(model.report, as_json)


def _save(model: "linmc.Model", path: Path) -> None:
    with tidy_on_sigterm():
        model.save(path)


def _parsed(name: str, value: object) -> object:
    """An option's value as `linmc.train` takes it."""
    text, flag = str(value), name.replace("_", "-")
    if name == "C" and text != "auto":
        wanted = "-C takes a number, several as in 0.01,0.1,1, or auto"
        numbers = [_number(part, f"{wanted}, not {text!r}.") for part in text.split(",")]
        return numbers[0] if len(numbers) == 1 else numbers
    if name in ("min_recall", "min_precision"):
        label, _, level = text.rpartition("=")
        wanted = f"--{flag} takes a class and a level, as in fraud=0.9, not {text!r}."
        return {label: _number(level if label else "", wanted)}
    return text if isinstance(value, StrEnum) else value


def _number(text: str, complaint: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(complaint) from None


@contextmanager
def _leaving(n_processes: int) -> Iterator[None]:
    """As Python exits, JAX waits for every process, and aborts if one is gone or still at work."""
    try:
        with failures_reported():
            yield
    except typer.Exit as end:
        if n_processes > 1 and (jax := sys.modules.get("jax")) and jax.distributed.is_initialized():
            timer = threading.Timer(_GRACE_SECONDS, os._exit, [end.exit_code])
            timer.daemon = True
            timer.start()
        raise
