"""Whatever device JAX finds, on built-in data: python -m benchmarks.device [oracle] [million]."""

from functools import partial
from importlib.util import find_spec

import jax
import jax.numpy as jnp
import numpy as np

from linmc import MinNormClassifier
from linmc._learners.devices import Team
from linmc._learners.sample import Sample
from linmc.datasets import make_separable
from linmc.maps import Multivector

from .measuring import main, seconds, table, timed
from .soft_margin import against_liblinear, noisy


def oracle() -> None:
    product = jax.jit(lambda x, W: jnp.matmul(x, W.T, precision="highest"))

    def row(shape: tuple[int, int, int]) -> list[str]:
        (m, n, k), (X, y) = shape, make_separable(*shape, random_state=0)
        psi, w = Multivector(n, k), np.random.default_rng(0).normal(size=n * k)
        with jax.enable_x64(True):
            sample, W = Sample(psi, psi._examples(X, y), Team(1)), jnp.asarray(w.reshape(k, n))
            blocks = [part.block().x for part in sample.parts]
            plain = timed(lambda: jax.block_until_ready([product(x, W) for x in blocks]), 9).later
            whole = timed(lambda: sample.oracle(w), 9).later
        speed = f"{seconds(plain)} ({2 * m * n * k / plain / 1e9:,.0f} GFLOP/s)"
        return [f"{m:,} × {n} × {k}", speed, seconds(whole), f"{plain / whole:.0%}"]

    header = ["Rows × features × classes", "Matrix product", "Oracle pass", "Share"]
    shapes = [(1_000_000, 64, 10), (100_000, 784, 10), (200_000, 128, 26), (50_000, 512, 1000)]
    table(f"The oracle in float64, on {Team(1)}", header, map(row, shapes))


def million() -> None:
    X, y = noisy(1_000_000)
    fit = partial(MinNormClassifier(fit_intercept=False).fit, X, y)
    first = timed(fit, 0).first
    if find_spec("liblinear"):
        later, elapsed, tolerance, _ = against_liblinear(X, y, 1, turns=1)
        peer = [f"{seconds(elapsed)} (-e {tolerance:g})", f"{elapsed / later:.1f}×"]
    else:
        later, peer = timed(fit, 0).first, ["not installed", ""]
    header = ["First call", "Later", "LIBLINEAR", "Speed-up"]
    title = f"Soft margin on 1,000,000 × 64 × 10, on {Team()}"
    table(title, header, [[seconds(first), seconds(later), *peer]])


if __name__ == "__main__":
    main(oracle, million)
