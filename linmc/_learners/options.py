"""What a model is asked to be: the options that decide its weights."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import TypeGuard

import numpy as np

from linmc._base.arguments import BACKENDS, choice, flag, fraction, integer
from linmc._base.frontend import option
from linmc._schema.schema import Schema
from linmc.maps import ConstrainedWords, FeatureMap, Multivector, Words

LATTICE = tuple(10 ** (j / 2) for j in range(-24, 25))
"""The values that C="auto" searches. They are fixed, so that a bound can pay for them all."""

_FLAGS = "average", "fit_intercept", "balanced", "sequential", "agnostic", "plain", "exact"
_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?) ?(?:([kmg])(i?))?b?", re.IGNORECASE)

Label = str | int | float
Constraints = str | Sequence[tuple[Label, Label]] | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """Checked on creation, and made of plain Python values. The names are stored in files."""

    learner: str = "min-norm"
    C: tuple[float, ...] = (1.0,)  # as `candidates` gives them
    tol: float = 1e-3
    max_iter: int = 1000
    average: bool = False
    seed: int | None = None  # of the perceptron's shuffle; None keeps the order of the sample
    fit_intercept: bool = True
    balanced: bool = False  # the class weights were computed from the sample
    sequential: bool = False
    transitions: str | None = None
    backend: str = "auto"  # as asked for; the model says which engine ran
    agnostic: bool = False
    scale: bool | None = None  # None: a table that needs an encoder is scaled, and no other
    plain: bool = True  # no features are chosen by validation
    constraints: Constraints = None
    forbidden: tuple[tuple[int, int], ...] = ()  # those, by class number; -1 is the start
    exact: bool = True  # the weights are kept to the last bit, however many they are
    max_size: int | None = None  # of the model's file, in bytes

    def __post_init__(self) -> None:
        choice("learner", self.learner, "min-norm", "perceptron", "logistic")
        choice("transitions", self.transitions, "counts", "presence", None)
        choice("backend", self.backend, *BACKENDS)
        plain = {
            "C": candidates(self.C),
            "tol": fraction(option("tol"), self.tol),
            "max_iter": integer("max_iter", self.max_iter, 1, 2**63 - 1),
            "seed": None if self.seed is None else integer("the seed", self.seed, 0, 2**32 - 1),
            "scale": None if self.scale is None else flag("scale", self.scale),
            "max_size": None if self.max_size is None else _bytes(self.max_size),
            "constraints": _constraints(self.constraints),
            "forbidden": tuple(
                (integer("forbidden", before, -1), integer("forbidden", after, 0))
                for before, after in self.forbidden
            ),
        }
        for name in _FLAGS:
            plain[name] = flag(name, getattr(self, name))
        for name, value in plain.items():
            object.__setattr__(self, name, value)
        if self.agnostic and (self.learner != "min-norm" or math.isinf(self.C[0])):
            raise ValueError("The agnostic scheme needs the min-norm learner with a finite C.")
        if self.learner == "logistic" and math.isinf(self.C[0]):
            raise ValueError("The logistic learner needs a finite C.")
        if self.learner == "logistic" and self.transitions == "presence":
            raise ValueError("The logistic learner takes the transitions 'counts', or none.")

    @property
    def automatic(self) -> bool:
        return self.C == LATTICE

    def encodes(self, schema: Schema) -> bool:
        """Whether the columns of such a file go through an encoder."""
        return schema.needs_encoder or bool(self.scale)

    def feature_map(self, n_features: int, n_classes: int) -> FeatureMap:
        if self.forbidden:
            return ConstrainedWords(
                n_features,
                n_classes,
                self.transitions,
                self.forbidden,
                intercept=self.fit_intercept,
            )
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


def candidates(C: object) -> tuple[float, ...]:
    """One value of C, several, or "auto", as the sorted values to choose among."""
    if isinstance(C, str) and C == "auto":
        return LATTICE
    given = C.tolist() if isinstance(C, np.ndarray) else C
    values = list(given) if isinstance(given, list | tuple) else [given]
    positive = [float(value) for value in values if _is_real(value) and value > 0]
    if not values or len(positive) < len(values):
        raise ValueError(f"C must be a positive number, a list of them or 'auto', not {C!r}.")
    found = tuple(sorted(set(positive)))
    if len(found) > 1 and math.isinf(found[-1]):
        raise ValueError("The values of C to choose among must be finite.")
    return found


def _bytes(size: object) -> int:
    """From a number, or a text such as 800kB or 1.5MiB."""
    whole = _is_real(size) and math.isfinite(size) and size == int(size)
    if found := _SIZE.fullmatch(f"{size:.0f}" if whole else str(size).strip()):
        number, prefix, binary = found.groups()
        unit = (1024 if binary else 1000) ** " kmg".index((prefix or " ").lower())
        if (prefix or number.isdecimal()) and (n := int(Decimal(number) * unit)):
            return n
    raise ValueError(
        f"{option('max_size')} must be bytes, or a size such as 800kB, not {size!r:.40}."
    )


def _is_real(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)


def _constraints(given: Constraints) -> Constraints:
    if given is None or (isinstance(given, str) and given == "bio"):
        return given
    if not isinstance(given, str) and np.iterable(given):
        pairs = [np.array(pair, dtype=object) for pair in given]
        if all(pair.shape == (2,) for pair in pairs):
            labels = [x.item() if isinstance(x, np.generic) else x for pair in pairs for x in pair]
            if all(isinstance(label, Label) for label in labels):
                return tuple(zip(labels[::2], labels[1::2], strict=True))
    raise ValueError(
        f"constraints must be 'bio', a list of forbidden pairs (before, after) or None, "
        f"not {given!r:.80}."
    )
