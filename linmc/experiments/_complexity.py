"""The sample complexity of anyone's learner."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from linmc._base.arguments import integer
from linmc.cantor import Embedding, require_embedding

from ._cases import Goal, by_copy, layouts
from ._search import worst_case
from ._support import Support
from ._trials import TrialLearner

_WINDOWS = 32
_MOST_POINTS = 64


@dataclass(frozen=True, eq=False)
class SampleComplexity:
    """A learner's need, and the case in which it has it.

    Attributes:
        value: The least sample size at which the error exceeds ε with probability at most δ.
        low, high: A 95% interval for it.
        target: As `psi.labels` takes it: an integer, or a tuple with one for each copy.
        masses: The probability of each point of `psi.shattered()`.
    """

    value: int
    low: int
    high: int
    target: int | tuple[int, ...]
    masses: np.ndarray


def sample_complexity(
    learner: Callable[..., ArrayLike],
    psi: Embedding,
    *,
    epsilon: float = 0.1,
    delta: float = 0.1,
    random_state: int = 0,
) -> SampleComplexity:
    """How many examples `learner` needs on a Cantor embedding, in the worst case found.

    The search tries thousands of targets and distributions on `psi.shattered()`, and the worst is
    measured on fresh trials. Some other case may be harder, so this is a lower estimate.

    Parameters
    ----------
    learner
        `learner(psi, X, y)` returns `psi.dim` weights. It may be random: it is called afresh in
        every trial, 10,000 to 30,000 times at the defaults. If it has a parameter `random_state`
        whose default is None, each call gets an integer seed there.
    psi
        An embedding from `linmc.cantor`, with 2 to 64 shattered points.
    epsilon, delta
        The error to reach, and the chance of missing it. A tie is an error.
    random_state
        The same seed gives the same result, unless the learner draws on other randomness.
    """
    if not callable(learner):
        raise ValueError(f"learner must be a function learner(psi, X, y), not {learner!r}.")
    require_embedding(psi)
    goal, seed = Goal(epsilon, delta), integer("random_state", random_state, 0)
    n, copies = psi.n_points, psi.copies
    if not 2 <= n * copies <= _MOST_POINTS:
        raise ValueError(f"psi must have 2 to {_MOST_POINTS} shattered points, not {n * copies}.")
    trials = TrialLearner(
        partial(_errors, _seeded(learner), cache(partial(Support, psi))), ordered=True
    )
    need, case = worst_case(trials, layouts(n, copies, _WINDOWS), n * copies, goal, seed)
    targets = tuple(by_copy(case.target, n, copies))
    return SampleComplexity(*need, targets if copies > 1 else targets[0], case.masses)


def _seeded(learner: Callable[..., ArrayLike]) -> Callable[..., ArrayLike]:
    """The learner with a last argument, a seed, which it gets only if it has a place for one."""
    try:
        place = inspect.signature(learner).parameters.get("random_state")
    except ValueError:  # a function written in C may have no signature
        place = None
    if place is not None and place.default in (None, place.empty):
        return lambda psi, X, y, seed: learner(psi, X, y, random_state=seed)
    return lambda psi, X, y, seed: learner(psi, X, y)


def _errors(
    learner: Callable[..., ArrayLike],
    supports: Callable[[int], Support],
    target: int,
    samples: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    support, seeds = supports(target), rng.integers(2**31, size=len(samples)).tolist()
    psi, X, y = support.psi, support.X, support.y
    trials = zip(samples, seeds, strict=True)
    weights = (_checked(learner(psi, X[rows], y[rows], seed), psi.dim) for rows, seed in trials)
    return support.leads(weights) <= 0


def _checked(answer: ArrayLike, dim: int) -> np.ndarray:
    wanted = f"the learner must return weights: a vector of psi.dim = {dim:,} finite numbers"
    w = np.asarray(answer)
    if w.dtype.kind not in "biuf":
        hint = " Return its .weights." if hasattr(answer, "weights") else ""
        raise ValueError(f"{wanted}, not {type(answer).__name__}.{hint}")
    if w.shape != (dim,):
        raise ValueError(f"{wanted}, not shape {w.shape}.")
    if not np.isfinite(w).all():
        raise ValueError(f"{wanted}, and it returned NaN or infinity.")
    return w.astype(float)
