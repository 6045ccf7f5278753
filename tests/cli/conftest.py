"""Fixtures for the tests that drive the real program."""

import pytest

from harness import DEMO_TRACE, NO_SHARED, PROGRAM, SHARED, Oracle, Sextant
from installed import BUILD, require_plain_build, run


@pytest.fixture
def sextant(tmp_path_factory):
    """`sextant("stats", trace)` gives status, stdout and stderr; `sextant.json(...)` gives the tables."""
    if not PROGRAM.is_file():
        pytest.fail(f"{PROGRAM} does not exist: run make, or set SEXTANT")
    return Sextant(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder of reference traces and right answers, which is too large to live in the repository."""
    if not (SHARED / "traces").is_dir():
        pytest.skip(NO_SHARED)
    return SHARED


@pytest.fixture(scope="session")
def demo_trace():
    """A small recording of the actor workload, always at hand."""
    return DEMO_TRACE


@pytest.fixture(scope="session")
def babeltrace2():
    return Oracle("babeltrace2")


@pytest.fixture(scope="session")
def babeltrace():
    return Oracle("babeltrace")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """A folder that the build has been installed in."""
    require_plain_build()
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", folder)
    return folder
