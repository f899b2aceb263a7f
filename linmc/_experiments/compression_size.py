"""How many examples the two schemes keep: at most d, and at most 4R."""

import math
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from linmc import MinNorm, Perceptron
from linmc._learners.fitting import assess
from linmc._learners.schemes import Compression
from linmc.datasets import read
from linmc.maps import Explicit, FeatureMap, Multivector, Words

from .plans import THEORY, Panel, Plan, Point, Results, Settings, by_series

Problem = tuple[FeatureMap, Any, np.ndarray]

SCHEMES = {"min-norm": MinNorm(), "perceptron": Perceptron(max_iter=100_000)}
_SURPLUS = 3  # inputs drawn for each one used: without a margin, the perceptron crawls
_WORD_LENGTH = 6
_FIXED_DIMENSION = 64
_FIXED_SAMPLE = 1024
_FIXED_R = 100
_FILES = {"dna": "dna/dna.scale.gz"}  # the separable flat sets under $LINMC_DATA


def plan(settings: Settings) -> Plan:
    fixed, dimensions = f"d = {_FIXED_DIMENSION}", [2**i for i in range(4, 12)]

    def panel(name: str, title: str, x_name: str, measure: Any, quick: Any, full: Any) -> Panel:
        sizes = quick if settings.quick else full
        seeded, per_x = partial(measure, settings.seed), full is dimensions
        return Panel(name, title, x_name, sizes, seeded, log_x=True, per_x=per_x)

    panels = [
        panel("main", "Flat classes, 2d ln d examples", "dimension d", _flat, [16, 64], dimensions),
        panel("words", "Words, 2d examples", "dimension d", _words, [16, 32], dimensions),
        panel(
            "examples",
            f"More examples, at {fixed}",
            "sample size m",
            _examples,
            quick=[16, 64, 1024],
            full=[4**i for i in range(2, 9)],
        ),
        panel(
            "margin",
            f"A smaller margin, at {fixed}",
            "R, which is 1/margin²",
            _margin,
            quick=[32, 4, 1, 1 / 4],
            full=[32, 4, 2, 1, 1 / 2, 1 / 4, 1 / 16],
        ),
        panel(
            "labels",
            f"More labels, at {fixed} and R = {_FIXED_R}",
            "number of labels",
            _labels,
            quick=[2, 32],
            full=[2**i for i in range(1, 9)],
        ),
    ]
    panels += [
        Panel(name, name, "dimension d", [load], _real, per_x=True, inside="main")
        for name, load in _real_sets().items()
    ]
    title = "The minimum norm keeps at most d examples, and the perceptron at most 4R"
    return Plan(title, "number of examples kept", panels, _conclude, log_y=True)


def compress(psi: FeatureMap, X: Any, y: np.ndarray) -> dict[str, Compression]:
    """Each scheme's result, once its kept examples alone have got the whole sample right."""
    results = {name: scheme.compress(psi, X, y) for name, scheme in SCHEMES.items()}
    for name, result in results.items():
        weights = SCHEMES[name].decompress(psi, X[result.kept], y[result.kept])
        if not np.array_equal(psi.predict(weights, X), y):
            raise ValueError(f"{name} at d = {psi.dim}: the decompressed weights make errors")
    return results


def draw(psi: FeatureMap, shape: tuple[int, ...], m: int, seed: int) -> Problem:
    """Gaussian inputs of this shape, labelled by random weights: the m clearest of some more."""
    rng = np.random.default_rng(seed)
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


def _multivector(d: int) -> Multivector:
    n_labels = 4 if d < 128 else 8
    return Multivector(d // n_labels, n_labels)


def _flat(seed: int, d: int) -> Iterator[Point]:
    psi = _multivector(d)
    return _against_dimension(draw(psi, (psi.n_features,), math.ceil(2 * d * math.log(d)), seed))


def _words(seed: int, d: int) -> Iterator[Point]:
    n_letters = 2 if d < 32 else 4 if d < 256 else 8
    psi = Words(d // n_letters - n_letters, n_letters)
    return _against_dimension(draw(psi, (_WORD_LENGTH, psi.n_features), 2 * d, seed))


def _examples(seed: int, m: int) -> Iterator[Point]:
    psi = _multivector(_FIXED_DIMENSION)
    return _kept(m, compress(*draw(psi, (psi.n_features,), m, seed)), {"d": psi.dim, "m": m})


def _margin(seed: int, push: float) -> Iterator[Point]:
    """Unit inputs, each pushed towards its label's axis. R is the least that fits them."""
    psi, rng = _multivector(_FIXED_DIMENSION), np.random.default_rng(seed)
    X = rng.standard_normal((_FIXED_SAMPLE, psi.n_features))
    y = X[:, : psi.n_labels].argmax(axis=1)
    X[np.arange(len(X)), y] += push
    results = compress(psi, X / np.linalg.norm(X, axis=1, keepdims=True), y)
    R = math.ceil(np.square(results["min-norm"].weights).sum())
    return _kept(R, results, {"d": psi.dim, "4R": 4 * R})


def _labels(seed: int, k: int) -> Iterator[Point]:
    """Each label has a random Ψ in the unit ball. The best on one axis is pushed 1/√R further."""
    psi, push = Explicit(_FIXED_DIMENSION), _FIXED_R**-0.5
    X = np.random.default_rng(seed).standard_normal((_FIXED_SAMPLE, k, psi.dim))
    X *= (1 - push) / np.linalg.norm(X, axis=2, keepdims=True)
    y = X[..., 0].argmax(axis=1)
    X[np.arange(len(X)), y, 0] += push
    return _kept(k, compress(psi, X, y), {"d": psi.dim, "4R": 4 * _FIXED_R})


def _real_sets() -> dict[str, Callable[[], tuple[Any, Any]]]:
    sets: dict[str, Callable[[], tuple[Any, Any]]] = {"digits": _digits}
    if folder := os.environ.get("LINMC_DATA"):
        paths = {name: Path(folder, file) for name, file in _FILES.items()}
        sets |= {name: partial(_file, path) for name, path in paths.items() if path.is_file()}
    return sets


def _digits() -> tuple[Any, Any]:
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return X / 16, y


def _file(path: Path) -> tuple[Any, Any]:
    data = read(path)
    return data.X, data.y


def _real(load: Callable[[], tuple[Any, Any]]) -> Iterator[Point]:
    X, labels = load()
    classes, y = np.unique(labels, return_inverse=True)
    psi = Multivector(X.shape[1], len(classes))
    return _kept(psi.dim, compress(psi, X, y), {})


def _conclude(results: Results) -> str:
    flat = results["main"]
    series, margin = by_series([*flat, *results["words"]]), by_series(results["margin"])
    most = {name: max(point.y / point.x for point in series[name]) for name in SCHEMES}
    per_r = max(point.y / point.x for point in margin["perceptron"])
    return (
        f"From d = {flat[0].x} to {flat[-1].x:,}, where d ln d is {math.log(flat[-1].x):.1f} d, "
        f"the minimum norm kept at most {most['min-norm']:.2f} d examples and the perceptron at "
        f"most {most['perceptron']:.1f} d (and {per_r:.2f} R as the margin shrank); every "
        "decompression was right on its whole sample."
    )
