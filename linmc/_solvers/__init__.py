"""The solvers: algorithms, which see a sample only through an engine."""

from . import memory
from .agnostic import fit_agnostic, fit_separable
from .fitting import assess, assess_logistic, fit_logistic, fit_min_norm, fit_perceptron, slacks
from .records import Fit, Job, NotSeparableError, PrecisionError, Progress, State
from .schemes import Compression, MinNorm, Perceptron

__all__ = [
    "Compression",
    "Fit",
    "Job",
    "MinNorm",
    "NotSeparableError",
    "Perceptron",
    "PrecisionError",
    "Progress",
    "State",
    "assess",
    "assess_logistic",
    "fit_agnostic",
    "fit_logistic",
    "fit_min_norm",
    "fit_perceptron",
    "fit_separable",
    "memory",
    "slacks",
]
