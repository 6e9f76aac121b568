import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
os.environ.setdefault("MPLBACKEND", "Agg")


def pytest_xdist_auto_num_workers(config):
    """The whole suite takes every core. Tests that are named run in this process, which starts sooner."""
    return 0 if config.getoption("file_or_dir") else None


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = os.environ.get("POINTPROC_DATA")
    if not folder:
        pytest.skip("set POINTPROC_DATA to the folder of public data sets")
    return Path(folder)
