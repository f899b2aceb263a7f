"""The model and the data that every inspection starts from."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypedDict

from numpy.typing import ArrayLike

from linmc._base.labelled import Labelled
from linmc._model import Record, features_of
from linmc._training import ReadOptions, given, labelled, read
from linmc.datasets import Dataset


class HowToRead(TypedDict, total=False):
    """As for `linmc.train`. They are needed only where the model's own way does not fit."""

    label: str | int | None
    text: str | int | Iterable[str | int]
    ignore: str | int | Iterable[str | int]
    group: str | int | ArrayLike | None
    independent: bool | None
    format: str | None
    delimiter: str | None
    decimal: str | None
    header: bool | None
    encoding: str | None


def record_of(model: object) -> Record:
    if not hasattr(type(model), "record"):
        raise ValueError(
            f"model must be a linmc.Model or an estimator of linmc, not a {type(model).__name__}."
        )
    return model.record  # type: ignore[attr-defined]


def read_for(
    record: Record, data: object, y: object, reading: ReadOptions, *, every_row: bool = False
) -> Dataset:
    """The data with the model's columns, and with its groups if they have that column."""
    if unknown := sorted(reading.keys() - HowToRead.__annotations__.keys()):
        raise TypeError(f"There is no option {unknown[0]!r}.")
    trained = record.provenance
    options = given(**reading, every_row=every_row or None)
    if not options.keys() & {"group", "independent"}:
        options |= given(group=trained.group, independent=trained.independent or None)
    return read(data, y, options, record)


def encoded(record: Record, data: Dataset) -> Labelled:
    """The examples with the model's features and its numbering of classes."""
    return labelled(replace(data, X=features_of(record, data.X)), record.classes)
