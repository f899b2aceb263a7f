"""The choice of the features and of C, one after another, on held-out training rows.

The search starts from settings that are usually good, and leaves them only for a gain that a
paired test can tell from noise.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from linmc._base.arrays import Matrix
from linmc._base.labelled import Labelled
from linmc._base.sequences import Sequences
from linmc._certificates import Sampling, fingerprints
from linmc._features import Encoder, Recipe
from linmc._learners import LATTICE, Options
from linmc._peers import Peers
from linmc._schema.groups import Groups
from linmc._solvers import Job, State
from linmc._training.encoding import Encoded, encode, hashable, plain_recipe
from linmc._training.reading import TrainingSet, columns_in_full
from linmc._training.validation import Comparison, Folds, Trial, Validation

_WEIGHTS = 0.1, 0.3, 1.0  # of the other columns beside a text, if they have any
_QUANTILES = 6, 16
_MOST_CURVES = 100  # more columns than these are pixels or the like, where curves cost too much
_CLEAR = 1.645  # standard errors: chance gives such a lead one time in twenty
_PROMISING = 0.6  # standard errors for each step, at which a few more steps may make it clear
_LONGEST_PLATEAU = 12  # steps of the lattice: six powers of ten
_LARGE = 10  # the factor by which a column must exceed others to drown them
_ROWS_FOR_SCALE = 1000


class Choice(NamedTuple):
    recipe: Recipe
    C: float
    errors: dict[float, float]  # with that recipe, the held-out error of each C that was tried
    start: State | None = None  # for the fit on all examples


def choose(
    data: TrainingSet,
    encoded: Encoded,
    options: Options,
    job: Job,
    peers: Peers,
    journal: list[Comparison],
) -> Choice:
    """From the training rows alone, which are `encoded` as they are when no features are chosen."""
    plain, sample, rows = plain_recipe(options), encoded.sample, encoded.rows
    if options.plain and len(options.C) == 1:
        return Choice(plain, options.C[0], {})
    rows = np.arange(len(sample)) if rows is None else rows
    groups = None if data.groups.codes is None else data.groups.codes[rows]
    folds = Folds.of(sample, groups, _copies(data, encoded), peers)
    if folds.rows is not None:
        sample, rows = sample.take(folds.rows), rows[folds.rows]

    def sample_by(recipe: Recipe) -> Labelled:
        if recipe == plain:
            return sample
        return replace(sample, X=encode(data, options, rows, recipe).sample.X)

    validation = Validation(sample_by, folds, options, job, peers, journal)
    search = _Search(validation, options, plain)
    if folds.n and not options.plain and encoded.encoder:
        search.choose_features(encoded.encoder)
    if folds.n and options.automatic:
        search.choose_C()
    elif len(options.C) > 1 and not options.automatic:
        if not folds.n:
            raise ValueError("Choosing C needs at least two groups of rows.")
        search.choose_among(options.C)
    best, tried = search.best, validation.errors
    errors = sorted((trial.C, tried[trial]) for trial in tried if trial.recipe == best.recipe)
    return Choice(*best, dict(errors), validation.state(best))


class _Search:
    def __init__(self, validation: Validation, options: Options, recipe: Recipe) -> None:
        self._validation, self._options = validation, options
        self.best = self._trial(recipe)

    def choose_features(self, encoder: Encoder) -> None:
        """`encoder` is that of the first recipe."""
        if encoder.plan.has_columns_beside_text:
            self._choose_weight()
        recipe, n_numbers = self.best.recipe, len(encoder.plan.numbers)
        if n_numbers and recipe.weight and self._options.scale is None and _share_a_unit(encoder):
            self._challenge(self._trial(recipe._replace(scale=False)))
        if 0 < n_numbers <= _MOST_CURVES:
            # Columns that are of no use as straight lines get another chance as curves.
            recipe = self.best.recipe._replace(weight=recipe.weight or _WEIGHTS[1])
            self._walk(self._trial(recipe._replace(quantiles=n)) for n in _QUANTILES)

    def choose_C(self) -> None:
        self._climb()
        # A column of large numbers sets the start, however useless it is. It drowns the other
        # columns and the intercept for so many steps that no climb gets across. C = 1 is then as
        # good a start, so any gain will do.
        rows, peers = self._glance(self.best.recipe), self._validation.peers
        large = any(peers.gather(bool((abs(rows) > _LARGE).mean(axis=0).max() > 0.5)))
        if large and self.best.C < 1 and self._challenge(self.best._replace(C=1.0), 0) > _CLEAR:
            self._climb()

    def choose_among(self, values: tuple[float, ...]) -> None:
        """The user's list has no start to favour: the least error wins, and then the least C."""
        self.best, *others = (self.best._replace(C=C) for C in values)
        for trial in others:
            found = self._validation.compare(self.best, trial)
            self.best = trial if found.new < found.old else self.best

    def _choose_weight(self) -> None:
        """A text's features have length 1 in all, so that each other column may drown them."""
        recipe = self.best.recipe
        alone = self._trial(recipe._replace(weight=0.0))
        if self._beats_guessing(alone):
            self.best = alone
            self._walk((self._trial(recipe._replace(weight=w)) for w in _WEIGHTS), patience=2)

    def _climb(self) -> None:
        """Up the lattice, or if that shows no promise, down."""
        start = self.best
        at = LATTICE.index(start.C)
        above = [start._replace(C=C) for C in LATTICE[at + 1 :]]
        # While C is too small to learn anything the errors are level, and may yet fall.
        patience = 1 if self._beats_guessing(start) else _LONGEST_PLATEAU
        if not self._walk(above, patience):
            self._walk(start._replace(C=C) for C in reversed(LATTICE[:at]))

    def _walk(self, trials: Iterable[Trial], patience: int = 1) -> bool:
        """Try these in turn while they show promise, and say whether any did.

        The first `patience` steps show enough if they are no worse. Once the start is clearly
        beaten, a smaller gain is enough to go further.
        """
        promising, steps, needed = False, 0, _CLEAR
        for trial in trials:
            lead, steps = self._challenge(trial, needed), steps + 1
            if lead > needed:
                promising, steps, patience, needed = True, 0, 1, _PROMISING
            elif lead >= _PROMISING * steps:
                promising = True
            elif steps >= patience or lead < -_PROMISING:
                break
        return promising

    def _challenge(self, trial: Trial, needed: float = _CLEAR) -> float:
        """Its lead over the best so far, whose place it takes if that is more than is needed."""
        if (lead := self._validation.compare(self.best, trial).lead) > needed:
            self.best = trial
        return lead

    def _beats_guessing(self, trial: Trial) -> bool:
        return self._validation.compare(None, trial).lead > _CLEAR

    def _trial(self, recipe: Recipe) -> Trial:
        """With the C at which C‖x‖² is about 1, so that a row can move its scores by the margin."""
        rows, options = self._glance(recipe), self._options
        weight = self._validation.sample(recipe).weight
        with np.errstate(over="ignore"):
            own = np.square(rows.data if sparse.issparse(rows) else rows).sum() / rows.shape[0]
            own *= 1 if weight is None else weight.mean()
            square = float(np.mean(self._validation.peers.gather(float(own))))
        factor = 10 if options.learner == "logistic" else 1
        wanted = math.log(factor) - math.log(square) if 0 < square < math.inf else 0.0
        return Trial(recipe, min(options.C, key=lambda C: abs(math.log(C) - wanted)))

    def _glance(self, recipe: Recipe) -> Matrix:
        rows = self._validation.sample(recipe).rows
        return rows[:: max(1, rows.shape[0] // _ROWS_FOR_SCALE)].astype(float)


def _share_a_unit(encoder: Encoder) -> bool:
    """Whether the numbers are of like size, as pixels are. Scaling may then magnify mere noise."""
    sizes = np.sort(np.maximum(np.abs(encoder.numbers.lows), np.abs(encoder.numbers.highs)))
    return encoder.plan.all_numbers and bool(sizes[-1] / _LARGE <= sizes[(len(sizes) - 1) // 2])


def _copies(data: TrainingSet, encoded: Encoded) -> np.ndarray | None:
    """The fingerprints of the training rows, if some of them may be copies of others."""
    prints = fingerprints(hashable(encoded.sample, encoded.encoder).X)
    if data.independent or len(np.unique(prints)) == len(prints):
        return None
    X = columns_in_full(data.sample.X, data.schema)
    if encoded.rows is not None and not isinstance(X, Sequences | None):
        X = getattr(X, "iloc", X)[encoded.rows]
    return prints if Sampling.of(X, prints, None, (), Groups(), independent=False).copies else None
