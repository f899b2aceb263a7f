"""An object for each learner, and the options that name one."""

import math

from linmc._engine import Weights
from linmc._learners.constraints import check_labels, forbidden_pairs
from linmc._learners.hard_margin import Agnostic, HardMargin
from linmc._learners.learner import EXACT, Check, Learner
from linmc._learners.logistic import LogisticRegression
from linmc._learners.options import LATTICE, Constraints, Options, candidates
from linmc._learners.perceptron import AveragedPerceptron, PlainPerceptron
from linmc._learners.soft_margin import SoftMargin
from linmc._learners.solution import Solution

__all__ = [
    "EXACT",
    "LATTICE",
    "Check",
    "Constraints",
    "Learner",
    "Options",
    "Solution",
    "Weights",
    "candidates",
    "check_labels",
    "forbidden_pairs",
    "learner_of",
]


def learner_of(options: Options) -> Learner:
    kinds = {
        "logistic": LogisticRegression,
        "perceptron": AveragedPerceptron if options.average else PlainPerceptron,
        "min-norm": HardMargin if math.isinf(options.C[0]) else SoftMargin,
    }
    return (Agnostic if options.agnostic else kinds[options.learner])(options)
