"""From the columns of a table to features."""

from linmc._features.encoder import Encoder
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
    "ColumnPlan",
    "Encoder",
    "Vocabulary",
    "are_feature_dicts",
    "as_matrix",
    "vectorise",
]
