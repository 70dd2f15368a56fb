import pytest

from tests.support.lab import chromium, running_lab


@pytest.fixture(scope="package")
def browser():
    """Playwright keeps an event loop running, which must be gone before other tests start."""
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def shared_lab(browser, tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab"), browser) as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    """JupyterLab with no notebook open."""
    shared_lab.close()
    yield shared_lab
    shared_lab.close()
