"""`linmc.train`."""

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal

from msgspec.structs import replace as changed
from numpy.typing import ArrayLike

from linmc._base.frontend import frontend, option, warn
from linmc._certificates import Label, Promise
from linmc._features import Embedding
from linmc._learners import Constraints, check_labels, learner_of
from linmc._model import Model, Reading
from linmc._peers import Peers
from linmc._schema.groups import Groups
from linmc._solvers import Job, NotSeparableError
from linmc._training import pipeline
from linmc._training.checkpoint import Checkpoint
from linmc._training.cluster import join_job
from linmc._training.diagnosis import diagnose
from linmc._training.reading import (
    TrainingSet,
    as_stored,
    given,
    is_path,
    labelled,
    read,
    read_shares,
)
from linmc._training.request import Request
from linmc._training.trained import Trained
from linmc._training.witness import Witness, WitnessedError
from linmc.datasets import Dataset

Column = str | int


def train(
    data: object,
    y: object = None,
    *,
    label: Column | None = None,
    text: Column | Iterable[Column] = (),
    ignore: Column | Iterable[Column] = (),
    group: Column | ArrayLike | None = None,
    independent: bool = False,
    learner: Literal["min-norm", "logistic", "perceptron"] = "min-norm",
    C: float | Sequence[float] | Literal["auto"] | None = None,
    class_weight: Literal["balanced"] | None = None,
    hard: bool = False,
    agnostic: bool = False,
    scale: bool | None = None,
    plain: bool = False,
    embed: str | os.PathLike[str] | None = None,
    max_size: int | str | None = None,
    no_intercept: bool = False,
    tol: float | None = None,
    max_iter: int = 1000,
    average: bool = False,
    shuffle: int | None = None,
    transitions: Literal["counts", "presence", "none"] | None = None,
    constraints: Constraints = None,
    reserve: float | None = None,
    rounds: int | None = None,
    seed: int | None = None,
    delta: float = 0.05,
    max_error: float | None = None,
    min_recall: Mapping[Label, float] | None = None,
    min_precision: Mapping[Label, float] | None = None,
    max_miss: float | None = None,
    format: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    checkpoint_every: float = 30,
    backend: Literal["auto", "jax", "numba"] = "auto",
    devices: int | None = None,
    coordinator: str | None = None,
    processes: int | None = None,
    process_id: int | None = None,
) -> Model:
    """Train a model and prove a bound on its error, as the command ``linmc train`` does.

    >>> model = linmc.train(tickets, label="queue")
    >>> print(model.report)

    Parameters
    ----------
    data
        A file's path, a `Dataset`, a table, a list of texts, an array, a sparse matrix, or a list
        of sequences, each of which is a matrix, a list of feature dicts or a list of words.
    y
        The labels, unless `data` holds them. For sequences, a list of lists.
    label, text, ignore
        A table's column of labels, its columns of free text, and those to leave out. Each is a
        name, or a number from 1.
    group
        A column, or a value for each example. Examples with one value belong together, as a
        customer's do, and the bound is for new groups. By default a column that is named like an
        id is taken, if its values repeat.
    independent
        Your word that the rows are independent draws, copies included.
    learner
        The support vector machine; logistic regression or a conditional random field, which give
        probabilities; or the perceptron.
    C
        The cost of a loss; several to choose among; or "auto", which searches. That is the default,
        but it is 1 for fewer than 100 examples, a memory-mapped folder or several machines.
    class_weight
        "balanced" gives rare classes the weight of common ones.
    hard, agnostic
        Allow no loss; or, on noisy data, keep at most as many examples as there are weights.
        Their bounds need no reserve.
    scale
        Standardise the numbers. By default validation decides for a table, like its curves and the
        weight of the other columns beside a text, wherever C is searched by default.
    plain
        Choose no features: no curves, full weight, and scaling in a table with more than numbers.
    embed
        Add a sentence embedding of each text column: a repository on huggingface.co, or a folder,
        with an ONNX model and a tokenizer. It needs the extra `embed`.
    max_size
        The most bytes that the saved model may take, or a text such as "800kB". Weights and n-grams
        are pruned before the reserve is opened, so the bound is for the small model.
    no_intercept
        Add no constant feature.
    tol, max_iter
        Stop at this relative duality gap (0.001, or 0.0001 for logistic), or after these passes.
    average, shuffle
        Average the perceptron's weights; and permute its examples once, by this seed.
    transitions, constraints
        For sequences, as in `SequenceClassifier`. Transitions are "counts" by default.
    reserve
        The share of the examples to set aside for the bound, or 0. By default a fifth, and at most
        10,000; but none of fewer than 100, or with `hard`, `agnostic` or the plain perceptron.
    rounds
        Refit up to this many times, with the reserved examples that were wrong.
    seed
        Seeds the draw of the reserve, 0 by default. Trying several for a better bound voids it.
    delta
        The chance that the report's bound, or the guarantee, may fail.
    max_error
        Guarantee that at most this share of the answers is wrong. The rest are None.
    min_recall, min_precision
        Guarantee the recall or the precision of one class, as in ``{"fraud": 0.9}``.
    max_miss
        Guarantee that at most this share of `predict_sets` lacks the true label.
    format, delimiter, decimal, header, encoding
        How to read a file, as in `linmc.datasets.read`.
    checkpoint, checkpoint_every
        Save progress in this file every so many seconds, and go on from it.
    backend, devices, coordinator, processes, process_id
        The engine, and the devices and machines among which the examples are split.

    Raises
    ------
    ValueError
        For bad data or options, or if a guarantee other than `max_error` cannot be proved.
    NotSeparableError
        If `hard` finds that no weights are right on all examples.
    """
    promise = Promise.among(
        max_error=max_error, min_recall=min_recall, min_precision=min_precision, max_miss=max_miss
    )
    request = Request(
        learner=learner,
        C=C,
        class_weight=class_weight,
        hard=hard,
        tol=tol,
        max_iter=max_iter,
        scale=scale,
        plain=plain,
        embed=embed,
        max_size=max_size,
        no_intercept=no_intercept,
        average=average,
        shuffle=shuffle,
        transitions=transitions,
        constraints=constraints,
        agnostic=agnostic,
        reserve=reserve,
        rounds=rounds,
        independent=independent,
        seed=seed,
        delta=delta,
        checkpoint=checkpoint,
        backend=backend,
        devices=devices,
        coordinator=coordinator,
        processes=processes,
        process_id=process_id,
        promise=promise,
        grouped=group is not None,
    )
    reading = given(
        label=label, text=text, ignore=ignore, group=group, independent=independent or None
    )
    reading |= given(
        format=format, delimiter=delimiter, decimal=decimal, header=header, encoding=encoding
    )
    peers = join_job(devices, coordinator, processes or 1, process_id or 0)
    peers.attempt(lambda: frontend().check_room(1))
    saved = Checkpoint(checkpoint, checkpoint_every, peers) if checkpoint else None

    dataset = (
        read_shares([data], reading, peers)[0]
        if is_path(data) and y is None
        else read(data, y, reading)
    )
    started = time.perf_counter()
    try:
        trained = _train(
            dataset, request, as_stored(reading) if is_path(data) else {}, peers, saved
        )
    except NotSeparableError as error:
        name = os.fspath(data) if is_path(data) else "X"
        raise WitnessedError(error.witness, Witness(error.witness, dataset, name, peers)) from None
    run = replace(trained.record.run, seconds=time.perf_counter() - started)
    for warning in diagnose(trained):
        warn(warning)
    encoder = trained.record.encoder and trained.record.encoder.remembering(False)
    return Model(replace(trained.record, run=run, encoder=encoder))


def _train(
    data: Dataset, request: Request, reading: Reading, peers: Peers, checkpoint: Checkpoint | None
) -> Trained:
    request.check_suits(data.schema)
    sample = labelled(data, data.schema.classes if peers.size > 1 else None)
    options = request.options(sample, data.schema)
    if options.scale or not options.plain:
        data = data.as_table()
        sample = replace(sample, X=data.X)
    if any(theirs != repr(options) for theirs in peers.gather(repr(options))):
        raise ValueError("The processes of this job were given different options.")
    if peers.size > 1 and options.encodes(data.schema):
        raise ValueError(
            f"Categories, text, blanks and {option('scale')} are encoded on one machine. For a job "
            "on several, give each a file of plain numbers."
        )
    peers.attempt(lambda: check_labels(sample, options.constraints, data.lines))
    plan = request.plan(sample, data.schema, options)
    options = replace(options, exact=not (plan and learner_of(options).wants_reserve))
    if plan and checkpoint:
        plan = changed(plan, plain_seed=checkpoint.plain_seed)
    groups = Groups() if request.independent and data.groups.candidates else data.groups
    embedding = None if request.embed is None else Embedding.named(request.embed).remembering()
    training_set = TrainingSet(
        sample, data.schema, reading, groups, request.independent, embedding=embedding
    )
    setting = pipeline.Setting(Job(n_devices=request.devices), peers, checkpoint)
    return pipeline.run(training_set, options, plan, request.delta, setting)
