import pytest
from lab import Lab


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path / "mon étude [1]")


@pytest.fixture(scope="session")
def _finished(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("finished") / "mon étude {1}")
    lab.configure()
    lab.printed = lab.symlab("run").stdout
    return lab


@pytest.fixture
def finished(_finished, tmp_path):
    """A copy of a project in which the study `tiny` has been run."""
    return _finished.copy(tmp_path / "copy of it")
