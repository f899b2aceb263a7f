"""Which columns of a table are the features, and which is the label."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from linmc._base.messages import counted, fault, listed, quoted
from linmc._schema.features import CATEGORY, NUMBER, TEXT, Columns, Features
from linmc._schema.groups import ID_NAME
from linmc._schema.labels import are_measurements
from linmc._schema.numbers import TRUTH
from linmc._schema.values import loosely, places_of
from linmc.datasets._options import ColumnOptions
from linmc.datasets._tables.grid import Grid
from linmc.datasets._tables.kinds import CONSTANT, EMPTY, ID, Kind, kind_of
from linmc.datasets._tables.layout import LABEL_NAMES

_MOST_CLASSES = 100  # a column named like an id that has more values is not taken for the label


class Roles(NamedTuple):
    features: list[int]  # in the order of the columns of X
    label: int | None


class Chooser:
    """Gives the columns of a table their roles, from the user's options and their content."""

    def __init__(self, grid: Grid, options: ColumnOptions, like: Features | None = None) -> None:
        label, path, layout = options.label, grid.path, grid.layout
        self.grid, self.path, self.layout = grid, path, layout
        self.notes: list[str] = []
        self.label = None if label is None else self._find(label, "--label")
        self.ignored = {self._find(column, "--ignore") for column in options.ignore}
        self.texts = {self._find(column, "--text") for column in options.text}
        self.group = None if options.group is None else self._find_group(options.group, like)
        labels, groups = ({c} if c is not None else set() for c in (self.label, self.group))
        named = {"--label": labels, "--text": self.texts, "--ignore": self.ignored}
        named["--group"] = groups - self.ignored
        for first, second in combinations(named, 2):
            if both := named[first] & named[second]:
                raise fault(
                    path, f"{first} and {second} both name column {layout.title(min(both))}."
                )

    def kinds(self, columns: list[int]) -> dict[int, Kind]:
        cells, name = self.grid.columns, self.layout.name
        return {
            c: Kind(TEXT, TEXT) if c in self.texts else kind_of(cells[c], name(c)) for c in columns
        }

    def label_among(self, kinds: Mapping[int, Kind]) -> int:
        """The label among columns of these kinds. A note says why, unless it was given."""
        if self.label is not None:
            return self.label
        label, reason = self._likeliest_label({c: kind.looks for c, kind in kinds.items()})
        self.notes.append(f"Took column {self.layout.title(label)} as the label{reason}.")
        return label

    def for_training(self) -> list[int]:
        """The columns of the label and the features."""
        columns = self._usable()
        if len(columns) < 2:
            raise fault(
                self.path,
                f"the table has {counted(len(columns), 'column')} to use, and needs a label and a "
                "feature. If its cells are not told apart, set --delimiter or --format.",
            )
        return columns

    def is_label_guessed(self, columns: list[int]) -> bool:
        return self.label is None and self._named_label(columns) is None

    def following(self, like: Features) -> Roles:
        if isinstance(like, Columns) and like.names and self.layout.names:
            return self._by_name(like, like.names, self.layout.names)
        if isinstance(like, Columns) and self.label is None and not self.ignored:
            return self._by_position(like)
        columns = self._usable()
        unlabelled = len(columns) == like.n_features and self._named_label(columns) is None
        if unlabelled and self.label is None:
            return Roles(columns, None)
        if len(columns) != like.n_features + 1:
            raise self._wrong_width(len(columns), like)
        label = self.label_among(self.kinds(columns))
        return Roles([column for column in columns if column != label], label)

    def _by_name(self, like: Columns, trained: Sequence[str], names: Sequence[str]) -> Roles:
        if names == trained and self.label is None and self.ignored <= set(like.ignored):
            return Roles(like.features, like.label)
        places = places_of(names, self.ignored | {self.label})
        wanted = [trained[column] for column in like.features]
        found = [places.get(name) or places.get(loosely(name), []) for name in wanted]
        if missing := [quoted(name) for name, at in zip(wanted, found, strict=True) if not at]:
            message = f"the training data had columns that this table lacks: {listed(missing)}."
            raise fault(self.path, message)
        features = [at[0] for at in found]
        if len(set(features)) < len(features) or any(len(at) > 1 for at in found):
            raise fault(
                self.path,
                "columns are matched by name, and some names repeat. Rename them, or give the "
                "table the header of the training data.",
            )

        others = sorted(set(range(len(names))) - set(features) - self.ignored)
        label = self.label
        if label is None:
            same = [c for c in others if loosely(names[c]) == loosely(trained[like.label])]
            new = [column for column in others if names[column] not in trained]
            label = same[0] if same else self._named_label(new)
        extra = [
            self.layout.title(column)
            for column in others
            if column not in (label, self.group)
            and names[column] not in trained
            and not self.layout.is_unnamed(column)
        ]
        if extra:
            self.notes.append(
                f"Ignored columns that the training data did not have: {listed(extra)}."
            )
        return Roles(features, label)

    def _by_position(self, like: Columns) -> Roles:
        """The columns are those of training, perhaps without the label or the ignored."""
        present = list(range(self.layout.width))
        if self.layout.names or len(present) != like.width:
            present = self._usable()
            if self.group in like.ignored and len(present) < like.width:
                present = sorted([*present, self.group])
        everything = range(like.width)
        plans = [
            list(everything),
            [column for column in everything if column != like.label],
            sorted([*like.features, like.label]),
            like.features,
        ]
        fitting = {tuple(plan): None for plan in plans if len(plan) == len(present)}
        if not fitting:
            raise self._wrong_width(len(present), like)
        if len(fitting) > 1 and like.names:
            raise fault(
                self.path,
                "the table has no header and one column fewer than the training data, so either "
                "the label or the ignored column is missing. Say which with --label or --ignore.",
            )
        place = dict(zip(next(iter(fitting)), present, strict=True))
        label = place.get(like.label)
        if (named := self._named_label(present)) is not None and named != label:
            self.notes.append(
                f"The training data had no header, so columns were matched by position, and column "
                f"{self.layout.title(named)} is not the label. --label changes that."
            )
        return Roles([place[column] for column in like.features], label)

    def _wrong_width(self, width: int, like: Features) -> ValueError:
        return fault(
            self.path,
            f"the table has {counted(width, 'column')}, and the training data had "
            f"{counted(like.n_features, 'feature')} and a label. --ignore leaves a column out.",
            0 if self.grid.lines is None else self.grid.lines[0],
        )

    def _find_group(self, wanted: str | int, like: Features | None) -> int | None:
        """A later file may lack the column. Without a header, it needs all those of training."""
        if isinstance(like, Columns) and not (like.names and self.layout.names):
            if wanted not in (self.layout.names or ()) and self.layout.width < like.width:
                return None
            if like.names and wanted in like.names:
                wanted = like.names.index(str(wanted)) + 1
        try:
            return self._find(wanted, "--group")
        except ValueError:
            if like is None:
                raise
            return None

    def _find(self, wanted: str | int, option: str) -> int:
        """The column with this name, or else this number from 1."""
        names = self.layout.names or ()
        if isinstance(wanted, str):
            places = places_of(names)
            found = places.get(wanted) or places.get(loosely(wanted), [])
            if len(found) == 1:
                return found[0]
            if found:
                numbers = listed([column + 1 for column in found])
                raise fault(
                    self.path, f"{option} {quoted(wanted)} fits columns {numbers}. Give a number."
                )
        if str(wanted).isdecimal() and 1 <= int(wanted) <= self.layout.width:
            return int(wanted) - 1
        choice = f"one of {listed([quoted(name) for name in names], 12)}, or " if names else ""
        raise fault(
            self.path,
            f"{option} {wanted!r} is no column of this table. Give {choice}a number from 1 to "
            f"{self.layout.width}.",
        )

    def _usable(self) -> list[int]:
        """The columns that are not ignored, empty or an index."""
        layout, columns = self.layout, []
        for column in range(layout.width):
            if column == self.label or column in self.texts:
                columns.append(column)
            elif column in self.ignored or column == self.group:
                continue
            elif layout.is_unnamed(column) and self.grid.columns[column].is_empty:
                continue  # as beside a table in a spreadsheet
            elif layout.names and not columns and layout.is_unnamed(column):
                self.notes.append(f"Left out column {column + 1}: it has no name, like an index.")
            else:
                columns.append(column)
        return columns

    def _named_label(self, columns: list[int]) -> int | None:
        names = self.layout.names
        if names is None:
            return None
        named = [column for column in columns if names[column].casefold() in LABEL_NAMES]
        # Beside a column called label, y is a coordinate.
        named = [column for column in named if names[column].casefold() != "y"] or named
        if len(named) > 1:
            titles = listed([self.layout.title(column) for column in named])
            raise fault(self.path, f"columns {titles} may each be the label. Choose with --label.")
        return named[0] if named else None

    def _likeliest_label(self, kinds: dict[int, str]) -> tuple[int, str]:
        if (named := self._named_label([c for c in kinds if c not in self.texts])) is not None:
            return named, ", by its name"
        cells = self.grid.columns
        for column in list(kinds)[:-1]:
            is_id = kinds[column] == CATEGORY and ID_NAME.fullmatch(self.layout.name(column))
            if is_id and len(cells[column].spelt.spellings) > _MOST_CLASSES:
                kinds[column] = ID
        columns = [column for column, kind in kinds.items() if kind in (NUMBER, CATEGORY)]
        words = [column for column in columns if kinds[column] == CATEGORY]
        words = words or self._rare_classes(kinds, columns)
        words = words or [column for column, kind in kinds.items() if kind == CONSTANT]
        words = words or [
            c for c in columns if all(cell.lower() in TRUTH for cell in cells[c].head)
        ]
        aside = any(kind not in (NUMBER, EMPTY) for c, kind in kinds.items() if c not in words)
        if len(words) == 1:
            only = "classes" if aside else "text"
            return words[0], f", as the only column of {only} (--label chooses another)"
        others = [column for column in kinds if column not in self.texts] or list(kinds)
        last = (columns or others)[-1]
        if last == others[-1] or kinds[others[-1]] == EMPTY:  # which is an error, if no label
            return others[-1], ", as the last (--label chooses another)"
        return last, ", as the last that may hold classes (--label chooses another)"

    def _rare_classes(self, kinds: Mapping[int, str], numeric: list[int]) -> list[int]:
        """Beside measurements, the only column of words holds the classes, even if few recur."""
        cells = self.grid.columns
        words = [column for column, kind in kinds.items() if kind not in (NUMBER, EMPTY)]
        if len(words) != 1 or not numeric or words[0] in self.texts or cells[words[0]].stated:
            return []
        recur = len(cells[words[0]].spelt.spellings) <= 0.9 * self.grid.n_rows
        return words if recur and are_measurements(cells[numeric[-1]].spelt) else []
