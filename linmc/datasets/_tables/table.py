"""CSV, TSV and other delimited tables."""

from collections.abc import Callable, Mapping

import numpy as np

from linmc._base.messages import fault, listed
from linmc._schema.coded import Coded
from linmc._schema.features import CATEGORY, DATE, NUMBER, TEXT, Columns, Features, Table
from linmc._schema.labels import are_measurements
from linmc._schema.schema import Schema
from linmc.datasets._options import Options
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.cells import choose_delimiter, with_sound_quotes
from linmc.datasets._tables.columns import Converter
from linmc.datasets._tables.decimal import choose_decimal
from linmc.datasets._tables.grid import Grid, read_grid
from linmc.datasets._tables.kinds import CONSTANT, EMPTY, ID, kind_of, likeliest_dates, sample_kinds
from linmc.datasets._tables.layout import Layout, find_layout
from linmc.datasets._tables.pitfalls import (
    check_cells,
    check_guessed_label,
    doubts_of_words,
    row_counters,
)
from linmc.datasets._tables.roles import Chooser, Roles
from linmc.datasets._text import Text


def read_table(text: Text, like: Schema | None, options: Options) -> Parsed:
    delimiter = choose_delimiter(text, options.delimiter)
    if delimiter == " " and not options.delimiter and like and _is_one_column(text, like):
        delimiter = "\t"
    text = with_sound_quotes(text, delimiter)
    asked = [c for c in (options.label, *options.ignore, *options.text) if isinstance(c, str)]
    layout = find_layout(text, delimiter, options.header, asked, like)

    def read_cells(numeric: list[int], blanks: bool) -> tuple[Grid, str, list[str]]:
        decimal, notes = choose_decimal(text, layout, numeric, options.decimal)
        return read_grid(text, layout, numeric, decimal, blanks=blanks), decimal, notes

    return TableReader(text.path, layout, options, read_cells).read(like)


def _is_one_column(text: Text, like: Schema) -> bool:
    """Whether the model reads one column, of words, and the table has just that."""
    features = like.features
    if not isinstance(features, Table) or features.holds == (NUMBER,) or features.n_features > 1:
        return False
    return text.head()[0].strip(' "').casefold() == features.feature_names[0].casefold()


def _rare_classes(
    kinds: Mapping[int, str], texts: Mapping[int, Coded], last: int, declared: Mapping[int, str]
) -> dict[int, str]:
    """Beside measurements, the only column of words holds the classes, even if few recur."""
    words = [column for column, kind in kinds.items() if kind not in (NUMBER, EMPTY)]
    if len(words) != 1 or words[0] in declared:
        return {}
    cells = texts[words[0]]
    recur = len(cells.spellings) <= 0.9 * len(cells.codes)
    return {words[0]: CATEGORY} if recur and are_measurements(texts[last]) else {}


class TableReader:
    """Settles what each column is, and converts it.

    `read_cells` takes the columns that should hold numbers, and whether they may have blanks. It
    gives the grid, the decimal mark and notes. `declared` has the kinds that the file states.
    """

    def __init__(
        self,
        path: str,
        layout: Layout,
        options: Options,
        read_cells: Callable[[list[int], bool], tuple[Grid, str, list[str]]],
        declared: Mapping[int, str] | None = None,
    ) -> None:
        self.path, self.layout, self.read_cells = path, layout, read_cells
        self.chooser = Chooser(path, layout, options)
        self.declared = {**(declared or {}), **dict.fromkeys(self.chooser.texts, TEXT)}
        self.notes = self.chooser.notes

    def read(self, like: Schema | None) -> Parsed:
        return self._for_training() if like is None else self._following(like.features)

    def _following(self, like: Features) -> Parsed:
        roles = self.chooser.following(like)
        blanks = isinstance(like, Table)
        holds = like.holds if isinstance(like, Table) else (NUMBER,) * len(roles.features)
        numeric = [c for c, held in zip(roles.features, holds, strict=True) if held == NUMBER]
        converter = self._converter(numeric, blanks)
        return self._parsed(converter, roles, like, converter.numbers(numeric))

    def _for_training(self) -> Parsed:
        layout, columns = self.layout, self.chooser.for_training()
        declared = {c: self.declared[c] for c in columns if c in self.declared}
        kinds = sample_kinds(layout, columns) | declared
        label, _ = self.chooser.label_among(kinds)
        while True:  # again if the first rows misled, since labels are read as they are spelt
            converter = self._converter(
                [c for c in columns if kinds[c] == NUMBER and c != label], True
            )
            texts = converter.grid.texts
            kinds |= {
                c: kind_of(texts[c], layout.name(c)) for c in columns if c in texts
            } | declared
            if self.chooser.is_label_guessed(columns) and kinds[label] == NUMBER:
                declared |= _rare_classes(kinds, texts, label, declared)
                kinds |= declared
            guess, (label, note) = label, self.chooser.label_among(kinds)
            if label == guess:
                break
        self.notes.append(note)

        features = self._features({c: kind for c, kind in kinds.items() if c != label}, texts)
        numeric = [column for column in features if kinds[column] == NUMBER]
        numbers = converter.numbers(numeric)
        if self.chooser.is_label_guessed(columns):
            check_guessed_label(self.path, layout, texts[label], label, numbers, numeric)
        ignored = tuple(sorted(set(range(layout.width)) - {label, *features}))
        described = Columns(layout.width, layout.names, label, ignored)
        if numeric != features or np.isnan(numbers.min()):
            holds = tuple(CATEGORY if kinds[c] == CONSTANT else kinds[c] for c in features)
            described = Table(layout.width, layout.names, label, ignored, holds)
        counters, notes = row_counters(layout, numbers, numeric)
        self.notes += notes
        return self._parsed(converter, Roles(features, label), described, numbers, counters)

    def _features(self, kinds: dict[int, str], texts: Mapping[int, Coded]) -> list[int]:
        """The columns that give features, with notes on those that do not."""
        title = self.layout.title
        for column, kind in kinds.items():
            if kind in (CATEGORY, TEXT, ID):
                self.notes += doubts_of_words(title(column), texts[column], kind)
            if kind == ID:
                self.notes.append(
                    f"Left out column {title(column)}: its cells are mostly distinct, like ids. "
                    "--text would use their characters."
                )
            elif kind == EMPTY:
                self.notes.append(f"Left out column {title(column)}: it is empty.")
            elif kind.startswith(DATE) and len(likeliest_dates(texts[column])) > 1:
                self.notes.append(
                    f"No date in column {title(column)} shows whether day or month comes first: "
                    f"read as {kind.removeprefix(DATE)}. Dates such as 2024-01-31 leave no doubt."
                )
        features = [column for column, kind in kinds.items() if kind not in (ID, EMPTY)]
        if not features:
            raise fault(
                self.path,
                f"no feature is left: column {listed([title(column) for column in kinds])} is "
                "empty or holds ids. To learn from its characters, name it with --text.",
            )
        return features

    def _converter(self, numeric: list[int], blanks: bool) -> Converter:
        grid, decimal, notes = self.read_cells(numeric, blanks)
        return Converter(self.path, self.layout, grid, decimal, blanks, notes)

    def _parsed(
        self,
        converter: Converter,
        roles: Roles,
        features: Features,
        numbers: np.ndarray,
        counters: tuple[str, ...] = (),
    ) -> Parsed:
        layout, grid, label = self.layout, converter.grid, roles.label
        check_cells(self.path, layout, grid, {label, *roles.features})
        X = numbers
        if isinstance(features, Table):
            X = converter.frame(numbers, roles.features, features.holds, features.feature_names)
        converter.check()
        return Parsed(
            X,
            None if label is None else grid.texts[label],
            features,
            grid.lines,
            label_column=0 if label is None else layout.title(label),
            notes=layout.notes + self.notes + converter.notes,
            counters=counters,
        )
