"""An estimator and its user's data, in the form in which a reserve questions a model."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.metadata_routing import get_routing_for_object

from linmc._base.arrays import numbers
from linmc._base.labelled import Labelled
from linmc._certificates import Sampling, Scored, fingerprints
from linmc._model import features_of
from linmc._peers import Shares
from linmc._schema.frames import as_pandas, is_frame
from linmc._schema.groups import ID_NAME, Groups
from linmc._sklearn.estimator import Estimator
from linmc._solvers import Job
from linmc._training import Trained, TrainingSet, encode_like, numbered

Labels = np.ndarray | list[list[object]]

_SCORES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Given:
    """The arguments of `CertifiedClassifier.fit`, checked."""

    X: object
    labels: Labels
    groups: Groups
    independent: bool

    @cached_property
    def flat_labels(self) -> np.ndarray:
        labels = self.labels
        return (
            labels if isinstance(labels, np.ndarray) else np.array([*chain.from_iterable(labels)])
        )

    def groups_of(self, rows: np.ndarray) -> Groups | None:
        """Those of some rows, unless the estimator is left to find them."""
        if self.groups.codes is not None:
            return Groups.of(self.groups.codes[rows])
        return Groups() if self.independent else None

    def lacking_in(self, classes: np.ndarray | None) -> list[object]:
        known = None if classes is None else set(np.asarray(classes).tolist())
        return [] if known is None else sorted(set(self.flat_labels.tolist()) - known, key=str)

    @cached_property
    def sampling(self) -> Sampling:
        table, labels = _as_table(self.X), self.labels
        codes, classes = pd.factorize(labels) if isinstance(labels, np.ndarray) else (None, [])
        if table is None:
            prints = np.frombuffer(b"".join(map(_hashed, self.X)), np.uint64)  # type: ignore[call-overload]
        elif isinstance(table, pd.DataFrame):
            prints = _frame_prints(table)
        else:
            prints = fingerprints(table)
        return Sampling.of(table, prints, codes, classes, self.groups, independent=self.independent)


def own(estimator: Estimator, given: Given, rows: np.ndarray) -> Trained:
    """One of linmc's is judged just as `linmc.train` and the audit judge a model."""
    record = estimator.record
    X = features_of(record, given.X)
    raw = Labelled.of(X, *numbered(given.flat_labels, record.classes, record.schema))
    encoded, job = encode_like(record, raw, rows), Job(getattr(estimator, "n_devices", None))
    sample = replace(encoded.sample, weight=record.provenance.example_weight)
    data = TrainingSet(raw, record.schema, None, given.groups, given.independent)
    return Trained(
        record, data, rows, Shares([sample]), Shares([encoded.whole]), fingerprints(X), job
    )


@dataclass(frozen=True, eq=False)
class Foreign:
    """Any other estimator."""

    estimator: BaseEstimator
    given: Given
    fit: Callable[[np.ndarray], BaseEstimator]

    @property
    def classes(self) -> list[object]:
        return np.asarray(self.estimator.classes_).tolist()

    @property
    def sampling(self) -> Sampling:
        return self.given.sampling

    def wrong(self, rows: np.ndarray) -> np.ndarray:
        predicted = self.estimator.predict(take(self.given.X, rows))
        true = take(self.given.labels, rows)
        if isinstance(true, np.ndarray):
            return (np.asarray(predicted).ravel() != true).astype(float)
        pairs = zip(predicted, true, strict=True)
        return np.array([sum(a != b for a, b in zip(p, t, strict=True)) / len(t) for p, t in pairs])

    def scored(self, rows: np.ndarray) -> Iterator[Scored]:
        X, known, start = take(self.given.X, rows), pd.Index(self.estimator.classes_), 0
        true = known.get_indexer(take(self.given.labels, rows))
        best = known.get_indexer(np.asarray(self.estimator.predict(X)).ravel())
        for table in tables(self.estimator, X):
            batch = slice(start, start := start + len(table))
            yield Scored(table, true[batch], best[batch])

    def refitted(self, rows: np.ndarray) -> "Foreign":
        return replace(self, estimator=self.fit(rows))


def tables(estimator: BaseEstimator, X: object) -> Iterator[np.ndarray]:
    """The score of each class, or else its probability, for a batch of rows at a time."""
    methods = [name for name in ("decision_function", "predict_proba") if hasattr(estimator, name)]
    if not methods:
        raise ValueError("A guarantee needs an estimator with decision_function or predict_proba.")
    [X], k = indexable(X), len(estimator.classes_)
    n, step = X.shape[0] if hasattr(X, "shape") else len(X), max(1, _SCORES_AT_ONCE // k)  # type: ignore[arg-type]
    for start in range(0, max(n, 1), step):
        batch = X if n <= step else take(X, np.arange(start, min(start + step, n)))
        table = np.asarray(getattr(estimator, methods[0])(batch), float)
        table = table.reshape(-1, 1) * [-0.5, 0.5] if k == 2 and table.size == len(table) else table
        if table.shape[1:] != (k,) or np.isnan(table).any():
            raise ValueError(
                f"A guarantee needs a score for each of the {k:,} classes, and none NaN."
            )
        yield table


def fit_with_groups(
    estimator: BaseEstimator, X: object, y: Labels, groups: Groups | None, params: dict[str, object]
) -> BaseEstimator:
    """Fit, with the groups handed to a search for C, or to one whose splitter takes them."""
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if groups is not None and isinstance(last, Estimator):
        last._groups = groups
    if groups is not None and groups.codes is not None:
        if get_config()["enable_metadata_routing"]:
            if get_routing_for_object(estimator).consumes("fit", ["groups"]):
                params = params | {"groups": groups.codes}
        elif hasattr(last, "cv") and get_routing_for_object(last.cv).consumes("split", ["groups"]):
            prefix = "" if last is estimator else f"{estimator.steps[-1][0]}__"
            params = params | {f"{prefix}groups": groups.codes}
    return estimator.fit(X, y, **params)


def take(values: object, rows: np.ndarray) -> Labels:
    if isinstance(values, list | tuple):
        return [values[row] for row in rows.tolist()]
    return _safe_indexing(values, rows)


def _as_table(X: object) -> "pd.DataFrame | np.ndarray | sparse.csr_array | None":
    """X with a row for each example, if it has columns."""
    if is_frame(X):
        return as_pandas(X)
    if sparse.issparse(X):
        return numbers(X)
    if isinstance(X, list | tuple) and not all(isinstance(x, str) for x in X):
        try:
            X = numbers(X)
        except ValueError:
            return None
    rows = np.asarray(X, None if hasattr(X, "dtype") else object)
    rows = rows.reshape(len(rows), -1)
    return rows if rows.dtype.kind in "biuf" else pd.DataFrame(rows)


def _frame_prints(table: pd.DataFrame) -> np.ndarray:
    """Rows that differ only in an id are copies, to an estimator that leaves the id out."""
    features = [not ID_NAME.fullmatch(str(name)) for name in table.columns]
    table = table.loc[:, features] if any(features) else table
    cells = table.apply(lambda column: column.map(str) if column.dtype.kind == "O" else column)
    return pd.util.hash_pandas_object(cells, index=False).to_numpy()


def _hashed(example: object) -> bytes:
    """Eight bytes for any nest of lists, dicts and arrays."""
    if isinstance(example, sparse.spmatrix | sparse.sparray):
        content = fingerprints(numbers(example)).tobytes()
    elif isinstance(example, np.ndarray) and example.dtype != object:
        content = example.tobytes()
    elif isinstance(example, Mapping):
        content = b"".join(sorted(map(_hashed, example.items())))
    elif isinstance(example, list | tuple | np.ndarray):
        content = b"".join(map(_hashed, example))
    else:
        content = repr(example).encode()
    return hashlib.blake2b(content, digest_size=8).digest()
