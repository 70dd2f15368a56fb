"""The guard: a small process between the kernel and a program, which ends the program's tree.

It is a process of its own so that it still acts when the program hangs in C or the kernel is
killed. On Linux it adopts orphans, so no descendant escapes by leaving its session or its parent.
It runs as a script, and imports nothing of ours. `process.guarded` describes its orders.
"""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import psutil

REPORT = b"\0jupyter_agent guard:"

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_WATCH_SECONDS = 0.1
_MEASURE_SECONDS = 0.02
_CENSUS_SECONDS = 0.2
_SWEEP_SECONDS = 2.0


class Guard:
    def __init__(self, orders: dict[str, Any]) -> None:
        self._orders = orders
        self._memory = (orders["memory_mb"] or 0) * 2**20
        self._cpu = orders["cpu_seconds"] or 0
        self._adopts = _prctl(_PR_SET_CHILD_SUBREAPER, 1)
        self._tree: set[psutil.Process] = set()
        self._counted = time.monotonic()
        self._told_to_stop = False
        self._line_too_long = False
        self._relay: threading.Thread | None = None
        self._status: int | None = None
        self._woken, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.set_wakeup_fd(self._waker.fileno(), warn_on_full_buffer=False)
        # Handlers, since the program would inherit a signal that is ignored.
        signal.signal(signal.SIGINT, lambda *_: None)
        signal.signal(signal.SIGTERM, self._stop)
        if sys.platform != "win32":
            signal.signal(signal.SIGHUP, self._stop)
            signal.signal(signal.SIGCHLD, lambda *_: None)
            signal.pthread_sigmask(signal.SIG_SETMASK, ())
            with suppress(PermissionError):  # it leads a session already
                os.setsid()

    def start(self, argv: list[str]) -> None:
        options: dict[str, Any] = {}
        if sys.platform != "win32":
            options = {"process_group": 0, "preexec_fn": _in_program, "close_fds": False}
            account = self._orders["account"]
            if account and account[0] != os.geteuid():
                options |= {"user": account[0], "group": account[1], "extra_groups": []}
        # When memory runs out, Linux is to pick the program, which inherits this, not the kernel.
        with suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:  # noqa: PTH123
            score.write("1000")
        is_batch = sys.platform == "win32" and argv[0].lower().endswith((".cmd", ".bat"))
        stdout = subprocess.PIPE if self._orders["line_bytes"] else None
        self._program = subprocess.Popen(
            _for_cmd(argv) if is_batch else argv, stdout=stdout, **options
        )
        if self._program.stdout:
            pipes = self._program.stdout.fileno(), os.dup(1)
            self._relay = threading.Thread(target=self._pass_on, args=pipes, daemon=True)
            self._relay.start()
        # Our copies would hide from either end that the other has closed its pipe.
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)

    def watch(self) -> dict[str, Any]:
        """Returns once the whole tree is gone."""
        try:
            cause = self._cause_to_end()
            if cause == "stopped" and self._orders["grace"]:
                self._ask_to_end()
        finally:
            self._sweep()
        if self._relay:
            self._relay.join(_SWEEP_SECONDS)  # the pipe may still hold its last words
        if self._line_too_long:
            limit = self._orders["line_bytes"] / 10**6
            print(f"\n[Ended for a message of over {limit:g} MB. Ask for less.]", file=sys.stderr)
        return {"status": self._status, "cause": cause}

    def _pass_on(self, source: int, target: int) -> None:
        line = 0
        with suppress(OSError):  # the reader has gone
            while chunk := os.read(source, 2**16):
                if line + len(chunk.partition(b"\n")[0]) > self._orders["line_bytes"]:
                    # Both pipes stay open, so that the reason is the last thing written.
                    self._line_too_long = self._told_to_stop = True
                    return
                line = len(chunk.rpartition(b"\n")[2]) + (0 if b"\n" in chunk else line)
                while chunk:
                    chunk = chunk[os.write(target, chunk) :]
        os.close(source)
        os.close(target)

    def _cause_to_end(self) -> str | None:
        limited = self._memory or self._cpu
        if limited or not self._adopts:
            self._census()
        while True:
            self._reap()
            if self._status is not None:
                return "memory" if self._memory and _peak_memory() > self._memory else None
            if self._told_to_stop or not self._kernel_lives():
                return "stopped"
            if (limited or not self._adopts) and time.monotonic() > self._counted + _CENSUS_SECONDS:
                self._census()
            if self._memory and self._over_memory():
                return "memory"
            if self._cpu and self._cpu_used() > self._cpu:
                return "cpu"
            self._sleep(_MEASURE_SECONDS if limited else _WATCH_SECONDS)

    def _stop(self, *_: object) -> None:
        self._told_to_stop = True

    def _sleep(self, seconds: float) -> None:
        if select.select([self._woken], [], [], seconds)[0]:
            self._woken.recv(4096)

    def _kernel_lives(self) -> bool:
        if sys.platform == "win32":
            import psutil

            return psutil.pid_exists(self._orders["kernel"])
        return bool(os.getppid() == self._orders["kernel"])

    def _reap(self) -> bool:
        """Whether any child is left."""
        if sys.platform == "win32":
            self._status = self._program.poll()
            return self._status is None
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._program.pid:
                    self._status = self._program.returncode = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def _census(self) -> None:
        """Without adoption, a descendant is found only if it was seen before its parent died."""
        import psutil

        self._tree = {process for process in self._tree if process.is_running()}
        self._tree.update(psutil.Process().children(recursive=True))
        self._counted = time.monotonic()

    def _each(self, method: str) -> list[Any]:
        """Call a method of each process that is still there."""
        import psutil

        answers = []
        for process in self._tree:
            with suppress(psutil.Error):
                answers.append(getattr(process, method)())
        return answers

    def _over_memory(self) -> bool:
        sizes = [each.rss for each in self._each("memory_info")]
        if sum(sizes) <= self._memory:
            return False
        if max(sizes) > self._memory or sys.platform != "linux":
            return True
        # Forked workers share most of their pages. This slower measure counts those once.
        shares = [each.pss for each in self._each("memory_full_info")]
        return len(shares) < len(sizes) or bool(sum(shares) > self._memory)

    def _cpu_used(self) -> float:
        reaped = os.times()
        living: float = sum(sum(each[:4]) for each in self._each("cpu_times"))
        return living + reaped.children_user + reaped.children_system

    def _ask_to_end(self) -> None:
        self._program.terminate()
        deadline = time.monotonic() + self._orders["grace"]
        while self._reap() and self._status is None and time.monotonic() < deadline:
            self._sleep(_MEASURE_SECONDS)

    def _sweep(self) -> None:
        if not self._adopts:
            self._census()
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(self._program.pid, signal.SIGKILL)
        if self._tree:
            self._each("kill")
        # Again and again, since they may be forking. One that sudo started cannot be killed.
        deadline = time.monotonic() + _SWEEP_SECONDS
        while self._reap() and time.monotonic() < deadline:
            self._sleep(_MEASURE_SECONDS)
            if self._reap():
                self._census()
                self._each("kill")


def _for_cmd(argv: list[str]) -> str:
    """A batch file's arguments pass through cmd.exe, which acts on & | < > ^ outside quotes."""
    for word in argv:
        names = (each.partition(":")[0] for each in word.split("%")[1:-1])
        if "\n" in word or "\r" in word or any(name in os.environ for name in names):
            raise OSError(0, "cmd.exe would change an argument that has a line break or a %NAME%")

    def quoted(word: str) -> str:
        if word and not set(word) & set(' \t"&|<>^(),;=!'):
            return word
        parts = (each + "\\" * (len(each) - len(each.rstrip("\\"))) for each in word.split('"'))
        return '"' + '""'.join(parts) + '"'

    shell = os.environ["COMSPEC"]
    return f'"{shell}" /d /v:off /s /c "{" ".join(map(quoted, argv))}"'


def _prctl(option: int, value: int) -> bool:
    if sys.platform != "linux":
        return False
    import ctypes

    return bool(ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))) == 0)


def _in_program() -> None:
    if sys.platform != "win32":
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # should the guard itself be killed


def _peak_memory() -> int:
    """Of the largest process that has ended. It shows a peak between two measurements."""
    if sys.platform == "win32":
        return 0
    import resource

    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


def main() -> int:
    orders, argv = json.loads(sys.argv[1]), sys.argv[2:]
    sys.path.append(orders["libraries"])
    guard = Guard(orders)
    try:
        guard.start(argv)
    except OSError as error:
        ending: dict[str, Any] = {"status": 127, "cause": "start", "problem": error.strerror}
        if not orders["report"]:
            print(f"{argv[0]} could not be started: {error.strerror}", file=sys.stderr)
    else:
        ending = guard.watch()
    if orders["report"]:
        with suppress(OSError):  # the kernel has died
            os.write(2, REPORT + json.dumps(ending).encode())
    status: int = 1 if ending["status"] is None else ending["status"]
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
