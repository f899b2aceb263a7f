"""What the columns of X stand for: one record for each family of formats.

The kinds and their fields are stored in model files, so they never change meaning.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np

from linmc._base.limits import MAX_INDEX
from linmc._base.messages import listed, quoted
from linmc._schema.tokens import TEMPLATES

# What a column of a table holds. After DATE comes the format, as pandas' `to_datetime` takes it.
NUMBER, CATEGORY, TEXT, DATE = "number", "category", "text", "date "
# Dates of the plain kind are taken in UTC. These are taken as written, and of the second only the
# weekday and hour count.
LOCAL, WEEKLY = DATE + "local ", DATE + "weekly "
VECTOR = "vector "  # and then its length


def vector_length(held: str) -> int:
    """How many numbers a cell of this kind has, if it is a vector, and otherwise 0."""
    return int(held.removeprefix(VECTOR)) if re.fullmatch(VECTOR + "[0-9]{1,9}", held) else 0


def require(condition: bool, field: str) -> None:
    """Refuse a field that a damaged model file holds."""
    if not condition:
        raise ValueError(f"The description of the data has an invalid {field!r}.")


def is_count(value: object, below: int = 2**62) -> bool:
    return type(value) is int and 0 <= value < below


def are_distinct_texts(values: object) -> bool:
    if type(values) is not tuple or set(map(type, values)) != {str}:
        return False
    return len(set(values)) == len(values)


@dataclass(frozen=True)
class Positions:
    """Features known by their position alone: arrays, and the pixels of Taskar's format."""

    kind: ClassVar[str] = "positions"
    n_features: int
    sequential: bool = False

    def __post_init__(self) -> None:
        require(is_count(self.n_features) and self.n_features > 0, "n_features")
        require(type(self.sequential) is bool, "sequential")

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        if len(set(parts)) > 1:
            widths = listed([part.n_features for part in parts])
            raise ValueError(f"The files have different numbers of features: {widths}.")
        return parts[0]

    @property
    def feature_names(self) -> None:
        return None


@dataclass(frozen=True)
class Indices:
    """The numbered features of svmlight."""

    kind: ClassVar[str] = "indices"
    sequential: ClassVar[bool] = False
    runs: tuple[tuple[int, int], ...]  # the indices that occur: first and last of each run
    compact: bool  # a column for each of those; else for each from 1 (or 0) to the largest

    def __post_init__(self) -> None:
        require(type(self.compact) is bool, "compact")
        require(type(self.runs) is tuple and len(self.runs) > 0, "runs")
        for run in self.runs:
            require(type(run) is tuple and len(run) == 2, "runs")
            require(is_count(run[1], MAX_INDEX + 1) and is_count(run[0], run[1] + 1), "runs")
        require(all(left[1] < right[0] for left, right in pairwise(self.runs)), "runs")
        require(is_count(self.n_features), "runs")

    @classmethod
    def of(cls, occurring: np.ndarray) -> Self:
        """The columns for these sorted, distinct indices."""
        breaks = np.diff(occurring) > 1
        firsts, lasts = occurring[np.r_[True, breaks]], occurring[np.r_[breaks, True]]
        runs = tuple(zip(firsts.tolist(), lasts.tolist(), strict=True))
        return cls(runs, compact=runs[-1][1] > max(1024, 4 * len(occurring)))

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        runs = [run for part in parts for run in part.runs]
        return cls.of(
            np.unique(np.concatenate([np.arange(b - a + 1, dtype=np.uint64) + a for a, b in runs]))
        )

    @property
    def spans(self) -> tuple[tuple[int, int], ...]:
        """The runs of indices that have columns."""
        return self.runs if self.compact else ((min(self.runs[0][0], 1), self.runs[-1][1]),)

    @property
    def feature_names(self) -> list[str]:
        return [str(index) for first, last in self.spans for index in range(first, last + 1)]

    @property
    def n_features(self) -> int:
        return sum(last - first + 1 for first, last in self.spans)


@dataclass(frozen=True)
class Columns:
    """The columns of a table, counted from 0. All but the label and the ignored are features."""

    kind: ClassVar[str] = "columns"
    sequential: ClassVar[bool] = False
    width: int
    names: tuple[str, ...] | None  # None without a header
    label: int
    ignored: tuple[int, ...]

    def __post_init__(self) -> None:
        require(is_count(self.width), "width")
        if self.names is not None:
            require(type(self.names) is tuple and len(self.names) == self.width, "names")
            require(all(type(name) is str for name in self.names), "names")
        require(is_count(self.label, self.width), "label")
        require(type(self.ignored) is tuple, "ignored")
        require(all(is_count(column, self.width) for column in self.ignored), "ignored")
        require(len({self.label, *self.ignored}) == len(self.ignored) + 1 < self.width, "ignored")

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """The first file's columns, which the others have too, in any order if they are named."""
        first = parts[0]
        if len({(part.width, part.names, part.label) for part in parts}) == 1:
            # A column is left out of all files if it is of any, be it for its order.
            return first.without({column for part in parts for column in part.ignored})
        for other in parts[1:]:
            if first.names and other.names:
                if odd := sorted(set(first.feature_names or ()) ^ set(other.feature_names or ())):
                    names = listed([quoted(name) for name in odd])
                    raise ValueError(f"Only some of the files have the feature columns {names}.")
            elif (first.features, first.label) != (other.features, other.label):
                raise ValueError("The files do not have the same feature and label columns.")
        return first

    def without(self, columns: set[int]) -> Self:
        if len(ignored := tuple(sorted({*self.ignored, *columns}))) + 1 == self.width:
            raise ValueError("No column is a feature in all of the files.")
        return replace(self, ignored=ignored)

    @property
    def features(self) -> list[int]:
        others = {self.label, *self.ignored}
        return [column for column in range(self.width) if column not in others]

    @property
    def feature_names(self) -> list[str] | None:
        return None if self.names is None else [self.names[column] for column in self.features]

    @property
    def n_features(self) -> int:
        return self.width - 1 - len(self.ignored)

    def as_table(self) -> "Table":
        holds = (NUMBER,) * self.n_features
        return LenientTable(self.width, self.names, self.label, self.ignored, holds)


@dataclass(frozen=True)
class Table(Columns):
    """A table whose columns an `Encoder` has yet to turn into features. Cells may be missing."""

    kind: ClassVar[str] = "table"
    holds: tuple[str, ...]  # for each of `features`: NUMBER, CATEGORY, TEXT, a DATE or a VECTOR

    def __post_init__(self) -> None:
        super().__post_init__()
        require(type(self.holds) is tuple and len(self.holds) == self.n_features, "holds")
        for held in self.holds:
            require(type(held) is str, "holds")
            known = held in (NUMBER, CATEGORY, TEXT) or held.startswith(DATE)
            require(known or vector_length(held) > 0, "holds")

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """Where files differ on a column, it holds text or categories if it does in any."""
        first = super().merge(parts)
        found: list[list[str]] = [[] for _ in first.holds]
        for part in parts:
            if first.names and part.names and first.names != part.names:
                named = dict(zip(part.feature_names, part.holds, strict=True))
                holds = [named[name] for name in first.feature_names]
            else:
                holds = list(part.without(set(first.ignored)).holds)
            for column, held in zip(found, holds, strict=True):
                column.append(held)
        order = [NUMBER, DATE, WEEKLY, CATEGORY, TEXT, VECTOR]

        def rank(held: str) -> int:
            return max(at for at, kind in enumerate(order) if held.startswith(kind))

        return replace(first, holds=tuple(max(column, key=rank) for column in found))

    def without(self, columns: set[int]) -> Self:
        kept = [held for c, held in zip(self.features, self.holds, strict=True) if c not in columns]
        fewer = Columns(self.width, self.names, self.label, self.ignored).without(columns)
        return replace(self, ignored=fewer.ignored, holds=tuple(kept))

    @property
    def feature_names(self) -> list[str]:
        return [(self.names and self.names[c]) or f"column {c + 1}" for c in self.features]

    def as_table(self) -> "Table":
        return self


@dataclass(frozen=True)
class LenientTable(Table):
    """As `Table`, and a later cell may spell its category otherwise, as TRUE for true."""

    kind: ClassVar[str] = "lenient table"


class _Named:
    """Features of the positions of sequences, with a column for each name."""

    sequential: ClassVar[bool] = True
    vocabulary: tuple[str, ...]

    @property
    def feature_names(self) -> list[str]:
        return list(self.vocabulary)

    @property
    def n_features(self) -> int:
        return len(self.vocabulary)


@dataclass(frozen=True)
class Tokens(_Named):
    """The built-in features of tokens: the templates' name, and the features that occur."""

    kind: ClassVar[str] = "tokens"
    templates: str
    vocabulary: tuple[str, ...]

    def __post_init__(self) -> None:
        require(type(self.templates) is str, "templates")
        if self.templates not in TEMPLATES:
            raise ValueError(
                f"The token features {quoted(self.templates)} are unknown to this version of "
                "linmc. Upgrade it."
            )
        require(are_distinct_texts(self.vocabulary), "vocabulary")

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        if len({part.templates for part in parts}) > 1:
            raise ValueError("The files were read by different versions of linmc.")
        names = {name for part in parts for name in part.vocabulary}
        return replace(parts[0], vocabulary=tuple(sorted(names)))


@dataclass(frozen=True)
class ChosenTokens(Tokens):
    """As `Tokens`, from the columns that --text and --label named; "" is the usual one."""

    kind: ClassVar[str] = "chosen tokens"
    token: str
    tag: str

    def __post_init__(self) -> None:
        super().__post_init__()
        require(type(self.token) is str and type(self.tag) is str, "column")


@dataclass(frozen=True)
class Attributes(_Named):
    """The named features of CRFsuite's format."""

    kind: ClassVar[str] = "attributes"
    vocabulary: tuple[str, ...]

    def __post_init__(self) -> None:
        require(are_distinct_texts(self.vocabulary), "vocabulary")

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        return cls(tuple(sorted({name for part in parts for name in part.vocabulary})))


Features = Positions | Indices | Columns | Table | LenientTable | Tokens | ChosenTokens | Attributes
