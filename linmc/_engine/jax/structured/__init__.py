"""A user's structured map on a block: traced if it is pure JAX, else through callbacks."""

from .called import CalledMap
from .traced import TracedMap

__all__ = ["CalledMap", "TracedMap"]
