"""Starts a confined copy, and exchanges lines of JSON with it. What it sends is never trusted."""

import contextlib
import contextvars
import fcntl
import functools
import gc
import json
import os
import random
import re
import resource
import select
import signal
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import threadpoolctl

from ... import forks
from ...threads.invocations import unarmed
from . import files, syscalls, ties, waits, watch
from .support import support, unavailable
from .watch import CopyWatch, Lost

MESSAGE_BYTES = 64 * 2**20

_TICK_SECONDS = 0.05
_START_SECONDS = 30
_NO_CORE = 1  # 0 would not stop a dump into a pipe, as systemd takes it

_forking = forks.lock()
_forker = contextvars.ContextVar[int | None]("forker", default=None)
_lifelines: set[int] = set()


@forks.in_child
def _let_go_of_lifelines() -> None:
    while _lifelines:
        os.close(_lifelines.pop())


class Parent:
    """The copy's end of the pipes."""

    def __init__(self, requests: int, replies: int) -> None:
        self._requests, self._replies = os.fdopen(requests, "rb"), replies
        self._sending = threading.RLock()

    def __iter__(self) -> Iterator[Any]:
        return map(json.loads, self._requests)

    def send(self, message: object) -> None:
        with self._sending:
            _write(self._replies, message)


def _write(number: int, message: object) -> None:
    data = memoryview(json.dumps(message, default=str).encode() + b"\n")
    while data:
        data = data[os.write(number, data) :]


class Fork:
    """It runs only while a request is open, so nothing that it started goes on in between."""

    def __init__(
        self, serve: Callable[[Parent], object], scratch: str, private: Sequence[str]
    ) -> None:
        """`serve` is called in the copy, once that is confined."""
        self._scratch, self._buffer = scratch, bytearray()
        self._lock, self._is_ended, self._is_ready = threading.RLock(), False, False
        self._status = 0
        with _forking, unarmed(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of forking with threads, which `CopyWatch` is for
            (requests, self._requests), (self._replies, replies) = os.pipe(), os.pipe()
            lifeline, self._lifeline = os.pipe()
            _lifelines.add(self._lifeline)
            seed = random.getstate()
            try:
                self.pid = _fork()
                if not self.pid:
                    random.setstate(seed)  # which Python has just replaced
                    _be_the_copy(serve, (requests, replies, lifeline), scratch, private)
            except OSError as error:
                self._close()
                raise unavailable(f"the kernel could not be copied ({error.strerror})") from None
            finally:
                for number in (requests, replies, lifeline):
                    os.close(number)
        os.set_blocking(self._requests, False)

    def ask(self, request: object, on_news: Callable[[Any], object]) -> Any:
        """Raises `Lost`. That, and any other exception, ends the copy."""
        try:
            self._signal(signal.SIGCONT)
            for message in self._exchange(json.dumps(request).encode() + b"\n"):
                match message:
                    case {"problem": str(problem)} if not self._is_ready:
                        raise unavailable(problem)
                    case {"confined": True}:
                        self._is_ready = True
                    case {"news": news}:
                        on_news(news)
                    case {"reply": reply}:
                        self._signal(signal.SIGSTOP)
                        if watch.is_overfull(self._scratch):
                            raise Lost("disk")
                        return reply
                    case _:
                        raise Lost("garbled")
            self.end()
            number = os.WTERMSIG(self._status)
            if number == signal.SIGKILL and self._is_ready:
                raise Lost("crash", "SIGKILL, as when memory runs out")
            raise Lost("crash", signal.strsignal(number) or "" if number else "it exited")
        except BaseException:
            self.end()
            raise

    def _exchange(self, unsent: bytes) -> Iterator[Any]:
        """Until the copy's end of the pipe closes."""
        waiting, looking = select.poll(), None
        waiting.register(self._replies, select.POLLIN)
        waiting.register(self._requests, select.POLLOUT)
        due = time.monotonic() + _TICK_SECONDS
        while True:
            for number, _ in waiting.poll(1000 * _TICK_SECONDS):
                if number == self._requests:
                    try:
                        unsent = unsent[os.write(number, unsent) :]
                    except BrokenPipeError:  # it may have said why
                        unsent = b""
                    if not unsent:
                        waiting.unregister(number)
                elif data := os.read(number, 2**20):
                    yield from self._messages(data)
                else:
                    return
            if not self._is_ready and time.monotonic() > due + _START_SECONDS:
                raise Lost("stuck")
            if self._is_ready and time.monotonic() > due:
                looking = looking or CopyWatch(self.pid, self._scratch)
                if trouble := looking.trouble():
                    raise Lost(trouble)
                due = time.monotonic() + _TICK_SECONDS

    def _messages(self, data: bytes) -> list[Any]:
        self._buffer += data
        if len(self._buffer) > MESSAGE_BYTES:
            raise Lost("garbled")
        if b"\n" not in data:
            return []
        *lines, self._buffer = self._buffer.split(b"\n")
        try:
            return [json.loads(line) for line in lines]
        except (ValueError, RecursionError):
            raise Lost("garbled") from None

    def _signal(self, number: int) -> None:
        with self._lock:
            if not self._is_ended:  # or its id may be another's
                os.kill(self.pid, number)

    def kill(self) -> None:
        """Any thread. An open request then fails."""
        self._signal(signal.SIGKILL)

    def end(self) -> None:
        """Not while another thread has a request open."""
        with unarmed(), self._lock:
            if not self._is_ended:
                self.kill()
                self._is_ended = True
                with contextlib.suppress(ChildProcessError):
                    self._status = os.waitpid(self.pid, 0)[1]
                self._close()

    def _close(self) -> None:
        _lifelines.discard(self._lifeline)
        for number in (self._requests, self._replies, self._lifeline):
            os.close(number)


def _fork() -> int:
    """Some libraries start their thread again in each child, where it would not be confined."""
    _guard_thread_starts()
    token = _forker.set(os.getpid())
    try:
        return os.fork()
    finally:
        _forker.reset(token)


@functools.cache
def _guard_thread_starts() -> None:
    start = threading.Thread.start

    @functools.wraps(start)
    def start_unless_forking(thread: threading.Thread) -> None:
        if _forker.get() in (None, os.getpid()):
            start(thread)

    threading.Thread.start = start_unless_forking  # type: ignore[method-assign, assignment]


def _be_the_copy(
    serve: Callable[[Parent], object],
    pipes: tuple[int, int, int],
    scratch: str,
    private: Sequence[str],
) -> NoReturn:
    try:
        gc.freeze()  # a collection would copy every page, and finalize what the parent owns
        parent = Parent(*pipes[:2])
        try:
            _confine(pipes, scratch, private)
        except Exception as error:
            parent.send({"problem": f"{type(error).__name__}: {error}"})
        else:
            parent.send({"confined": True})
            contextvars.Context().run(serve, parent)
    finally:
        os._exit(0)


def _confine(pipes: tuple[int, int, int], scratch: str, private: Sequence[str]) -> None:
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears it too, and decides
    _end_with_parent(pipes[2])
    with contextlib.suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
    for kind, most in (
        (resource.RLIMIT_FSIZE, watch.SCRATCH_BYTES),
        (resource.RLIMIT_CORE, _NO_CORE),
    ):
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (most if hard < 0 else min(most, hard),) * 2)
    held = ties.open_files()
    ties.unshare_memory(held)
    ties.drop_descriptors(keep=pipes)
    ties.clear_credentials()
    tempfile.tempdir = os.environ["TMPDIR"] = scratch
    if re.search(rb"/lib[gi]?omp", Path("/proc/self/maps").read_bytes()):  # the search is slow
        threadpoolctl.threadpool_limits(1, "openmp")  # its threads did not come along
    # Landlock and seccomp bind only this thread, and those that it starts later.
    if len(os.listdir("/proc/self/task")) > 1:  # noqa: PTH208
        raise RuntimeError("a library starts a thread in each fork, which cannot be confined")
    waits.name_housekeepers()
    files.restrict(scratch, private, support().landlock)
    ties.reopen(held)
    syscalls.restrict()


def _end_with_parent(lifeline: int) -> None:
    """Linux kills it when the pipe's other end closes. PR_SET_PDEATHSIG goes by a thread."""
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
