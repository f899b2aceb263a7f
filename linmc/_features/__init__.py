"""From the columns of a table to features."""

from linmc._features.encoder import Encoder

__all__ = ["Encoder"]
