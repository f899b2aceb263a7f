"""The logistic learner, for classes and chains."""

from .lbfgs import n_remembered
from .solver import Logistic

__all__ = ["Logistic", "n_remembered"]
