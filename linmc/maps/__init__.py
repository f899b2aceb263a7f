"""Feature maps Ψ(x, y): all that a learner knows about a problem."""

from ._averaged import AveragedWords
from ._base import FeatureMap
from ._flat import Explicit, Multivector
from ._words import Words

__all__ = ["AveragedWords", "Explicit", "FeatureMap", "Multivector", "Words"]
