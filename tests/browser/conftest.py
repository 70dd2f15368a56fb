import pytest

from tests.browser.helpers import prepare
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


@pytest.fixture
def version():
    """The kernel of `notebook`. Tests parametrize it."""
    return "newest"


@pytest.fixture
def notebook(shared_lab, version):
    """JupyterLab with an empty notebook that has the prelude. Tests in a row share its kernel."""
    lab = shared_lab
    if lab.prepared != version:
        lab.close()
        lab.open([""], kernel=version)
        prepare(lab)
        lab.prepared = version
    yield lab
    if lab.prepared:
        lab.prepared = None  # unless all of this works
        if lab.page.evaluate("nb.sessionContext.session.kernel.status") != "idle":
            lab.page.evaluate("nb.sessionContext.session.kernel.interrupt()")
        lab.execute("reset()")
        lab.clear()
        lab.prepared = version
