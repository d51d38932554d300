import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("hilad", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("hilad")


@pytest.fixture(scope="session")
def data_dir():
    """A folder of public data sets with paper/, extra/ and check/ in it."""
    folder = os.environ.get("HILAD_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set HILAD_TEST_DATA to run the tests on public data sets")
    return Path(folder)
