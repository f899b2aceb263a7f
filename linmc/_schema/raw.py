"""A column as it was given, and its cells as words, numbers, dates or vectors.

Files and frames, in training and in serving, all come through here.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from linmc._base.limits import require_memory
from linmc._schema.coded import Coded
from linmc._schema.dates import date_format, to_dates
from linmc._schema.features import LOCAL, WEEKLY, vector_length
from linmc._schema.numbers import to_float
from linmc._schema.values import BLANKS, MISSING, plain_numbers, spell
from linmc._schema.vectors import items_of

if TYPE_CHECKING:
    import pandas as pd

Rows = slice | np.ndarray

HEAD = slice(30)  # the rows for a first look
_PADDED = re.compile("0+[1-9]")
_NUMERIC = int, float, np.floating, np.integer, np.bool_, type(None)


class BadCell(ValueError):
    """A cell that is not what its column holds."""

    def __init__(self, row: int, wanted: str) -> None:
        self.row, self.wanted = row, wanted


class RawColumn:
    """A subclass gives `spelt` and `taken`, and may know quicker ways to the rest."""

    def __init__(self, stated: str | None = None) -> None:
        self.stated = stated  # what it holds, if its file or its type says so
        self._plain: dict[str, np.ndarray | None] = {}

    @cached_property
    def spelt(self) -> Coded:
        """The cells as a file spells them, without the spaces around them."""
        raise NotImplementedError

    def taken(self, rows: Rows) -> "RawColumn":
        raise NotImplementedError

    def cell(self, row: int) -> str:
        return self.taken(slice(row, row + 1)).spelt.spellings[0]

    @cached_property
    def head(self) -> tuple[str, ...]:
        """The spellings of the first cells."""
        return self.taken(HEAD).spelt.spellings

    @property
    def is_empty(self) -> bool:
        return not (any(self.head) or any(self.spelt.spellings))

    def equals(self, cell: str) -> np.ndarray:
        return self.spelt.codes == (*self.spelt.spellings, cell).index(cell)

    def has_leading_zeros(self) -> bool:
        return any(map(_PADDED.match, self.spelt.spellings))

    def words(self) -> Coded:
        """As `spelt`, with "" for every blank."""
        return self.spelt.respelt(lambda c: "" if len(c) < 5 and c.lower() in BLANKS else c)

    def plain(self, decimal: str) -> np.ndarray | None:
        """As `numbers`, if all cells are blank or as plain as a program writes them."""
        if decimal not in self._plain:
            self._plain[decimal] = self._as_plain(decimal)
        return self._plain[decimal]

    def _as_plain(self, decimal: str) -> np.ndarray | None:
        cells = self.spelt.spellings
        if len(cells) > HEAD.stop and plain_numbers(cells[HEAD], decimal) is None:
            return None
        values = plain_numbers(cells, decimal)
        return None if values is None else values[self.spelt.codes]

    def numbers(self, decimal: str | None) -> np.ndarray:
        """NaN is a blank. With no known mark it is a point, and 1,234 is refused as doubtful."""
        if (values := self.plain(decimal or ".")) is not None:
            return values
        cells, found = self.spelt, []
        for code, cell in enumerate(cells.spellings):
            value = to_float(cell, decimal or ".")
            doubtful = decimal is None and "," in cell and to_float(cell, ",") is not None
            if doubtful and value is not None:
                raise BadCell(cells.first_row(code), "a number whose comma has only one meaning")
            if value is None and cell.lower() not in MISSING:
                raise BadCell(cells.first_row(code), "a number")
            found.append(value)
        return np.array(found, float)[cells.codes]

    def dates(self, kind: str) -> np.ndarray:
        """In seconds. NaT is a blank."""
        cells = self.spelt
        dates = to_dates(cells.spellings, kind)
        for code in np.flatnonzero(np.isnat(dates)).tolist():
            if cells.spellings[code].lower() not in MISSING:
                raise BadCell(cells.first_row(code), f"a date of the form {date_format(kind)}")
        return dates[cells.codes]

    def vectors(self, kind: str) -> np.ndarray:
        """A row for each cell, and one of zeros for a blank."""
        n, cells = vector_length(kind), self._objects()
        require_memory(8 * n * len(cells), f"A column of {len(cells):,} vectors")
        vectors = np.zeros((len(cells), n))
        for row, cell in enumerate(cells):
            items = items_of(cell)
            if items is None and spell(cell).lower() in MISSING:
                continue
            if items is not None and len(items) != n:
                raise BadCell(row, f"a list of {n:,} numbers, but of {len(items):,}")
            try:
                vectors[row] = np.nan if items is None else np.asarray(items, float)
            except (TypeError, ValueError, OverflowError):
                vectors[row] = np.nan
        if not (finite := np.isfinite(vectors).all(axis=1)).all():
            raise BadCell(int(finite.argmin()), "a list of finite numbers")
        return vectors

    def _objects(self) -> Sequence[object]:
        return self.spelt.cells()


class Written(RawColumn):
    """Cells of text, from a file."""

    def __init__(self, cells: Coded, stated: str | None = None) -> None:
        super().__init__(stated)
        self.spelt = cells

    def taken(self, rows: Rows) -> "Written":
        return Written(self.spelt.taken(rows), self.stated)


class Given(RawColumn):
    """Values of any type, in a list, an array or a Series of pandas."""

    def __init__(self, cells: "list | np.ndarray | pd.Series", stated: str | None = None) -> None:
        super().__init__(stated)
        self._cells = cells
        self._type = "O" if isinstance(cells, list) else cells.dtype.kind

    @cached_property
    def spelt(self) -> Coded:
        cells = self._cells
        if isinstance(cells, list | np.ndarray) or cells.dtype.type in (np.object_, list, dict):
            return Coded.of(map(spell, self._objects()))  # lists have no hash, and True equals 1
        codes, distinct = cells.factorize(use_na_sentinel=False)
        if getattr(cells.dtype, "numpy_dtype", cells.dtype) == np.float32:
            values = list(distinct.to_numpy(np.float32, na_value=np.nan))
        else:
            values = distinct.tolist()
        merged = Coded.of(map(spell, values))
        return Coded(merged.spellings, merged.codes[codes])

    def taken(self, rows: Rows) -> "Given":
        cells = self._cells
        cells = np.fromiter(cells, object, len(cells)) if isinstance(cells, list) else cells
        return Given(getattr(cells, "iloc", cells)[rows], self.stated)

    def _as_plain(self, decimal: str) -> np.ndarray | None:
        cells = self._cells
        if isinstance(cells, list) or cells.dtype == object:
            cells = self._objects()
            types = set(map(type, cells))  # to NumPy a duration is an integer, in any unit
            if np.timedelta64 in types or not all(issubclass(t, _NUMERIC) for t in types):
                return super()._as_plain(decimal)
        elif self._type not in "biuf":
            return super()._as_plain(decimal)
        elif not isinstance(cells, np.ndarray):
            cells = cells.to_numpy(float, na_value=np.nan)
        try:
            values = np.asarray(cells, float)
        except OverflowError:
            return None
        return None if np.count_nonzero(np.isinf(values)) else values

    def dates(self, kind: str) -> np.ndarray:
        if self._type != "M":
            return super().dates(kind)
        import pandas as pd

        dates = pd.DatetimeIndex(self._cells)
        if dates.tz and not kind.startswith((LOCAL, WEEKLY)):
            dates = dates.tz_convert("UTC")
        return dates.tz_localize(None).to_numpy().astype("datetime64[s]")

    def _objects(self) -> list:
        if isinstance(self._cells, list) or self._type in "mM":  # or nanoseconds would be integers
            return list(self._cells)
        return self._cells.tolist()
