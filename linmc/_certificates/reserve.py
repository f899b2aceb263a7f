"""Examples set aside before anything is fitted, and the fits that are kept from them.

With no rounds they are a test set. With rounds, this is Pick-to-Learn (Paccagnan, Campi and
Garatti, NeurIPS 2023) in batches. docs/certificate.md has the arguments.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from linmc._base.arguments import fraction, integer
from linmc._base.frontend import option
from linmc._certificates.certificate import Stored
from linmc._certificates.guarantee import Promise, Scored
from linmc._certificates.sampling import Sampling, one_of_each
from linmc._schema.groups import Groups

USUAL_SHARE, MOST_RESERVED = 0.2, 10_000  # by default
_VALIDATION = 0.2
# RandomState's streams are frozen, so a stored seed keeps its meaning. These keys keep the draws
# apart from each other, and from scikit-learn's, on whose test rows a user may have tuned.
_RESERVE_KEY, _VALIDATION_KEY = 0x6C696E, 0x6D63


class Fitted(Protocol):
    """A model, with the whole sample. Rows are numbered in that sample."""

    @property
    def classes(self) -> list[object]: ...

    @property
    def sampling(self) -> Sampling: ...

    def wrong(self, rows: np.ndarray) -> np.ndarray:
        """For each example, the share of its labels that are wrong."""

    def scored(self, rows: np.ndarray) -> Iterator[Scored]:
        """The scores of these rows, in batches."""

    def refitted(self, rows: np.ndarray) -> "Fitted":
        """A like model, from some of its training rows."""


F = TypeVar("F", bound=Fitted)


class Split(NamedTuple):
    training: np.ndarray
    held_out: np.ndarray
    counted: np.ndarray  # one of those from each group


class ReservePlan(Stored, frozen=True):
    """How to use a reserve. A share of 1 is for a model that is fitted already."""

    share: float
    rounds: int = 0
    promise: Promise | None = None
    seed: int = 0
    plain_seed: bool = False  # the seed has no key, as in formats 1 and 2

    def __post_init__(self) -> None:
        if self.share != 1:
            fraction(option("reserve"), self.share)
        integer(option("rounds"), self.rounds, 0, 10**6)
        integer("the seed", self.seed, 0, 2**32 - 1)
        if self.rounds and self.promise:
            raise ValueError(
                f"{option(self.promise.kind)} and {option('rounds')} exclude each other: a "
                "guarantee needs a reserve that is not trained on."
            )

    def split(self, n_examples: int, groups: Groups) -> Split:
        """The reserve: whole groups, drawn without a look at the examples."""
        n = n_examples if groups.codes is None else int(groups.codes.max()) + 1
        size = round(self.share * n)
        if size < 1 or (n - size < 2 and self.share < 1):
            what = "examples" if groups.codes is None else "groups"
            raise ValueError(
                f"Too few {what} for a reserve of {self.share:g}: of n_samples = {n:,} it sets "
                f"aside {size:,} and leaves {n - size:,} to train on."
            )
        seed = self.seed if self.plain_seed else [self.seed, _RESERVE_KEY]
        return _split(np.arange(n_examples), groups, self.share, np.random.RandomState(seed))

    def validation(self, rows: np.ndarray, groups: Groups) -> Split:
        """A fifth of these rows, likewise."""
        random = np.random.RandomState([self.seed, _VALIDATION_KEY])
        return _split(rows, groups, _VALIDATION, random)


@dataclass(frozen=True, eq=False)
class Reserve:
    """The rows that a plan set aside, and what its rounds did with them."""

    plan: ReservePlan
    n_examples: int  # of the whole sample
    rows: np.ndarray
    picked_in: np.ndarray  # for each of those, the first fit to get it wrong, from 1; else 0
    n_fits: int

    @property
    def picked(self) -> np.ndarray:
        """The rows that Pick-to-Learn pays for."""
        return self.rows[self.picked_in > 0] if self.plan.rounds else self.rows[:0]

    @property
    def training_rows(self) -> np.ndarray:
        """Those of the last fit."""
        left_out = (self.picked_in == 0) | (self.picked_in >= self.n_fits)
        return np.delete(np.arange(self.n_examples), self.rows[left_out])


def fit_around(
    plan: ReservePlan, n_examples: int, groups: Groups, fit: Callable[[np.ndarray], F]
) -> tuple[F, Reserve]:
    """The last fit, and its reserve. `fit` must depend on the rows that it is given alone."""
    _, rows, counted = plan.split(n_examples, groups)
    picked_in, places = np.zeros(len(rows), np.int64), rows.searchsorted(counted)
    for n_fits in range(1, plan.rounds + 2):
        reserve = Reserve(plan, n_examples, rows, picked_in, n_fits)
        fitted = fit(reserve.training_rows)
        if not plan.rounds:
            break
        new = places[(fitted.wrong(counted) > 0) & (picked_in[places] == 0)]
        picked_in[new] = n_fits
        if not len(new):
            break
    return fitted, reserve


def _split(rows: np.ndarray, groups: Groups, share: float, random: np.random.RandomState) -> Split:
    codes = np.arange(len(rows))
    if groups.codes is not None:
        codes = np.unique(groups.codes[rows], return_inverse=True)[1]
    chosen = np.zeros(codes.max() + 1, bool)
    chosen[random.permutation(len(chosen))[: max(1, round(share * len(chosen)))]] = True
    held_out = rows[chosen[codes]]
    return Split(rows[~chosen[codes]], held_out, one_of_each(held_out, groups, random))
