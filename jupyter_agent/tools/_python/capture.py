"""Catches one call's output, and keeps its `input()` and `exit()` away from the kernel."""

import base64
import builtins
import contextlib
import getpass
import io
import itertools
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from functools import partial
from typing import Any, NoReturn

from ..._core.text import one_line
from ..._core.tool import Displayed
from ..._runtime.model.reproducible import without_temporary_names
from ..._runtime.run.scope import progress
from ..._runtime.shell import current_shell
from .diversions import Detour, Switch, behind, diverted
from .transcript import Transcript, as_seen

CODE_FILE = "<python-"
"""How the name of a file of the model's code starts."""

_PROGRESS_SECONDS = 0.5


class _Writer:
    """Stands in for stdout or stderr."""

    def __init__(self, stream: str, transcript: Transcript) -> None:
        self._stream = stream
        self._transcript = transcript
        self._line = ""
        self._reported = time.monotonic()

    def write(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError(f"write() argument must be str, not {type(text).__name__}")
        self._report(self._transcript.write(self._stream, text))
        return len(text)

    def _report(self, text: str) -> None:
        """Show the latest line on the card, so that slow code is seen to be working."""
        self._line = (self._line + text[-300:])[-300:]
        if text.endswith("\n") or "\r" in text:
            now = time.monotonic()
            if now - self._reported >= _PROGRESS_SECONDS:
                self._reported = now
                progress(None, None, one_line(as_seen(self._line).rstrip().rpartition("\n")[2]))

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        """Nothing is buffered."""

    def close(self) -> None:
        """The real stream must stay open."""

    def isatty(self) -> bool:
        return False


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


class _Capture:
    def __init__(self, transcript: Transcript, publish: Callable[..., None] | None) -> None:
        self.open = True
        self._show_warning = warnings.showwarning
        self.stdin = _Reader()
        self.stdout = _Writer("stdout", transcript)
        self.stderr = _Writer("stderr", transcript)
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
        bundle = as_displayed(data, metadata)
        if not options.get("update"):
            self._transcript.show(bundle, display_id)
        elif not self._transcript.update(bundle, str(display_id)) and self._publish:
            with _uncaptured():  # a display elsewhere in the notebook, such as our own card
                self._publish(data, metadata, **options)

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


_current: ContextVar[_Capture | None] = ContextVar("capture", default=None)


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
    for name in ("stdout", "stderr"):
        stream = behind(getattr(sys, name))
        if hasattr(stream, "__dict__"):  # logging handlers hold the stream itself
            yield stream, "write", f"write_{name}"
    if shell is None:
        return
    yield shell.display_pub, "publish", "publish"
    yield shell.display_pub, "clear_output", "clear_output"
    if hasattr(shell, "ask_exit"):
        yield shell, "ask_exit", "exit"
    if kernel := getattr(shell, "kernel", None):  # each new cell copies these two over the first
        yield kernel, "raw_input", "input"
        yield kernel, "getpass", "input"


@contextlib.contextmanager
def captured(transcript: Transcript) -> Iterator[None]:
    """Send the output of this context, and of no other, to `transcript`."""
    shell = current_shell()
    capture = _Capture(transcript, shell and shell.display_pub.publish)
    with warnings.catch_warnings():
        pass  # Python now forgets which warnings it has shown, and the user's filters still hold
    with contextlib.ExitStack() as stack:
        for owner, name, stand_in in _functions(shell):
            detour = partial(Detour, choose=partial(_stand_in, stand_in))
            stack.enter_context(diverted(owner, name, detour))
        for name in ("stdin", "stdout", "stderr"):
            if getattr(sys, name) is not None:
                switch = partial(Switch, stand_in=partial(_stand_in, name))
                stack.enter_context(diverted(sys, name, switch))
        stack.callback(_current.reset, _current.set(capture))
        stack.callback(setattr, capture, "open", False)
        yield
