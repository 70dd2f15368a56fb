import pytest

from jupyter_agent._workflows.watching import watcher


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A store of the test's own."""
    monkeypatch.setenv("JUPYTER_AGENT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return (tmp_path / "inbox").resolve()


@pytest.fixture(autouse=True)
def no_watcher_left():
    yield
    while watcher._watchers:
        watcher._watchers.popitem()[1].stop()
