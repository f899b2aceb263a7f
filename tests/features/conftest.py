from tests.datasets.conftest import load, write

__all__ = ["load", "write"]
