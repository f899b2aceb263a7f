"""What the columns of a table become, whichever file or frame it came from."""

import numpy as np

from linmc._base.messages import fault
from linmc._schema.dates import date_format
from linmc._schema.features import (
    DATE,
    NUMBER,
    WEEKLY,
    Columns,
    LenientTable,
    Table,
)
from linmc._schema.groups import Groups
from linmc._schema.schema import Schema
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.columns import Values, as_array, as_frame, converted
from linmc.datasets._tables.decimal import choose_decimal
from linmc.datasets._tables.examples import with_labels, without_total
from linmc.datasets._tables.grid import Grid
from linmc.datasets._tables.ids import are_in_order, find_groups, numbers_the_rows
from linmc.datasets._tables.kinds import EMPTY, ID, Kind
from linmc.datasets._tables.pitfalls import check_guessed_label, check_header, doubts
from linmc.datasets._tables.roles import Chooser

_KEEP = "--independent keeps the column."


def read_grid(grid: Grid, like: Schema | None, options: ColumnOptions) -> Parsed:
    """Give each column its role and its kind, or those that it had in training, and convert it."""
    grid, on_rows = (grid, []) if options.every_row else without_total(grid)
    features = like.features if like else None
    chooser, layout = Chooser(grid, options, features), grid.layout
    label: int | None
    if features is None:
        kinds = chooser.kinds(chooser.for_training())
        label, is_guessed = chooser.label_among(kinds), chooser.is_label_guessed(list(kinds))
    else:
        columns, label = chooser.following(features)
        stored = features.holds if isinstance(features, Table) else (NUMBER,) * len(columns)
        kinds = {c: Kind(held, held) for c, held in zip(columns, stored, strict=True)}
    notes = chooser.notes

    if label is not None and not options.every_row:
        grid, unlabelled = with_labels(grid, label)
        on_rows += unlabelled
    groups, group = Groups(), None
    if chooser.group is not None or not options.independent:
        groups, group = find_groups(grid, chooser.group, label)
    if features is None:
        kinds = {column: kind for column, kind in kinds.items() if column not in (label, group)}
    holds = {column: kind.holds for column, kind in kinds.items() if kind.holds not in (ID, EMPTY)}

    check_header(grid, [*holds, *([] if label is None else [label])])
    numeric = [column for column, held in holds.items() if held == NUMBER]
    decimal, on_numbers = choose_decimal(grid, numeric, options.decimal)
    values = converted(grid, holds, decimal, blanks=like is None or like.needs_encoder)
    if features is None:
        assert label is not None
        if is_guessed:
            check_guessed_label(grid, label, {column: values[column] for column in numeric})
        features = _features(grid, label, kinds, values, options.independent, notes)
        values = {column: values[column] for column in features.features}
    names = features.feature_names if isinstance(features, Table) else None
    return Parsed(
        as_array(values) if names is None else as_frame(values, names),
        None if label is None else grid.columns[label].spelt,
        features,
        grid.lines,
        label_column=0 if label is None else layout.title(label),
        notes=[*layout.notes, *notes, *on_numbers, *on_rows],
        groups=groups,
        rows=grid.rows,
    )


def _features(
    grid: Grid,
    label: int,
    kinds: dict[int, Kind],
    values: Values,
    independent: bool,
    notes: list[str],
) -> Columns:
    """The columns that say something of a later row. Notes are added on the others."""
    layout, holds = grid.layout, {}
    for column, kind in kinds.items():
        held, title = kind.holds, layout.title(column)
        notes += doubts(grid.columns[column], title, kind)
        reason = None
        if held == ID:
            reason = "its cells are mostly distinct, like ids. --text would use their characters."
        elif held == EMPTY or (held == NUMBER and np.isnan(values[column]).all()):
            reason = "it is empty."
        elif held == NUMBER and not independent and numbers_the_rows(values[column]):
            reason = f"it only numbers the rows. {_KEEP}"
        elif held.startswith(DATE) and not independent and are_in_order(values[column]):
            held = WEEKLY + date_format(held)
            notes.append(
                f"Kept only the weekday and hour of column {title}: its dates are in order, "
                f"and so say nothing of a later row. {_KEEP}"
            )
        if reason:
            notes.append(f"Left out column {title}: {reason}")
        else:
            holds[column] = held
    if not holds:
        reasons = " ".join(note for note in notes if note.startswith("Left out"))
        raise fault(grid.path, f"no column is left as a feature. {reasons}".strip())
    ignored = tuple(sorted(set(range(layout.width)) - {label, *holds}))
    if all(held == NUMBER and not np.isnan(values[c].min()) for c, held in holds.items()):
        return Columns(layout.width, layout.names, label, ignored)
    return LenientTable(layout.width, layout.names, label, ignored, tuple(holds.values()))
