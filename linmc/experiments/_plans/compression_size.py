"""How many examples the two schemes keep: at most d, and at most 4R."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np

from linmc._solvers import Compression, MinNorm, Perceptron, assess
from linmc.datasets import read
from linmc.maps import Explicit, FeatureMap, Multivector, Words

from .panels import THEORY, Panel, Plan, Point, Results, Settings, by_series

Problem = tuple[FeatureMap, np.ndarray, np.ndarray]
Run = Callable[..., Iterator[Point]]  # of a random generator and a size
Loader = Callable[[], tuple[np.ndarray, np.ndarray]]

SCHEMES = {"min-norm": MinNorm(), "perceptron": Perceptron(max_iter=100_000)}
_SURPLUS = 3  # inputs drawn for each one used: without a margin, the perceptron crawls
_WORD_LENGTH = 6
_FIXED_DIMENSION = 64
_FIXED_SAMPLE = 1024
_FIXED_R = 100
_MOST_FOR_FIVE_RUNS = 256  # dimensions
_FILES = {"dna": "dna/dna.scale.gz"}  # the separable flat sets under $LINMC_DATA


def plan(settings: Settings) -> Plan:
    fixed, quick = f"d = {_FIXED_DIMENSION}", settings.quick
    dimensions = [16, 32, 64] if quick else [2**i for i in range(4, 13)]

    def panel(name: str, title: str, x_name: str, run: Run, sizes: Sequence[float]) -> Panel:
        per_x = x_name == "dimension d"
        measure = partial(_repeat, settings, run, per_x)
        return Panel(name, title, x_name, sizes, measure, log_x=4, log_y=True, per_x=per_x)

    panels = [
        panel("main", "Flat classes, 2d ln d examples", "dimension d", _flat, dimensions),
        panel("words", "Words, 2d ln d examples", "dimension d", _words, dimensions[:6]),
        panel(
            "examples",
            f"More examples, at {fixed}",
            "sample size m",
            _examples,
            [16, 64, 1024] if quick else [4**i for i in range(2, 9)],
        ),
        panel(
            "margin",
            f"A smaller margin, at {fixed}",
            "R, which is 1/margin²",
            _margin,
            [32, 4, 1, 1 / 4] if quick else [32, 4, 2, 1, 1 / 2, 1 / 4, 1 / 16],
        ),
        panel(
            "labels",
            f"More labels, at {fixed} and R = {_FIXED_R}",
            "number of labels",
            _labels,
            [2, 32] if quick else [2**i for i in range(1, 9)],
        ),
    ]
    panels += [
        Panel(name, name, "dimension d", [0], partial(_real, load), per_x=True, inside="main")
        for name, load in _real_sets().items()
    ]
    title = "The minimum norm keeps at most d examples, and the perceptron at most 4R"
    spread = "the least and the greatest of the runs"
    return Plan(title, "number of examples kept", panels, _conclude, spread)


def _repeat(settings: Settings, run: Run, size_is_d: bool, size: float) -> Iterator[Point]:
    """Several runs at one size. Where x and the limits differ among them, the greatest stand."""
    n_runs = 3 if settings.quick or (size_is_d and size > _MOST_FOR_FIVE_RUNS) else 5
    runs = [run(np.random.default_rng([settings.seed, i]), size) for i in range(n_runs)]
    for name, points in by_series(chain(*runs)).items():
        x, values = max(point.x for point in points), [point.y for point in points]
        yield Point.spread(name, x, [max(values)] if name.startswith(THEORY) else values)


def compress(psi: FeatureMap, X: np.ndarray, y: np.ndarray) -> dict[str, Compression]:
    """Each scheme's result, once its kept examples alone have got the whole sample right."""
    results = {name: scheme.compress(psi, X, y) for name, scheme in SCHEMES.items()}
    for name, result in results.items():
        weights = SCHEMES[name].decompress(psi, X[result.kept], y[result.kept])
        if not np.array_equal(psi.predict(weights, X), y):
            raise ValueError(f"{name} at d = {psi.dim}: the decompressed weights make errors")
    return results


def draw(psi: FeatureMap, shape: tuple[int, ...], m: int, rng: np.random.Generator) -> Problem:
    """Gaussian inputs of this shape, labelled by random weights: the m clearest of some more."""
    w, X = rng.standard_normal(psi.dim), rng.standard_normal((_SURPLUS * m, *shape))
    y = psi.predict(w, X)
    clearest = np.sort(np.argsort(assess(psi, w, X, y)[0])[-m:])
    return psi, X[clearest], y[clearest]


def _kept(x: int, results: dict[str, Compression], theory: dict[str, int]) -> Iterator[Point]:
    yield from (Point.exact(name, x, len(result.kept)) for name, result in results.items())
    yield from (Point.exact(THEORY + name, x, y) for name, y in theory.items())


def _against_dimension(problem: Problem) -> Iterator[Point]:
    d = problem[0].dim
    return _kept(d, compress(*problem), {"d": d, "d-log-d": round(d * math.log(d))})


def _enough(d: int) -> int:
    """Examples, so that a scheme could keep d ln d and still have compressed them."""
    return math.ceil(2 * d * math.log(d))


def _multivector(d: int) -> Multivector:
    n_labels = 4 if d < 128 else 8
    return Multivector(d // n_labels, n_labels)


def _flat(rng: np.random.Generator, d: int) -> Iterator[Point]:
    psi = _multivector(d)
    return _against_dimension(draw(psi, (psi.n_features,), _enough(d), rng))


def _words(rng: np.random.Generator, d: int) -> Iterator[Point]:
    n_letters = 2 if d < 32 else 4 if d < 256 else 8
    psi = Words(d // n_letters - n_letters, n_letters)
    return _against_dimension(draw(psi, (_WORD_LENGTH, psi.n_features), _enough(d), rng))


def _examples(rng: np.random.Generator, m: int) -> Iterator[Point]:
    psi = _multivector(_FIXED_DIMENSION)
    return _kept(m, compress(*draw(psi, (psi.n_features,), m, rng)), {"d": psi.dim, "m": m})


def _margin(rng: np.random.Generator, push: float) -> Iterator[Point]:
    """Unit inputs, each pushed towards its label's axis. R is the least that fits them."""
    psi = _multivector(_FIXED_DIMENSION)
    X = rng.standard_normal((_FIXED_SAMPLE, psi.n_features))
    y = X[:, : psi.n_labels].argmax(axis=1)
    X[np.arange(len(X)), y] += push
    results = compress(psi, X / np.linalg.norm(X, axis=1, keepdims=True), y)
    R = math.ceil(np.square(results["min-norm"].weights).sum())
    return _kept(R, results, {"d": psi.dim, "4R": 4 * R})


def _labels(rng: np.random.Generator, k: int) -> Iterator[Point]:
    """Each label has a random Ψ in the unit ball. The best on one axis is pushed 1/√R further."""
    psi, push = Explicit(_FIXED_DIMENSION), _FIXED_R**-0.5
    X = rng.standard_normal((_FIXED_SAMPLE, k, psi.dim))
    X *= (1 - push) / np.linalg.norm(X, axis=2, keepdims=True)
    y = X[..., 0].argmax(axis=1)
    X[np.arange(len(X)), y, 0] += push
    return _kept(k, compress(psi, X, y), {"d": psi.dim, "4R": 4 * _FIXED_R})


def _real_sets() -> dict[str, Loader]:
    sets: dict[str, Loader] = {"digits": _digits}
    if folder := os.environ.get("LINMC_DATA"):
        paths = {name: Path(folder, file) for name, file in _FILES.items()}
        sets |= {name: partial(_file, path) for name, path in paths.items() if path.is_file()}
    return sets


def _digits() -> tuple[np.ndarray, np.ndarray]:
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return X / 16, y


def _file(path: Path) -> tuple[np.ndarray, np.ndarray]:
    data = read(path)
    return cast(np.ndarray, data.X), np.asarray(data.y)


def _real(load: Loader, _: float) -> Iterator[Point]:
    X, labels = load()
    classes, y = np.unique(labels, return_inverse=True)
    psi = Multivector(X.shape[1], len(classes))
    return _kept(psi.dim, compress(psi, X, y), {})


def _conclude(results: Results) -> str:
    flat = results["main"]
    series, margin = by_series([*flat, *results["words"]]), by_series(results["margin"])
    most = {name: max(point.high / point.x for point in series[name]) for name in SCHEMES}
    per_r = max(point.high / point.x for point in margin["perceptron"])
    return (
        f"From d = {flat[0].x} to {flat[-1].x:,}, where d ln d is {math.log(flat[-1].x):.1f} d, "
        f"the minimum norm kept at most {most['min-norm']:.2f} d examples and the perceptron at "
        f"most {most['perceptron']:.1f} d (and {per_r:.2f} R as the margin shrank); every "
        "decompression was right on its whole sample."
    )
