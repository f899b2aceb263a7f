"""The learners. They see a feature map, integers and arrays, and nothing else."""

from .fitting import assess, fit_min_norm, fit_perceptron
from .schemes import MinNorm, Perceptron

__all__ = ["MinNorm", "Perceptron", "assess", "fit_min_norm", "fit_perceptron"]
