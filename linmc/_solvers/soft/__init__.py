"""The soft margin: minimise ½‖w‖² + Σ cost × hinge loss, until the duality gap is small."""

from .saving import saves_weights
from .solver import DualSolver

__all__ = ["DualSolver", "saves_weights"]
