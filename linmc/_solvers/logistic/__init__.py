"""The logistic learner, for classes and chains."""

from .lbfgs import n_remembered
from .preconditioners import size_of_blocks
from .solver import Logistic

__all__ = ["Logistic", "n_remembered", "size_of_blocks"]
