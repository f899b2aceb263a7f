"""The second Cantor class, whose instances are sets of names, and its two embeddings in words."""

from collections.abc import Iterable

import numpy as np

from linmc._base.arguments import integer
from linmc._engine import Examples
from linmc.maps import AveragedWords, Words

from ._embedding import Embedding, Instances, check_memory, check_precision, half_way

_ROUNDING = 1e-6  # an image this near to an instance's is taken for it, as after float32


class Names(Embedding):
    """The hypothesis h_y answers y on the sets that contain y, and the star elsewhere.

    A set of names from 1 to `length` is written as a word of that length. The star is a word of
    one letter repeated, and the name y has the next letter at the y-th position.
    """

    n_features: int

    def _measure(self, length: int, copies: int, least: int) -> None:
        self.length = integer("length", length, least)
        self.copies = integer("copies", copies)
        self._n_targets = self.length + 1
        self.n_points = self._n_targets.bit_length() - 1

    def instance(self, names: Iterable[int], *, copy: int = 0) -> np.ndarray:
        """The images of the word for a set of names, each from 1 to `length`."""
        chosen, every = np.array(list(names)), np.arange(1, self._n_targets)
        if not np.isin(chosen, every).all():
            raise ValueError(f"names must be integers from 1 to {self.length}")
        copy = integer("copy", copy, 0, self.copies - 1)
        return self._write(np.array([copy]), np.isin(every, chosen)[None])[0]

    def shattered(self) -> np.ndarray:
        size = self.copies * self.n_points * self.length * self.n_features
        check_memory(self, size, "its shattered points")
        copy = np.arange(self.copies).repeat(self.n_points)
        return self._write(copy, np.tile(self._shattered_sets(), (self.copies, 1)))

    def _shattered_sets(self) -> np.ndarray:
        """Set i has the names whose bit i is set."""
        return np.arange(1, self._n_targets) >> np.arange(self.n_points)[:, None] & 1 == 1

    def _instances(self, examples: Examples) -> Instances | None:
        if (examples.lengths != self.length).any():
            return None
        images = examples.X if isinstance(examples.X, np.ndarray) else examples.X.toarray()
        X = images.reshape(len(examples), self.length, self.n_features)
        copy, sets = self._read(X)
        if not np.abs(X - self._write(copy, sets)).max(initial=0) <= _ROUNDING:
            return None
        same = (sets[:, None] == self._shattered_sets()).all(axis=2)
        return Instances(copy, sets, np.where(same.any(axis=1), same.argmax(axis=1), -1))

    def _meets(self, names: np.ndarray, content: np.ndarray) -> np.ndarray:
        return content[np.arange(len(names)), names - 1] & (names > 0)

    def _draw(self, instances: Instances, rng: np.random.Generator) -> np.ndarray:
        keys = rng.random((self.copies, self._n_targets))
        word, name = np.nonzero(instances.content)
        keys[instances.copy[word], name + 1] = -1
        return keys.argmax(axis=1)

    def _spell(self, answers: np.ndarray, instances: Instances) -> np.ndarray:
        marks = answers[:, None] == np.arange(1, self._n_targets)
        return self._star_letter(instances.copy)[:, None] + marks

    def _named(self, y: np.ndarray) -> np.ndarray:
        marks = y.reshape(-1, self.length) % 2
        return (marks.argmax(axis=1) + 1) * marks.any(axis=1)

    def _star_letter(self, copy: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _write(self, copy: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """The word for each set, which is a row of flags."""
        raise NotImplementedError

    def _read(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `_write`, on the words that it can write."""
        raise NotImplementedError


class WordEmbedding(Names, Words):
    """The second Cantor class on `length` names, as `Words` with 5 features and no transitions.

    Copy j has the letters 2j and 2j + 1, so the dimension is 10 for each copy at any length.
    An image shows its position as a point on one circle, if that name is in the set, and its
    copy as a point on another.
    """

    def __init__(self, length: int, *, copies: int = 1) -> None:
        self._measure(length, copies, least=3)
        Words.__init__(self, 5, 2 * self.copies, transitions=None)
        check_memory(self, self.length * self.n_features, "one word")
        # Enough weight on the second circle that another copy's letter never wins.
        self._pull = 2 / (1 - half_way(self.copies)) if self.copies > 1 else 0.0
        check_precision(self, (1 - half_way(self.length)) / (1 + self._pull))

    def _star_letter(self, copy: np.ndarray) -> np.ndarray:
        return 2 * copy

    def _write(self, copy: np.ndarray, sets: np.ndarray) -> np.ndarray:
        X = np.ones((*sets.shape, 5))
        X[..., :2] = sets[..., None] * _on_circle(np.arange(1, self._n_targets), self.length)
        X[..., 3:] = _on_circle(copy, self.copies)[:, None]
        return X

    def _read(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        turns = np.nan_to_num(np.arctan2(X[:, 0, 4], X[:, 0, 3])) / (2 * np.pi)
        copy = np.rint(turns * self.copies).astype(np.int64) % self.copies
        return copy, X[..., 0] ** 2 + X[..., 1] ** 2 > 0.5

    def _embed(self, target: np.ndarray) -> np.ndarray:
        w = np.zeros((self.copies, 2, 5))
        w[:, 1, :2] = (target > 0)[:, None] * _on_circle(target, self.length)
        w[:, 1, 2] = -half_way(self.length)
        w[..., 3:] = self._pull * _on_circle(np.arange(self.copies), self.copies)[:, None]
        return w


class AveragedWordEmbedding(Names, AveragedWords):
    """The second Cantor class on `length` names, as `AveragedWords` with 2 letters.

    The margin is 1 with ‖w‖² ≤ 40 for each copy, at any length. Each copy has a feature for
    each name, and a constant one.
    """

    def __init__(self, length: int, *, copies: int = 1) -> None:
        self._measure(length, copies, least=3)
        check_memory(self, self.length * self.copies * self._n_targets, "one word")
        AveragedWords.__init__(self, self.copies * self._n_targets, 2)

    def _star_letter(self, copy: np.ndarray) -> np.ndarray:
        return np.zeros_like(copy)

    def _write(self, copy: np.ndarray, sets: np.ndarray) -> np.ndarray:
        X = np.zeros((*sets.shape, self.n_features))
        word, position = np.ogrid[: len(copy), : self.length]
        start = self._n_targets * copy[:, None]
        X[word, position, start + position] = sets * np.sqrt(0.5)
        X[word, position, start + self.length] = np.sqrt(0.5)
        return X

    def _read(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        copy = X[:, 0, self.length :: self._n_targets].argmax(axis=1)
        word, position = np.ogrid[: len(copy), : self.length]
        return copy, X[word, position, self._n_targets * copy[:, None] + position] > 0.5

    def _embed(self, target: np.ndarray) -> np.ndarray:
        w = np.zeros((2, self.copies, self._n_targets))
        w[1, np.arange(self.copies), target - 1] = 2
        w[1, :, -1] = -1  # this also overwrites the 2 of a constant star
        return np.sqrt(8) * w


def _on_circle(index: np.ndarray, n: int) -> np.ndarray:
    angle = 2 * np.pi / n * index
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)
