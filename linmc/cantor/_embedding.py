"""What the embeddings of both Cantor classes share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from linmc._engine import Examples, examples_of
from linmc.maps import BuiltIn

# The least margin, as a share of the scores, that float64 keeps well clear of its rounding.
LEAST_MARGIN = 2.0**-37
MOST_NUMBERS = 2**27  # in one array: 1 GB


class Instances(NamedTuple):
    """Inputs, as the abstract class sees them."""

    copy: np.ndarray
    content: np.ndarray  # a point of the first class, or a row of flags for the second's names
    point: np.ndarray  # which of its copy's shattered points it is, or −1


class Embedding(BuiltIn):
    """A feature map whose linear class contains `copies` disjoint copies of a Cantor class.

    A *target* is a hypothesis for each copy, written as an integer; a single integer stands for
    the same one in every copy. Its bit i is set when it is not the star on shattered point i,
    so 0 is the constant star.
    """

    copies: int
    n_points: int  # shattered points in each copy
    _n_targets: int

    def shattered(self) -> np.ndarray:
        """The inputs that the class G-shatters: `n_points` for each copy in turn."""
        raise NotImplementedError

    def labels(self, target: ArrayLike, X: ArrayLike) -> np.ndarray:
        """The labels that `target` gives to the inputs, by the definition of the class."""
        instances = self._instances(examples_of(self, X))
        if instances is None:
            raise ValueError("X holds a word that is not an instance of this class")
        return self._spell(self._answers(self._target(target), instances), instances)

    def weights(self, target: ArrayLike) -> np.ndarray:
        """Weights that predict as `target` does."""
        return self._embed(self._target(target)).ravel()

    def _target(self, target: ArrayLike) -> np.ndarray:
        names = np.asarray(target)
        if names.shape not in ((), (self.copies,)):
            raise ValueError(f"target must be one integer or {self.copies}, one for each copy")
        if names.dtype.kind not in "iu" or ((names < 0) | (names >= self._n_targets)).any():
            raise ValueError(f"a target is an integer from 0 to {self._n_targets - 1}: {target!r}")
        return np.broadcast_to(names.astype(np.int64), self.copies)

    def _answers(self, target: np.ndarray, instances: Instances) -> np.ndarray:
        """What `target` says of each instance: its own name, or 0 for the star."""
        names = target[instances.copy]
        return np.where(self._meets(names, instances.content), names, 0)

    def _instances(self, examples: Examples) -> Instances | None:
        """The inputs read back, or None unless the class has them all."""
        raise NotImplementedError

    def _meets(self, names: np.ndarray, content: np.ndarray) -> np.ndarray:
        """Whether each hypothesis gives its own name to its instance."""
        raise NotImplementedError

    def _draw(self, instances: Instances, rng: np.random.Generator) -> np.ndarray:
        """For each copy, a uniform draw from the hypotheses that are the star on its instances."""
        raise NotImplementedError

    def _spell(self, answers: np.ndarray, instances: Instances) -> np.ndarray:
        """Answers as labels."""
        raise NotImplementedError

    def _named(self, y: np.ndarray) -> np.ndarray:
        """The answers that these labels spell, if they spell any."""
        raise NotImplementedError

    def _embed(self, target: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def require_embedding(psi: object) -> None:
    if not isinstance(psi, Embedding):
        raise ValueError(f"psi must be an embedding from linmc.cantor, not {type(psi).__name__}")


def half_way(n_angles: int) -> float:
    """Half way between 1 and the inner product of two neighbours among evenly spaced angles."""
    return float(1 + np.cos(2 * np.pi / n_angles)) / 2


def check_precision(psi: Embedding, margin: float) -> None:
    if margin < LEAST_MARGIN:
        raise ValueError(
            f"this {type(psi).__name__} is beyond the precision of float64: its margin would be "
            f"below {LEAST_MARGIN:.0e} of its scores. Choose a smaller size."
        )


def check_memory(psi: Embedding, n_numbers: int, what: str) -> None:
    if n_numbers > MOST_NUMBERS:
        raise ValueError(
            f"this {type(psi).__name__} needs too much memory: {what} would take more than "
            f"{8 * MOST_NUMBERS // 2**30} GB. Choose a smaller size, or fewer copies."
        )
