"""The encoder: what a model remembers in order to turn a raw row into features."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from linmc._base.arrays import Matrix
from linmc._base.messages import counted, listed, quoted
from linmc._features.categories import Categories
from linmc._features.cells import Cells
from linmc._features.curves import Curves
from linmc._features.embedding import Embedding
from linmc._features.inputs import ColumnPlan
from linmc._features.ngrams import NGRAMS
from linmc._features.numbers import Numbers
from linmc._schema.coded import Coded
from linmc._schema.features import (
    CATEGORY,
    TEXT,
    WEEKLY,
    Features,
    LenientTable,
    are_distinct_texts,
    require,
    vector_length,
)
from linmc._schema.schema import Schema

Rows = Sequence[int] | np.ndarray | None
Vocabularies = tuple[tuple[str, ...], ...]

_SLOTS_AT_ONCE = 2**18


class Recipe(NamedTuple):
    """What can be chosen of an encoder. The rest follows from the training rows."""

    scale: bool = True
    quantiles: int = 0  # as in `Curves`; 0 for straight lines
    weight: float = 1.0  # multiplies the numbers and categories beside a text


@dataclass(frozen=True, repr=False)
class Encoder:
    """Features: numbers, indicators of blanks, curves, categories, n-grams, vectors, embeddings.

    Vocabularies leave the compression bound standing. A row's features are those that it would
    have with a column for every possible category and n-gram, less the columns that are 0 in all
    training rows, and a learner gives such columns no weight. Means and knots do not.
    """

    features: Features
    numbers: Numbers
    curves: Curves
    categories: Vocabularies  # "" is the category of the blanks
    ngrams: Vocabularies
    weight: float  # as in `Recipe`
    embedding: Embedding | None = None  # of each text

    @classmethod
    def of(
        cls,
        cells: Cells,
        schema: Schema,
        recipe: Recipe,
        rows: Rows = None,
        embedding: Embedding | None = None,
    ) -> Self:
        """The encoder of these rows, or of all."""
        chosen = np.zeros(len(cells), bool)
        chosen[slice(None) if rows is None else np.asarray(rows)] = True
        encoder = cls(
            schema.features,
            Numbers.fit(cells.numbers, chosen, recipe.scale),
            Curves.fit(cells.numbers, chosen, recipe.quantiles, skip=cells.plan.dates),
            tuple(_occurring(own, chosen) if recipe.weight else () for own in cells.categories),
            tuple(column.vocabulary(chosen) for column in cells.ngrams),
            recipe.weight,
            embedding,
        )
        if not encoder.n_features:
            raise ValueError("The training rows have no features: all their texts are empty.")
        return encoder

    def transform(self, X: object, warn: Callable[[str], object] | None = None) -> Matrix:
        """The features of a DataFrame, a dict of columns, or a list of rows, dicts or texts."""
        cells = Cells.of(X, self.plan)
        for doubt in self._doubts(cells) if self.weight else ():
            (warn or warnings.warn)(doubt)
        return self.encode(cells)

    def encode(self, cells: Cells) -> Matrix:
        """An array if there are only vectors and numbers without curves, and else a CSR matrix."""
        plan = self.plan
        if not (plan.categories or plan.texts or self.curves.columns):
            numbers = self.numbers.transform(cells.numbers, plan.numbers)
            return np.hstack([numbers, *cells.vectors]) if plan.vectors else numbers
        parts = [self._numbers_and_categories(cells)] if plan.numbers or plan.categories else []
        parts += [own.rows(at) for own, at in zip(cells.ngrams, self._ngram_columns, strict=True)]
        parts += map(sparse.csr_matrix, cells.vectors)
        if self.embedding:
            parts += (sparse.csr_matrix(self.embedding.of(column)) for column in cells.texts)
        return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")

    def _doubts(self, cells: Cells) -> Iterator[str]:
        plan = self.plan
        if plan.numbers and (far := self.numbers.far_out(cells.numbers, plan.numbers, plan.dates)):
            yield far
        columns = zip(plan.categories, self._category_columns, cells.categories, strict=True)
        for name, known, own in columns:
            if name in plan.names and (doubt := known.doubt(name, own)):  # not parts of dates
                yield doubt

    def _numbers_and_categories(self, cells: Cells) -> sparse.csr_matrix:
        """A row has a slot for each number and category, and two for a curve. Zeros drop out."""
        m, first_hat = len(cells), len(self.numbers.lows) + len(self.numbers.flagged)
        shape = m, len(self.owners) + sum(map(len, self.categories))
        if not self.weight:
            return sparse.csr_matrix(shape)
        numbers = self.numbers.transform(cells.numbers, self.plan.numbers)
        pairs = zip(self._category_columns, cells.categories, strict=True)
        categories = [known.features(own) for known, own in pairs]
        curved = list(self.curves.columns)
        last_hat = first_hat + 2 * len(self.curves.columns)
        width = last_hat + len(categories)
        values, indices = np.empty(m * width), np.empty(m * width, np.int32)
        starts, step = np.zeros(m + 1, np.int64), max(1, _SLOTS_AT_ONCE // width)
        for first in range(0, m, step):  # some rows at a time, to need little more than the result
            rows = slice(first, first + step)
            slots = np.empty((min(step, m - first), width))
            places = np.empty(slots.shape, np.int32)
            places[:, :first_hat], slots[:, :first_hat] = np.arange(first_hat), numbers[rows]
            if self.curves.columns:
                hats, slots[:, first_hat:last_hat] = self.curves.hats(cells.numbers[rows])
                places[:, first_hat:last_hat] = first_hat + hats
                level = self.numbers.scaled(self.curves.within(cells.numbers[rows]), curved)
                slots[:, curved] = np.where(np.isnan(level), 0, level)
            for slot, found in enumerate(categories, last_hat):
                places[:, slot] = found[rows]
            slots[:, last_hat:] = places[:, last_hat:] >= 0
            filled = slots != 0
            starts[1:][rows] = ends = starts[first] + filled.sum(axis=1).cumsum()
            entries = slice(starts[first], ends[-1])
            values[entries], indices[entries] = self.weight * slots[filled], places[filled]
        return sparse.csr_matrix((values[: starts[-1]], indices[: starts[-1]], starts), shape=shape)

    def effect(self, column: int, weights: np.ndarray, at: float) -> tuple[np.ndarray, np.ndarray]:
        """The corners of what a column of numbers adds to a score, over its range and to `at`."""
        numbers, curves = self.numbers, self.curves
        knots = dict(zip(curves.columns, curves.knots, strict=True)).get(column, ())
        values = np.unique([numbers.lows[column], numbers.highs[column], at, *knots])
        level = values.clip(knots[0], knots[-1]) if knots else values
        scores = weights[column] * numbers.scaled(level, column)
        if knots:
            hats = weights[len(self.owners) - len(curves.owners) : len(self.owners)]
            scores += np.interp(values, knots, hats[curves.owners == column])
        return values, self.weight * scores

    def keeping(self, used: np.ndarray) -> Self:
        """Without the n-grams that this mask of the features leaves out. No other value changes."""
        ends = self._first_ngram + np.cumsum([0, *map(len, self.ngrams)])
        masks = np.split(used, ends)[1:-1]
        return replace(self, ngrams=tuple(map(tuple, map(compress, self.ngrams, masks))))

    def shared_with(self, other: "Encoder") -> np.ndarray:
        """A mask of the features, which leaves out the n-grams that the other lacks."""
        pairs = zip(self.ngrams, map(set, other.ngrams), strict=True)
        found = [name in theirs for ours, theirs in pairs for name in ours]
        shared = np.ones(self.n_features, bool)
        shared[self._first_ngram :][: len(found)] = found
        return shared

    def remembering(self, remembers: bool = True) -> Self:
        """As in `Embedding`."""
        return (
            replace(self, embedding=self.embedding.remembering(remembers))
            if self.embedding
            else self
        )

    @property
    def _first_ngram(self) -> int:
        return len(self.owners) + sum(map(len, self.categories))

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.numbers.means is not None, self.curves.quantiles, self.weight)

    @cached_property
    def owners(self) -> np.ndarray:
        """For each of the first features, which come from numbers, its place among those."""
        own = [*range(len(self.numbers.lows)), *self.numbers.flagged]
        return np.append(np.array(own, int), self.curves.owners)

    @cached_property
    def plan(self) -> ColumnPlan:
        return ColumnPlan(self.features)

    @cached_property
    def _category_columns(self) -> list[Categories]:
        found, start = [], len(self.owners)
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
        return self.plan.names

    @property
    def n_features(self) -> int:
        return self.n_exact + sum(size for _, size in self.embedded)

    @property
    def n_exact(self) -> int:
        """The first features, which are the same on every machine: all but the embeddings."""
        named = self._first_ngram + sum(map(len, self.ngrams))
        return named + sum(length for _, length in self.plan.vectors)

    @property
    def embedded(self) -> list[tuple[str, int]]:
        """The name and the size of each text's embedding."""
        if self.embedding is None:
            return []
        return [(f"{column}:(embedding)", self.embedding.size) for column in self.plan.texts]

    @property
    def feature_names(self) -> list[str]:
        plan = self.plan
        names = [*plan.numbers, *(f"{plan.numbers[c]}=(missing)" for c in self.numbers.flagged)]
        for at, knots in zip(self.curves.columns, self.curves.knots, strict=True):
            names += [f"{plan.numbers[at]}@{knot:.15g}" for knot in knots]
        for column, categories in zip(plan.categories, self.categories, strict=True):
            names += [f"{column}={category or '(missing)'}" for category in categories]
        for column, ngrams in zip(plan.texts, self.ngrams, strict=True):
            names += [f"{column}:{ngram}" for ngram in ngrams]
        return names + [
            f"{column}[{at}]" for column, n in plan.vectors + self.embedded for at in range(n)
        ]

    @property
    def fitted(self) -> str | None:
        """What depends on all training rows, and so voids the compression bound."""
        if not self.numbers.means:
            return None
        return f"the scaling of {counted(len(self.numbers.means), 'column')} of numbers"

    def describe(self) -> list[str]:
        """What becomes of the columns, as sentences."""
        plan, sentences = self.plan, []

        def say(names: list[str], what: str, fate: str) -> None:
            if names:
                shown = listed([quoted(name) for name in names])
                sentences.append(f"{counted(len(names), 'column')} {what} ({shown}): {fate}.")

        others = [
            name
            for name, held in zip(plan.names, plan.holds, strict=True)
            if held != TEXT and not vector_length(held)
        ]
        if self.weight:
            self._describe_numbers_and_categories(say)
        if self.weight != 1:
            fate = f"at {self.weight:g} of the text's weight" if self.weight else "not used"
            say(others, "beside the text", fate)
        n = sum(map(len, self.ngrams))
        fate = f"{n:,} words, pairs of words and runs of characters"
        if self.embedding:
            fate += (
                f", and an embedding in {self.embedding.size:,} numbers by {self.embedding.name!r}"
            )
        say(plan.texts, "of text", fate)
        n = sum(length for _, length in plan.vectors)
        say([name for name, _ in plan.vectors], "of vectors", f"{counted(n, 'number')}, not scaled")
        return sentences

    def _describe_numbers_and_categories(self, say: Callable[[list[str], str, str], None]) -> None:
        plan, scaled = self.plan, self.recipe.scale
        numbers = [name for column, name in enumerate(plan.numbers) if column not in plan.dates]
        fate, n = "standardised" if scaled else "not scaled", len(self.curves.columns)
        if n:
            fate += ", with a curve for " + ("each" if n == len(numbers) else f"{n:,} of them")
        say(numbers, "of numbers", fate)
        dates = [plan.numbers[column] for column in plan.dates]
        say(dates, "of dates", "a number, with the month, weekday and hour as categories")
        kinds = list(zip(plan.names, plan.holds, strict=True))
        weekly = [name for name, held in kinds if held.startswith(WEEKLY)]
        say(weekly, "of dates in order", "the weekday and hour as categories")
        flagged = [plan.numbers[column] for column in self.numbers.flagged]
        say(flagged, "with missing values", f"{'the mean' if scaled else '0'}, and an indicator")
        named = [name for name, held in kinds if held == CATEGORY]
        sizes = zip(plan.categories, map(len, self.categories), strict=True)
        n = sum(size for name, size in sizes if name in named)
        say(named, "of categories", f"a feature for each of {counted(n, 'value')}")

    def to_json(self) -> dict[str, object]:
        """Plain data that `from_json` turns back into this encoder."""
        return {
            "numbers": self.numbers.to_json(),
            "curves": self.curves.to_json(),
            "weight": self.weight,
            "categories": list(map(list, self.categories)),
            "recipe": NGRAMS,
            "ngrams": list(map(list, self.ngrams)),
            "embedding": self.embedding and self.embedding.to_json(),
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
        curves, weight = Curves(), stored.get("weight", 1.0)  # formats 1 and 2 have neither
        if "curves" in stored:
            curves = Curves.from_json(stored["curves"], len(plan.numbers))
        require(schema.needs_encoder or not curves.columns, "curves")
        require(type(weight) is float and 0 <= weight <= 1, "weight")
        require(weight == 1 or plan.has_columns_beside_text, "weight")
        embedding = None
        if stored.get("embedding") is not None:
            require(bool(plan.texts), "embedding")
            embedding = Embedding.from_json(stored["embedding"])
        return cls(schema.features, numbers, curves, categories, ngrams, weight, embedding)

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
