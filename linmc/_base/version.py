"""The version, where a model file can get it without importing all of linmc."""

__version__ = "0.2.0"
