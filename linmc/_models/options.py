"""What a model is asked to be: the options that decide its weights."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from linmc._arguments import fraction, integer

if TYPE_CHECKING:
    from linmc.maps import FeatureMap


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked on creation, and made of plain Python values. The names are stored in files."""

    learner: str = "min-norm"
    C: Any = 1.0  # given as one value or several; held as a sorted tuple
    tol: float = 1e-3
    max_iter: int = 1000
    average: bool = False
    seed: int | None = None  # of the perceptron's shuffle; None keeps the order of the sample
    fit_intercept: bool = True
    balanced: bool = False  # the class weights were computed from the sample
    sequential: bool = False
    transitions: str | None = None

    def __post_init__(self) -> None:
        require_choice("learner", self.learner, "min-norm", "perceptron")
        require_choice("transitions", self.transitions, "counts", "presence", None)
        plain = {
            "C": _candidates(self.C),
            "tol": fraction("tol", self.tol),
            "max_iter": integer("max_iter", self.max_iter, 1, 2**63 - 1),
            "seed": None if self.seed is None else integer("the seed", self.seed, 0, 2**32 - 1),
        }
        for name in ("average", "fit_intercept", "balanced", "sequential"):
            plain[name] = flag(name, getattr(self, name))
        for name, value in plain.items():
            object.__setattr__(self, name, value)

    @property
    def perceptron(self) -> bool:
        return self.learner == "perceptron"

    @property
    def hard(self) -> bool:
        return not self.perceptron and math.isinf(self.C[0])

    @property
    def soft(self) -> bool:
        return not self.perceptron and not self.hard

    def feature_map(self, n_features: int, n_classes: int) -> "FeatureMap":
        from linmc.maps import Multivector, Words

        if self.sequential:
            return Words(n_features, n_classes, self.transitions, intercept=self.fit_intercept)
        return Multivector(n_features, n_classes, intercept=self.fit_intercept)

    def n_weights(self, n_features: int, n_classes: int) -> int:
        """The dimension of that map."""
        pairs = n_classes**2 if self.sequential and self.transitions else 0
        return n_classes * (n_features + self.fit_intercept) + pairs

    def order(self, n_examples: int) -> np.ndarray | None:
        """The order in which the perceptron visits the rows, if it shuffles them."""
        if self.seed is None:
            return None
        # Unlike Generator's, RandomState's stream is frozen, so a stored seed keeps its meaning.
        return np.random.RandomState(self.seed).permutation(n_examples)


def require_choice(name: str, value: object, *choices: str | None) -> None:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def _is_real(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _candidates(C: Any) -> tuple[float, ...]:
    given = C.tolist() if isinstance(C, np.ndarray) else C
    values = list(given) if isinstance(given, list | tuple) else [given]
    if not values or not all(_is_real(value) and value > 0 for value in values):
        raise ValueError(f"C must be a positive number, or a list of them, not {C!r}.")
    candidates = tuple(sorted(set(map(float, values))))
    if len(candidates) > 1 and math.isinf(candidates[-1]):
        raise ValueError("The values of C to choose among must be finite.")
    return candidates
