import pytest

from linmc.datasets import read


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Write text or bytes to a scratch file, and return its path."""
    folder = tmp_path_factory.mktemp("files")

    def write(content, name="data"):
        path = folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def load(write):
    """Read text or bytes as a file of some name."""
    return lambda content, name="data", **options: read(write(content, name), **options)
