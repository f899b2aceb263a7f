"""The encoder: what a model remembers in order to turn a raw row into features."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from linmc._base.arrays import Matrix
from linmc._base.messages import counted, listed, quoted
from linmc._features.categories import Categories
from linmc._features.inputs import ColumnPlan, Inputs
from linmc._features.ngrams import NGRAMS, Ngrams
from linmc._features.numbers import Numbers
from linmc._schema.coded import Coded
from linmc._schema.features import (
    CATEGORY,
    WEEKLY,
    Features,
    LenientTable,
    are_distinct_texts,
    require,
)
from linmc._schema.schema import Schema

Rows = Sequence[int] | np.ndarray | None
Vocabularies = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, repr=False)
class Encoder:
    """The features are the numbers, their indicators of blanks, categories, n-grams and vectors.

    Vocabularies leave the compression bound standing. A row's features are those that it would
    have with a column for every possible category and n-gram, less the columns that are 0 in all
    training rows, and a learner gives such columns no weight. Means and deviations do not.
    """

    features: Features
    numbers: Numbers
    categories: Vocabularies  # "" is the category of the blanks
    ngrams: Vocabularies

    @classmethod
    def fit(cls, X: object, schema: Schema, rows: Rows = None, scale: bool | None = None) -> Self:
        """The encoder of these rows of X, or of all. It scales unless `scale` is False."""
        return cls._fit(X, schema, rows, scale)[0]

    @classmethod
    def fit_transform(
        cls, X: object, schema: Schema, rows: Rows = None, scale: bool | None = None
    ) -> tuple[Self, Matrix]:
        """As `fit`, with the features of every row of X."""
        encoder, inputs, ngrams = cls._fit(X, schema, rows, scale)
        return encoder, encoder._encode(inputs, ngrams)

    @classmethod
    def _fit(
        cls, X: object, schema: Schema, rows: Rows, scale: bool | None
    ) -> tuple[Self, Inputs, list[Ngrams]]:
        inputs = ColumnPlan(schema.features).inputs(X)
        chosen = np.zeros(inputs.numbers.shape[0], bool)
        chosen[slice(None) if rows is None else np.asarray(rows)] = True
        ngrams = [Ngrams.of(texts) for texts in inputs.texts]
        encoder = cls(
            schema.features,
            Numbers.fit(inputs.numbers, chosen, scale is not False),
            tuple(_occurring(column, chosen) for column in inputs.categories),
            tuple(column.vocabulary(chosen) for column in ngrams),
        )
        if not encoder.n_features:
            raise ValueError("The training rows have no features: all their texts are empty.")
        return encoder, inputs, ngrams

    def transform(self, X: object, warn: Callable[[str], object] | None = None) -> Matrix:
        """The features of a DataFrame, a dict of columns, or a list of rows, dicts or texts.

        They are an array if all columns are numbers or vectors, and otherwise a CSR matrix.
        """
        plan = self._plan
        inputs = plan.inputs(X)
        if plan.numbers and (far := self.numbers.far_out(inputs.numbers, plan.numbers, plan.dates)):
            (warn or warnings.warn)(far)
        columns = zip(plan.categories, self._category_columns, inputs.categories, strict=True)
        for name, known, cells in columns:
            if name in plan.names and (doubt := known.doubt(name, cells)):  # not parts of dates
                (warn or warnings.warn)(doubt)
        return self._encode(inputs, [Ngrams.of(texts) for texts in inputs.texts])

    def _encode(self, inputs: Inputs, ngrams: list[Ngrams]) -> Matrix:
        parts = [found.rows(at) for found, at in zip(ngrams, self._ngram_columns, strict=True)]
        plan = self._plan
        if plan.numbers or plan.categories or not parts:
            numbers = self.numbers.transform(inputs.numbers, plan.numbers)
            if not (plan.categories or plan.texts):
                return np.hstack([numbers, *inputs.vectors]) if plan.vectors else numbers
            parts.insert(0, self._with_categories(numbers, inputs.categories))
        parts += map(sparse.csr_matrix, inputs.vectors)
        return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")

    def _with_categories(self, numbers: np.ndarray, categories: list[Coded]) -> sparse.csr_matrix:
        """Each row has one slot for each number and each column of categories. Zeros drop out."""
        m, width = numbers.shape
        indices = np.empty((m, width + len(categories)), np.int32)
        values = np.empty(indices.shape)
        indices[:, :width], values[:, :width] = np.arange(width), numbers
        for slot, (column, at) in enumerate(zip(categories, self._category_columns, strict=True)):
            indices[:, width + slot] = at.features(column)
        values[:, width:] = indices[:, width:] >= 0
        filled = values != 0
        starts = np.concatenate([[0], filled.sum(axis=1).cumsum()])
        shape = m, width + sum(map(len, self.categories))
        return sparse.csr_matrix((values[filled], indices[filled], starts), shape=shape)

    @cached_property
    def _plan(self) -> ColumnPlan:
        return ColumnPlan(self.features)

    @cached_property
    def _category_columns(self) -> list[Categories]:
        found, start = [], len(self.numbers.lows) + len(self.numbers.flagged)
        for names in self.categories:
            found.append(Categories(names, start, isinstance(self.features, LenientTable)))
            start += len(names)
        return found

    @cached_property
    def _ngram_columns(self) -> list[dict[str, int]]:
        return [dict(zip(names, range(len(names)), strict=True)) for names in self.ngrams]

    @property
    def columns(self) -> list[str]:
        """The names of the raw columns."""
        return self._plan.names

    @property
    def n_features(self) -> int:
        parts = self.numbers.lows, self.numbers.flagged, *self.categories, *self.ngrams
        return sum(map(len, parts)) + sum(length for _, length in self._plan.vectors)

    @property
    def feature_names(self) -> list[str]:
        plan = self._plan
        names = [*plan.numbers, *(f"{plan.numbers[c]}=(missing)" for c in self.numbers.flagged)]
        for column, categories in zip(plan.categories, self.categories, strict=True):
            names += [f"{column}={category or '(missing)'}" for category in categories]
        for column, ngrams in zip(plan.texts, self.ngrams, strict=True):
            names += [f"{column}:{ngram}" for ngram in ngrams]
        return names + [f"{column}[{at}]" for column, n in plan.vectors for at in range(n)]

    @property
    def fitted(self) -> str | None:
        """What depends on all training rows, and so voids the compression bound."""
        if not self.numbers.means:
            return None
        return f"the scaling of {counted(len(self.numbers.means), 'column')} of numbers"

    def describe(self) -> list[str]:
        """What becomes of the columns, as sentences."""
        plan, scaled, sentences = self._plan, self.numbers.means is not None, []

        def say(names: list[str], what: str, fate: str) -> None:
            if names:
                shown = listed([quoted(name) for name in names])
                sentences.append(f"{counted(len(names), 'column')} {what} ({shown}): {fate}.")

        dates = [plan.numbers[column] for column in plan.dates]
        numbers = [name for column, name in enumerate(plan.numbers) if column not in plan.dates]
        say(numbers, "of numbers", "standardised" if scaled else "not scaled")
        say(dates, "of dates", "a number, with the month, weekday and hour as categories")
        kinds = list(zip(plan.names, plan.holds, strict=True))
        weekly = [name for name, held in kinds if held.startswith(WEEKLY)]
        say(weekly, "of dates in order", "the weekday and hour as categories")
        flagged = [plan.numbers[column] for column in self.numbers.flagged]
        say(flagged, "with missing values", f"{'the mean' if scaled else '0'}, and an indicator")
        named = [name for name, held in kinds if held == CATEGORY]
        n = sum(
            len(c)
            for name, c in zip(plan.categories, self.categories, strict=True)
            if name in named
        )
        say(named, "of categories", f"a feature for each of {counted(n, 'value')}")
        n = sum(map(len, self.ngrams))
        say(plan.texts, "of text", f"{n:,} words, pairs of words and runs of characters")
        n = sum(length for _, length in plan.vectors)
        say([name for name, _ in plan.vectors], "of vectors", f"{counted(n, 'number')}, not scaled")
        return sentences

    def to_json(self) -> dict[str, object]:
        """Plain data that `from_json` turns back into this encoder."""
        return {
            "numbers": self.numbers.to_json(),
            "categories": list(map(list, self.categories)),
            "recipe": NGRAMS,
            "ngrams": list(map(list, self.ngrams)),
        }

    @classmethod
    def from_json(cls, data: object, schema: Schema) -> Self:
        """The encoder that `data` describes, for files of this schema. Else a ValueError."""
        stored = data if isinstance(data, dict) else {}
        numbers = Numbers.from_json(stored.get("numbers"))
        require(type(stored.get("recipe")) is str, "recipe")
        if stored["recipe"] != NGRAMS:
            raise ValueError(
                f"The text features {quoted(stored['recipe'])} are unknown to this version of "
                "linmc. Upgrade it."
            )
        require(not schema.sequential, "encoder")
        require(schema.needs_encoder or schema.n_features == len(numbers.lows), "numbers")
        plan = ColumnPlan(schema.features)
        require(len(numbers.lows) == len(plan.numbers), "numbers")
        categories = _vocabularies(stored.get("categories"), len(plan.categories), "categories")
        ngrams = _vocabularies(stored.get("ngrams"), len(plan.texts), "ngrams")
        return cls(schema.features, numbers, categories, ngrams)

    def __repr__(self) -> str:
        return f"<Encoder: {counted(len(self.columns), 'column')}, {self.n_features:,} features>"


def _occurring(column: Coded, chosen: np.ndarray) -> tuple[str, ...]:
    codes = np.flatnonzero(np.bincount(column.codes[chosen] + 1)[1:])
    return tuple(sorted({column.spellings[code] for code in codes.tolist()}))


def _vocabularies(data: object, n: int, field: str) -> Vocabularies:
    lists: list = data if isinstance(data, list) else [None]
    require(len(lists) == n and all(type(names) is list for names in lists), field)
    found = tuple(map(tuple, lists))
    require(all(are_distinct_texts(names) for names in found if names), field)
    return found
