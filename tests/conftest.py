import pytest
from threadpoolctl import threadpool_limits

from tests.studies import make_states, write_npz


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """NumPy's and SciPy's thread pools fight over the oracles' small matrices."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def runs():
    return make_states()


@pytest.fixture
def folder(tmp_path, runs):
    return write_npz(tmp_path / "study", runs)


@pytest.fixture
def settled(monkeypatch):
    """Treat files as old enough to be remembered, as they are in use."""
    monkeypatch.setattr("analysis.files.SETTLING_SECONDS", -1)
