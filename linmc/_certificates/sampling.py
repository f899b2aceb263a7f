"""Whether a sample's examples can be taken as independent draws, and which of them count.

Rows with equal features may agree by chance, or may come from a join or from oversampling. The
data cannot say which, so a statement must hold both with the copies and without them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np

from linmc._base.arrays import Matrix
from linmc._base.messages import quoted
from linmc._base.sequences import Sequences
from linmc._certificates.certificate import Cause, NoBound
from linmc._certificates.hashing import mixed
from linmc._schema.frames import is_pandas
from linmc._schema.groups import Groups

if TYPE_CHECKING:
    import pandas as pd

Raw: TypeAlias = "Matrix | pd.DataFrame | Sequences | None"  # None: they have no columns

_MOST_VALUES = 100  # in a column of a coarse table
_FEWEST_ORDERED = 100  # rows
_EARLIEST = 1e8  # of a time in seconds since 1970


@dataclass(frozen=True, eq=False)
class Sampling:
    groups: Groups
    fingerprints: np.ndarray
    coarse: bool = False  # so few rows are possible that copies are inevitable
    copies: bool = False  # whether there are any that could flatter a bound
    fault: NoBound | None = None  # why no bound can hold

    @classmethod
    def of(
        cls,
        X: Raw,
        fingerprints: np.ndarray,
        labels: np.ndarray | None,
        classes: Sequence[object],
        groups: Groups,
        *,
        independent: bool,
    ) -> Self:
        """From the examples as they were given. Sequences have no `labels`."""
        repeats = len(np.unique(fingerprints)) < len(fingerprints)
        coarse = repeats and _is_coarse(X)
        if independent:
            return cls(groups, fingerprints, coarse)
        copies, fault = repeats and not coarse, None
        if groups.unknown:
            fault = NoBound.because(Cause.UNKNOWN_GROUPS, *groups.candidates)
        elif labels is not None:
            if copies and (copied := _oversampled(fingerprints, labels, groups)):
                fault = NoBound.because(Cause.OVERSAMPLED, *(str(classes[c]) for c in copied))
            elif _is_ordered(labels) and (column := _rising_column(X)):
                fault = NoBound.because(Cause.ORDERED, column)
        return cls(groups, fingerprints, coarse, copies, fault)

    @property
    def n_distinct(self) -> int:
        return len(np.unique(self.fingerprints) if self.copies else self.fingerprints)

    def sets(self, held_out: np.ndarray, training: np.ndarray) -> list[np.ndarray]:
        """Masks of the held-out rows that count: all; and once each, those that training lacks."""
        everything = np.ones(len(held_out), bool)
        if not self.copies:
            return [everything]
        own, fresh = self.fingerprints[held_out], ~everything
        fresh[np.unique(own, return_index=True)[1]] = True
        fresh &= ~np.isin(own, self.fingerprints[training])
        return [everything] if fresh.all() else [everything, fresh]


def one_of_each(rows: np.ndarray, groups: Groups, random: np.random.RandomState) -> np.ndarray:
    """One of these rows from each group, at random. Those are independent draws."""
    if groups.codes is None:
        return rows
    shuffled = random.permutation(rows)
    return np.sort(shuffled[np.unique(groups.codes[shuffled], return_index=True)[1]])


def _oversampled(fingerprints: np.ndarray, labels: np.ndarray, groups: Groups) -> list[int]:
    """The classes whose rows mostly have copies, if they hold a tenth to nine tenths of all.

    The rows without a copy then lack the very classes that leak.
    """
    if groups.codes is not None:  # copies within a group stay on one side of a split
        once = np.unique(fingerprints + mixed(groups.codes), return_index=True)[1]
        fingerprints, labels = fingerprints[once], labels[once]
    _, which, counts = np.unique(fingerprints, return_inverse=True, return_counts=True)
    sizes = np.bincount(labels)
    copied = 2 * np.bincount(labels, counts[which] > 1) > sizes
    return np.flatnonzero(copied).tolist() if 0.1 <= sizes @ copied / len(labels) <= 0.9 else []


def _is_ordered(labels: np.ndarray) -> bool:
    """Whether neighbours share their label far more often than in a shuffled sample."""
    m = len(labels)
    chance = float(np.square(np.bincount(labels) / m).sum())
    excess = np.count_nonzero(labels[1:] == labels[:-1]) - m * chance
    return m >= _FEWEST_ORDERED and float(excess) > 4 * math.sqrt(m * chance * (1 - chance))


def _rising_column(X: Raw) -> str | None:
    """Whole numbers or times that mostly rise and never fall, or dates; or the reverse."""
    for name, values in _columns(X, monotone=True):
        dates = values.dtype.kind == "M"
        if (dates or values.dtype.kind in "iuf") and _is_monotone(values):
            n_steps = np.count_nonzero(values[1:] != values[:-1])
            counting = dates or not (values % 1).any() or values.min() > _EARLIEST
            if counting and n_steps > (1 if dates else len(values) / 2):
                return f"column {name}"
    return None


def _is_monotone(values: np.ndarray) -> np.ndarray:
    later, earlier = values[1:], values[:-1]
    one_way = (later >= earlier).all(axis=0) | (later <= earlier).all(axis=0)
    return np.asarray(one_way & (values[0] != values[-1]))


def _is_coarse(X: Raw) -> bool:
    """Whether each column has few values, and there are as many rows as combinations of them."""
    if X is None or isinstance(X, Sequences):
        return False
    combinations = 1
    for _, values in _columns(X):
        n_values = len(set(map(str, values)) if values.dtype == object else np.unique(values))
        combinations *= n_values
        if n_values > _MOST_VALUES or combinations > len(values):
            return False
    return True


def _columns(X: Raw, monotone: bool = False) -> Iterator[tuple[str, np.ndarray]]:
    """The columns that are not all zero, by name. `monotone` skips those that plainly are not."""
    if X is None or isinstance(X, Sequences):
        return
    if is_pandas(X):
        yield from ((quoted(str(name)), _values(cells)) for name, cells in X.items())
        return
    seen = X[:_FEWEST_ORDERED] if monotone else X
    filled = np.ones(X.shape[1]) if isinstance(seen, np.ndarray) else np.bincount(seen.indices)
    wanted = np.flatnonzero(filled)
    if monotone:
        wanted = wanted[_is_monotone(_dense(seen[:, wanted]))]
        if len(wanted) and not isinstance(X, np.ndarray):  # one that counts is mostly filled
            wanted = wanted[np.bincount(X.indices)[wanted] >= X.shape[0] // 2]
    yield from ((f"{c} (from 0)", _dense(X[:, [c]]).ravel()) for c in wanted.tolist())


def _values(cells: "pd.Series") -> np.ndarray:
    return cells.to_numpy("datetime64[ns]") if cells.dtype.kind == "M" else cells.to_numpy()


def _dense(X: Matrix) -> np.ndarray:
    return X if isinstance(X, np.ndarray) else X.toarray()
