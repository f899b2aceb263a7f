"""Feature maps Ψ(x, y): all that a learner knows about a problem.

A map is mathematics for one example, in pure JAX. Its methods import JAX when they are called,
since an engine may run a built-in map without them. The members that are "for the engines" fulfil
`linmc._engine.map_protocol`.
"""

from ._base import BuiltIn as BuiltIn
from ._base import FeatureMap
from ._base import OneHot as OneHot
from ._flat import Explicit, Multivector
from ._structured import StructuredMap
from ._words import AveragedWords, Words
from ._words import ConstrainedWords as ConstrainedWords
from ._words import WordMap as WordMap

__all__ = ["AveragedWords", "Explicit", "FeatureMap", "Multivector", "StructuredMap", "Words"]
