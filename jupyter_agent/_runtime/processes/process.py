"""Runs one program under the guard, from its input to its ending.

Threads do the waiting, so it works on any event loop, and a child is reaped even if that closes.
"""

import asyncio
import contextvars
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from ..._core.errors import ConfigError
from ..._core.text import one_line
from ..._core.tool import OutcomeUnknown
from ..._values.text_files import program_text
from ..run.scope import on_cancel
from .confinement import Argv, Confinement
from .guard import REPORT
from .programs import find_program

T = TypeVar("T")

_STDERR_BYTES = 8000
_LAUNCHER_GRACE_SECONDS = 1.0  # within the time that a run waits for a tool to stop
_DRAIN_SECONDS = 10.0
_INSIDE_A_CHARACTER = bytes(range(0x80, 0xC0))
_WINDOWS_FAULTS = range(0xC0000000, 0xD0000000)
# On Windows, this keeps the console's Ctrl-C from it, as a new session does elsewhere.
_OWN_GROUP = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)

GUARD = str(Path(__file__).with_name("guard.py"))


class TooMuchOutput(Exception):
    """Raised by a reader of stdout, with the limit in bytes, to have the child ended."""


@dataclass(frozen=True)
class Ended(Generic[T]):
    output: T | None
    status: int
    """Negative for a signal."""
    stderr: str
    """Its end."""

    @property
    def killed_by(self) -> str | None:
        if self.status in _WINDOWS_FAULTS:
            return f"the fault 0x{self.status:X}"
        # Launchers and shells pass a signal on as 128 plus its number.
        with suppress(ValueError):
            return signal.Signals(-self.status if self.status < 0 else self.status - 128).name
        return None

    def told(self, subject: str) -> str:
        """How it ended and its last words, as sentences."""
        killer = self.killed_by
        how = f"was killed by {killer}" if killer else f"exited with status {self.status}"
        words = one_line(self.stderr[-1200:], 1200)
        return f"{subject} {how}." + (f" Its last output: “{words}”." if words else "")


async def run_child(
    argv: Argv,
    confinement: Confinement,
    stdin: bytes,
    read: Callable[[IO[bytes]], T],
    *,
    cwd: str | None = None,
    account: tuple[int, int] | None = None,
) -> Ended[T]:
    """Returns, or passes on a cancellation, only when the whole tree is gone.

    `read` takes stdout on a thread, in this context. Passing a limit raises `OutcomeUnknown`.
    """
    child = _Child(confinement, stdin, read)
    on_cancel(child.stop)  # a sync tool may be blocking this loop
    try:
        _start(child.run, [*(confinement.launcher or ()), *argv], cwd, account)
        return await asyncio.wrap_future(child.ended)
    except asyncio.CancelledError:
        child.stop()
        with suppress(Exception):
            await asyncio.wrap_future(child.ended)
        raise
    finally:
        child.stop()


def _start(function: Callable[..., object], *args: Any) -> threading.Thread:
    run = contextvars.copy_context().run
    thread = threading.Thread(None, run, "jupyter-agent-child", (function, *args), daemon=True)
    thread.start()
    return thread


class _Child(Generic[T]):
    def __init__(
        self, confinement: Confinement, stdin: bytes, read: Callable[[IO[bytes]], T]
    ) -> None:
        self.ended: Future[Ended[T]] = Future()
        self.ended.set_running_or_notify_cancel()  # so that it outlasts a cancelled wait
        self._confinement = confinement
        self._stdin = stdin
        self._read = read
        self._guard: subprocess.Popen[bytes] | None = None
        self._stopped = False
        self._output: T | None = None
        self._unreadable: Exception | None = None
        self._stderr = b""
        self._stderr_cut = False

    def run(self, argv: Argv, cwd: str | None, account: tuple[int, int] | None) -> None:
        try:
            self.ended.set_result(self._run([os.fspath(each) for each in argv], cwd, account))
        except Exception as error:
            self.ended.set_exception(error)

    def stop(self) -> None:
        """Any thread, at any time."""
        self._stopped = True
        if self._guard:
            stop_guard(self._guard)

    def _run(self, argv: list[str], cwd: str | None, account: tuple[int, int] | None) -> Ended[T]:
        limits = self._confinement
        env = limits.environment()
        if sys.platform == "win32":  # which would look in the working folder, and only for .exe
            if not (program := find_program(argv[0], env, cwd)):
                raise ConfigError(f"{argv[0]} could not be started. Check that it is installed.")
            argv = [program, *argv[1:]]
        line = guarded(
            argv,
            grace=_LAUNCHER_GRACE_SECONDS if limits.launcher else 0,
            memory_mb=limits.memory_mb,
            cpu_seconds=limits.cpu_seconds,
            account=account,
            report=True,
        )
        pipe = subprocess.PIPE
        try:
            guard = self._guard = subprocess.Popen(
                line,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=cwd,
                env=env,
                start_new_session=True,
                creationflags=_OWN_GROUP,
            )
        except OSError as error:
            raise ConfigError(f"{argv[0]} could not be started: {error}.") from None
        if self._stopped:
            self.stop()
        _start(self._feed, guard.stdin)
        readers = _start(self._take_stdout, guard.stdout), _start(self._take_stderr, guard.stderr)
        if guard.wait() < 0:
            _end_session(guard.pid)
        for reader in readers:
            # Not for ever: a process that even the guard could not kill still holds the pipes.
            reader.join(0.1 if self._stopped else _DRAIN_SECONDS)
        return self._ending(argv[0], guard.returncode)

    def _feed(self, stdin: IO[bytes]) -> None:
        data, self._stdin = self._stdin, b""
        with suppress(OSError), stdin:  # a program need not read its input
            stdin.write(data)

    def _take_stdout(self, stdout: IO[bytes]) -> None:
        with stdout:
            try:
                self._output = self._read(stdout)
            except Exception as error:
                self._unreadable = error
                self.stop()

    def _take_stderr(self, stderr: IO[bytes]) -> None:
        with stderr:
            while chunk := os.read(stderr.fileno(), 2**16):
                self._stderr_cut |= len(self._stderr) + len(chunk) > _STDERR_BYTES
                self._stderr = (self._stderr + chunk)[-_STDERR_BYTES:]

    def _ending(self, program: str, status: int) -> Ended[T]:
        limits, stderr = self._confinement, self._stderr
        if isinstance(self._unreadable, TooMuchOutput):
            raise OutcomeUnknown(
                f"The process was ended for sending more than {self._unreadable.args[0] >> 20} MB. "
                "Have it write a file, and return the path."
            )
        if self._unreadable:
            raise OutcomeUnknown("The process was ended for sending something unreadable.")
        report: dict[str, Any] = {}
        if status >= 0 and REPORT in stderr:  # else the guard was killed, and did not write it
            stderr, _, last = stderr.rpartition(REPORT)
            report = json.JSONDecoder().raw_decode(last.decode(errors="replace"))[0]
        match report.get("cause"):
            case "start":
                raise ConfigError(
                    f"{program} could not be started: {report['problem']}. "
                    "Check that it is installed, and that its user may run it."
                )
            case "memory":
                raise OutcomeUnknown(f"The process used more than memory_mb={limits.memory_mb:g}.")
            case "cpu":
                raise OutcomeUnknown(
                    f"The process used more than cpu_seconds={limits.cpu_seconds:g}."
                )
            case "stopped":
                raise OutcomeUnknown("The process was stopped.")
        cut = "[… earlier output cut …]\n" if self._stderr_cut else ""
        text = cut + program_text(stderr.lstrip(_INSIDE_A_CHARACTER) if cut else stderr)
        return Ended(self._output, report.get("status") or status, text)


def stop_guard(guard: "subprocess.Popen[Any]") -> None:
    if guard.returncode is None and sys.platform == "win32":
        import psutil  # terminating gives the guard no chance to act

        with suppress(psutil.Error):
            for each in psutil.Process(guard.pid).children(recursive=True):
                with suppress(psutil.Error):
                    each.kill()
    guard.terminate()


def _end_session(leader: int) -> None:
    """The guard's last job, for when it was killed itself."""
    if sys.platform != "win32":
        import psutil

        for pid in psutil.pids():
            with suppress(OSError):
                if os.getsid(pid) == leader:
                    os.kill(pid, signal.SIGKILL)


def guarded(
    argv: Sequence[str],
    *,
    grace: float = 0.0,
    memory_mb: float | None = None,
    cpu_seconds: float | None = None,
    account: tuple[int, int] | None = None,
    line_bytes: int | None = None,
    report: bool = False,
) -> list[str]:
    """A command line that runs `argv` on the same pipes, environment and working folder.

    Start it from this very process, with no shell, and if possible in a new session. The program's
    whole tree ends when the program does, when the guard gets SIGTERM, or when this process dies.
    SIGINT does nothing. The guard's exit status is the program's, 128 plus the signal that ended
    it, or 127 if it could not start, with the reason on stderr.

    Args:
        grace: Seconds that the program gets between SIGTERM and SIGKILL. A container's client
            needs some, to pass the signal on.
        memory_mb, cpu_seconds: For the whole tree together.
        account: The user and group ids to run it under.
        line_bytes: A longer line on stdout ends the program, with the reason on stderr. This is
            for a reader that sets no limit of its own.
        report: End stderr with `guard.REPORT` and how the program ended, as JSON.
    """
    psutil = find_spec("psutil")
    assert psutil and psutil.origin
    orders = {
        "kernel": os.getpid(),
        "libraries": str(Path(psutil.origin).parents[1]),
        "grace": grace,
        "memory_mb": memory_mb,
        "cpu_seconds": cpu_seconds,
        "account": account,
        "line_bytes": line_bytes,
        "report": report,
    }
    # -I -S: it starts quickly, and neither the program's variables nor its folder can affect it.
    return [sys.executable, "-I", "-S", GUARD, json.dumps(orders), *argv]
