"""The child's side of an isolated call.

The call comes on stdin, and messages leave on stdout, since a launcher passes no other pipes on.
A message is a line of `MARK` and a JSON list. A result's bytes follow the line with their length.
"""

import asyncio
import faulthandler
import inspect
import json
import os
import sys
import threading
import time
from typing import Any, NoReturn

from ..._core.errors import AgentError, ConfigError, NetworkError, RateLimited
from ..._core.text import clip, one_line
from ..._core.tool import OutcomeUnknown, ToolError
from ..._values import data
from ..run.retrying import as_rate_limit
from ..run.scope import CallElsewhere, serve_only
from ..threads.futures import awaited
from ..tracebacks import short_traceback, summary
from . import pickling

MARK = b"\0jupyter_agent worker:"
EXPECTED = (RateLimited, NetworkError, ConfigError, AgentError, OutcomeUnknown, ToolError)
"""Errors that keep their kind on the way back, since it decides about retries. Narrowest first."""

_REPORT_SECONDS = 0.02


def result_limit(trusted: bool) -> int:
    """In bytes. JSON swells more than a pickle does when it is read."""
    return (512 if trusted else 64) << 20


class _Kernel(CallElsewhere):
    where = "in an isolated function"
    instead = "Give the Agent as a tool or a node, or do not isolate the function."

    def __init__(self) -> None:
        self._pipe = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # what the function prints must not mix with the messages
        self._pid = os.getpid()
        self._lock = threading.RLock()
        self._next_report = 0.0
        self._held: list[Any] | None = None

    def send(self, *message: Any, payload: bytes = b"") -> None:
        with self._lock:
            self._pipe.write(MARK + json.dumps(message).encode() + b"\n")
            self._pipe.write(payload)
            self._pipe.flush()

    def report(self, done: float | None, total: float | None, message: str) -> None:
        if os.getpid() != self._pid:  # a forked helper, which does not share the lock
            return
        with self._lock:
            waiting, self._held = self._held, [done, total, message[:1200]]
            if time.monotonic() >= self._next_report:
                self.catch_up()
            elif not waiting:
                threading.Timer(_REPORT_SECONDS, self.catch_up).start()

    def catch_up(self) -> None:
        with self._lock:
            if self._held:
                self.send("progress", *self._held)
            self._held, self._next_report = None, time.monotonic() + _REPORT_SECONDS


def main(trusted: bool, account: tuple[int, int] | None) -> NoReturn:
    kernel = _Kernel()
    serve_only(kernel)  # type: ignore[arg-type]
    # A crash is reported by its last lines, where the C stack would crowd out Python's.
    only_python = {"c_stack": False} if sys.version_info >= (3, 14) else {}
    faulthandler.enable(all_threads=False, **only_python)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)  # type: ignore[union-attr]
    try:
        payload = _call(kernel, trusted, account)
        message: list[Any] = ["result", len(payload)]
    except BaseException as error:
        payload, message = b"", describe_error(error)
    kernel.catch_up()
    kernel.send(*message, payload=payload)
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()
    os._exit(0)  # a thread that the function left running is no reason to wait


def _call(kernel: _Kernel, trusted: bool, account: tuple[int, int] | None) -> bytes:
    try:
        (function, args, kwargs), definitions = pickling.unpack_call(sys.stdin.buffer)
    except Exception as error:
        raise ConfigError(
            f"The child process could not load the function ({summary(error)}). "
            "Check that it can import what the function uses."
        ) from None
    if account and sys.platform != "win32" and account[0] != os.geteuid():
        os.setgroups([])
        os.setgid(account[1])
        os.setuid(account[0])
    kernel.send("began")
    result = function(*args, **kwargs)
    if inspect.isawaitable(result):
        result = asyncio.run(awaited(result))
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")  # or a returned figure would join the kernel's, and be shown twice
    try:
        payload = pickling.pack_result(result, definitions) if trusted else data.dumps(result)
    except Exception as error:
        raise ConfigError(
            f"The function finished, but its result cannot leave the process ({summary(error)}). "
            "Return data, such as a dict or a DataFrame."
        ) from None
    if len(payload) > result_limit(trusted):
        raise ConfigError(
            f"The function finished, but its result is over {result_limit(trusted) >> 20} MB. "
            "Have it write a file, and return the path."
        )
    return payload


def describe_error(error: BaseException) -> list[Any]:
    error = as_rate_limit(error)
    for kind in EXPECTED:
        if isinstance(error, kind):
            wait = getattr(error, "retry_after", None)
            wait = None if wait is None else float(wait)
            return ["expected", kind.__name__, one_line(str(error), 2000), wait]
    name, _, message = summary(error).partition(": ")
    # The frames alone: the kernel's exception tells the rest.
    frames = short_traceback(error).splitlines()[1:]
    count = next((n for n, line in enumerate(frames) if not line.startswith("  ")), len(frames))
    return ["raised", name, message, clip("\n".join(frames[:count]), 2000)]
