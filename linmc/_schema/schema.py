"""What a model remembers of its training file, so that other files are read the same way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self, get_args

import numpy as np

from linmc._schema.features import TEXT, Columns, Features, Table, are_distinct_texts, require
from linmc._schema.labels import Classes, differ_in_zeros

_KINDS = {features.kind: features for features in get_args(Features)}


@dataclass(frozen=True)
class Schema:
    """The labels and features of a data set."""

    spellings: tuple[str, ...]  # every way a label was written, in order of first appearance
    features: Features
    by_digits: bool = False  # whether labels such as 1.1 and 1.10 are two classes

    def __post_init__(self) -> None:
        require(are_distinct_texts(self.spellings), "labels")
        require(type(self.by_digits) is bool, "by_digits")

    @classmethod
    def of(cls, spellings: tuple[str, ...], features: Features) -> Self:
        """The schema of new training data."""
        return cls(spellings, features, differ_in_zeros(spellings))

    @property
    def sequential(self) -> bool:
        return self.features.sequential

    @property
    def n_features(self) -> int:
        return self.features.n_features

    @property
    def feature_names(self) -> list[str] | None:
        return self.features.feature_names

    @property
    def needs_encoder(self) -> bool:
        """Whether X is a DataFrame, whose columns `n_features` and `feature_names` describe."""
        return isinstance(self.features, Table)

    @property
    def is_one_text(self) -> bool:
        return isinstance(self.features, Table) and self.features.holds == (TEXT,)

    def as_table(self) -> Self:
        """For a table of numbers, the schema that reads it as a DataFrame, with blanks allowed."""
        if isinstance(self.features, Columns):
            return replace(self, features=self.features.as_table())
        return self

    @cached_property
    def labels(self) -> Classes:
        return Classes(self.spellings, self.by_digits)

    @cached_property
    def classes(self) -> np.ndarray:
        """The distinct labels, sorted, with the type of y."""
        return np.unique(self.labels.values(self.spellings))

    def spell(self, labels: Iterable[object]) -> list[str]:
        """Each label as the training file first wrote it; an unknown one as it is."""
        texts = [str(label) for label in labels]
        spelling = {text: self.labels.spelling(text) for text in set(texts)}
        return [spelling[text] for text in texts]

    @classmethod
    def merge(cls, schemas: Sequence[Self]) -> Self:
        """The schema of these files, joined in this order."""
        if any(schema.needs_encoder for schema in schemas):
            schemas = [schema.as_table() for schema in schemas]
        parts: list = [schema.features for schema in schemas]
        if len({(part.kind, part.sequential) for part in parts}) != 1:
            raise ValueError("The files are not all of the same format.")
        spellings = dict.fromkeys(text for schema in schemas for text in schema.spellings)
        return cls.of(tuple(spellings), parts[0].merge(parts))

    def to_json(self) -> dict[str, object]:
        """Plain data that `from_json` turns back into this schema."""
        names = [field.name for field in fields(self.features)]
        described = {name: _nest(getattr(self.features, name), list) for name in names}
        described |= {"by_digits": True} if self.by_digits else {}
        return {"kind": self.features.kind, "labels": list(self.spellings), **described}

    @classmethod
    def from_json(cls, data: object) -> Self:
        """The schema that `data` describes. Anything else is a ValueError."""
        data = data if isinstance(data, dict) else {}
        require(str(data.get("kind")) in _KINDS, "kind")
        features = _KINDS[data["kind"]]
        names = ["labels", *(field.name for field in fields(features))]
        for name in names:
            require(name in data, name)
        labels, *described = (_nest(data[name], tuple) for name in names)
        spellings = labels if isinstance(labels, tuple) else ()
        return cls(spellings, features(*described), data.get("by_digits", False))


def _nest(value: object, container: type, depth: int = 2) -> object:
    """`value` with its lists or tuples, which are at most two deep, made into `container`."""
    if depth and isinstance(value, list | tuple):
        return container(_nest(item, container, depth - 1) for item in value)
    return value
