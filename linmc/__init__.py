"""Linear multiclass and structured prediction by sample compression."""

from importlib import import_module
from typing import TYPE_CHECKING

from linmc._base.version import __version__ as __version__

if TYPE_CHECKING:
    from linmc import cantor, datasets, experiments, maps, theory
    from linmc._base.frontend import BoundWarning, DataWarning, TrainingWarning
    from linmc._certificates import risk_bound
    from linmc._inspection import evaluate, explain, suspects, verify
    from linmc._model import Model, load
    from linmc._sklearn import (
        CertifiedClassifier,
        LogisticClassifier,
        MinNormClassifier,
        PerceptronClassifier,
        SequenceClassifier,
    )
    from linmc._solvers import MinNorm, NotSeparableError, Perceptron
    from linmc._training import train

__all__ = [
    "BoundWarning",
    "CertifiedClassifier",
    "DataWarning",
    "LogisticClassifier",
    "MinNorm",
    "MinNormClassifier",
    "Model",
    "NotSeparableError",
    "Perceptron",
    "PerceptronClassifier",
    "SequenceClassifier",
    "TrainingWarning",
    "cantor",
    "datasets",
    "evaluate",
    "experiments",
    "explain",
    "load",
    "maps",
    "risk_bound",
    "suspects",
    "theory",
    "train",
    "verify",
]

# JAX and scikit-learn take seconds to import, so each name is imported when it is first used.
_OFFERED_BY = {
    "_base.frontend": "BoundWarning DataWarning TrainingWarning",
    "_certificates": "risk_bound",
    "_inspection": "evaluate explain suspects verify",
    "_model": "Model load",
    "_sklearn": "CertifiedClassifier LogisticClassifier MinNormClassifier PerceptronClassifier "
    "SequenceClassifier",
    "_solvers": "MinNorm NotSeparableError Perceptron",
    "_training": "train",
}
_HOMES = {name: home for home, names in _OFFERED_BY.items() for name in names.split()}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'linmc' has no attribute {name!r}")
    module = import_module(f"linmc.{_HOMES.get(name, name)}")
    globals()[name] = getattr(module, name) if name in _HOMES else module
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
