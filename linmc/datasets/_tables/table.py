"""What the columns of a table become, whichever file or frame it came from."""

from collections.abc import Callable, Mapping

import numpy as np

from linmc._base.messages import fault, listed
from linmc._schema.dates import date_format
from linmc._schema.features import (
    CATEGORY,
    DATE,
    NUMBER,
    TEXT,
    WEEKLY,
    Columns,
    Features,
    LenientTable,
    Table,
)
from linmc._schema.groups import Groups
from linmc._schema.labels import are_measurements
from linmc._schema.schema import Schema
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.columns import Converter
from linmc.datasets._tables.examples import with_labels, without_total
from linmc.datasets._tables.grid import Grid
from linmc.datasets._tables.ids import are_in_order, find_groups, id_columns, numbers_the_rows
from linmc.datasets._tables.kinds import (
    CODE,
    EMPTY,
    ID,
    as_feature,
    kind_of,
    likeliest_dates,
    may_be_codes,
    sample_kinds,
)
from linmc.datasets._tables.layout import Layout
from linmc.datasets._tables.pitfalls import check_cells, check_guessed_label, doubts_of_words
from linmc.datasets._tables.roles import Chooser, Roles

_MOST_CLASSES = 100  # a column named like an id that has more values is not taken for the label


class TableReader:
    """Settles what each column is, and converts it.

    `read_cells` takes the columns that should hold numbers, and whether they may have blanks. It
    gives the grid, the decimal mark and notes. `declared` has the kinds that the file states.
    """

    def __init__(
        self,
        path: str,
        layout: Layout,
        like: Schema | None,
        options: ColumnOptions,
        read_cells: Callable[[list[int], bool], tuple[Grid, str, list[str]]],
        declared: Mapping[int, str] | None = None,
    ) -> None:
        self.path, self.layout, self.read_cells = path, layout, read_cells
        self.like = like.features if like else None
        self.independent, self.every_row = options.independent, options.every_row
        self.chooser = Chooser(path, layout, options, self.like)
        self.ids = id_columns(layout)
        stated = declared or {}
        self.codes = {column for column, kind in stated.items() if kind == CODE}
        self.declared = {
            column: kind
            for column, kind in stated.items()
            if kind != CODE and not (kind == NUMBER and column in self.ids)
        } | dict.fromkeys(self.chooser.texts, TEXT)
        # Numbers that are read as they are spelt, to keep every digit.
        self.spelt = {*self.ids, *(() if like else self._padded())}
        self.notes = self.chooser.notes

    def _padded(self) -> list[int]:
        columns = (column for column in range(self.layout.width) if column not in self.declared)
        return [column for column in columns if may_be_codes(self.layout.cells(column))]

    def read(self) -> Parsed:
        return self._for_training() if self.like is None else self._following(self.like)

    def _following(self, like: Features) -> Parsed:
        roles = self.chooser.following(like)
        blanks = isinstance(like, Table)
        holds = like.holds if isinstance(like, Table) else (NUMBER,) * len(roles.features)
        numeric = [c for c, held in zip(roles.features, holds, strict=True) if held == NUMBER]
        converter = self._labelled(self._converter(numeric, blanks), roles.label)
        groups, _ = self._groups(converter.grid, roles.label)
        return self._parsed(converter, roles, like, converter.numbers(numeric), groups)

    def _for_training(self) -> Parsed:
        layout, columns = self.layout, self.chooser.for_training()
        converter, kinds, label = self._kinds_and_label(columns)
        grid = converter.grid
        groups, group = self._groups(grid, label)
        others = [column for column in columns if column not in (label, group)]
        kinds = {c: self._kind_of_feature(converter, c, kinds[c]) for c in others}

        numeric = [column for column, kind in kinds.items() if kind == NUMBER]
        numbers = converter.numbers(numeric)
        if self.chooser.is_label_guessed(columns):
            check_guessed_label(self.path, layout, grid.cells(label), label, numbers, numeric)
        useful = [self._says_something(c, numbers[:, at]) for at, c in enumerate(numeric)]
        if not all(useful):
            numbers = numbers.compress(useful, axis=1)
            kinds |= {c: ID for c, kept in zip(numeric, useful, strict=True) if not kept}
        features = [column for column, kind in kinds.items() if kind not in (ID, EMPTY)]
        if not features:
            converter.check()
            titles = listed([layout.title(column) for column in columns if column != label])
            reasons = " ".join(note for note in self.notes if note.startswith("Left out"))
            raise fault(self.path, f"no feature is left in column {titles}. {reasons}".strip())

        ignored = tuple(sorted(set(range(layout.width)) - {label, *features}))
        described = Columns(layout.width, layout.names, label, ignored)
        holds = tuple(kinds[column] for column in features)
        if set(holds) != {NUMBER} or np.isnan(numbers.min()):
            described = LenientTable(layout.width, layout.names, label, ignored, holds)
        return self._parsed(converter, Roles(features, label), described, numbers, groups)

    def _kinds_and_label(self, columns: list[int]) -> tuple[Converter, dict[int, str], int]:
        layout = self.layout
        declared = {c: self.declared[c] for c in columns if c in self.declared}
        kinds = sample_kinds(layout, [c for c in columns if c not in declared]) | declared
        kinds = {column: kinds[column] for column in columns}
        label, _ = self.chooser.label_among(kinds)
        while True:  # again if the first rows misled, since labels are read as they are spelt
            numeric = [c for c in columns if kinds[c] == NUMBER and c != label]
            converter = self._converter(numeric, True)
            grid = converter.grid
            judged = [c for c in columns if c not in declared and c not in grid.parsed]
            kinds |= {c: kind_of(grid.cells(c), layout.name(c)) for c in judged}
            if self.chooser.is_label_guessed(columns) and kinds[label] == NUMBER:
                declared |= _rare_classes(kinds, grid, label, declared)
                kinds |= declared
            words = [c for c in self.ids if kinds.get(c) == CATEGORY and c != columns[-1]]
            many = [c for c in words if len(grid.cells(c).spellings) > _MOST_CLASSES]
            guess, (label, note) = label, self.chooser.label_among(kinds | dict.fromkeys(many, ID))
            if label == guess:
                self.notes += [note] * (self.chooser.label is None)
                return self._labelled(converter, label), kinds, label

    def _groups(self, grid: Grid, label: int | None) -> tuple[Groups, int | None]:
        if self.independent and self.chooser.group is None:
            return Groups(), None
        return find_groups(self.layout, grid.cells, self.chooser.group, label)

    def _kind_of_feature(self, converter: Converter, column: int, kind: str) -> str:
        """The last word on a column that is neither the label nor the group, with its notes."""
        grid, title = converter.grid, self.layout.title(column)
        if column not in self.declared and column not in grid.parsed:
            cells, before = grid.cells(column), CODE if column in self.codes else kind
            kind = as_feature(cells, self.layout.name(column), before)
            if before == NUMBER and kind == CATEGORY and column not in self.ids:
                self.notes.append(f"Column {title} has leading zeros: read as codes, not numbers.")
        if kind in (CATEGORY, TEXT, ID) and column in grid.texts:
            self.notes += doubts_of_words(title, grid.texts[column], kind)
        if kind == ID:
            self.notes.append(
                f"Left out column {title}: its cells are mostly distinct, like ids. "
                "--text would use their characters."
            )
        elif kind == EMPTY:
            self.notes.append(f"Left out column {title}: it is empty.")
        elif kind.startswith(DATE):
            if column not in self.declared and len(likeliest_dates(grid.cells(column))) > 1:
                self.notes.append(
                    f"No date in column {title} shows whether day or month comes first: "
                    f"read as {date_format(kind)}. Dates such as 2024-01-31 leave no doubt."
                )
            if not self.independent and are_in_order(converter.dates(column, kind)):
                self.notes.append(
                    f"Kept only the weekday and hour of column {title}: its dates are in order, "
                    "and so say nothing of a later row. --independent keeps the column."
                )
                return WEEKLY + date_format(kind)
        return kind

    def _says_something(self, column: int, values: np.ndarray) -> bool:
        """Whether a column of numbers is a feature. If not, a note says why."""
        if np.isnan(values[0]) and np.isnan(values).all():
            reason = "it is empty."
        elif not self.independent and numbers_the_rows(values):
            reason = "it only numbers the rows. --independent keeps the column."
        else:
            return True
        self.notes.append(f"Left out column {self.layout.title(column)}: {reason}")
        return False

    def _converter(self, numeric: list[int], blanks: bool) -> Converter:
        grid, decimal, notes = self.read_cells([c for c in numeric if c not in self.spelt], blanks)
        grid, total = (grid, []) if self.every_row else without_total(grid, self.layout.width)
        return Converter(self.path, self.layout, grid, decimal, blanks, notes + total)

    def _labelled(self, converter: Converter, label: int | None) -> Converter:
        """With only the rows that have a label. Kinds are judged before, or they could swing."""
        if label is None or self.every_row:
            return converter
        grid, notes = with_labels(converter.grid, label)
        decimal, blanks = converter.decimal, converter.blanks
        return Converter(self.path, self.layout, grid, decimal, blanks, converter.notes + notes)

    def _parsed(
        self,
        converter: Converter,
        roles: Roles,
        features: Features,
        numbers: np.ndarray,
        groups: Groups,
    ) -> Parsed:
        layout, grid, label = self.layout, converter.grid, roles.label
        check_cells(self.path, layout, grid, {label, *roles.features})
        X = numbers
        if isinstance(features, Table):
            X = converter.frame(numbers, roles.features, features.holds, features.feature_names)
        converter.check()
        return Parsed(
            X,
            None if label is None else grid.cells(label),
            features,
            grid.lines,
            label_column=0 if label is None else layout.title(label),
            notes=layout.notes + self.notes + converter.notes,
            groups=groups,
            rows=grid.rows,
        )


def _rare_classes(
    kinds: Mapping[int, str], grid: Grid, last: int, declared: Mapping[int, str]
) -> dict[int, str]:
    """Beside measurements, the only column of words holds the classes, even if few recur."""
    words = [column for column, kind in kinds.items() if kind not in (NUMBER, EMPTY)]
    if len(words) != 1 or words[0] in declared:
        return {}
    recur = len(grid.cells(words[0]).spellings) <= 0.9 * grid.n_rows
    return {words[0]: CATEGORY} if recur and are_measurements(grid.cells(last)) else {}
