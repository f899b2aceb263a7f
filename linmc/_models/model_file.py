"""A `Model` as a file, and back. docs/model-file.md describes the contents."""

import math
import os
import re
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from linmc._models import atomic, container
from linmc._models.certificate import Certificate
from linmc._models.model import Model
from linmc._models.options import Options
from linmc.datasets._features import are_distinct_texts, is_count
from linmc.datasets._schema import Schema

_TENSORS = ("weights", "kept", "example_weight", "class_weight")
_PLAIN = ("n_features", "converged", "n_iter", "objective", "gap", "is_sparse", "reading")
_READING = dict.fromkeys(("format", "label", "delimiter", "decimal", "encoding"), str) | {
    "ignore": list,
    "header": bool,
}
_LABEL_TYPES = re.compile(r"bool|u?int(8|16|32|64)|float(16|32|64)|str|object")


def write_model(model: Model, path: atomic.Path) -> None:
    description = {
        "options": describe_options(model.options),
        "classes": _describe_classes(model.classes),
        "chosen": model.options.C.index(model.C),
        "certificate": asdict(model.certificate),
        "schema": model.schema and model.schema.to_json(),
        **{
            name: getattr(model, name)
            for name in (*_PLAIN, "shares", "feature_names", "vocabulary")
        },
    }
    tensors = {name: array for name in _TENSORS if (array := getattr(model, name)) is not None}
    atomic.write(path, container.encode("model", description, tensors))


def read_model(path: atomic.Path) -> Model:
    name = os.fspath(path)
    found, tensors = container.decode("model", name, container.read("model", path))
    with container.damage_reported("model", name):
        options = _options(found["options"])
        _require(is_count(found["chosen"], len(options.C)), "chosen")
        model = Model(
            options=options,
            classes=_classes(found["classes"]),
            C=options.C[found["chosen"]],
            certificate=Certificate(**found["certificate"]),
            schema=None if found["schema"] is None else Schema.from_json(found["schema"]),
            shares=tuple((n, digest) for n, digest in found["shares"]),
            feature_names=_names(found["feature_names"]),
            vocabulary=_names(found["vocabulary"]),
            weights=tensors["weights"],
            kept=tensors["kept"],
            example_weight=tensors.get("example_weight"),
            class_weight=tensors.get("class_weight"),
            **{name: found[name] for name in _PLAIN},
        )
        _check(model)
    return model


def describe_options(options: Options) -> dict[str, Any]:
    """The options as JSON, which has no infinity."""
    return asdict(options) | {"C": [None if math.isinf(C) else C for C in options.C]}


def _options(found: Any) -> Options:
    given = {field.name: found[field.name] for field in fields(Options)}
    given["C"] = [math.inf if C is None else C for C in found["C"]]
    return Options(**given)


def _describe_classes(classes: np.ndarray) -> dict[str, Any]:
    dtype = "str" if classes.dtype.kind in "UT" else classes.dtype.name
    values = [item.item() if isinstance(item, np.generic) else item for item in classes.tolist()]
    if not _LABEL_TYPES.fullmatch(dtype) or not _are_labels(values):
        raise ValueError(f"A model file holds numbers or text as labels, not {values[0]!r}.")
    return {"dtype": dtype, "values": values}


def _classes(found: Any) -> np.ndarray:
    dtype, values = found["dtype"], found["values"]
    _require(_LABEL_TYPES.fullmatch(dtype) and _are_labels(values), "classes")
    with np.errstate(all="raise"):
        classes = np.array(values, dtype=dtype)
    _require(len(set(values)) == len(values) > 1 and classes.tolist() == values, "classes")
    return classes


def _are_labels(values: Any) -> bool:
    return type(values) is list and all(isinstance(item, str | int | float) for item in values)


def _names(found: Any) -> tuple[str, ...] | None:
    _require(found is None or type(found) is list, "names of features")
    return None if found is None else tuple(found)


def _check(model: Model) -> None:
    """Refuse anything that could make a later step fail. Whether it is true is for the audit."""
    options, certificate, schema = model.options, model.certificate, model.schema
    k, n, m, kept = len(model.classes), model.n_features, certificate.n_examples, model.kept

    _require(is_count(n) and n > 0, "n_features")
    _require(is_count(model.n_iter), "n_iter")
    for name in ("converged", "is_sparse"):
        _require(type(getattr(model, name)) is bool, name)
    for name in ("objective", "gap"):
        value = getattr(model, name)
        number = type(value) is float and math.isfinite(value)
        _require(value is None if options.perceptron else number, name)

    counts = m, certificate.n_kept, certificate.n_absent, certificate.n_choices
    _require(all(map(is_count, counts)) and m > 0 and certificate.n_choices > 0, "certificate")
    _require(isinstance(certificate.void, str | None), "certificate")
    _require(type(certificate.approximate) is bool, "certificate")
    _require(all(is_count(size) and type(text) is str for size, text in model.shares), "shares")
    _require(sum(size for size, _ in model.shares) == m, "shares")

    _require(_is_vector(model.weights, options.n_weights(n, k)), "weights")
    _require(kept.dtype == np.int64 and kept.ndim == 1, "kept")
    _require(((kept >= 0) & (kept < m)).all() and (np.diff(kept) > 0).all(), "kept")
    for name, length in ("example_weight", m), ("class_weight", k):
        weight = getattr(model, name)
        _require(weight is None or (_is_vector(weight, length) and (weight >= 0).all()), name)

    for name in ("feature_names", "vocabulary"):
        names = getattr(model, name)
        _require(names is None or (are_distinct_texts(names) and len(names) == n), name)
    if schema:
        _require((schema.n_features, schema.sequential) == (n, options.sequential), "schema")
        _require(schema.classes.tolist() == model.classes.tolist(), "schema")
    _require(all(type(value) is _READING[name] for name, value in model.reading.items()), "reading")
    _require(all(type(column) is str for column in model.reading.get("ignore", ())), "reading")


def _is_vector(array: np.ndarray, length: int) -> bool:
    return array.dtype == np.float64 and array.shape == (length,) and bool(np.isfinite(array).all())


def _require(condition: Any, part: str) -> None:
    if not condition:
        raise ValueError(f"its {part!r} is invalid.")
