"""Fixtures for all tests of the command line."""
import pytest

from program import Program


@pytest.fixture
def data(tmp_path):
    """An empty directory for a test's input."""
    path = tmp_path / "data"
    path.mkdir()
    return path


@pytest.fixture
def clusteran(tmp_path):
    """Runs the program, with its output in the test's own directory."""
    return Program(tmp_path / "out")
