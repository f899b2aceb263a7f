"""The JSON in a model file, as typed records. docs/model-file.md says what each field means."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from msgspec import Meta, convert, to_builtins

from linmc._certificates import (
    Certificate,
    Count,
    Guarantee,
    Label,
    ReservePlan,
    Size,
    Stored,
    Tally,
)
from linmc._learners import Options
from linmc._model.record import Reading, Summary

_LABEL_TYPES = r"^(bool|u?int(8|16|32|64)|float(16|32|64)|str|object)$"


class ClassList(Stored, frozen=True):
    dtype: Annotated[str, Meta(pattern=_LABEL_TYPES)]
    values: list[Label]

    @classmethod
    def of(cls, classes: np.ndarray) -> Self:
        dtype = "str" if classes.dtype.kind in "UT" else classes.dtype.name
        values = [x.item() if isinstance(x, np.generic) else x for x in classes.tolist()]
        try:
            return convert({"dtype": dtype, "values": values}, cls)
        except ValueError:
            message = f"A model file holds numbers or text as labels, not {values[0]!r}."
            raise ValueError(message) from None

    def array(self) -> np.ndarray:
        with np.errstate(all="raise"):
            classes = np.array(self.values, dtype=self.dtype)
        if not (len(set(self.values)) == len(self.values) > 1 and classes.tolist() == self.values):
            raise ValueError("its 'classes' is invalid.")
        return classes


class ReserveDescription(Stored, frozen=True):
    plan: ReservePlan
    n_examples: Size
    n_fits: Size
    digest: str | None
    measured: Tally


class Description(Stored, frozen=True, kw_only=True):
    options: dict[str, object]
    chosen: Count
    classes: ClassList
    n_features: Size
    converged: bool
    n_iter: Count
    objective: float | None
    gap: float | None
    backend: Literal["jax", "numba", "host"] = "jax"  # which alone wrote format 1

    certificate: Certificate
    guarantee: Guarantee | None = None
    reserve: ReserveDescription | None = None
    delta: Annotated[float, Meta(gt=0, lt=1)] = 0.05
    old_rules: bool = False
    summary: Summary | None = None

    shares: Annotated[tuple[tuple[Count, str], ...], Meta(min_length=1)]
    is_sparse: bool
    coarse: bool = False
    independent: bool = False
    group: str | None = None
    group_guessed: bool = False

    feature_names: tuple[str, ...] | None
    vocabulary: tuple[str, ...] | None = None
    schema: dict[str, object] | None
    reading: Reading
    encoder: dict[str, object] | None = None


def describe_options(options: Options) -> dict[str, object]:
    """The options as JSON, which has no infinity."""
    values = [None if math.isinf(C) else C for C in options.C]
    return to_builtins(vars(options)) | {"C": "auto" if options.automatic else values}


def read_options(found: dict[str, object]) -> Options:
    values = convert(found["C"], Literal["auto"] | list[float | None])
    C = values if values == "auto" else [math.inf if C is None else C for C in values]
    return Options(**found | {"C": C})  # type: ignore[arg-type]
