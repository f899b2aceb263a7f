"""From examples as a user holds them to a model's features."""

import os
from collections.abc import Callable
from itertools import chain

import numpy as np

from linmc._base.arrays import Matrix, numbers
from linmc._base.frontend import DataWarning, warn
from linmc._base.messages import counted
from linmc._base.sequences import Sequences, as_list, offsets
from linmc._features import Arrays, ColumnPlan, are_feature_dicts, as_matrix
from linmc._model.predictor import SequencePredictor
from linmc._model.record import Record
from linmc._schema.coded import Coded
from linmc._schema.features import Columns, Tokens
from linmc._schema.frames import as_pandas, is_frame
from linmc._schema.schema import Schema
from linmc._schema.tokens import token_features


def _warn(doubt: str) -> None:
    warn(DataWarning(doubt))


def features_of(
    record: Record, X: object, doubt: Callable[[str], None] = _warn
) -> Matrix | Sequences:
    if not record.options.sequential:
        return rows_of(record, X, doubt)
    rows, starts = positions_of(record, X)
    return Sequences(
        as_matrix(rows, record.n_features) if isinstance(rows, tuple) else rows, starts
    )


def rows_of(record: Record, X: object, doubt: Callable[[str], None] = _warn) -> Matrix:
    """From a table, a list of texts, an array or a sparse matrix."""
    if type(X) is not np.ndarray:
        X = _opened(record, X)
    if record.encoder:
        return record.encoder.transform(X, doubt)
    if type(X) is not np.ndarray and _has_names(X):
        features = record.schema.features
        X = (
            ColumnPlan(features).inputs(X).numbers
            if isinstance(features, Columns)
            else as_pandas(X)
        )
    rows = numbers(X)
    if rows.shape[1:] != (record.n_features,):
        wanted = counted(record.n_features, "feature")
        raise ValueError(f"X has shape {rows.shape}, and the model takes rows of {wanted}.")
    return rows


def positions_of(record: Record, X: object) -> tuple[Matrix | Arrays, np.ndarray]:
    """The features of all positions, and where the sequences start."""
    if (
        (vocabulary := record.vocabulary) is not None
        and type(X) is list
        and X
        and type(X[0]) is list
    ):
        return vocabulary.encode(X)  # the usual case for feature dicts, whose every µs counts
    X, features = whole_or_list(_opened(record, X)), record.schema.features
    if isinstance(features, Tokens) and are_tokens(X):
        X = tokenised(as_list(X), features.templates, features.vocabulary)[0]
    elif has_feature_dicts(X):
        if vocabulary is not None:
            return vocabulary.encode(as_list(X))
        takes = "lists of tokens" if isinstance(features, Tokens) else "arrays"
        raise ValueError(f"X has feature dicts or words, and this model was fitted on {takes}.")
    assert isinstance(record.predictor, SequencePredictor)
    sequences = record.predictor.checked(X)
    return sequences.rows, sequences.starts


def whole_or_list(X: object) -> np.ndarray | Sequences | list:
    """What is in one piece stays so, as it may be on disk."""
    return X if isinstance(X, np.ndarray | Sequences) else as_list(X)


def has_feature_dicts(X: np.ndarray | Sequences | list) -> bool:
    if isinstance(X, Sequences) or (isinstance(X, np.ndarray) and X.dtype != object):
        return False
    return any(map(are_feature_dicts, X))


def are_tokens(X: np.ndarray | Sequences | list) -> bool:
    """Whether the sequences are lists of words."""
    if isinstance(X, Sequences) or not all(isinstance(one, list | tuple) for one in X):
        return False
    return any(X) and all(isinstance(token, str) for token in chain.from_iterable(X))


def tokenised(
    sentences: list, templates: str, vocabulary: tuple[str, ...] | None
) -> tuple[Sequences, tuple[str, ...]]:
    """The built-in features of lists of words, and the names of those."""
    tokens, starts = Coded.of(chain.from_iterable(sentences)), offsets([*map(len, sentences)])
    rows, names = token_features(tokens, starts[:-1], templates, vocabulary)
    return Sequences(rows, starts), names


def check_read_alike(schema: Schema, record: Record) -> None:
    """Refuse a `Dataset` whose columns may not be the model's. A table's are matched by name."""
    names, own = schema.feature_names, record.schema.feature_names
    if names and own and names != own and not schema.needs_encoder:
        raise ValueError(
            "This Dataset has other features than the model. Read it with "
            "linmc.datasets.read(path, like=model), or give the path itself."
        )


def _opened(record: Record, X: object) -> object:
    """The examples of a file or a `Dataset`. Others stay as they are."""
    if isinstance(X, os.PathLike) or (isinstance(X, str) and os.path.exists(X)):
        from linmc.datasets import read_joined  # a server is spared the readers

        return read_joined(X, record.schema, every_row=True).X
    if isinstance(X, str):
        raise ValueError(f"There is no file {X!r:.80}. To predict one text, put it in a list.")
    if isinstance(schema := getattr(X, "schema", None), Schema):
        check_read_alike(schema, record)
        return vars(X)["X"]
    return X


def _has_names(X: object) -> bool:
    return is_frame(X) or isinstance(X[0] if type(X) is list and X else X, dict)
