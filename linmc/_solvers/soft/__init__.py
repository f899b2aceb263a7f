"""The soft margin: minimise ½‖w‖² + Σ cost × hinge loss, until the duality gap is small."""

from .learner import SoftMargin

__all__ = ["SoftMargin"]
