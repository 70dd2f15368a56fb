"""One server for each set of weights, shared by every run in this process."""

import asyncio
import os
import re
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path

from ..._core.errors import ConfigError, missing_extra
from ..._core.model import ReportProgress
from ..._core.text import new_id
from ..._runtime import forks
from .child import Child, ChildFailed

_DEFAULT_WINDOW = 8192

DEMO_REPO = "ibm-granite/granite-4.0-350m"
DEMO_REVISION = "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2"

_FORMS = (
    '"local:PATH.gguf" for a file, or for a model on huggingface.co "local:OWNER/REPO/FILE.gguf" '
    'or "local:HuggingFaceTB/SmolLM3-3B"'
)
_REPO = r"\w[\w.-]*/\w[\w.-]*"


@dataclass(frozen=True, slots=True)
class Source:
    """A file at `path`, a `file` in a hub `repo`, or a `repo` to convert into `path`."""

    path: str = ""
    repo: str = ""
    file: str = ""
    revision: str | None = None


def find_source(name: str | None) -> Source:
    """Which weights a `local` model string means, and where they are on this machine."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "jupyter_agent")
    if name is None:
        path = cache.absolute() / f"granite-4.0-350m-{DEMO_REVISION[:8]}-q8_0.gguf"
        return Source(str(path), DEMO_REPO, revision=DEMO_REVISION)
    if not name.lower().endswith(".gguf"):
        if not re.fullmatch(_REPO, name):
            raise ConfigError(f"{'local:' + name!r} names no model. Write {_FORMS}.")
        return Source(str(cache.absolute() / f"{name.replace('/', '--')}-q8_0.gguf"), name)
    path = Path(os.path.expanduser(name))  # noqa: PTH111 - pathlib's raises on an unknown user
    if path.is_file():
        return Source(str(path.absolute()))
    hub = re.fullmatch(f"({_REPO})/(.+)", name)
    if hub and not path.parent.is_dir():
        return Source(repo=hub[1], file=hub[2])
    raise ConfigError(f"There is no file {str(path)!r}. Write {_FORMS}.")


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    key: str = field(repr=False)
    pid: int


class _Server:
    """A thread of its own fetches the weights, starts the server and then reads its log."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.address: Future[Address] = Future()
        self.address.set_running_or_notify_cancel()  # so that one waiter cannot cancel it for all
        self.waiting: list[ReportProgress] = []
        self.progress: tuple[float | None, float | None, str] = (None, None, "Starting the model")
        self.window = _configured_window()
        self._options = {
            "window": self.window,
            "threads": _number("JUPYTER_AGENT_LOCAL_THREADS"),
        }
        self._child: Child | None = None
        self._stopped = False

    @property
    def usable(self) -> bool:
        """Whether it is starting or running."""
        if self._stopped or not self.address.done():
            return not self._stopped
        return self.address.exception() is None and self._child is not None and self._child.alive

    def start(self) -> None:
        threading.Thread(target=self._run, name="jupyter_agent local model", daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        if self._child:
            self._child.stop()

    def _run(self) -> None:
        try:
            self._serve(self._fetch())
        except Exception as error:
            self.address.set_exception(error)
        if self._child:
            self._child.wait()

    def _fetch(self) -> str:
        source = self.source
        if source.path and Path(source.path).is_file():
            return source.path
        child = self._spawn("fetch", asdict(source))
        try:
            return child.result(self._report)
        except ChildFailed as failure:
            raise ConfigError(
                f"{source.repo or source.path} could not be fetched ({failure}). Check its name, "
                "the disk and the connection to huggingface.co, or use a GGUF file with "
                '"local:PATH.gguf" or "local:OWNER/REPO/FILE.gguf".'
            ) from None
        finally:
            child.wait()

    def _serve(self, path: str) -> None:
        self._report(None, None, "Loading the model")
        key = new_id(32)  # any web page may call a loopback server
        child = self._spawn("serve", {"path": path, "key": key, **self._options})
        try:
            url = child.result(self._report)
        except ChildFailed as failure:
            fix = "Delete it to fetch it again" if self.source.repo else "Check that it is a GGUF"
            raise ConfigError(
                f"{path} could not be loaded ({failure}). {fix}, and that memory is free."
            ) from None
        self.address.set_result(Address(url, key, child.pid))

    def _spawn(self, task: str, arguments: dict[str, object]) -> Child:
        child = self._child = Child(task, arguments)
        if self._stopped:  # while there was no child to stop
            child.stop()
        return child

    def _report(self, done: float | None, total: float | None, message: str) -> None:
        self.progress = (done, total, message)
        for report in list(self.waiting):
            with suppress(RuntimeError):  # its loop has just closed
                report(done, total, message)


_servers: dict[Source, _Server] = forks.own({})
_lock = forks.lock()


async def running_server(source: Source, report: ReportProgress) -> Address:
    """Start the server unless it runs. Its start is given up when nobody waits for it any more."""
    with _lock:
        server = _servers.get(source)
        if server is None or not server.usable:
            if not all(map(find_spec, ("xllamacpp", "huggingface_hub", "gguf"))):
                raise missing_extra("The local model", "local")
            server = _servers[source] = _Server(source)
            server.start()
        elif server.address.done():
            return server.address.result()
        server.waiting.append(report)
    try:
        report(*server.progress)
        return await asyncio.wrap_future(server.address)
    finally:
        with _lock:
            server.waiting.remove(report)
            if not server.waiting and not server.address.done():
                server.stop()


def context_window(source: Source) -> int:
    """The running server's, or else that of the server that would start now."""
    server = _servers.get(source)
    return server.window if server and server.usable else _configured_window()


def _configured_window() -> int:
    return _number("JUPYTER_AGENT_LOCAL_WINDOW") or _DEFAULT_WINDOW


def _number(variable: str) -> int | None:
    text = os.environ.get(variable, "").strip()
    if text and not (text.isdecimal() and 0 < int(text) < 2**31):
        raise ConfigError(f"{variable} is {text!r}. Set it to a whole number above zero.")
    return int(text) if text else None
