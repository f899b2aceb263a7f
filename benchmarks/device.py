"""Every learner on JAX's default device and on the CPU, beside scikit-learn, on generated data.

`python -m benchmarks.device` needs no files, and no package that linmc does not install.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from sklearn.linear_model import LogisticRegression, Perceptron
from sklearn.svm import LinearSVC

import linmc
from linmc._engine.examples import examples_of
from linmc._engine.jax.devices import DeviceGroup
from linmc._engine.jax.sample import Sample
from linmc.datasets import make_separable, make_words
from linmc.maps import Multivector

from . import data, tracing
from .crammer_singer import loosest
from .measuring import afresh, main, seconds, table, timed

ROWS = 100_000
NO_BIAS = {"fit_intercept": False}
LEARNERS: dict[str, Callable] = {
    "soft margin": partial(linmc.MinNormClassifier, **NO_BIAS),
    "hard margin": partial(linmc.MinNormClassifier, C=np.inf, **NO_BIAS),
    "logistic": partial(linmc.LogisticClassifier, **NO_BIAS),
    "perceptron, 5 passes": partial(linmc.PerceptronClassifier, max_iter=5, **NO_BIAS),
    "soft margin, words": partial(linmc.SequenceClassifier, C=0.1),
    "random field, words": partial(linmc.SequenceClassifier, learner="logistic", C=0.1),
}


def sample(learner: str, m: int) -> tuple:
    if "words" in learner:
        return make_words(m // 50, random_state=0)
    return make_separable(m, 64, 10, random_state=0) if "hard" in learner else data.noisy(m)


def with_linmc(learner: str, m: int, on_cpu: bool) -> tuple[float, float, float]:
    """The first call, a later one, and the objective, or the perceptron's squared norm."""
    if on_cpu:
        jax.config.update("jax_platforms", "cpu")
    (X, y), model = sample(learner, m), LEARNERS[learner](backend="auto" if on_cpu else "jax")
    first, later, _ = timed(lambda: model.fit(X, y), 1)
    return first, later, np.square(model.coef_).sum() if "passes" in learner else model.objective_


def with_scikit_learn(learner: str, m: int) -> float:
    """For the soft margin that is LIBLINEAR, at the same objective. The others use defaults."""
    X, y = sample(learner, m)
    if learner == "soft margin":
        svc = partial(LinearSVC, multi_class="crammer_singer", random_state=0, **NO_BIAS)
        model = svc(tol=loosest(lambda tol: svc(tol=tol).fit(X, y).coef_, X, y, 1))
    elif learner == "logistic":
        model = LogisticRegression(max_iter=1000, **NO_BIAS)
    elif "passes" in learner:
        model = Perceptron(max_iter=5, tol=None, shuffle=False, **NO_BIAS)
    else:
        return np.nan
    return timed(lambda: model.fit(X, y), 0).first


def device_name() -> str:
    return str(DeviceGroup.of())


def compare(m: int, names: list[str]) -> None:
    def row(learner: str) -> list[str]:
        *on_device, value = afresh(with_linmc, learner, m, False)
        _, on_cpu, expected = afresh(with_linmc, learner, m, True)
        peer, difference = afresh(with_scikit_learn, learner, m), abs(value / expected - 1)
        if not difference <= 1e-3:
            raise SystemExit(f"{learner}: {value} on the device, but {expected} on the CPU")
        cells = (seconds(peer), f"{peer / on_device[1]:.1f}×") if peer > 0 else ("–", "–")
        return [
            learner,
            cells[0],
            *map(seconds, (on_cpu, *on_device)),
            cells[1],
            f"{difference:.0e}",
        ]

    header = ["Learner", "scikit-learn", "CPU, auto", "JAX, first", "JAX, later", "Speed-up"]
    heading = f"{m:,} rows × 64 × 10 classes, or {m // 50:,} words; JAX on {afresh(device_name)}"
    table(heading, [*header, "Differs by"], map(row, names))


def learners() -> None:
    compare(ROWS, list(LEARNERS))


def million() -> None:
    compare(10**6, ["soft margin"])


def oracle_pass(m: int, n: int, k: int) -> list[str]:
    product = jax.jit(lambda x, W: jnp.matmul(x, W.T, precision="highest"))
    (X, y), w = make_separable(m, n, k, random_state=0), np.random.default_rng(0).normal(size=n * k)
    with jax.enable_x64(True):
        sample = Sample(examples_of(Multivector(n, k), X, y), DeviceGroup.of(1))
        blocks, W = [part.block().x for part in sample.parts], jnp.asarray(w.reshape(k, n))
        plain = timed(lambda: jax.block_until_ready([product(x, W) for x in blocks]), 7).later
        whole = timed(lambda: sample.oracle(w), 7).later
    return [f"{m:,} × {n} × {k:,}", seconds(plain), seconds(whole), f"{plain / whole:.0%}"]


def oracle() -> None:
    header = ["Rows × features × classes", "Matrix product", "Oracle pass", "Share of its speed"]
    shapes = [(1_000_000, 64, 10), (100_000, 784, 10), (200_000, 128, 26), (50_000, 512, 1000)]
    rows = (afresh(oracle_pass, *shape) for shape in shapes)
    table(f"The oracle in float64, on {afresh(device_name)}", header, rows)


def embeddings(m: int, n: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of length 1, in overlapping classes, whose features' spread falls off like a text's."""
    rng = np.random.default_rng(0)
    y, turn = rng.integers(k, size=m), np.linalg.qr(rng.normal(size=(n, n)))[0]
    X = (rng.normal(size=(k, n))[y] / 4 + rng.normal(size=(m, n))) / np.arange(1, n + 1) ** 0.5
    return X @ turn / np.linalg.norm(X, axis=1, keepdims=True), y


def first_and_later(learner: str, backend: str, m: int) -> tuple[float, float]:
    model, (X, y) = LEARNERS[learner](backend=backend), embeddings(m, 384, 77)
    return timed(lambda: model.fit(X, y), 1)[:2]


def choice() -> None:
    """What a GPU must win back, beside the whole of a fit on the CPU. Importing JAX is extra."""
    sizes = [2_250, 9_000, 36_000]

    def row(learner: str) -> list[str]:
        first, later = afresh(first_and_later, learner, "jax", sizes[0])
        fits = [afresh(first_and_later, learner, "numba", m)[1] for m in sizes]
        return [learner, *map(seconds, (first - later, *fits))]

    header = ["Learner", "JAX's compiling", *(f"Numba, {m:,} rows" for m in sizes)]
    heading = "384 features in 77 classes, of which about 36,000 rows go to a GPU"
    table(heading, header, map(row, ["soft margin", "logistic"]))


def traced(trace: Callable, learner: str, C: float, shape: tuple[int, int, int]) -> tuple:
    model, (X, y) = LEARNERS[learner](C=C, backend="jax"), embeddings(*shape)
    return trace(lambda: model.fit(X, y))


def programs() -> None:
    """What can be seen of a GPU's work without one. It always runs on the CPU."""
    jobs = [
        ("soft margin", 1, (10_000, 256, 20)),
        ("soft margin", 1, (2_000, 256, 200)),
        ("logistic", 10, (10_000, 256, 20)),
    ]
    traces, lowered = [], []
    for job in jobs:
        name = f"{job[0]}, {' × '.join(f'{n:,}' for n in job[2])}"
        share = afresh(traced, tracing.on_one_core, *job).in_products
        (_, in_float32, *counts), found = afresh(traced, tracing.as_for_a_gpu, *job)
        traces.append([name, f"{share:.0%}", f"{in_float32:.1%}", *(f"{n:,}" for n in counts)])
        lowered.append([name, *found])
    first = "Learner, rows × features × classes"
    header = [first, "Time in products", "Their arithmetic in float32", "Launches", "Arrays sent"]
    heading = "A fit on JAX: the time on one core, and the rest as a GPU would run it"
    table(heading, [*header, "Arrays fetched", "Waits within launches"], traces)
    header = [first, "Programs", "Products in float64", "In float32", "Of those, TF32", "Loops"]
    table("Its programs, lowered for CUDA", [*header, "Host callbacks"], lowered)


if __name__ == "__main__":
    main(learners, million, oracle, choice, programs)
