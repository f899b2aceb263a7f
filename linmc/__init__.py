"""Linear multiclass and structured prediction by sample compression."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from linmc import cantor, datasets, experiments, maps, theory
    from linmc._models.bounds import risk_bound
    from linmc._models.certified import CertifiedClassifier
    from linmc._models.flat import MinNormClassifier, PerceptronClassifier
    from linmc._models.loading import load
    from linmc._models.logistic import LogisticClassifier
    from linmc._models.sequence import SequenceClassifier
    from linmc._solvers import MinNorm, Perceptron
    from linmc._solvers.records import NotSeparableError

__version__ = "0.1.0"

__all__ = [
    "CertifiedClassifier",
    "LogisticClassifier",
    "MinNorm",
    "MinNormClassifier",
    "NotSeparableError",
    "Perceptron",
    "PerceptronClassifier",
    "SequenceClassifier",
    "cantor",
    "datasets",
    "experiments",
    "load",
    "maps",
    "risk_bound",
    "theory",
]

# JAX and scikit-learn take seconds to import, so each name is imported when it is first used.
_HOMES = {
    "CertifiedClassifier": "_models.certified",
    "LogisticClassifier": "_models.logistic",
    "MinNorm": "_solvers",
    "MinNormClassifier": "_models.flat",
    "NotSeparableError": "_solvers.records",
    "Perceptron": "_solvers",
    "PerceptronClassifier": "_models.flat",
    "SequenceClassifier": "_models.sequence",
    "load": "_models.loading",
    "risk_bound": "_models.bounds",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'linmc' has no attribute {name!r}")
    module = import_module(f"linmc.{_HOMES.get(name, name)}")
    globals()[name] = getattr(module, name) if name in _HOMES else module
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
