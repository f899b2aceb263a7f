"""A model's record as a file, and back. docs/model-file.md describes the contents."""

import json
import math
import os
from dataclasses import replace

import numpy as np
from msgspec import convert, to_builtins

from linmc._base import atomic
from linmc._base.labelled import Labelled
from linmc._certificates import Proof, Reserve, ReservePlan, n_counters
from linmc._features import Encoder
from linmc._learners import Options, Solution, Weights
from linmc._model import container, packing
from linmc._model.description import (
    ClassList,
    Description,
    ReserveDescription,
    describe_options,
    read_options,
)
from linmc._model.migration import migrated
from linmc._model.record import Provenance, Record
from linmc._schema.features import Attributes, Columns, Features, Positions
from linmc._schema.groups import Groups
from linmc._schema.schema import Schema

Tensors = dict[str, np.ndarray]

_PROVENANCE = "shares", "is_sparse", "coarse", "independent", "group", "group_guessed"
_PROVENANCE_TENSORS = "example_weight", "class_weight", "sketch", "groups"
_SOLUTION = "converged", "n_iter", "objective", "gap", "backend"
_NUMBERINGS = "kept", "reserved", "picked_in", "groups"  # stored in the narrowest type that will do
_PROOF_BYTES, _GUARANTEE_BYTES = 1600, 1600  # at most, in the header, apart from any names
_READING = dict.fromkeys(("format", "label", "delimiter", "decimal", "encoding"), str) | {
    "ignore": list,
    "text": list,
    "header": bool,
}


def plain_schema(
    classes: np.ndarray,
    n_features: int,
    sequential: bool,
    feature_names: tuple[str, ...] | None = None,
    vocabulary: tuple[str, ...] | None = None,
) -> Schema:
    """How to read files for a model of arrays, of a DataFrame's columns or of feature dicts."""
    features: Features = Positions(n_features, sequential)
    if vocabulary is not None:  # CRFsuite's files name their features as dicts do
        features = Attributes(vocabulary)
    elif feature_names is not None:
        features = Columns(n_features + 1, (*feature_names, "label"), n_features, ())
    return Schema(tuple(dict.fromkeys(map(str, classes.tolist()))), features)


def write_record(record: Record, path: atomic.Path) -> None:
    atomic.write(path, file_of(record))


def file_of(record: Record) -> bytes:
    solution = record.solution
    reserve = record.reserve
    provenance = record.provenance
    proof = record.proof
    plain, features = record.reading is None, record.schema.features
    names = tuple(record.feature_names or ()) if plain else None
    description = Description(
        options=describe_options(record.options),
        chosen=record.options.C.index(solution.C),
        classes=ClassList.of(record.classes),
        n_features=record.n_features,
        certificate=proof.certificate,
        guarantee=proof.guarantee,
        reserve=_describe(reserve, record) if reserve else None,
        delta=record.delta,
        old_rules=record.old_rules,
        summary=record.summary,
        feature_names=names if isinstance(features, Columns) else None,
        vocabulary=names if isinstance(features, Attributes) else None,
        schema=None if plain else record.schema.to_json(),
        reading=record.reading or {},
        encoder=record.encoder.to_json() if record.encoder else None,
        **{name: getattr(solution, name) for name in _SOLUTION},
        **{name: getattr(provenance, name) for name in _PROVENANCE},
    )
    described = to_builtins(description)
    tensors = {
        **_weight_tensors(solution.weights.shrunk(), record.is_rounded),
        "vocabularies": packing.take_vocabularies(described),
        "kept": solution.kept,
        **({"reserved": reserve.rows, "picked_in": reserve.picked_in} if reserve else {}),
        **{name: getattr(provenance, name) for name in _PROVENANCE_TENSORS},
    }
    present = {name: array for name, array in tensors.items() if array is not None}
    for name in present.keys() & _NUMBERINGS:
        present[name] = present[name].astype(np.min_scalar_type(present[name].max(initial=0)))
    return container.encode("model", described, present)


def room_for_proof(
    sample: Labelled, n_classes: int, groups: Groups, plan: ReservePlan | None
) -> int:
    """The most bytes that certifying adds to a file, whatever the reserve may show."""
    n_examples = len(sample)
    row = np.min_scalar_type(n_examples).itemsize
    names = [groups.name, groups.candidates, *[to_builtins(plan and plan.promise)] * 2]
    room = _PROOF_BYTES + 2 * len(json.dumps(names)) + 4 * n_counters(n_examples)
    room += n_classes * (3 * len(str(len(sample.labels))) + 5)  # the counts by class
    room += row * n_examples * (groups.codes is not None and groups.name is None)
    if plan:
        each = row + np.min_scalar_type(plan.rounds + 1).itemsize
        room += each * len(plan.split(n_examples, groups).held_out)
        room += _GUARANTEE_BYTES * bool(plan.promise)
    return room


def _weight_tensors(weights: Weights, rounded: bool) -> Tensors:
    values, places = weights.values, weights.places
    with np.errstate(over="ignore"):
        short = rounded and np.array_equal(values, values.astype(np.float32))
    if places is None and not short:
        return {"weights": values}
    tensors = {"weight_values": packing.packed(values, "<f4") if short else values}
    if places is not None:
        tensors["weight_steps"] = packing.packed(np.diff(places, prepend=0), "<i4")
    return tensors


def read_record(path: atomic.Path) -> Record:
    name = os.fspath(path)
    version, found, tensors = container.decode("model", name, container.read("model", path))
    with container.damage_reported("model", name):
        if version < 3:
            found = migrated(found, tensors["picked_in"].tolist() if "picked_in" in tensors else [])
        if "vocabularies" in tensors:
            found = convert(found, dict[str, object])
            packing.restore_vocabularies(found, tensors["vocabularies"])
        for key in tensors.keys() & _NUMBERINGS:
            _require(tensors[key].dtype.kind in "iu", key)
            tensors[key] = tensors[key].astype(np.int64)
        record = _record(convert(found, Description), tensors)
        _check(record)
    return replace(record, old_file=version < 3)


def _describe(reserve: Reserve, record: Record) -> ReserveDescription:
    assert record.proof.measured
    digest, measured = record.provenance.reserved_digest, record.proof.measured
    return ReserveDescription(reserve.plan, reserve.n_examples, reserve.n_fits, digest, measured)


def _record(found: Description, tensors: Tensors) -> Record:
    options, classes, stated = read_options(found.options), found.classes.array(), found.reserve
    names = found.feature_names, found.vocabulary
    if found.schema is None:
        schema = plain_schema(classes, found.n_features, options.sequential, *names)
    else:
        _require(names == (None, None), "feature_names")
        schema = Schema.from_json(found.schema)
    encoder = None
    if found.schema is not None and options.encodes(schema):
        encoder = Encoder.from_json(found.encoder, schema)
    _require(encoder or found.encoder is None, "encoder")
    _require((encoder or schema).n_features == found.n_features, "n_features")
    reserve = None
    if stated:
        rows, picked_in = tensors["reserved"], tensors["picked_in"]
        reserve = Reserve(stated.plan, stated.n_examples, rows, picked_in, stated.n_fits)
    return Record(
        options=options,
        classes=classes,
        schema=schema,
        reading=None if found.schema is None else found.reading,
        encoder=encoder,
        solution=Solution(
            weights=_weights(tensors, options, found.n_features, len(classes)),
            kept=tensors["kept"],
            C=options.C[found.chosen],
            **{name: getattr(found, name) for name in _SOLUTION},
        ),
        provenance=Provenance(
            reserved_digest=stated.digest if stated else None,
            **{name: getattr(found, name) for name in _PROVENANCE},
            **{name: tensors.get(name) for name in _PROVENANCE_TENSORS},  # type: ignore[arg-type]
        ),
        proof=Proof(found.certificate, found.guarantee, stated.measured if stated else None),
        reserve=reserve,
        delta=found.delta,
        summary=found.summary,
        old_rules=found.old_rules,
    )


def _weights(tensors: Tensors, options: Options, n_features: int, n_classes: int) -> Weights:
    size, places = options.n_weights(n_features, n_classes), None
    name = "weight_values" if "weight_values" in tensors else "weights"
    values = tensors[name]
    if name == "weight_values" and values.dtype == np.uint8:
        values = packing.unpacked(values, "<f4").astype(np.float64)
    if "weight_steps" in tensors:
        places = packing.unpacked(tensors["weight_steps"], "<i4").cumsum(dtype=np.int32)
        _require(size < 2**31 and _are_places(places, size, np.int32), "weight_steps")
    _require(_is_vector(values, size if places is None else len(places)), name)
    return Weights(size, values, places)


def _check(record: Record) -> None:
    """Refuse anything that could make a later step fail. Whether it is true is for the audit."""
    options, solution, data = record.options, record.solution, record.provenance
    k, m, summary = len(record.classes), record.n_trained, record.summary
    _require(record.schema.sequential == options.sequential, "schema")
    _require(all(max(pair) < k and options.sequential for pair in options.forbidden), "forbidden")
    for name in "objective", "gap":
        value = getattr(solution, name)
        number = value is not None and math.isfinite(value)
        _require(number if record.learner.optimises else value is None, name)
    _require(m > 0 and _are_places(solution.kept, m, np.int64), "kept")
    for name, length in ("example_weight", m), ("class_weight", k):
        weight = getattr(data, name)
        _require(weight is None or (_is_vector(weight, length) and (weight >= 0).all()), name)
    if (sketch := data.sketch) is not None:
        _require(sketch.dtype == np.int32 and sketch.ndim == 1 and len(sketch), "sketch")
    if (groups := data.groups) is not None:
        _require(groups.dtype == np.int64 and groups.shape == (record.n_examples,), "groups")
    _require(not summary or summary.commonest < len(summary.by_class) == k, "summary")
    reading = record.reading or {}
    _require(all(type(value) is _READING[name] for name, value in reading.items()), "reading")
    _check_reserve(record)


def _check_reserve(record: Record) -> None:
    reserve, (_, guarantee, measured) = record.reserve, record.proof
    promise = reserve.plan.promise if reserve else None
    _require(promise == (guarantee.promise if guarantee else None), "guarantee")
    if guarantee:
        target = guarantee.promise.target_in(record.classes.tolist())
        _require(guarantee.target == target and not record.options.sequential, "guarantee")
        _require(0 < guarantee.delta < 1 and math.isfinite(guarantee.threshold), "guarantee")
        _require(guarantee.is_proved or guarantee.abstains, "guarantee")
        listed = guarantee.thresholds is not None or (record.old_rules and guarantee.abstains)
        _require(listed != guarantee.promise.by_rank, "guarantee")
    if reserve:
        rows, picked_in = reserve.rows, reserve.picked_in
        _require(len(rows) and _are_places(rows, reserve.n_examples, np.int64), "reserved")
        _require(picked_in.dtype == np.int64 and picked_in.shape == rows.shape, "picked_in")
        _require(((picked_in >= 0) & (picked_in <= reserve.n_fits)).all(), "picked_in")
        _require(reserve.n_fits <= reserve.plan.rounds + 1 and reserve.plan.share < 1, "reserve")
        _require(reserve.n_examples <= record.n_trained + len(rows), "reserve")
        _require(measured and measured.n, "reserve")


def _are_places(places: np.ndarray, size: int, dtype: type) -> bool:
    if places.dtype != dtype or places.ndim != 1:
        return False
    return bool(((places >= 0) & (places < size)).all() and (places[1:] > places[:-1]).all())


def _is_vector(array: np.ndarray, length: int) -> bool:
    return array.dtype == np.float64 and array.shape == (length,) and bool(np.isfinite(array).all())


def _require(condition: object, part: str) -> None:
    if not condition:
        raise ValueError(f"its {part!r} is invalid.")
