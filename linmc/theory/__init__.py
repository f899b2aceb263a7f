"""Finite hypothesis classes: their dimensions, and the learner that is optimal for them."""

from linmc.theory._density import Density
from linmc.theory._dimensions import Dimension
from linmc.theory._finite_class import FiniteClass
from linmc.theory._growth import sauer_bound
from linmc.theory._learner import OneInclusionLearner
from linmc.theory._orientation import Orientation
from linmc.theory._rademacher import Estimate

__all__ = [
    "Density",
    "Dimension",
    "Estimate",
    "FiniteClass",
    "OneInclusionLearner",
    "Orientation",
    "sauer_bound",
]
