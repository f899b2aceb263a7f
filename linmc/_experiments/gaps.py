"""What the experiments on embeddings share: their sweeps, and their conclusions."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from linmc.cantor._embedding import Embedding

from . import baselines, exact, learners
from .cases import six_cases
from .complexity import Learner, sample_complexity
from .plans import THEORY, Panel, Point, Settings, by_series
from .support import Support

LEARNERS: dict[str, Callable[[Support], Learner]] = {
    "bad-erm": learners.bad_erm,
    "good-erm": learners.good_erm,
    "perceptron": learners.PerceptronTrials,
    "min-norm": learners.MinNormTrials,
    "feasibility": baselines.feasibility,
    "hinge": partial(baselines.descent, "hinge"),
    "logistic": partial(baselines.descent, "logistic"),
}
BASELINES = ("feasibility", "hinge", "logistic")
POINTS_IN_A_COPY = 4  # in the sweeps over copies


def measure(
    psi: Embedding, x: int, others: Sequence[str], settings: Settings, doublings: int
) -> Iterator[Point]:
    """The needs of the two ERMs and of the `others` on `psi`, then the ERMs' exact ones."""
    cases = six_cases(psi.n_points, psi.copies, settings.epsilon)
    supports = {target: Support(psi, target) for target in {case.target for case in cases}}
    for name in ("bad-erm", "good-erm", *others):
        by_target = {target: LEARNERS[name](support) for target, support in supports.items()}
        yield Point(name, x, *sample_complexity(by_target, cases, settings, doublings=doublings))
    n_points = psi.n_points * psi.copies
    yield Point.exact(THEORY + "bad-erm", x, exact.bad_erm_need(n_points, settings))
    yield Point.exact(THEORY + "good-erm", x, exact.good_erm_need(psi.copies, settings))


def against_labels(
    embedding: Callable[[int], Embedding],
    good: str,
    title: str,
    settings: Settings,
    *,
    most_for_baselines: int,
) -> tuple[Panel, Panel]:
    """Two sweeps of the first Cantor class: with the `good` learner, and with the baselines.

    Only even n are used. Failing takes a whole number of unseen points, so odd n lag behind.
    """

    def panel(name: str, title: str, others: Sequence[str], sizes: Sequence[int]) -> Panel:
        return Panel(
            name,
            title,
            "n, for 2ⁿ + 1 labels",
            sizes,
            lambda n: measure(embedding(n), n, others, settings, 4 if settings.quick else 6),
            tick=lambda n: f"{n}\n{2**n + 1:,}",
        )

    sizes = (2, 6, 10) if settings.quick else range(2, 17, 2)
    small = [n for n in sizes if n <= most_for_baselines]
    everyday = panel("baselines", "Everyday training", BASELINES, small)
    return panel("main", title, [good], sizes), everyday


def y_name(settings: Settings) -> str:
    return f"examples needed (ε = {settings.epsilon:g}, δ = {settings.delta:g})"


def compare(points: Sequence[Point], bad: tuple[str, str], good: tuple[str, str]) -> str:
    """A clause on how two series went. Each is given by its name, and its name in words."""
    worse, better = by_series(points)[bad[0]], by_series(points)[good[0]]
    least, most = min(point.y for point in better), max(point.y for point in better)
    stayed = f"at {least}" if least == most else f"between {least} and {most}"
    apart = worse[-1].low > better[-1].high or better[-1].low > worse[-1].high
    ratio, meet = worse[-1].y / better[-1].y, "are apart" if apart else "overlap"
    return (
        f"{bad[1]}'s need went from {worse[0].y} to {worse[-1].y} examples while {good[1]}'s "
        f"stayed {stayed}, a final ratio of {ratio:.1f} (their 95% intervals {meet})"
    )
