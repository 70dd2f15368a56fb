"""Catches one call's output, and keeps its `input()` and `exit()` away from the kernel."""

import base64
import builtins
import contextlib
import getpass
import html
import io
import itertools
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import Any, NoReturn, TextIO

from ..._core.tool import Displayed
from ..._runtime.calls.tool_threads import carried, follow_threads
from ..._runtime.model.reproducible import without_temporary_names
from ..._runtime.run.scope import current_call, progress
from ..._runtime.shell import current_shell
from ..._runtime.threads.invocations import unarmed
from ..._values.literals import is_a
from .descriptors import Descriptors, caught, write_past
from .diversions import Detour, Switch, behind, diverted
from .transcript import Transcript

CODE_FILE = "<python-"
"""How the name of a file of the model's code starts."""

_PROGRESS_SECONDS = 0.5
WIDGET = "application/vnd.jupyter.widget-view+json"


class _Writer:
    """Stands in for stdout or stderr."""

    def __init__(self, stream: str, transcript: Transcript, descriptors: Descriptors) -> None:
        self._stream = stream
        self._transcript = transcript
        self._descriptors = descriptors
        self._pid = os.getpid()

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._pid

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        if self.is_forked:
            return _forks_stream(os.getpid(), self._stream).write(text)
        if text != "\n":  # which print() writes apart from its line
            self._descriptors.catch_up()
        # Threads that print have lines of their own. On stderr, they may share a bar.
        is_shared = self._stream == "stderr"
        self._transcript.write(self._stream, text, None if is_shared else threading.get_ident())
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        if self.is_forked:
            _forks_stream(os.getpid(), self._stream).flush()

    def close(self) -> None:
        """The real stream must stay open."""

    def isatty(self) -> bool:
        return False


@cache
def _forks_stream(pid: int, name: str) -> TextIO:
    """By whole lines, so that those of a pool's workers do not mix."""
    return open(1 if name == "stdout" else 2, "w", 1, "utf-8", "replace", closefd=False)


def _no_input(*args: Any, **kwargs: Any) -> NoReturn:
    raise EOFError("This code cannot read input. Ask the user in your reply instead.")


class _Reader:
    """Stands in for stdin."""

    read = readline = readlines = staticmethod(_no_input)

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")

    def close(self) -> None:
        """In a script, `exit()` closes stdin, which approvals are read from."""

    def isatty(self) -> bool:
        return False


class Formatted(dict[str, Any]):
    """A bundle's data, which takes the bundle itself through IPython's `display()`."""

    def __init__(self, bundle: Displayed) -> None:
        super().__init__(bundle.data)
        self.bundle = bundle


class _Capture:
    def __init__(self, transcript: Transcript, publish: Callable[..., None] | None) -> None:
        self.open = True
        self._show_warning = warnings.showwarning
        self.stdin = _Reader()
        call = current_call()
        self.descriptors = Descriptors(
            lambda source, text: transcript.write("stdout", text, source),
            call.run.record.id if call else None,
        )
        self.stdout = _Writer("stdout", transcript, self.descriptors)
        self.stderr = _Writer("stderr", transcript, self.descriptors)
        self.write_stdout = self.stdout.write
        self.write_stderr = self.stderr.write
        self.input = _no_input
        self.exit = sys.exit
        self._transcript = transcript
        self._publish = publish

    def publish(
        self,
        data: Mapping[str, Any],
        metadata: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> None:
        display_id = (options.get("transient") or {}).get("display_id")
        bundle = data.bundle if isinstance(data, Formatted) else as_displayed(data, metadata)
        if self.stdout.is_forked:
            self.stdout.write(f"{data.get('text/plain', '')}\n")
        elif bar := _notebook_bar(data):
            self._follow(bar)
        elif not options.get("update"):
            self.descriptors.catch_up()
            self._transcript.show(bundle, display_id)
        elif not self._transcript.update(bundle, str(display_id)) and self._publish:
            with _uncaptured():  # a display elsewhere in the notebook, such as our own card
                self._publish(data, metadata, **options)

    def _follow(self, bar: Any) -> None:
        """Write tqdm's widget as the bar that it would be in a terminal."""
        left, track, right = bar.children

        def redraw(_: object = None) -> None:
            if self.open and bar.comm:
                text = html.unescape(f"{left.value}||{right.value}" if left.value else right.value)
                self._transcript.write("stderr", "\r" + " ".join(text.split()), bar.model_id)

        def end(change: Any, key: str = bar.model_id) -> None:
            if self.open:
                self._transcript.write("stderr", "\n" if change.new else "\r \n", key)

        right.observe(redraw, "value")
        track.observe(end, "bar_style")
        bar.observe(end, "comm")
        redraw()

    def report_progress(self, ended: threading.Event) -> None:
        """So that slow code is seen to be working."""
        shown = None
        while not ended.wait(_PROGRESS_SECONDS):
            self.descriptors.catch_up()
            if (row := self._transcript.latest()) != shown and row.text:
                shown = row
                progress(*row.progress())

    def showwarning(
        self,
        message: Warning | str,
        category: type[Warning],
        filename: str,
        lineno: int,
        file: Any = None,
        line: str | None = None,
    ) -> None:
        """Without its place, unless that is in the model's code, which is the same anywhere."""
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(None))
        inner = itertools.takewhile(lambda name: not name.startswith(CODE_FILE), files)
        if any(name.startswith("<frozen importlib") for name in inner):
            with _uncaptured():  # only a kernel's first import gives it, so it is the user's alone
                self._show_warning(message, category, filename, lineno, file, line)
            return
        place = f"{filename}:{lineno}: " if filename.startswith(CODE_FILE) else ""
        text = without_temporary_names(f"{place}{category.__name__}: {message}\n")
        (file or sys.stderr).write(text)

    def clear_output(self, wait: bool = False) -> None:
        self._transcript.clear()


def _notebook_bar(data: Mapping[str, Any]) -> Any:
    if WIDGET not in data or "tqdm.notebook" not in sys.modules:
        return None
    from_json = sys.modules["ipywidgets"].widget_serialization["from_json"]
    widget = from_json(f"IPY_MODEL_{data[WIDGET]['model_id']}", None)
    return widget if is_a(widget, "tqdm.notebook", "TqdmHBox") else None


_current: ContextVar[_Capture | None] = carried(ContextVar("capture", default=None))


def _stand_in(name: str) -> Any:
    capture = _current.get()
    # A task that the code started keeps this context after the call has ended.
    return getattr(capture, name) if capture is not None and capture.open else None


@contextlib.contextmanager
def _uncaptured() -> Iterator[None]:
    token = _current.set(None)
    try:
        yield
    finally:
        _current.reset(token)


def as_displayed(data: Mapping[str, Any], metadata: Mapping[str, Any] | None) -> Displayed:
    encoded = {
        kind: base64.b64encode(value).decode() if isinstance(value, bytes) else value
        for kind, value in data.items()
    }
    return Displayed(encoded, dict(metadata or {}))


def _functions(shell: Any) -> Iterator[tuple[Any, str, str]]:
    """Each function to divert, as its owner, its name and the name of its stand-in."""
    yield builtins, "input", "input"
    yield getpass, "getpass", "input"
    yield warnings, "showwarning", "showwarning"
    if shell is None:
        return
    yield shell.display_pub, "publish", "publish"
    yield shell.display_pub, "clear_output", "clear_output"
    if hasattr(shell, "ask_exit"):
        yield shell, "ask_exit", "exit"
    if kernel := getattr(shell, "kernel", None):  # each new cell copies these two over the first
        yield kernel, "raw_input", "input"
        yield kernel, "getpass", "input"


def _write_of(name: str, stream: Any) -> Any:
    return _stand_in(f"write_{name}") or write_past(stream)


@contextlib.contextmanager
def captured(transcript: Transcript) -> Iterator[None]:
    """Send the output of this context, its threads and its children, and no other's, there."""
    with contextlib.ExitStack() as stack:
        try:
            with unarmed():  # a Stop in the middle would leave something diverted
                _divert(stack, transcript)
            yield
        finally:
            with unarmed():
                stack.close()


def _divert(stack: contextlib.ExitStack, transcript: Transcript) -> None:
    shell = current_shell()
    capture = _Capture(transcript, shell and shell.display_pub.publish)
    with warnings.catch_warnings():
        pass  # Python now forgets which warnings it has shown, and the user's filters still hold
    follow_threads()
    for owner, name, stand_in in _functions(shell):
        detour = partial(Detour, choose=partial(_stand_in, stand_in))
        stack.enter_context(diverted(owner, name, detour))
    for name in ("stdout", "stderr"):
        stream = behind(getattr(sys, name))
        if hasattr(stream, "__dict__"):  # logging handlers hold the stream itself
            detour = partial(Detour, choose=partial(_write_of, name, stream))
            stack.enter_context(diverted(stream, "write", detour))
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is not None:
            switch = partial(Switch, stand_in=partial(_stand_in, name))
            stack.enter_context(diverted(sys, name, switch))
    stack.enter_context(caught(capture.descriptors))
    stack.callback(_current.reset, _current.set(capture))
    stack.callback(setattr, capture, "open", False)
    ended = threading.Event()
    stack.callback(ended.set)
    report = partial(copy_context().run, capture.report_progress, ended)
    threading.Thread(target=report, name="jupyter-agent-progress", daemon=True).start()
