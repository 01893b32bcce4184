import importlib.util
import os
from pathlib import Path

import pytest
from hypothesis import settings

import gnnbx

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def motif():
    return gnnbx.pretrained("motif")


@pytest.fixture(scope="session")
def motif_graphs():
    return gnnbx.load_dataset("motif", n=200)


@pytest.fixture(scope="session")
def real():
    """The path of a real file or folder under GNNBX_DATA, or a skip."""

    def find(relative):
        path = Path(os.environ.get("GNNBX_DATA", "")) / relative
        if "GNNBX_DATA" not in os.environ or not path.exists():
            pytest.skip(f"real data: GNNBX_DATA has no {relative}")
        return path

    return find


@pytest.fixture
def needs():
    """Skips without a development package, unless this is CI."""

    def check(module):
        if not importlib.util.find_spec(module) and not os.environ.get("GNNBX_REQUIRE_DEV"):
            pytest.skip(f"needs {module}, from the dev extra")

    return check
