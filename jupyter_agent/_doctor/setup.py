"""The set-up. To report more of it, write a function that yields rows, and add it to `CHECKS`."""

import functools
import json
import platform
from collections.abc import Callable, Iterable, Iterator
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol, runtime_checkable

from jupyter_core.paths import jupyter_path

from .._agents.spec import AgentSpec
from .._core.errors import ConfigError
from .._providers.local.model import LocalModel
from .._providers.remote import RemoteModel
from .._runs.host import current_host
from .._runs.open_store import open_store
from .._runtime.processes.fork.support import support
from .report import Row, Status, checked

_OURS = "jupyter-agent-runtime"
_PACKAGES = ("ipykernel", "ipywidgets", "anywidget", "jupyterlab", "notebook")
_ANSWER_SECONDS = 2.0


@runtime_checkable
class FrontEnd(Protocol):
    """A host that may have a page before it."""

    @property
    def clicks(self) -> str: ...

    def extension_answers(self, seconds: float) -> bool: ...


def setup_rows(agent: AgentSpec) -> list[Row]:
    return [
        row
        for name, check in CHECKS.items()
        for row in checked(name, functools.partial(check, agent))
    ]


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _versions(agent: AgentSpec) -> Iterator[Row]:
    others = {package: _version(package) for package in _PACKAGES}
    python, system = platform.python_version(), platform.system()
    yield Row(
        "Versions",
        "ok",
        f"{_OURS} {_version(_OURS)}, on Python {python} ({system})",
        [", ".join(f"{package} {version}" for package, version in others.items() if version)],
        data={_OURS: _version(_OURS), "python": python, "system": system, **others},
    )


def _model(agent: AgentSpec) -> Iterator[Row]:
    """Never `prepare`, which downloads weights and connects."""
    try:
        model = agent._plan(current_host().settings()).model
    except ConfigError as error:
        yield Row("Model", "problem", str(error))
        return
    if isinstance(model, LocalModel):
        yield _local_model(model)
    elif isinstance(model, RemoteModel):
        yield _remote_model(model)
    else:
        yield Row("Model", "ok", f"{model.name}, an object of yours", data={"model": model.name})


def _local_model(model: LocalModel) -> Row:
    source = model._source
    if not find_spec("xllamacpp"):
        summary = f"{model.name} needs the `local` extra, which is not installed."
        advice = 'Run pip install ".[local]" in a clone of the project, or choose another model.'
        return Row("Model", "problem", summary, advice=advice, data={"model": model.name})
    if source.file:
        from huggingface_hub import try_to_load_from_cache

        cached = try_to_load_from_cache(source.repo, source.file, revision=source.revision)
        is_here = isinstance(cached, str)
    else:
        is_here = Path(source.path).is_file()
    where = "on this machine" if is_here else "which the first run will download"
    data = {"model": model.name, "downloaded": is_here}
    status: Status = "ok" if is_here else "note"
    return Row(
        "Model", status, f"{model.name}, {where}", [model.note] if model.note else [], "", data
    )


def _remote_model(model: RemoteModel) -> Row:
    target = model.target
    name, address = target.redact(model.name), target.redact(target.address)
    data = {"model": name, "address": address, "key_from": target.key_source or None}
    summary = f"{name} at {address}"
    if target.lacks_key:
        return Row("Model", "problem", f"{summary} needs a key.", [], target.key_advice, data)
    key = f"The key comes from {target.key_source}" if target.key_source else "No key is set"
    return Row("Model", "ok", summary, [f"{key} (the server was not contacted)."], data=data)


def _clicks(agent: AgentSpec) -> Iterator[Row]:
    host = current_host()
    clicks = host.clicks if isinstance(host, FrontEnd) and host.can_ask(True) else None
    data = {"clicks": clicks}
    if clicks == "always":
        yield Row("Clicks", "ok", "Stop and Approve work while a cell is blocked.", data=data)
    elif clicks == "between_tools":
        summary = "Stop and Approve work while a cell is blocked, except while a tool is running."
        advice = "Use the interrupt button then, or upgrade to ipykernel 7."
        yield Row("Clicks", "note", summary, advice=advice, data=data)
    elif clicks == "never":
        summary = "Clicks cannot reach this kernel while a cell is blocked."
        advice = "Questions come as text prompts, and the interrupt button stops a run."
        yield Row("Clicks", "warning", summary, advice=advice, data=data)
    else:
        yield Row("Clicks", "note", "There is no notebook page to click in.", data=data)


def _extension(agent: AgentSpec) -> Iterator[Row]:
    host = current_host()
    manifests = (Path(folder, _OURS, "package.json") for folder in jupyter_path("labextensions"))
    manifest = next((path for path in manifests if path.is_file()), None)
    version = json.loads(manifest.read_bytes())["version"] if manifest else None
    answers = None
    if isinstance(host, FrontEnd) and host.can_ask(True) and host.clicks != "never":
        answers = host.extension_answers(_ANSWER_SECONDS)
    data = {"installed": version, "answers": answers}
    if answers:
        yield Row("Extension", "ok", "It is loaded in this page, and answers.", data=data)
        return
    summary = f"Version {version} is installed" if version else "It is not installed here"
    if answers is None:
        yield Row("Extension", "ok" if version else "note", f"{summary}.", data=data)
        return
    advice = (
        "Cards work without it. In JupyterLab or Notebook 7, check that `jupyter labextension "
        "list` shows it enabled in the server's environment, then reload the page."
    )
    yield Row("Extension", "note", f"{summary}. No page answered.", advice=advice, data=data)


def _store(agent: AgentSpec) -> Iterator[Row]:
    try:
        store = open_store()
        # Not `read`, which also works while nothing can be written.
        count = store and store.call(lambda db: db.execute("SELECT count(*) FROM runs").fetchone())
    except ConfigError as error:
        yield Row("Store", "problem", str(error))
        return
    if store and count:
        size = store.path.stat().st_size / 2**20
        summary = f"{store.path} holds {count[0]:,} runs, in {size:,.1f} of {store.max_mb:,} MB."
        yield Row("Store", "ok", summary, data={"path": str(store.path), "runs": count[0]})
    else:
        yield Row("Store", "note", "It is turned off, so nothing outlasts this process.")


def _sandbox(agent: AgentSpec) -> Iterator[Row]:
    found = support()
    data = {"available": not found.problem, "landlock": found.landlock, "seccomp": found.seccomp}
    has = [f"Landlock (version {found.landlock}) confines files."] if found.landlock else []
    has += ["seccomp blocks the network, programs and other processes."] if found.seccomp else []
    if found.problem:
        summary = f"It cannot be enforced here, so it is refused: {found.problem}."
        yield Row("Sandbox", "note", summary, has, data=data)
    else:
        yield Row("Sandbox", "ok", "It can be enforced on this machine.", has, data=data)


CHECKS: dict[str, Callable[[AgentSpec], Iterable[Row]]] = {
    "Versions": _versions,
    "Model": _model,
    "Store": _store,
    "Sandbox": _sandbox,
    "Clicks": _clicks,
    "Extension": _extension,
}
