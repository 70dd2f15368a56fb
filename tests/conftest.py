import os

import pytest

from tests.support.chat_server import ChatServer
from tests.support.kernel import VERSIONS, running_kernel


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


@pytest.fixture
def server():
    with ChatServer() as server:
        yield server


@pytest.fixture(scope="module", params=VERSIONS)
def kernel(request, tmp_path_factory):
    """Shared by a module's tests, once on ipykernel 6.29 and once on the newest."""
    with running_kernel(request.param, cwd=tmp_path_factory.mktemp("kernel")) as kernel:
        yield kernel
