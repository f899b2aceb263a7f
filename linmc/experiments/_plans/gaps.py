"""What the experiments on embeddings share: their learners, sweeps and conclusions."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, partial

from linmc.cantor import Embedding

from .. import _baselines, _exact, _learners
from .._cases import layouts
from .._min_norm import MinNormTrials
from .._search import worst_case
from .._trials import Need, TrialLearner
from .panels import THEORY, Panel, Point, Settings, by_series

ERMS = {
    "bad-erm": _learners.unseen_points,
    "random-erm": _learners.random_subset,
    "good-erm": _learners.constant_star,
}
BASELINES: dict[str, _learners.Fit] = {
    "feasibility": _baselines.feasible_weights,
    "hinge": partial(_baselines.descended_weights, "hinge"),
    "logistic": partial(_baselines.descended_weights, "logistic"),
}
POINTS_IN_A_COPY = 4  # in the sweeps over copies
_WORDS = {
    "bad-erm": "the bad ERM",
    "random-erm": "the random ERM",
    "good-erm": "the good ERM",
    "perceptron": "the perceptron",
    "min-norm": "the minimum norm",
    "proper": "the best proper learner",
}


def erm(name: str, n: int, settings: Settings) -> TrialLearner:
    """One of the `ERMS`, on copies of n points."""
    return on_the_class(ERMS[name], n, settings, random=name == "random-erm")


def on_the_class(
    guess: _learners.Guess, n: int, settings: Settings, *, random: bool
) -> TrialLearner:
    """A learner that answers with a Cantor hypothesis. Its trials cost next to nothing."""
    errors, doublings = partial(_learners.guessing, guess, n), 5 if settings.quick else 7
    if random:  # its case must be chosen more finely than it is then measured
        return TrialLearner(errors, doublings=doublings, screening=2048 * 2**doublings)
    return TrialLearner(errors, exact_up_to=16, doublings=doublings)


def learner(name: str, psi: Embedding, settings: Settings) -> TrialLearner:
    """A learner that answers with weights."""
    doublings = 4 if settings.quick else 6
    if name == "perceptron":
        errors = _learners.on_supports(psi, _learners.PerceptronTrials)
        return TrialLearner(errors, ordered=True, doublings=doublings)
    if name == "min-norm":
        errors = _learners.on_supports(psi, MinNormTrials)
    else:
        errors = _learners.on_supports(psi, partial(_learners.on_sets, BASELINES[name]))
    return TrialLearner(errors, exact_up_to=10, doublings=doublings)


def measure(
    psi: Embedding, x: int, others: Collection[str], settings: Settings, copies: int = 1
) -> Iterator[Point]:
    """The needs of the ERMs and of the `others` on copies of `psi`, then the ERMs' by formula."""
    n, goal = psi.n_points, settings.goal
    for name in ERMS:
        yield Point(name, x, *_erm_need(name, n, copies, settings))
    for name in others:
        single = learner(name, psi, settings)
        trials = _learners.in_copies(single, n, copies) if copies > 1 else single
        yield Point(name, x, *_need(trials, n, copies, settings))
    yield Point.exact(THEORY + "bad-erm", x, _exact.bad_erm_need(n * copies, goal))
    yield Point.exact(THEORY + "random-erm", x, _exact.random_erm_need(n * copies, goal))
    yield Point.exact(THEORY + "good-erm", x, _exact.good_erm_need(copies, goal))


@cache  # they are the same on every embedding
def _erm_need(name: str, n: int, copies: int, settings: Settings) -> Need:
    return _need(erm(name, n, settings), n, copies, settings)


def _need(trials: TrialLearner, n: int, copies: int, settings: Settings) -> Need:
    cases = layouts(n, copies, windows=4 if settings.quick else 16)
    return worst_case(trials, cases, n * copies, settings.goal, settings.seed).need


def against_labels(
    name: str,
    title: str,
    embedding: Callable[[int], Embedding],
    others: Collection[str],
    sizes: Sequence[int],
    settings: Settings,
) -> Panel:
    """A sweep of the first Cantor class."""
    return Panel(
        name,
        title,
        "n, for 2ⁿ + 1 labels",
        sizes,
        lambda n: measure(embedding(n), n, others, settings),
        tick=lambda n: f"{n}\n{2**n + 1:,}",
    )


def y_name(settings: Settings) -> str:
    return f"examples needed (ε = {settings.goal.epsilon:g}, δ = {settings.goal.delta:g})"


def compare(points: Sequence[Point], bad: str, good: str) -> str:
    """A clause on how two series went."""
    worse, better = by_series(points)[bad], by_series(points)[good]
    least, most = min(point.y for point in better), max(point.y for point in better)
    stayed = f"at {least}" if least == most else f"between {least} and {most}"
    apart = worse[-1].low > better[-1].high or better[-1].low > worse[-1].high
    ratio, meet = worse[-1].y / better[-1].y, "are apart" if apart else "overlap"
    return (
        f"{went(points, bad)} while {_WORDS[good]}'s stayed {stayed}, a final ratio of "
        f"{ratio:.1f} (their 95% intervals {meet})"
    )


def went(points: Sequence[Point], name: str) -> str:
    line = by_series(points)[name]
    return f"{_WORDS[name]}'s need went from {line[0].y} to {line[-1].y} examples"
