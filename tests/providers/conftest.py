import asyncio
import os
from collections import defaultdict
from pathlib import Path

import pytest

from jupyter_agent._providers import remote
from jupyter_agent._providers.local.server import find_source, running_server
from jupyter_agent._providers.presets import PRESETS
from tests.support.chat_server import ChatServer


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    for preset in PRESETS.values():
        headers = [variable for _, variable in preset.header_variables]
        for variable in filter(None, [preset.url_variable, *preset.key_variables, *headers]):
            monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("no_proxy", f"127.0.0.1,localhost,{os.environ.get('no_proxy', '')}")
    monkeypatch.setattr(
        remote, "_learned", defaultdict(remote._Learned)
    )  # a later server may get the same port


@pytest.fixture
def server():
    with ChatServer() as running:
        yield running


@pytest.fixture
def embedded():
    """The address of the embedded server, which all tests of this process share."""
    pytest.importorskip("xllamacpp")
    return asyncio.run(running_server(find_source(None), lambda *_: None))


@pytest.fixture(scope="session")
def weights():
    """The path of the converted model."""
    pytest.importorskip("xllamacpp")
    source = find_source(None)
    asyncio.run(running_server(source, lambda *_: None))
    return Path(source.path)
