"""Where a table starts: its titles, its header and its first row of data."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from linmc._base.messages import counted, fault, quoted
from linmc._schema.features import Columns
from linmc._schema.numbers import is_number, is_value
from linmc._schema.schema import Schema
from linmc._schema.values import MISSING, loosely
from linmc.datasets._options import ColumnOptions
from linmc.datasets._tables.cells import Row, commonest, filled_width

LABEL_NAMES = ("label", "class", "target", "y")

_UNNAMED = re.compile(r"(Unnamed: [0-9]+(\.[0-9]+)?)?")
_SAMPLE_CELLS = 4000
_SAMPLE_ROWS = 30


@dataclass(frozen=True)
class Layout:
    """What stands above the rows of a table. Columns count from 0."""

    width: int
    names: tuple[str, ...] | None
    notes: Sequence[str] = ()
    start: int = 1  # in a text or a sheet, the line after the header or the titles

    def name(self, column: int) -> str:
        return self.names[column] if self.names and column < self.width else ""

    def title(self, column: int) -> str:
        """A column, for a message: its number from 1, and its name if it has one."""
        named = self.name(column)
        return f"{column + 1} ({quoted(named)})" if named else str(column + 1)

    def option(self, column: int) -> str:
        """A column as an option would name it: by its name if no other has that, else by number."""
        name = self.name(column)
        return name if name and (self.names or ()).count(name) == 1 else str(column + 1)

    def is_unnamed(self, column: int) -> bool:
        return self.names is None or _UNNAMED.fullmatch(self.names[column]) is not None


def find_layout(
    path: str, rows: Iterable[Row], options: ColumnOptions, like: Schema | None = None
) -> Layout:
    """Find the table, helped by the names that options ask for and by the training data."""
    sample, header = _sample(rows), options.header
    if not sample:
        raise fault(path, "the file is empty: it has no rows.")
    columns = options.label, options.group, *options.ignore, *options.text
    top = _Top(path, sample, [column for column in columns if isinstance(column, str)], like)
    at = None if header is False else top.header(insist=bool(header))
    start = top.n_titles() if at is None else at + 1
    if start == len(sample):
        raise fault(path, "the table is empty: it has a header and no rows.", sample[-1].line)

    titles, data = sample[: start if at is None else at], sample[start:]
    notes, after = [], sample[start - 1].line + 1 if start else 1
    if titles:
        first = quoted(next(filter(None, titles[0].cells)))
        notes.append(f"Skipped {counted(len(titles), 'line')} above the table, from {first}.")
    if at is None:
        usual = commonest(len(row.cells) for row in data)  # whether or not the last are blank
        width = max(filled_width(row.cells) for row in data if len(row.cells) == usual)
        return Layout(width, None, notes, after)
    names = sample[at].cells
    width = min(len(names), max(filled_width(row.cells) for row in sample[at:]))
    names = [names[0].removeprefix("# "), *names[1:width]]  # as numpy.savetxt writes a header
    return Layout(width, tuple(names), notes, after)


def _sample(rows: Iterable[Row]) -> list[Row]:
    sample, n_cells = [], 0
    for row in rows:
        sample.append(row)
        n_cells += len(row.cells)
        if n_cells >= _SAMPLE_CELLS and len(sample) >= _SAMPLE_ROWS:
            break
    return sample


def _column(table: list[Row], column: int) -> list[str]:
    return [row.cells[column] for row in table if column < len(row.cells)]


class _Top:
    """The first rows of a file, judged against the rows below them."""

    def __init__(
        self, path: str, sample: list[Row], asked: Sequence[str], like: Schema | None
    ) -> None:
        self.path, self.sample = path, sample
        self.known = {name.casefold() for name in (*asked, *LABEL_NAMES)}
        names = like.features.names if like and isinstance(like.features, Columns) else None
        self.trained = {loosely(name) for name in names or ()}
        self.labels = set(like.spellings if like else ())
        self.nameless = like is not None and like.needs_encoder and names is None
        body = sample[len(sample) // 2 :][-10:]
        self.width = commonest(filled_width(row.cells) for row in reversed(body))
        columns = [list(filter(None, _column(body, column))) for column in range(self.width)]
        self.n_filled = sum(map(bool, columns))
        columns = [[cell for cell in cells if cell.lower() not in MISSING] for cells in columns]
        self.numeric = [
            column
            for column, cells in enumerate(columns)
            if cells and 2 * sum(map(is_value, cells[-3:])) >= len(cells[-3:])
        ]
        data = (at for at, row in enumerate(sample) if self._is_data(row))
        self.first_data = next(data, 0)

    def _in_numeric_columns(self, row: Row) -> list[str]:
        return [row.cells[column] for column in self.numeric if column < len(row.cells)]

    def _is_data(self, row: Row) -> bool:
        """Whether a row has the numbers of the table; or if that has none, its cells."""
        if not self.numeric:
            return self._is_full(row)
        cells = self._in_numeric_columns(row)
        return 2 * sum(map(is_value, cells)) > len(self.numeric)

    def _is_full(self, row: Row) -> bool:
        filled = sum(map(bool, row.cells))
        return filled >= self.n_filled or 2 * filled > max(self.n_filled, 2)

    def _words(self, at: int) -> Counter[str]:
        """The cells of a row that are text, and how often each recurs below it."""
        below = self.sample[at + 1 :]
        return Counter(
            {
                cell: _column(below, column).count(cell)
                for column, cell in enumerate(self.sample[at].cells)
                if not is_value(cell) and cell.lower() not in MISSING
            }
        )

    def n_titles(self) -> int:
        """How many rows precede a table that has no header."""
        for at, row in enumerate(self.sample[: self.first_data]):
            if row.cells[0].startswith("#"):
                continue
            first = next(filter(None, row.cells))
            pieces = re.split(r"[\s,;|]+", first)  # of a row with another delimiter, perhaps
            numeric = 2 * sum(map(is_number, pieces)) > len(pieces)
            if numeric or self._is_full(row) or self._words(at).get(first, 1):
                return at
        return self.first_data

    def header(self, *, insist: bool) -> int | None:
        """The position of the header among the rows, if there is one."""
        full = [at for at in range(self.first_data + 1) if self._is_full(self.sample[at])]
        for at in reversed(full):
            if self._has_known_name(at):
                return at
        above = [at for at in full if at < self.first_data] or full
        if not above:
            return self.first_data if insist else None
        widest = max(filled_width(self.sample[at].cells) for at in above)
        above = [at for at in above if filled_width(self.sample[at].cells) == widest]
        # A blank line ends a title. Rows of text right below the header are data, and wrong.
        after_gap = [
            b for a, b in pairwise(above) if self.sample[b].line - self.sample[a].line > b - a
        ]
        at = after_gap[-1] if after_gap else above[0]
        return at if insist or self._is_header(at) else None

    def _has_known_name(self, at: int) -> bool:
        row, words = self.sample[at], self._words(at)
        filled = list(filter(None, row.cells))
        trained = [cell for cell in filled if loosely(cell) in self.trained]
        if len(trained) == len(filled) >= min(2, self.width):
            return True
        names = [w.casefold() for w in words if w.casefold() in self.known or w in trained]
        if at == self.first_data and self.numeric:
            names = [name for name in names if name != "y"]  # beside numbers, more often a class
        joined = "y" not in names and not self.numeric and all(words.values())  # header and all
        return bool(names) and len(row.cells) >= self.width and (joined or not any(words.values()))

    def _is_header(self, at: int) -> bool:
        row, words = self.sample[at], self._words(at)
        if not self.numeric:
            seen = self.nameless or self.labels.intersection(row.cells) or any(words.values())
            return not seen and not any(map(is_number, row.cells))
        cells = self._in_numeric_columns(row)
        numbers = [cell for cell in cells if is_value(cell)]
        misplaced = [cell for cell in cells if cell in words]
        has_class = any(count for word, count in words.items() if word not in misplaced)
        repeated = bool(misplaced) and all(words.values())  # as in tables that were joined
        plain = repeated or not has_class or (len(misplaced) > 1 and not numbers)
        if misplaced and 2 * len(numbers) < len(cells) and plain:
            return True
        if has_class and (numbers or not misplaced):
            return False

        # pandas names columns 0, 1, 2...; spectra and time series have rising numbers for names.
        counting = numbers == [str(n) for n in range(len(numbers))]
        if counting and numbers and (self._has_index(at) or (misplaced and len(numbers) > 1)):
            return True
        rising = all(a.isdecimal() and (len(a), a) < (len(b), b) for a, b in pairwise(numbers))
        if misplaced:
            doubt = f"{quoted(misplaced[0])} is text, in a column of numbers"
        elif counting and len(numbers) > 2 and not self._is_typical(at):
            doubt = "its cells count 0, 1, 2, as the names of columns may"
        elif rising and len(numbers) > 2 and words and self._classes_recur(at):
            doubt = f"its numbers rise, and {quoted(next(iter(words)))} is in no row below"
        else:
            return False
        raise fault(
            self.path,
            f"cannot tell whether this is a header or data: {doubt}. Give --header or --no-header.",
            row.line,
        )

    def _has_index(self, at: int) -> bool:
        """Whether this row alone has an empty first cell, as a header over an index has."""
        own, *below = _column(self.sample[at:], 0)
        return not own and all(below) and len(set(below)) == len(below) > 0

    def _is_typical(self, at: int) -> bool:
        """Whether this row is short, and could pass for one of those below."""
        cells, below = self.sample[at].cells, self.sample[at + 1 :]
        whole = all(cell.isdecimal() for row in below for cell in row.cells if is_number(cell))
        return len(self.numeric) == 3 and whole and cells[-1] in _column(below, len(cells) - 1)

    def _classes_recur(self, at: int) -> bool:
        """Whether the text columns below hold few classes, each many times."""
        below = self.sample[at + 1 :]
        others = set(range(self.width)) - set(self.numeric)
        return any(5 * len(set(_column(below, column))) <= len(below) for column in others)
