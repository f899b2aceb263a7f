"""The commands' files. Training and its audit turn one into a sample in the same way."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from linmc._base.atomic import check_writable
from linmc._base.messages import listed
from linmc._base.sequences import Sequences
from linmc._cli import output
from linmc._cli.options import Reading
from linmc._cli.reports import NUMBERED
from linmc._models.labelled import Labelled
from linmc._models.model import Model
from linmc._models.peers import ALONE, Peers
from linmc._schema.features import Attributes
from linmc._schema.schema import Schema
from linmc.datasets import Dataset
from linmc.datasets._read import read_joined


def read_file(path: Path, reading: Reading, like: Schema | None = None) -> Dataset:
    with output.progress(f"Reading {path}"):
        data = read_joined(path, like, **reading)
    named = like and isinstance(like.features, Attributes)
    if named and isinstance(data.X, Sequences) and not data.X.rows.size:  # stored entries
        raise ValueError(
            f"{path} has none of the model's features. Those are named, as in feature dicts, so "
            "the file must be in CRFsuite's format and have the same names."
        )
    for note in data.notes:
        output.note(note)
    return data


def read_training(paths: list[Path], reading: Reading, peers: Peers = ALONE) -> list[Dataset]:
    """These files, with the labels and features of all files of all processes."""
    datasets = peers.attempt(lambda: [read_file(path, reading) for path in paths])
    if len(datasets) == peers.size == 1:
        return datasets
    described = peers.gather([data.schema.to_json() for data in datasets])
    schemas = [Schema.from_json(schema) for share in described for schema in share]
    schema = Schema.merge(schemas)
    return peers.attempt(
        lambda: [
            data
            if data.schema == schema
            else replace(read_joined(path, schema, **reading), counters=data.counters)
            for path, data in zip(paths, datasets, strict=True)
        ]
    )


def read_labelled(path: Path, reading: Reading, model: Model) -> Dataset:
    """A file with the model's columns, which must have labels."""
    data = read_file(path, reading, model.file_schema())
    if data.y is None:
        raise ValueError(f"{path} has no labels. If it is a table, name their column with --label.")
    return data


def as_sample(data: Dataset, classes: np.ndarray) -> Labelled:
    """The examples, with labels as positions among `classes`. New labels are added to those."""
    schema = data.schema
    labels = np.concatenate(data.y) if isinstance(data.y, list) else np.asarray(data.y)
    found, inverse = np.unique(labels, return_inverse=True)
    position = {text: i for i, text in enumerate(schema.spell(classes.tolist()))}
    new = [text for text in schema.spell(found.tolist()) if text not in position]
    position |= {text: len(classes) + i for i, text in enumerate(new)}
    codes = np.array([position[text] for text in schema.spell(found.tolist())])[inverse]
    y = data.X.split(codes) if isinstance(data.X, Sequences) else codes
    return Labelled(data.X, y, np.array([*classes.tolist(), *new], object) if new else classes)


def sample_for(model: Model, data: Dataset) -> Labelled:
    """The examples with the model's features and its numbering of classes."""
    return as_sample(replace(data, X=model.encode(data.X)), model.classes)


def without_bound_if_numbered(model: Model, counters: Sequence[str]) -> Model:
    """A column that counts the rows gives away the order of the file, which new rows lack."""
    if not counters:
        return model
    void = f"column {counters[0]} {NUMBERED}, so that they are not independent draws"
    reserve = model.reserve and replace(model.reserve, void=void)
    return replace(model, certificate=replace(model.certificate, void=void), reserve=reserve)


def warn_of_counters(counters: Sequence[str]) -> None:
    if counters:
        options = " ".join(f"--ignore {shlex.quote(column)}" for column in counters)
        output.warn(
            f"Column {listed(counters)} {NUMBERED}. A model can learn their order from "
            f"it, which says nothing of new rows, so there is no risk bound. Train with {options}."
        )


def prepare_folder(folder: Path, names: list[str]) -> list[Path]:
    """The paths of these files in `--out`. Whether they can be written is found out now."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file, and --out needs a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / name for name in names]
    for path in paths:
        check_writable(path)
    return paths
