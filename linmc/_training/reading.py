"""The first step: from whatever a user gives to a `Dataset`, and from that to a `TrainingSet`."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
from scipy import sparse

from linmc._base.arrays import numbers
from linmc._base.frontend import frontend, option
from linmc._base.labelled import Labelled
from linmc._base.labels import check_classes, flat_labels
from linmc._base.sequences import Sequences, as_list
from linmc._certificates import Raw
from linmc._features import Cells, ColumnPlan, Embedding, vectorise
from linmc._model import (
    Reading,
    Record,
    are_tokens,
    check_read_alike,
    features_of,
    has_feature_dicts,
    plain_schema,
    tokenised,
    whole_or_list,
)
from linmc._peers import ALONE, Peers
from linmc._schema.features import WEEKLY, Attributes, Columns, Table, Tokens
from linmc._schema.frames import as_pandas
from linmc._schema.groups import Groups
from linmc._schema.schema import Schema
from linmc._schema.tokens import CURRENT
from linmc.datasets import Batch, Dataset, from_frame, is_frame, name_of, read_batches, read_joined

if TYPE_CHECKING:
    import pandas as pd

Path = str | os.PathLike[str]
ReadOptions = Mapping[str, object]
"""The keyword arguments of `linmc.datasets.read` that were given. A group may be an array."""

_FOR_FRAMES = "label", "text", "ignore", "group"


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Examples as they were read, with numbered labels. X may still be a table."""

    sample: Labelled
    schema: Schema
    reading: Reading | None = None  # as in `Record`
    groups: Groups = field(default_factory=Groups)
    independent: bool = False
    class_weight: np.ndarray | None = None  # if the sample's weights include one
    embedding: Embedding | None = None

    @cached_property
    def cells(self) -> Cells:
        """X as an encoder takes it. However many are fitted, each text is read once."""
        return Cells.of(self.sample.X, ColumnPlan(self.schema.features))


def given(**options: object) -> dict[str, object]:
    """Those of `read`'s options that were given, with their columns in lists."""
    for name in options.keys() & {"text", "ignore"}:
        columns = options[name]
        if isinstance(columns, str | int):
            options[name] = [columns]
        elif isinstance(columns, Iterable):
            options[name] = list(columns) or None
    return {name: value for name, value in options.items() if value is not None}


def as_stored(options: ReadOptions) -> Reading:
    """What a model keeps of them, so that its audit reads the file alike."""
    stored: Reading = {}
    for name, value in options.items():
        if isinstance(value, list) and name != "group":
            stored[name] = [str(column) for column in value]
        elif name not in ("group", "independent"):
            stored[name] = bool(value) if name == "header" else str(value)
    return stored


def read(data: object, y: object, options: ReadOptions, like: Record | None = None) -> Dataset:
    """A path, a table, texts, an array or sequences. With `like`, as a model takes them."""
    options = dict(options)
    group = None if isinstance(options.get("group"), str | int | None) else options.pop("group")
    if is_path(data):
        if y is not None:
            raise ValueError("A file holds its own labels, so it takes no y.")
        found = _file(data, options, like.schema if like else None)
    elif isinstance(data, Dataset):
        found = _dataset(data, y, options, like)
    else:
        found = _in_memory(list(data) if isinstance(data, Iterator) else data, y, options, like)
    if group is None:
        return found
    values = np.asarray(group)
    if found.rows is not None and values.ndim and len(values) > found.rows[-1]:
        values = values[found.rows]  # some rows had no label
    return replace(found, groups=groups_of(values, found.n_examples))


def batches(path: Path, options: ReadOptions, like: Record) -> Iterator[Batch]:
    """A file's examples, to predict: as they arrive, if its format allows."""
    for batch in read_batches(path, like.schema, **options):  # type: ignore[arg-type]
        _check_named(path, batch.X, like.schema)
        for note in batch.notes:
            frontend().note(note)
        yield batch


def read_shares(paths: Sequence[Path], options: ReadOptions, peers: Peers = ALONE) -> list[Dataset]:
    """These files, with the labels and features of all files of all processes."""
    datasets = peers.attempt(lambda: [read(path, None, options) for path in paths])
    if len(datasets) == peers.size == 1:
        return datasets
    described = peers.gather([data.schema.to_json() for data in datasets])
    schema = Schema.merge([Schema.from_json(one) for share in described for one in share])
    return peers.attempt(
        lambda: [
            data if data.schema == schema else _file(path, options, schema)
            for path, data in zip(paths, datasets, strict=True)
        ]
    )


def labelled(data: Dataset, classes: np.ndarray | None = None) -> Labelled:
    """The examples, with labels as places among `classes`, by default those that occur."""
    if data.y is None:
        raise ValueError(f"The data have no labels. Name their column with {option('label')}.")
    labels = data.y if isinstance(data.y, np.ndarray) else np.concatenate(data.y)
    if classes is None:
        classes, codes = np.unique(labels, return_inverse=True)
    else:
        codes, classes = numbered(labels, classes, data.schema)
    return Labelled.of(data.X, codes, classes)


def labelled_sequences(X: object, y: object, *, tokens: bool = False) -> tuple[Labelled, Schema]:
    """Sequences of rows or of feature dicts. With `tokens`, lists of words too."""
    X, names = whole_or_list(X), None
    if not len(X):
        raise ValueError("X has no sequences.")
    if tokens := tokens and are_tokens(X):
        X, names = tokenised(as_list(X), CURRENT, None)
    elif has_feature_dicts(X):
        X, names = vectorise(as_list(X))
    sequences = Sequences.of(X)
    classes, codes = np.unique(flat_labels(y, sequences), return_inverse=True)
    check_classes(classes)
    schema = plain_schema(classes, sequences.n_features, True, vocabulary=names)
    if tokens and names:
        schema = replace(schema, features=Tokens(CURRENT, names))
    return Labelled.of(sequences, codes, classes), schema


def numbered(
    labels: np.ndarray, classes: np.ndarray, schema: Schema
) -> tuple[np.ndarray, np.ndarray]:
    """Each label's place among a model's classes; and those, followed by any that are new.

    A file's labels are text, so a label that equals no class may still be spelt as one.
    """
    found, inverse = np.unique(labels, return_inverse=True)
    known = classes.tolist()
    new: list[object] = []
    by_value = dict(zip(known, range(len(known)), strict=True))
    by_spelling = dict(zip(_spellings(known, schema), range(len(known)), strict=True))
    codes = []
    for label, spelling in zip(found.tolist(), _spellings(found.tolist(), schema), strict=True):
        if (code := by_value.get(label, by_spelling.get(spelling))) is None:
            code = len(known) + len(new)
            new.append(label)
        codes.append(code)
    return np.array(codes)[inverse], np.array([*known, *new], object) if new else classes


def _spellings(labels: Sequence[object], schema: Schema) -> list[str]:
    return schema.spell(str(label).strip() for label in labels)


def columns_in_full(X: Raw, schema: Schema) -> Raw:
    """X without the dates of which a model sees only the weekday and the hour."""
    table = schema.features
    if not isinstance(table, Table) or not is_frame(X):
        return X
    return as_pandas(X).loc[:, [not held.startswith(WEEKLY) for held in table.holds]]


def groups_of(values: object, n_examples: int) -> Groups:
    """From a value for each example. Missing values are one group."""
    given = np.asarray(values)
    if given.shape != (n_examples,):
        raise ValueError(
            f"There are {n_examples:,} examples, and the groups have shape {given.shape}."
        )
    return Groups.of(given.astype(str) if given.dtype == object else given)


def is_path(data: object) -> TypeGuard[Path]:
    return isinstance(data, str | os.PathLike)


def _file(path: Path, options: ReadOptions, like: Schema | None) -> Dataset:
    with frontend().progress(f"Reading {name_of(os.fspath(path))}"):
        data = read_joined(path, like, **options)  # type: ignore[arg-type]
    _check_named(path, data.X, like)
    return _noted(data)


def _check_named(path: Path, X: object, like: Schema | None) -> None:
    named = like and isinstance(like.features, Attributes)
    if named and isinstance(X, Sequences) and not X.rows.size:  # stored entries
        raise ValueError(
            f"{name_of(os.fspath(path))} has none of the model's features. Those are named, as in "
            "feature dicts, so the file must be in CRFsuite's format and have the same names."
        )


def _dataset(data: Dataset, y: object, options: ReadOptions, like: Record | None) -> Dataset:
    if like:
        check_read_alike(data.schema, like)
    elif options.get("group", data.groups.name) != data.groups.name:
        raise ValueError("A Dataset has been read already: give the group to linmc.datasets.read.")
    _refuse(options, "a Dataset, which has been read already", "group")
    if y is not None:
        raise ValueError("A Dataset holds its own labels, so it takes no y.")
    return replace(data, X=Sequences.of(data.X)) if data.schema.sequential else data


def _in_memory(data: object, y: object, options: ReadOptions, like: Record | None) -> Dataset:
    if hasattr(type(data), "collect"):
        raise ValueError(f"A {type(data).__name__} holds no rows yet. Call its collect().")
    sequential = like.options.sequential if like else _are_sequences(data, y)
    if not sequential and (table := _as_table(data, like)) is not None:
        _refuse(options, "a table in memory", *_FOR_FRAMES)
        texts = {"text": "text"} if table is not data and list(table) == ["text"] else {}
        how = {"like": like.schema} if like else texts
        return _noted(from_frame(table, y, **how | dict(options)))  # type: ignore[arg-type]
    _refuse(options, "arrays or sequences", *["group"] * bool(like))
    if like:
        X = features_of(like, data) if sequential or not like.encoder else numbers(data)
        return Dataset(X, None if y is None else flat_labels(y, X), like.schema)
    if y is None:
        raise ValueError("These data have no column of labels, so give those as y.")
    if sequential:
        sample, schema = labelled_sequences(data, y, tokens=True)
        return Dataset(sample.X, sample.classes[sample.labels], schema)
    X = numbers(data)
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X has shape {X.shape}. It needs a row of features for each example.")
    labels = flat_labels(y, X)
    check_classes(classes := np.unique(labels))
    return Dataset(X, labels, plain_schema(classes, X.shape[1], False))


def _are_sequences(X: object, y: object) -> bool:
    if is_frame(X) or sparse.issparse(X) or isinstance(X, Mapping) or not np.iterable(X):
        return False
    first = next(iter(X), None)
    if sparse.issparse(first) or getattr(first, "ndim", 0) == 2:
        return True
    if not isinstance(first, list | tuple) or not first:
        return False
    label = next(iter(y), None) if isinstance(y, Sequence | np.ndarray) else None
    tagged = isinstance(first[0], str) and isinstance(label, list | tuple | np.ndarray)
    return tagged or isinstance(first[0], Mapping | list | tuple | np.ndarray)


def _as_table(data: object, like: Record | None) -> "pd.DataFrame | None":
    """A frame, if these are one, or are columns, records, texts or rows with words in them."""
    if is_frame(data):
        return data
    if sparse.issparse(data) or not np.iterable(data):
        return None
    first = next(iter(data), None)
    cells = first if isinstance(first, list | tuple | np.ndarray) else [first]
    if not isinstance(data, Mapping) and not any(isinstance(c, str | Mapping) for c in cells):
        return None
    import pandas as pd

    if isinstance(first, str) and not isinstance(data, Mapping):
        names = (
            like.schema.feature_names
            if like and isinstance(like.schema.features, Columns)
            else None
        )
        return pd.DataFrame({(names or ["text"])[0]: list(data)})
    return pd.DataFrame(data)


def _refuse(options: ReadOptions, what: str, *allowed: str) -> None:
    for name in options.keys() - {"independent", "every_row", *allowed}:
        hint = " Give it a value for each example." if name == "group" else ""
        raise ValueError(f"{option(name, options[name])} is not for {what}.{hint}")


def _noted(data: Dataset) -> Dataset:
    for note in data.notes:
        frontend().note(note)
    return data
