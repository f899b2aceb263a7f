"""Rounding and pruning weights, with a look at the training rows alone."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress

import numpy as np

from linmc._base.frontend import option
from linmc._base.labelled import Labelled
from linmc._learners import Options, Weights
from linmc._model import Record, file_of, predictor_of
from linmc._schema.features import Attributes, Indices, Positions, Tokens
from linmc._schema.schema import Schema

FEWEST_BITS, USUAL_BITS = 3, 8  # significant ones: where room is short, and otherwise
_NOISE = {FEWEST_BITS: 0.15, USUAL_BITS: 0.01}  # that each may add, beside the spread of the scores
_GLANCE = 1000  # rows
_GROWTH = 1.5  # the most names that a reserved row is expected to add, beside a training row
_STEP = 0.97  # between the numbers of weights that are tried


@dataclass(frozen=True, eq=False)
class Shrinker:
    """Weights, with the sample that they were fitted to."""

    weights: Weights
    sample: Labelled
    options: Options

    def rounded(self, fewest: int) -> Weights:
        """To the fewest bits that leave the scores alone. Terms that cancel need more."""
        rows = self.sample.rows[:: max(1, self.sample.rows.shape[0] // _GLANCE)]
        shape = self.sample.n_features, len(self.sample.classes)
        exact = predictor_of(self.options, *shape, self.weights).scores(rows)
        for bits in range(fewest, 25, 5):
            fractions, exponents = np.frexp(self.weights.values)
            with np.errstate(over="ignore"):
                values = np.ldexp(np.round(fractions * 2**bits), exponents - bits).astype("f4")
            if not np.isfinite(values).all():
                break
            weights = replace(self.weights, values=values.astype(float))
            noise = predictor_of(self.options, *shape, weights).scores(rows) - exact
            if np.mean(noise**2) <= _NOISE[fewest] ** 2 * exact.var(axis=0).mean():
                return weights
        return self.weights

    def strongest(self, n: int) -> np.ndarray:
        """The places of the n weights that add the most to the scores, rising."""
        return np.sort(self._ranked[:n])

    def pruned(self, weights: Weights, n: int) -> Weights:
        places = self.strongest(n)
        return Weights(weights.size, weights.at(places), places)

    @cached_property
    def _ranked(self) -> np.ndarray:
        places, values = entries(self.weights)
        rows, options = self.sample.rows, self.options
        squares = (
            np.square(rows, dtype=float) if isinstance(rows, np.ndarray) else rows.power(2, float)
        )
        sizes = np.sqrt(np.append(np.asarray(squares.sum(axis=0)), rows.shape[0]))
        width = rows.shape[1] + options.fit_intercept
        # A transition, like the intercept, is there in every row.
        columns = np.where(places < width * len(self.sample.classes), places % width, -1)
        return places[np.argsort(-abs(values) * sizes[columns], kind="stable")]


def shrink(record: Record, sample: Labelled, spare: int, n_reserved: int) -> Record:
    """The record that ships. `spare` is the most bytes that certifying can add to its file."""
    if not record.is_rounded:
        return record
    options, exact, k = record.options, record.solution.weights, len(record.classes)
    shrinker = Shrinker(exact, sample, options)
    whole = _with(record, shrinker.rounded(USUAL_BITS))
    if (limit := options.max_size) is None:
        return whole

    coarse, most = shrinker.rounded(FEWEST_BITS), int(np.count_nonzero(exact.values))
    last = max(math.floor(math.log(k / max(most, 1), _STEP)), 0) + 1  # a weight for a class

    def at(step: int) -> Record:
        if not step:
            return whole
        n = round(most * _STEP ** (step - 1))
        return _without_idle_ngrams(record, shrinker.pruned(coarse, n))

    # The file lists the reserve's labels and features too. They must not sway the choice of a
    # step, so they get room by their number of rows alone.
    own_size = cache(lambda step: len(file_of(_without_the_reserve(at(step), sample))))
    room = spare + math.ceil(_GROWTH * n_reserved / len(sample) * own_size(last))
    if own_size(last) + room > limit:
        raise ValueError(
            f"The model cannot be shrunk to {limit:,} bytes: with hardly any weights, "
            f"its labels, columns and certificate may still take {own_size(last) + room:,}. "
            f"Give a larger {option('max_size')}."
        )
    chosen = at(bisect_left(range(last + 1), True, key=lambda n: own_size(n) + room <= limit))
    if len(file_of(chosen)) + spare > limit:
        raise ValueError(
            f"The model cannot be shrunk to {limit:,} bytes, since a few rows have very many "
            f"features or labels of their own. Remove those, or leave out {option('max_size')}."
        )
    return chosen


def shrunk_like(model: Record, weights: Weights, sample: Labelled) -> Weights:
    """Other weights for the same features, with no more of them left than the model has."""
    if model.options.max_size is None:
        return weights
    n = np.count_nonzero(model.solution.weights.values)
    return Shrinker(weights, sample, model.options).pruned(weights, int(n))


def entries(weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    """The places and the values of those that are not zero."""
    filled = np.flatnonzero(weights.values)
    places = filled.astype(np.int32) if weights.places is None else weights.places[filled]
    return places, weights.values[filled]


def moved(
    weights: Weights, options: Options, k: int, columns: np.ndarray, n_features: int
) -> Weights:
    """The weights of k classes, where feature j has become number `columns[j]` of `n_features`."""
    places, values = entries(weights)
    before, after = len(columns) + options.fit_intercept, n_features + options.fit_intercept
    label, column = np.divmod(places, before)
    places = np.where(  # transitions come last
        label < k,
        label * after + np.append(columns, n_features)[column],
        places + k * (after - before),
    )
    return Weights(options.n_weights(n_features, k), values, places.astype(np.int32))


def _without_the_reserve(record: Record, sample: Labelled) -> Record:
    """As it would be if the file held the training rows alone. It serves only to be measured."""
    features, labels = record.schema.features, record.classes.tolist()
    if isinstance(features, Indices | Tokens | Attributes):
        seen = np.asarray((sample.rows != 0).sum(axis=0)).ravel() > 0
        seen[0] |= not seen.any()
        names = tuple(compress(features.feature_names, seen))
        features = (
            Indices.of(np.array(names, np.uint64))
            if isinstance(features, Indices)
            else replace(features, vocabulary=names)
        )
        weights, columns = record.solution.weights, seen.cumsum() - 1
        record = _with(record, moved(weights, record.options, len(labels), columns, len(names)))
        if record.encoder:
            numbers = record.encoder.numbers.only(seen)
            encoder = replace(record.encoder, features=Positions(len(names)), numbers=numbers)
            record = replace(record, encoder=encoder)
    schema = Schema(tuple(dict.fromkeys(map(str, labels))), features)
    return replace(record, schema=schema, classes=np.array(labels))


def _without_idle_ngrams(record: Record, weights: Weights) -> Record:
    if not (record.encoder and record.encoder.ngrams):
        return _with(record, weights)
    n = record.n_features
    used = (
        np.bincount(entries(weights)[0] % (n + record.options.fit_intercept), minlength=n)[:n] > 0
    )
    used[0] |= not used.any()  # a model has a feature
    encoder = record.encoder.keeping(used)
    columns = record.encoder.shared_with(encoder).cumsum() - 1
    weights = moved(weights, record.options, len(record.classes), columns, encoder.n_features)
    return _with(replace(record, encoder=encoder), weights)


def _with(record: Record, weights: Weights) -> Record:
    return replace(record, solution=replace(record.solution, weights=weights))
