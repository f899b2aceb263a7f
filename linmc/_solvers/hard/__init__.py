"""The hard margin: minimum-norm compression."""

from .frank_wolfe import solve

__all__ = ["solve"]
