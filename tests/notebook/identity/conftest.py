import functools

import pytest

from tests.notebook.identity.helpers import FakeKernel


@pytest.fixture
def start(home, monkeypatch):
    project = home.parent / "user" / "work" / "project"  # a search looks two folders up
    project.mkdir(parents=True)
    monkeypatch.chdir(project)
    return functools.partial(FakeKernel, monkeypatch)
