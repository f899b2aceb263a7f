"""The soft margin: minimise ½‖w‖² + Σ cost × hinge loss, until the duality gap is small."""

from .learner import SoftMargin
from .saving import saves_weights

__all__ = ["SoftMargin", "saves_weights"]
