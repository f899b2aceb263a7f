"""An encoder with straight lines and full weight, fitted on some rows of a table."""

from linmc._features import Cells, ColumnPlan, Encoder, Recipe


def fit_transform(X, schema, rows=None, scale=True):
    """With the features of every row of X."""
    cells = Cells.of(X, ColumnPlan(schema.features))
    encoder = Encoder.of(cells, schema, Recipe(scale), rows)
    return encoder, encoder.encode(cells)


def fit_encoder(X, schema, rows=None, scale=True):
    return Encoder.of(Cells.of(X, ColumnPlan(schema.features)), schema, Recipe(scale), rows)
