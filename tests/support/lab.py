"""Real JupyterLab in Chromium.

with chromium() as browser, running_lab(folder, browser) as lab:
    lab.open(["1 + 1"], kernel="ipykernel6")
    lab.run_all()
    expect(lab.output(0)).to_have_text("2")
"""

import itertools
import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import psutil
from playwright.sync_api import expect, sync_playwright

from tests.support.kernel import PATIENCE, VERSIONS

_QUIET_CHROMIUM = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",  # whose stand-in draws with the CPU, at a far higher cost
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
_SETTINGS = {
    "@jupyterlab/apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "@jupyterlab/docmanager-extension/plugin": {"autosave": False},
}
_KERNEL_IS_READY = """() => {
    const kernel = nb.sessionContext.session?.kernel;
    return kernel?.status === 'idle' && kernel.connectionStatus === 'connected';
}"""


class Lab:
    """In the page, `nb` is the open notebook and `jupyterapp` the application."""

    def __init__(self, folder, url, token, page):
        self.folder, self.url, self.token, self.page = folder, url, token, page
        self.root = folder / "notebooks"
        self.name = None
        self.prepared = None
        """The kernel of a notebook that the next test may go on using."""
        self._numbers = itertools.count(1)

    def load(self, path="lab?reset"):
        self.page.goto(f"{self.url}/{path}{'&' if '?' in path else '?'}token={self.token}")
        self.page.wait_for_function("window.jupyterapp")
        self.page.evaluate("jupyterapp.restored.then(() => 0)")

    @contextmanager
    def another_page(self, *, without=None):
        """A second tab, still blank. `without` names an extension that it will not load."""
        with _new_page(self.page.context) as page:
            if without:
                page.route(f"**/lab/extensions/{without}/**", lambda route: route.abort())
            other = Lab(self.folder, self.url, self.token, page)
            other._numbers = self._numbers
            yield other

    def add_kernel(self, name, env):
        """Offer a kernel with extra environment variables."""
        _write_kernel(self.folder, name, env)
        self.page.evaluate("jupyterapp.serviceManager.kernelspecs.refreshSpecs().then(() => 0)")

    def open(self, cells, kernel="newest"):
        """Make a notebook of code cells, open it, and wait for its kernel."""
        name = f"notebook-{next(self._numbers)}.ipynb"
        notebook = nbformat.v4.new_notebook(
            cells=[nbformat.v4.new_code_cell(cell) for cell in cells],
            metadata={"kernelspec": {"name": kernel, "display_name": kernel}},
        )
        nbformat.write(notebook, self.root / name)
        self.open_file(name)
        self.wait_until_idle()

    def open_file(self, name, *, start_kernel=True):
        self.name = name
        self.page.evaluate(
            """async ([path, shouldStart]) => {
                const kernelPreference = shouldStart ? undefined : {shouldStart, canStart: false};
                window.nb = await jupyterapp.commands.execute(
                    'docmanager:open', {path, kernelPreference});
                await nb.context.ready;
                await nb.revealed;
            }""",
            [name, start_kernel],
        )

    def reload(self):
        """Reload the page, and open the same notebook on the same kernel."""
        self.load()
        self.open_file(self.name)

    def close(self):
        """Shut the kernel down, and close the notebook without saving."""
        self.prepared = None
        self.page.evaluate(
            """async () => {
                await jupyterapp.serviceManager.sessions.shutdownAll();
                for (const widget of [...jupyterapp.shell.widgets('main')]) {
                    if (widget.context || widget.content?.path) widget.dispose();
                }
            }"""
        )

    def command(self, name, **arguments):
        """Start a command. It is not awaited, since running cells ends only when they do."""
        self.page.evaluate("([n, a]) => { jupyterapp.commands.execute(n, a) }", [name, arguments])

    def run_all(self):
        self.command("notebook:run-all-cells")

    def run(self, code):
        """Add a cell at the end, start it, and return its output."""
        index = self.page.evaluate(
            """source => {
                const cells = nb.content.model.sharedModel;
                cells.addCell({cell_type: 'code', source, metadata: {trusted: true}});
                nb.content.deselectAll();
                return nb.content.activeCellIndex = cells.cells.length - 1;
            }""",
            code,
        )
        self.page.evaluate("nb.content.scrollToItem(nb.content.activeCellIndex).then(() => 0)")
        # In one step, since an earlier card that had the focus may take it back as it ends.
        self.page.evaluate(
            """index => {
                nb.content.activeCellIndex = index;
                jupyterapp.commands.execute('notebook:run-cell');
            }""",
            index,
        )
        return self.output(index)

    def clear(self):
        """Delete every cell, and keep the kernel."""
        self.page.evaluate(
            """() => {
                const cells = nb.content.model.sharedModel;
                cells.addCell({cell_type: 'code', metadata: {trusted: true}});
                cells.deleteCellRange(0, cells.cells.length - 1);
            }"""
        )

    def execute(self, code):
        """Run Python outside any cell, once the cells before it have ended."""
        self.value(f"exec({code!r}, globals())")

    def value(self, expression):
        """Evaluate Python that gives JSON data, once the cells before it have ended."""
        while True:
            reply = self.page.evaluate(
                """code => nb.sessionContext.session.kernel.requestExecute(
                    {code: '', silent: true, user_expressions: {value: code}}
                ).done.then(reply => reply.content)""",
                f"__import__('json').dumps({expression}).encode().hex()",
            )
            if reply["status"] == "ok":  # otherwise it was queued behind a cell that failed
                break
        found = reply["user_expressions"]["value"]
        assert found["status"] == "ok", f"{found.get('ename')}: {found.get('evalue')}"
        return json.loads(bytes.fromhex(found["data"]["text/plain"].strip("'")))

    def output(self, index):
        cell = f'.jp-NotebookPanel .jp-Cell[data-windowed-list-index="{index}"]'
        return self.page.locator(f"{cell} .jp-Cell-outputArea")

    def wait_until_idle(self):
        self.page.wait_for_function(_KERNEL_IS_READY)

    def save(self):
        self.page.evaluate("nb.context.save()")
        return nbformat.read(self.root / self.name, as_version=4)

    def set_theme(self, name):
        self.command("apputils:change-theme", theme=name)
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", name)
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)


def _new_page(context):
    page = context.new_page()
    page.set_default_timeout(PATIENCE * 1000)
    page.on("dialog", lambda dialog: dialog.accept())  # "Leave this page?"
    return page


def _write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def _write_kernel(folder, name, env):
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": argv, "display_name": name, "language": "python", "env": env}
    _write_json(folder / "data" / "kernels" / name / "kernel.json", spec)


@contextmanager
def _server(folder, token, settings, disabled):
    (folder / "notebooks").mkdir(parents=True, exist_ok=True)
    for plugin, values in (_SETTINGS | settings).items():
        _write_json(folder / "settings" / f"{plugin}.jupyterlab-settings", values)
    for name, env in VERSIONS.items():
        _write_kernel(folder, name, env)
    page_config = {"disabledExtensions": dict.fromkeys(disabled, True), "buildCheck": False}
    _write_json(folder / "config" / "labconfig" / "page_config.json", page_config)
    places = {
        "IPYTHONDIR": "ipython",
        "JUPYTER_AGENT_HOME": "agent",
        "JUPYTER_CONFIG_DIR": "config",
        "JUPYTER_DATA_DIR": "data",
        "JUPYTER_RUNTIME_DIR": "runtime",
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
    }
    env = os.environ | {name: str(folder / place) for name, place in places.items()}
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", "--port=0", f"--ServerApp.root_dir={folder / 'notebooks'}"),
        *("--expose-app-in-browser", "--JupyterNotebookApp.expose_app_in_browser=True"),
        *("--LabApp.news_url=None", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(
            command, env=env | {"JUPYTER_TOKEN": token}, stdout=log, stderr=log
        )
    server = psutil.Process(process.pid)
    try:
        yield _address(folder, process)
    finally:
        # Asked to stop just after a page has connected to a kernel, the server can hang.
        for each in (server, *(server.children(recursive=True) if server.is_running() else ())):
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()


def _address(folder, process):
    """The server writes this file once it listens."""
    about = folder / "runtime" / f"jpserver-{process.pid}.json"
    deadline = time.monotonic() + PATIENCE
    while not (about.exists() and about.read_text().endswith("}")):
        is_starting = process.poll() is None and time.monotonic() < deadline
        assert is_starting, (folder / "server.log").read_text()
        time.sleep(0.05)
    return f"http://127.0.0.1:{json.loads(about.read_text())['port']}"


@contextmanager
def chromium():
    """Playwright allows one of these in a thread at a time."""
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        path = shutil.which("chromium-headless-shell")  # None takes Playwright's own
        yield playwright.chromium.launch(executable_path=path, args=_QUIET_CHROMIUM)


@contextmanager
def running_lab(folder, browser, *, settings=None, disabled=(), **context_options):
    """`settings` are by plugin, as "package/plugin", and `disabled` names extensions."""
    folder, token = Path(folder), secrets.token_hex(16)
    # With no GPU, a spinner costs more than all else that the page does.
    options = {"viewport": {"width": 1200, "height": 1400}, "reduced_motion": "reduce"}
    options |= context_options
    with (
        _server(folder, token, settings or {}, disabled) as url,
        browser.new_context(
            permissions=["clipboard-read", "clipboard-write"], **options
        ) as context,
    ):
        lab = Lab(folder, url, token, _new_page(context))
        lab.load()
        yield lab
