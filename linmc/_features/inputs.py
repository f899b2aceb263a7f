"""From a table as a user holds it to checked numbers, categories and texts."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple, TypeGuard

import numpy as np
from scipy import sparse

from linmc._base.arrays import Matrix
from linmc._base.limits import require_memory
from linmc._base.messages import counted, listed, quoted
from linmc._schema.coded import Coded
from linmc._schema.dates import is_time_of_day
from linmc._schema.features import (
    CATEGORY,
    DATE,
    NUMBER,
    TEXT,
    WEEKLY,
    Columns,
    Features,
    Table,
    vector_length,
)
from linmc._schema.frames import as_pandas, flattened, is_frame, is_pandas, with_index
from linmc._schema.raw import BadCell, Given
from linmc._schema.values import loosely, places_of

if TYPE_CHECKING:
    import pandas as pd

_FEW_ROWS = 50  # up to here, taking a DataFrame apart by columns costs more than its cells do
_YEAR = 365.25 * 24 * 3600
_PARTS_OF_DATE = {
    "month": ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"),
    "weekday": ("Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"),  # from 1 January 1970
    "hour": tuple(f"{hour:02}" for hour in range(24)),
}


class Inputs(NamedTuple):
    """The columns of some rows, in the order of `ColumnPlan`."""

    numbers: Matrix  # NaN is a blank
    categories: list[Coded]  # "" is a blank, and code −1 no category at all
    texts: list[list[str]]
    vectors: list[np.ndarray]


class ColumnPlan:
    """The columns that a model reads. A date gives a number of years, and three categories."""

    def __init__(self, features: Features) -> None:
        if features.sequential:
            raise ValueError("--scale is for tables and other rows of numbers, not for sequences.")
        if isinstance(features, Columns):
            table = features.as_table()
        else:  # the label stands nowhere, so it may as well be last
            n = features.n_features
            names = features.feature_names and (*features.feature_names, "")
            table = Table(n + 1, names or None, n, (), (NUMBER,) * n)
        self.table, self.names, self.holds = table, table.feature_names, table.holds
        self.numbers: list[str] = []
        self.categories: list[str] = []
        self.texts: list[str] = []
        self.vectors: list[tuple[str, int]] = []  # names and lengths
        self.dates: list[int] = []  # positions among the numbers
        for name, held in zip(self.names, self.holds, strict=True):
            if length := vector_length(held):
                self.vectors.append((name, length))
            elif held.startswith(WEEKLY):
                self.categories += [f"{name}:weekday", f"{name}:hour"]
            elif held.startswith(DATE):
                self.dates.append(len(self.numbers))
                self.numbers.append(name)
                self.categories += [f"{name}:{part}" for part in _PARTS_OF_DATE]
            else:
                {CATEGORY: self.categories, TEXT: self.texts}.get(held, self.numbers).append(name)
        self.all_numbers = set(self.holds) == {NUMBER}
        self.has_columns_beside_text = bool(self.texts and (self.numbers or self.categories))

    def inputs(self, X: object) -> Inputs:
        if is_frame(X):
            X = with_index(as_pandas(X)) if self.table.names else as_pandas(X)
        if (matrix := self._matrix(X)) is not None:
            return Inputs(self._finite(matrix), [], [], [])
        columns = self._columns(X)
        if len(set(map(len, columns))) > 1:
            raise ValueError("The columns of X differ in length.")
        numbers, categories, texts, vectors = [], [], [], []
        for name, held, cells in zip(self.names, self.holds, columns, strict=True):
            column = Given(cells if _is_typed(cells) else _as_list(cells))
            try:
                if held == NUMBER:
                    numbers.append(column.numbers(None))
                elif held == CATEGORY:
                    categories.append(column.words().respelt(_category))
                elif held == TEXT:
                    texts.append(column.words().cells())
                elif vector_length(held):
                    vectors.append(column.vectors(held))
                else:
                    years, parts = _date_parts(column.dates(held), has_day=not is_time_of_day(held))
                    numbers += [] if held.startswith(WEEKLY) else [years]
                    categories += parts[1:] if held.startswith(WEEKLY) else parts
            except BadCell as bad:
                raise _bad_cell(bad.row, name, column.cell(bad.row), bad.wanted) from None
        matrix = np.array(numbers, float).reshape(len(numbers), len(columns[0])).T
        return Inputs(np.ascontiguousarray(matrix), categories, texts, vectors)

    def _matrix(self, X: object) -> Matrix | None:
        """X as it stands, if it is all numbers and so is the model's table."""
        if not self.all_numbers:
            return None
        if isinstance(X, sparse.spmatrix | sparse.sparray):
            if X.shape[1] != len(self.names):
                raise self._other_width(X.shape[1])
            return sparse.csr_matrix(X, dtype=float)
        if is_pandas(X):
            found = self._by_name(X.columns.tolist())
            X = X.to_numpy()
        elif isinstance(X, np.ndarray) and X.ndim == 2:
            found = self._by_position(X.shape[1])
        if not isinstance(X, np.ndarray) or X.ndim != 2 or X.dtype.kind not in "biuf":
            return None
        require_memory(24 * X.size, f"Scaling {X.size:,} numbers")
        return np.ascontiguousarray(X if found == list(range(X.shape[1])) else X[:, found], float)

    def _finite(self, X: Matrix) -> Matrix:
        if not isinstance(X, np.ndarray):
            if not np.isfinite(X.data).all():
                raise ValueError("X holds NaN or infinity.")
        elif (infinite := np.isinf(X)).any():
            row, column = np.argwhere(infinite)[0]
            raise _bad_cell(row, self.numbers[column], X[row, column], "a finite number")
        return X

    def _columns(self, X: object) -> list[Sequence[object]]:
        if is_pandas(X):
            found = self._by_name(X.columns.tolist())
            if len(X.index) <= _FEW_ROWS:
                return X.to_numpy(dtype=object).T[found].tolist()
            return [X.iloc[:, column] for column in found]
        if isinstance(X, Mapping):
            given = flattened(X)
            columns = np.fromiter(given.values(), object)[self._by_name(list(given))].tolist()
            return [
                c if _is_column(c, h) else [c] for c, h in zip(columns, self.holds, strict=True)
            ]
        if isinstance(X, str | bytes) or not isinstance(X, Iterable) or sparse.issparse(X):
            raise ValueError(
                f"X must be a DataFrame or a list of rows, not a {type(X).__name__}. The model "
                f"reads the columns {listed([quoted(name) for name in self.names])}."
            )
        rows = _as_list(X)
        if not rows:
            return [[] for _ in self.names]
        if all(isinstance(row, Mapping) for row in rows):
            rows = list(map(flattened, rows))
            keys = list(dict.fromkeys(key for row in rows for key in row))
            return [[row.get(keys[column]) for row in rows] for column in self._by_name(keys)]
        if len(self.vectors) == len(self.names) == 1 and not _is_column(rows[0], self.holds[0]):
            return [rows]
        rows = [row if isinstance(row, list | tuple | np.ndarray) else (row,) for row in rows]
        if len(set(map(len, rows))) > 1:
            raise ValueError("The rows of X differ in length.")
        return [[row[column] for row in rows] for column in self._by_position(len(rows[0]))]

    def _by_name(self, keys: list[object]) -> list[int]:
        if keys == self.names:
            return list(range(len(keys)))
        if tuple(keys) == self.table.names:
            return self.table.features
        places = places_of(list(map(str, keys)))
        found = [places.get(name) or places.get(loosely(name), []) for name in self.names]
        if len({at[0] for at in found if len(at) == 1}) == len(found):
            return [at[0] for at in found]
        if self.table.names is None or not any(isinstance(key, str) for key in keys):
            return self._by_position(len(keys))
        lacking = [quoted(n) for n, at in zip(self.names, found, strict=True) if not at]
        if not lacking:
            raise ValueError("Names of columns repeat, so X needs the very columns of training.")
        raise ValueError(f"The training data had columns that X lacks: {listed(lacking)}.")

    def _by_position(self, width: int) -> list[int]:
        """The features alone, or the columns of the training file, with or without its label."""
        table = self.table
        if width == table.n_features:
            return list(range(width))
        if width in (table.width, table.width - 1):
            return [c - (width < table.width and c > table.label) for c in table.features]
        raise self._other_width(width)

    def _other_width(self, width: int) -> ValueError:
        return ValueError(
            f"X has {counted(width, 'column')}, and the model reads {len(self.names):,}: "
            f"{listed([quoted(name) for name in self.names])}."
        )


def _is_column(cells: object, held: str) -> bool:
    """Whether these are the cells of a column of this kind, and not one cell."""
    if isinstance(cells, str | bytes) or not isinstance(cells, Iterable):
        return False
    return not (vector_length(held) and isinstance(next(iter(cells), None), Real))


def _is_typed(cells: object) -> TypeGuard["np.ndarray | pd.Series"]:
    return isinstance(cells, np.ndarray) or hasattr(cells, "iloc")


def _as_list(cells: Iterable[object]) -> list:
    return cells.tolist() if hasattr(cells, "tolist") else list(cells)


def _bad_cell(row: int, name: str, cell: object, wanted: str) -> ValueError:
    return ValueError(f"Row {row} has {quoted(str(cell))} for {quoted(name)}, not {wanted}.")


def _category(cell: str) -> str:
    # pandas reads "None" as a blank, so a DataFrame agrees with its file only if the two are one.
    return "" if cell == "None" else unicodedata.normalize("NFC", cell)


def _date_parts(dates: np.ndarray, *, has_day: bool) -> tuple[np.ndarray, list[Coded]]:
    """The years since 2000, and the month, weekday and hour. A bare date has no hour."""
    known = ~np.isnat(dates)
    seconds, hours, days, months = (dates.astype(f"M8[{unit}]").view(np.int64) for unit in "shDM")
    counts = months % 12, days % 7, hours % 24
    present = known & has_day, known & has_day, known & ((seconds % 86400 > 0) | (not has_day))
    parts = zip(_PARTS_OF_DATE.values(), counts, present, strict=True)
    years = np.where(known, seconds / _YEAR - 30 if has_day else seconds % 86400 / 86400, np.nan)
    return years, [Coded(names, np.where(there, codes, -1)) for names, codes, there in parts]
