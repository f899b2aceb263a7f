"""CSV, TSV and other delimited tables."""

from dataclasses import replace

from linmc._base.messages import fault, quoted
from linmc._schema.features import NUMBER, Table
from linmc._schema.schema import Schema
from linmc.datasets._options import ColumnOptions
from linmc.datasets._parsed import Parsed
from linmc.datasets._tables.cells import choose_delimiter, rows, with_sound_quotes
from linmc.datasets._tables.grid import Grid, grid_of
from linmc.datasets._tables.layout import Layout, find_layout
from linmc.datasets._tables.table import read_grid
from linmc.datasets._text import Text

_BULK_FROM = 2**18  # bytes: less is read before Arrow would be imported


def read_table(text: Text, like: Schema | None, options: ColumnOptions) -> Parsed:
    delimiter = choose_delimiter(text, options.delimiter)
    if delimiter == " " and not options.delimiter and like and _is_one_column(text, like):
        delimiter = "\t"
    text = with_sound_quotes(text, delimiter)
    layout = find_layout(text.path, rows(text, delimiter), options, like)
    parsed = read_grid(split(text, layout, delimiter, like is not None), like, options)
    if not options.every_row:
        _check_quotes(text.path, parsed)
    return parsed


def split(text: Text, layout: Layout, delimiter: str, blanks: bool = False) -> Grid:
    single = layout.width == 1
    if len(text.data) >= _BULK_FROM and not single:
        from linmc.datasets._tables.bulk import in_bulk

        if grid := in_bulk(text, layout, delimiter, blanks):
            return grid
    table = rows(text, delimiter, layout.start, single or blanks)
    return grid_of(text.path, table, layout, delimiter, blanks)


def _check_quotes(path: str, parsed: Parsed) -> None:
    if parsed.labels is None or parsed.lines is None:
        return
    for code, label in enumerate(parsed.labels.spellings):
        if "\n" in label:
            message = f"the label {quoted(label)} spans lines. Is a quote left open?"
            line = parsed.lines[parsed.labels.first_row(code)]
            raise fault(path, message, line, parsed.label_column)


def read_tsv(text: Text, like: Schema | None, options: ColumnOptions) -> Parsed:
    return read_table(text, like, replace(options, delimiter=options.delimiter or "\t"))


def _is_one_column(text: Text, like: Schema) -> bool:
    """Whether the model reads one column, of words, and the table has just that."""
    features = like.features
    if not isinstance(features, Table) or features.holds == (NUMBER,) or features.n_features > 1:
        return False
    return "".join(text.head()[:1]).strip(' "').casefold() == features.feature_names[0].casefold()
