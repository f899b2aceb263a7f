import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets; a test that asks for it is skipped without one."""
    folder = os.environ.get("LINMC_DATA")
    if not folder:
        pytest.skip("LINMC_DATA is not set")
    return Path(folder).resolve()
