import pytest

from tests.cli.running import write_csv
from tests.problems import noisy, separable


@pytest.fixture
def model(tmp_path):
    """A path for a model."""
    return tmp_path / "[red]model.linmc"


@pytest.fixture
def clean(tmp_path):
    """A table that is separable."""
    return write_csv(tmp_path / "clean.csv", *separable())


@pytest.fixture
def rough(tmp_path):
    """A table that is not."""
    return write_csv(tmp_path / "rough.csv", *noisy())


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """Where the processes that tests start keep their compiled kernels."""
    return tmp_path_factory.mktemp("cache")
