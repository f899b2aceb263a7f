"""The hard margin: minimum-norm compression."""

from .frank_wolfe import solve
from .sizes import Sizes

__all__ = ["Sizes", "solve"]
