from pathlib import Path

import pytest
from hypothesis import settings

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public tables, which is no part of the repository."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the public tables are not beside this clone")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def compiling_is_silent(monkeypatch):
    """Which test compiles a kernel depends on their order, and on what is cached."""
    monkeypatch.setattr("outshine.core.kernel.announce_compiling", lambda: None)
