"""The first Cantor class, whose labels are the subsets of n points, and its two embeddings."""

import jax
import jax.numpy as jnp
import numpy as np

from linmc._base.arguments import flag, integer
from linmc._base.arrays import Matrix
from linmc._engine import Examples
from linmc.maps import OneHot

from . import _code
from ._embedding import Embedding, Instances, check_memory, check_precision, half_way

_BEYOND_ANY_LIMIT = 64  # points; 2ⁿ is not worth computing for more


class Subsets(Embedding):
    """The hypothesis h_A answers A on the points of A, and the star elsewhere.

    Input j·n + i is point i of copy j. A subset is the label with its points as bits, and the
    star is the label `star` = 2ⁿ. Ψ(x, B) is a vector φ(B) in the coordinates of x's copy when
    B is the star or contains x, and zero otherwise.
    """

    def __init__(self, n: int, copies: int, least: int) -> None:
        self.n_points = integer("n", n, least)
        self.copies = integer("copies", copies)
        self.star = self._n_targets = 2 ** min(self.n_points, _BEYOND_ANY_LIMIT)

    def shattered(self) -> np.ndarray:
        return np.arange(self.copies * self.n_points)

    def scores(self, w: jax.Array, x: jax.Array) -> jax.Array:
        own = jnp.reshape(w, (self.copies, -1))[self._copy(x) if self.copies > 1 else 0]
        labels = jnp.arange(self.n_labels, dtype=jnp.int32)
        return jnp.where(self._fits(x, labels), self._products(own), 0)

    def _products(self, own: jax.Array) -> jax.Array:
        """⟨own, φ(B)⟩ for every label B."""
        raise NotImplementedError

    def _placed(self, x: jax.Array, y: jax.Array, phi: jax.Array) -> jax.Array:
        """Ψ(x, y), from φ(y)."""
        chosen = (jnp.arange(self.copies) == self._copy(x)) & self._fits(x, y)
        return jnp.where(chosen[:, None], phi, 0).ravel()

    def _copy(self, x: jax.Array) -> jax.Array:
        return jnp.asarray(x).astype(jnp.int32) // self.n_points

    def _fits(self, x: jax.Array, labels: jax.Array) -> jax.Array:
        point = jnp.asarray(x).astype(jnp.int32) % self.n_points
        return labels & (self.star | 1 << point) != 0

    def check_inputs(self, X: Matrix) -> None:
        size = self.copies * self.n_points
        is_vector = isinstance(X, np.ndarray) and X.ndim == 1
        if not (is_vector and ((X >= 0) & (size > X) & (np.floor(X) == X)).all()):
            raise ValueError(f"X must be a vector of points, which are integers below {size}")

    def _instances(self, examples: Examples) -> Instances:
        copy, point = np.divmod(examples.X.astype(np.int64), self.n_points)
        return Instances(copy, point, point)

    def _meets(self, names: np.ndarray, content: np.ndarray) -> np.ndarray:
        return names >> content & 1 == 1

    def _draw(self, instances: Instances, rng: np.random.Generator) -> np.ndarray:
        target = rng.integers(self.star, size=self.copies)
        np.bitwise_and.at(target, instances.copy, ~(1 << instances.point))
        return target

    def _spell(self, answers: np.ndarray, instances: Instances) -> np.ndarray:
        return np.where(answers > 0, answers, self.star)

    def _named(self, y: np.ndarray) -> np.ndarray:
        return y % self.star


class Circle(Subsets):
    """The first Cantor class on `n` points, in 3 dimensions for each copy.

    Inputs are the integers below n × copies. Labels are the subsets, as bits, and `star` = 2ⁿ.
    The subsets lie evenly on a circle and the star on its axis. The margin is about π²/4ⁿ, so
    float64 allows n up to 20.
    """

    def __init__(self, n: int, *, copies: int = 1) -> None:
        super().__init__(n, copies, least=2)
        self.dim, self.n_labels = 3 * self.copies, self.star + 1
        check_precision(self, 1 - half_way(self.star))
        check_memory(self, self.dim, "its weights")

    def features(self, x: jax.Array, y: jax.Array) -> jax.Array:
        angle = 2 * np.pi / self.star * y
        on_circle = jnp.array([jnp.cos(angle), jnp.sin(angle), 0])
        phi = jnp.where(y == self.star, jnp.array([0, 0, half_way(self.star)]), on_circle)
        return self._placed(x, y, phi)

    def _products(self, own: jax.Array) -> jax.Array:
        # Each angle is a coarse one plus a fine one, so two short tables replace 2ⁿ cosines.
        step, n_fine = 2 * np.pi / self.star, 2 ** (self.n_points // 2)
        coarse, fine = step * np.arange(0, self.star, n_fine)[:, None], step * np.arange(n_fine)
        along = own[0] * np.cos(coarse) + own[1] * np.sin(coarse)
        across = own[1] * np.cos(coarse) - own[0] * np.sin(coarse)
        subsets = along * np.cos(fine) + across * np.sin(fine)
        return jnp.append(subsets, own[2] * half_way(self.star))

    def _embed(self, target: np.ndarray) -> np.ndarray:
        angle = 2 * np.pi / self.star * target
        return np.column_stack([np.cos(angle), np.sin(angle), np.ones(self.copies)])


class Margin(Subsets, OneHot):
    """The first Cantor class on `n` points, at margin 1 with ‖w‖² = 5 for each copy.

    Inputs are the integers below n × copies. Labels are the subsets, as bits, and `star` = 2ⁿ.
    Each label has a coordinate of its own in each copy.

    With `compact`, the subsets are nearly orthogonal vectors instead. Each copy then has 6n + 1
    coordinates, and ‖w‖² ≤ 25.
    """

    def __init__(self, n: int, *, copies: int = 1, compact: bool = False) -> None:
        super().__init__(n, copies, least=1)
        self.compact, self.n_labels = flag("compact", compact), self.star + 1
        self.dim = self.copies * (_code.LENGTH * self.n_points + 1 if compact else self.n_labels)
        self.one_hot = not compact
        check_memory(self, self.dim, "its weights")
        check_memory(self, self.n_labels, "the scores of its labels")

    def features(self, x: jax.Array, y: jax.Array) -> jax.Array:
        if not self.compact:
            return OneHot.features(self, x, y)
        (coarse, fine), is_star = _code.factors(self.n_points), y == self.star
        high, low = jnp.divmod(y % self.star, len(fine))
        word = jnp.asarray(coarse)[high] * jnp.asarray(fine)[low]
        return self._placed(x, y, jnp.append(word * (1 - is_star), is_star))

    def entry(self, x: jax.Array, y: jax.Array) -> tuple[jax.Array, jax.Array]:
        return self._copy(x) * self.n_labels + y, self._fits(x, y).astype(float)

    def _products(self, own: jax.Array) -> jax.Array:
        if not self.compact:
            return own
        coarse, fine = _code.factors(self.n_points)
        return jnp.append(jnp.dot(coarse * own[:-1], fine.T, precision="highest"), own[-1])

    def _embed(self, target: np.ndarray) -> np.ndarray:
        if self.compact:
            # With ‖φ‖ = 1 the target scores 4, the star 3, and any other subset less than 2.
            coarse, fine = _code.factors(self.n_points)
            words = coarse[target // len(fine)] * fine[target % len(fine)]
            return np.column_stack([4 * words, 4 * np.square(words).sum(axis=1) - 1])
        w = np.zeros((self.copies, self.n_labels))
        w[np.arange(self.copies), target], w[:, self.star] = 2, 1
        return w
