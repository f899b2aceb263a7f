"""A `Model` as a file, and back. docs/model-file.md describes the contents."""

import math
import os
import re
from dataclasses import asdict, fields
from typing import TYPE_CHECKING

import numpy as np

from linmc._base import atomic
from linmc._models import container
from linmc._models.certificate import Certificate
from linmc._models.container import Json
from linmc._models.model import Model
from linmc._models.options import Options
from linmc._models.reserve import Plan, Reserve
from linmc._schema.features import are_distinct_texts, is_count
from linmc._schema.schema import Schema

if TYPE_CHECKING:
    from linmc._features import Encoder

_TENSORS = ("weights", "kept", "example_weight", "class_weight")
_PLAIN = ("n_features", "converged", "n_iter", "objective", "gap", "is_sparse", "reading")
_RESERVE = ("n_examples", "n_fits", "n_errors", "wrong_share", "n_answered", "digest", "void")
_NEW_OPTIONS = ("backend", "agnostic", "scale", "constraints", "forbidden")
# What format 1, which JAX alone wrote, leaves unsaid.
_FORMAT_1 = {"backend": "jax", "reserve": None, "encoder": None}
_READING = dict.fromkeys(("format", "label", "delimiter", "decimal", "encoding"), str) | {
    "ignore": list,
    "text": list,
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
        "encoder": model.encoder and model.encoder.to_json(),
        "backend": model.backend,
        "reserve": model.reserve and _describe_reserve(model.reserve),
        **{
            name: getattr(model, name)
            for name in (*_PLAIN, "shares", "feature_names", "vocabulary")
        },
    }
    tensors = {name: array for name in _TENSORS if (array := getattr(model, name)) is not None}
    if model.reserve:
        tensors |= {"reserved": model.reserve.rows, "picked_in": model.reserve.picked_in}
    atomic.write(path, container.encode("model", description, tensors))


def read_model(path: atomic.Path) -> Model:
    name = os.fspath(path)
    found, tensors = container.decode("model", name, container.read("model", path))
    with container.damage_reported("model", name):
        found = _FORMAT_1 | found
        options = read_options(found["options"])
        _require(is_count(found["chosen"], len(options.C)), "chosen")
        schema = None if found["schema"] is None else Schema.from_json(found["schema"])
        model = Model(
            options=options,
            classes=_classes(found["classes"]),
            C=options.C[found["chosen"]],
            certificate=Certificate(**found["certificate"]),
            backend=found["backend"],
            reserve=None if found["reserve"] is None else _reserve(found["reserve"], tensors),
            schema=schema,
            encoder=_encoder(found["encoder"], schema, options),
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


def describe_options(options: Options) -> dict[str, Json]:
    """The options as JSON, which has no infinity."""
    values = [None if math.isinf(C) else C for C in options.C]
    return asdict(options) | {"C": "auto" if options.automatic else values}


def read_options(found: Json) -> Options:
    names = [field.name for field in fields(Options)]
    given = {name: found[name] for name in names if name in found or name not in _NEW_OPTIONS}
    if found["C"] != "auto":
        given["C"] = [math.inf if C is None else C for C in found["C"]]
    return Options(**given)


def _encoder(found: Json, schema: Schema | None, options: Options) -> "Encoder | None":
    if schema is None or not options.encodes(schema):
        _require(found is None, "encoder")
        return None
    from linmc._features import Encoder

    return Encoder.from_json(found, schema)


def _describe_reserve(reserve: Reserve) -> dict[str, Json]:
    threshold = None if reserve.threshold is None else repr(reserve.threshold)  # may be infinite
    counts = {name: getattr(reserve, name) for name in _RESERVE}
    return {"plan": asdict(reserve.plan), "threshold": threshold, **counts}


def _reserve(found: Json, tensors: dict[str, np.ndarray]) -> Reserve:
    return Reserve(
        plan=Plan(**found["plan"]),
        rows=tensors["reserved"],
        picked_in=tensors["picked_in"],
        threshold=None if found["threshold"] is None else float(found["threshold"]),
        **{name: found[name] for name in _RESERVE},
    )


def _describe_classes(classes: np.ndarray) -> dict[str, Json]:
    dtype = "str" if classes.dtype.kind in "UT" else classes.dtype.name
    values = [item.item() if isinstance(item, np.generic) else item for item in classes.tolist()]
    if not _LABEL_TYPES.fullmatch(dtype) or not _are_labels(values):
        raise ValueError(f"A model file holds numbers or text as labels, not {values[0]!r}.")
    return {"dtype": dtype, "values": values}


def _classes(found: Json) -> np.ndarray:
    dtype, values = found["dtype"], found["values"]
    _require(_LABEL_TYPES.fullmatch(dtype) and _are_labels(values), "classes")
    with np.errstate(all="raise"):
        classes = np.array(values, dtype=dtype)
    _require(len(set(values)) == len(values) > 1 and classes.tolist() == values, "classes")
    return classes


def _are_labels(values: Json) -> bool:
    return type(values) is list and all(isinstance(item, str | int | float) for item in values)


def _names(found: Json) -> tuple[str, ...] | None:
    _require(found is None or type(found) is list, "names of features")
    return None if found is None else tuple(found)


def _check(model: Model) -> None:
    """Refuse anything that could make a later step fail. Whether it is true is for the audit."""
    options, certificate, schema = model.options, model.certificate, model.schema
    k, n, m, kept = len(model.classes), model.n_features, certificate.n_examples, model.kept

    _require(is_count(n) and n > 0, "n_features")
    _require(is_count(model.n_iter), "n_iter")
    _require(model.backend in ("jax", "numba"), "backend")
    _require(all(max(pair) < k and options.sequential for pair in options.forbidden), "forbidden")
    for name in ("converged", "is_sparse"):
        _require(type(getattr(model, name)) is bool, name)
    for name in ("objective", "gap"):
        value = getattr(model, name)
        number = type(value) is float and math.isfinite(value)
        _require(value is None if options.perceptron else number, name)

    counts = m, certificate.n_kept, certificate.n_absent, certificate.n_choices
    _require(all(map(is_count, counts)) and m > 0 and certificate.n_choices > 0, "certificate")
    errors = certificate.n_errors
    _require(is_count(errors) if options.agnostic else errors is None, "certificate")
    _require(isinstance(certificate.void, str | None), "certificate")
    _require(type(certificate.approximate) is bool, "certificate")
    _require(all(is_count(size) and type(text) is str for size, text in model.shares), "shares")
    _require(sum(size for size, _ in model.shares) == m, "shares")

    _require(_is_vector(model.weights, options.n_weights(n, k)), "weights")
    _require(_are_rows(kept, m), "kept")
    for name, length in ("example_weight", m), ("class_weight", k):
        weight = getattr(model, name)
        _require(weight is None or (_is_vector(weight, length) and (weight >= 0).all()), name)

    for name in ("feature_names", "vocabulary"):
        names = getattr(model, name)
        _require(names is None or (are_distinct_texts(names) and len(names) == n), name)
    if schema:
        _require(
            ((model.encoder or schema).n_features, schema.sequential) == (n, options.sequential),
            "schema",
        )
        ours = set(model.classes.tolist())  # a reserve may have classes of its own
        known = [label for label in schema.classes.tolist() if label in ours or not model.reserve]
        _require(known == model.classes.tolist(), "schema")
    _require(all(type(value) is _READING[name] for name, value in model.reading.items()), "reading")
    lists = [value for value in model.reading.values() if isinstance(value, list)]
    _require(all(type(column) is str for columns in lists for column in columns), "reading")
    if model.reserve:
        _check_reserve(model.reserve, model)


def _check_reserve(reserve: Reserve, model: Model) -> None:
    rows, picked_in, plan = reserve.rows, reserve.picked_in, reserve.plan
    _require(is_count(reserve.n_examples) and _are_rows(rows, reserve.n_examples), "reserved")
    _require(len(rows) > 0 and is_count(reserve.n_errors, len(rows) + 1), "reserve")
    _require(is_count(reserve.n_fits, plan.rounds + 2) and reserve.n_fits > 0, "reserve")
    _require(picked_in.dtype == np.int64 and picked_in.shape == rows.shape, "picked_in")
    _require(((picked_in >= 0) & (picked_in <= reserve.n_fits)).all(), "picked_in")
    _require(reserve.n_examples <= model.certificate.n_examples + len(rows), "reserve")
    _require(type(reserve.wrong_share) is float and 0 <= reserve.wrong_share <= 1, "reserve")
    _require(
        all(isinstance(text, str | None) for text in (reserve.digest, reserve.void)), "reserve"
    )
    if plan.max_error is None:
        _require(reserve.threshold is None and reserve.n_answered is None, "reserve")
    else:
        _require(reserve.threshold is not None and not math.isnan(reserve.threshold), "reserve")
        _require(is_count(reserve.n_answered, len(rows) + 1), "reserve")
        _require(not model.options.sequential, "reserve")


def _are_rows(rows: np.ndarray, n_examples: int) -> bool:
    if rows.dtype != np.int64 or rows.ndim != 1:
        return False
    return bool(((rows >= 0) & (rows < n_examples)).all() and (np.diff(rows) > 0).all())


def _is_vector(array: np.ndarray, length: int) -> bool:
    return array.dtype == np.float64 and array.shape == (length,) and bool(np.isfinite(array).all())


def _require(condition: object, part: str) -> None:
    if not condition:
        raise ValueError(f"its {part!r} is invalid.")
