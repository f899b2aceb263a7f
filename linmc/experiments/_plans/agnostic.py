"""Under label noise the soft margin keeps most of the sample, and the agnostic scheme at most d."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from linmc._certificates import risk_bound
from linmc._solvers import Compression, MinNorm
from linmc.datasets import make_separable
from linmc.maps import Multivector

from .panels import THEORY, Beside, Panel, Plan, Point, Results, Settings, by_series

PSI = Multivector(12, 5)
SCHEMES = {"soft-margin": MinNorm(C=1.0), "agnostic": MinNorm(C=1.0, agnostic=True)}
_NOISES = {"": 0.1, "-0.25": 0.25}  # by the ending of their panels' names
_TEST_SIZE = 2**16


def plan(settings: Settings) -> Plan:
    sizes = [4**i for i in (range(4, 8) if settings.quick else range(3, 9))]
    panel = partial(Panel, x_name="sample size m", log_x=4)
    panels = []
    for end, noise in list(_NOISES.items())[: 1 if settings.quick else None]:
        changed = f"with {noise:.0%} of the labels changed"
        panels += [
            panel(
                "main" + end,
                f"Excess error, {changed}",
                sizes=sizes,
                measure=partial(_measure, settings, end, noise),
                y_name="error above the best possible",
                log_y=True,
                percent=True,
            ),
            panel("kept" + end, "Examples kept", y_name="number of examples kept", log_y=True),
            panel("bound" + end, "The bound", y_name=bound_name(settings), percent=True),
        ]
    title = "On noisy data, the agnostic scheme keeps at most d examples and its bound falls"
    return Plan(title, "", panels, _conclude, "the least and the greatest of the runs")


def bound_name(settings: Settings) -> str:
    return f"bound on the error (δ = {settings.goal.delta:g})"


def agnostic_bound(result: Compression, n_examples: int, delta: float) -> float:
    """Littlestone and Warmuth's. The kept examples are right, so its errors are all elsewhere."""
    k, method = len(result.kept), "littlestone-warmuth"
    return risk_bound(k, n_examples, delta, method=method, n_errors=result.n_errors)


def with_noise(y: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    """Each label is changed to another, at random, with this probability."""
    shift = rng.integers(1, PSI.n_labels, len(y)) * (rng.random(len(y)) < noise)
    return (y + shift) % PSI.n_labels


def excess_error(disagreement: float, noise: float) -> float:
    """Of a classifier that differs from the clean labels this often. Theirs is the least error."""
    return disagreement * (1 - noise - noise / (PSI.n_labels - 1))


def _measure(settings: Settings, end: str, noise: float, m: int) -> Iterator[Beside]:
    runs, delta = defaultdict(list), settings.goal.delta
    for run in range(3 if settings.quick else 5):
        # A run has one target and one test set, and a smaller sample is the start of a larger.
        rng, coins = np.random.default_rng([settings.seed, run]).spawn(2)
        X, clean = make_separable(_TEST_SIZE + m, PSI.n_features, PSI.n_labels, random_state=rng)
        y = with_noise(clean[_TEST_SIZE:], noise, coins)
        for name, scheme in SCHEMES.items():
            result = scheme.compress(PSI, X[_TEST_SIZE:], y)
            wrong = PSI.predict(result.weights, X[:_TEST_SIZE]) != clean[:_TEST_SIZE]
            runs["main", name].append(excess_error(float(np.mean(wrong)), noise))
            runs["kept", name].append(len(result.kept))
            runs["bound", name].append(
                agnostic_bound(result, m, delta)
                if scheme.agnostic
                else risk_bound(len(result.kept), m, delta)
            )
    runs["bound", "agnostic-error"] = [noise + excess for excess in runs["main", "agnostic"]]
    runs["bound", THEORY + "noise"], runs["kept", THEORY + "d"] = [noise], [PSI.dim]
    runs["kept", THEORY + "m"] = [m]
    for (panel, name), values in runs.items():
        yield Beside(panel + end, Point.spread(name, m, values))


def _conclude(results: Results) -> str:
    excess, kept, bound = (
        {name: line[-1].y for name, line in by_series(results[panel]).items()}
        for panel in ("main", "kept", "bound")
    )
    return (
        f"Of {results['main'][-1].x:,} examples with {_NOISES['']:.0%} noise, the agnostic scheme "
        f"kept {kept['agnostic']:,} (d = {PSI.dim}) and bounded its error by "
        f"{bound['agnostic']:.1%}, where the soft margin kept {kept['soft-margin']:,} and bounded "
        f"it by {bound['soft-margin']:.1%}; their excess errors were {excess['agnostic']:.1%} and "
        f"{excess['soft-margin']:.1%}."
    )
