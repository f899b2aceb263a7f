"""From the columns of a table to features."""

from linmc._features.cells import Cells
from linmc._features.embedding import Embedding
from linmc._features.encoder import Encoder, Recipe
from linmc._features.feature_dicts import (
    Arrays,
    Vocabulary,
    are_feature_dicts,
    as_matrix,
    vectorise,
)
from linmc._features.inputs import ColumnPlan

__all__ = [
    "Arrays",
    "Cells",
    "ColumnPlan",
    "Embedding",
    "Encoder",
    "Recipe",
    "Vocabulary",
    "are_feature_dicts",
    "as_matrix",
    "vectorise",
]
