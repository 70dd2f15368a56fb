import gc
import os
import sys

import pytest

from jupyter_agent import subscribe
from jupyter_agent._runtime.threads.clock import Clock
from jupyter_agent._values import secrets
from tests.support.chat_server import ChatServer
from tests.support.kernel import VERSIONS, running_kernel
from tests.support.processes import Processes
from tests.support.runs import Person

MEMORY = "/dev/shm"


def pytest_configure():
    # Container images often set this. uv installs no bytecode, so each of the hundreds of Pythons
    # that the tests start would compile all that it imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # A store waits for the disk several times in each commit, so temporary folders are in memory,
    # if that has room for the model's weights and lets a test run a script.
    if sys.platform == "linux" and os.access(MEMORY, os.W_OK):
        memory = os.statvfs(MEMORY)
        if memory.f_bavail * memory.f_frsize > 3e9 and not memory.f_flag & os.ST_NOEXEC:
            os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", MEMORY)


def pytest_collection_modifyitems(items):
    """Tests that share a kernel go to one worker, or each worker would start its own."""
    for item in items:
        if "kernel" in item.fixturenames and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What the tests import lives to the end, so the garbage collector need never walk it."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(autouse=True, scope="session")
def own_settings(tmp_path_factory):
    """No test sees the developer's configuration, keys or history."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("JUPYTER_AGENT_") or name.endswith("_API_KEY"):
                patch.delenv(name)
        for name in ("JUPYTER_AGENT_HOME", "JUPYTER_CONFIG_DIR", "IPYTHONDIR"):
            patch.setenv(name, str(home / name.lower()))
        yield


@pytest.fixture(autouse=True)
def own_keys():
    """A key that outlived its test would change other tests' text: it is hidden there, and a stream
    holds back an end that could begin it. A random key may begin with any character.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(secrets, "_known", secrets._Known([], {}))
        yield


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server


@pytest.fixture(scope="module", params=VERSIONS)
def kernel(request, tmp_path_factory):
    """Shared by a module's tests, once on the oldest ipykernel and once on the newest."""
    with running_kernel(request.param, cwd=tmp_path_factory.mktemp("kernel")) as kernel:
        yield kernel


@pytest.fixture
def person(monkeypatch):
    person = Person(monkeypatch)
    unsubscribe = subscribe(person.hear)
    yield person
    unsubscribe()


@pytest.fixture
def waits(monkeypatch):
    """Countdowns pass at once. Gives how long each would have been."""
    waited = []

    class Hurried(Clock):
        def monotonic(self):
            return super().monotonic() + sum(waited)

        async def sleep(self, seconds):
            waited.append(seconds)
            await super().sleep(0)

    monkeypatch.setattr("jupyter_agent._runs.launch.CLOCK", Hurried())
    monkeypatch.setattr("jupyter_agent._runtime.run.retrying._quiet_until", {})
    return waited


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty store, for this process and those that it starts, in the same working folder."""
    monkeypatch.setenv("JUPYTER_AGENT_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def own_keyring(tmp_path, monkeypatch):
    import keyring

    from tests.support.set_up import FileKeyring

    monkeypatch.setenv("JUPYTER_CONFIG_DIR", str(tmp_path / "config"))
    monkeypatch.setenv("TEST_KEYRING", str(tmp_path / "keyring.json"))
    monkeypatch.setattr(keyring.core, "_keyring_backend", FileKeyring())


@pytest.fixture
def processes(home):
    processes = Processes(home.parent)
    yield processes
    processes.close()
