"""Linear multiclass and structured prediction by sample compression."""

__version__ = "0.1.0"
