"""Newton's equations, (I + curvature) step = downhill, by conjugate gradients."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .sample import Sample

_RESIDUAL = 0.3  # the Hessian changes with every step, so a rough answer is as good
_MOST_PRODUCTS = 200


class NewtonSystem:
    """In the features' eigenbasis, the curvature is roughly a multiple of their moments."""

    def __init__(self, sample: Sample) -> None:
        self.agree, self.psi = sample.team.agree, sample.psi
        moments = sample.team.add(sample.psi._moments(sample.examples))
        self.basis, self.moments = sample.psi._spectrum(moments, sample.examples)
        self.exact_basis = self.basis
        signs = np.random.default_rng(0).choice([-1, 1], len(self.moments))
        self.probe = signs / np.sqrt(self.moments + 1e-6 * self.moments.mean() + 1e-300)

    def solve(
        self, curvature: Callable[[np.ndarray], np.ndarray], downhill: np.ndarray, dtype: Any
    ) -> np.ndarray:
        if self.basis is not None and self.basis.dtype != dtype:
            self.basis = self.exact_basis.astype(dtype)

        def bend(v: np.ndarray) -> np.ndarray:
            return self._turn(curvature(self._turn(v, back=True)))

        expected = np.square(self.probe) @ self.moments + 1e-300
        diagonal = 1 + self.moments * max(self.probe @ bend(self.probe), 0) / expected
        step, residual = np.zeros_like(downhill), self._turn(downhill).copy()
        direction = residual / diagonal
        size = first = residual @ direction
        for _ in range(_MOST_PRODUCTS):
            if self.agree(not size > _RESIDUAL**2 * first):
                break
            image = direction + bend(direction)
            length = size / max(direction @ image, direction @ direction)
            step += length * direction
            residual -= length * image
            size, before = residual @ (residual / diagonal), size
            direction = residual / diagonal + size / before * direction
        return self._turn(step, back=True)

    def _turn(self, v: np.ndarray, back: bool = False) -> np.ndarray:
        """v in the eigenbasis, or back from it."""
        if self.basis is None:
            return v
        cells = len(self.basis) * self.psi.n_labels
        rows = v[:cells].reshape(-1, len(self.basis)).astype(self.basis.dtype)
        return np.append(rows @ (self.basis.T if back else self.basis), v[cells:])
