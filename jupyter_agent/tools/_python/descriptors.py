"""Catches what is written past `sys.stdout`: by child processes, and by C code in this one.

A child is given its call's own pipe as it starts. Descriptors 1 and 2 are the whole process's, so
a call has them only while no cell and no other call can be running. Everybody else's prints and
children are then led past them.
"""

import codecs
import contextlib
import functools
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import IO, Any

from ..._runtime import forks
from ..._runtime.calls.tool_threads import carried
from .diversions import Detour, behind, diverted
from .transcript import LOCK

_CHUNK = 1 << 20
_FORK_EXEC_PLACES = (9, 11)
"""Of stdout and stderr among the arguments of `_posixsubprocess.fork_exec`."""

_calls: list["Descriptors"] = forks.own([])
_pipes: list["_Pipe"] = forks.own([])
_originals: list[int] = forks.own([])
"""Copies of 1 and 2, while a call has those."""

_current: ContextVar["Descriptors | None"] = carried(ContextVar("descriptors", default=None))


def _decoder() -> codecs.IncrementalDecoder:
    return codecs.getincrementaldecoder("utf-8")("replace")


class _Pipe:
    """One for both streams, which keeps their order. It lasts as long as any child does."""

    def __init__(self, call: "Descriptors") -> None:
        self.run_id = call.run_id
        self.call: Descriptors | None = call
        self._reader, self.writer = os.pipe()
        self._decoder = _decoder()
        os.set_blocking(self._reader, False)
        _pipes.append(self)
        threading.Thread(target=self._pump, name="jupyter-agent-pipe", daemon=True).start()

    def read(self) -> bytes | None:
        """Under the lock. None if nothing has come, and empty once nothing can."""
        try:
            data = os.read(self._reader, _CHUNK)
        except BlockingIOError:
            return None
        if data and self.call:
            self.call.write("children", self._decoder.decode(data))
        return data

    def _pump(self) -> None:
        from select import POLLIN, poll

        waiting = poll()
        waiting.register(self._reader, POLLIN)
        while waiting.poll():
            with LOCK:
                data, is_late = self.read(), self.call is None
                if data == b"":
                    _pipes.remove(self)
                    os.close(self._reader)
                    return
            if data and is_late:
                _write_past(1, data)


class Descriptors:
    """`write` takes the name of a source and its text."""

    def __init__(self, write: Callable[[str, str], object], run_id: str | None) -> None:
        self.write, self.run_id = write, run_id
        self.pipe: _Pipe | None = None
        # No pipe, which C code that holds the GIL could fill, and then wait on for good.
        self.file: IO[bytes] | None = None
        self._read = 0
        self._decoder = _decoder()

    def catch_up(self) -> None:
        """Take in what was written so far, so that it comes before what follows."""
        if self.file:
            _flush_c()
        with LOCK:
            for pipe in _pipes:
                if pipe.call is self:
                    pipe.read()
            if self.file and (waiting := os.fstat(self.file.fileno()).st_size - self._read):
                data = os.pread(self.file.fileno(), min(waiting, _CHUNK), self._read)
                if waiting > _CHUNK:
                    data = _both_ends(data, self.file.fileno(), self._read, waiting)
                self._read += waiting
                self.write("process", self._decoder.decode(data))


def _both_ends(start: bytes, file: int, offset: int, size: int) -> bytes:
    """Of a flood, which would hold up Stop. It is cut between lines, so that no key is split."""
    last = min(size - len(start), _CHUNK)
    end = os.pread(file, last, offset + size - last)
    if len(start) + last == size:
        return start + end
    start, end = start.rpartition(b"\n")[0], end.partition(b"\n")[2]
    return start + f"\n[… {size - len(start) - len(end):,} bytes cut …]\n".encode() + end


@contextlib.contextmanager
def caught(call: Descriptors) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if os.name == "posix":
            for owner, name, stand_in in _starters():
                stack.enter_context(diverted(owner, name, functools.partial(_detour, stand_in)))
            stack.callback(_leave, call)
            stack.callback(_current.reset, _current.set(call))
            _join(call)
        yield


def _join(call: Descriptors) -> None:
    if threading.current_thread() is threading.main_thread():
        with contextlib.suppress(OSError):  # a full disk must not keep the code from running
            call.file = tempfile.TemporaryFile("a+b", 0)  # noqa: SIM115
    with LOCK:
        for pipe in _pipes:  # a pool's workers serve the run's later calls too
            if pipe.call is None and pipe.run_id == call.run_id:
                pipe.call = call
        _calls.append(call)
        _hand_over()


def _leave(call: Descriptors) -> None:
    with LOCK:
        if call not in _calls:  # this is a fork
            return
        _calls.remove(call)
        _hand_over()
        call.catch_up()
        for pipe in _pipes:
            if pipe.call is call:
                pipe.call = None
        if call.pipe:
            os.close(call.pipe.writer)
        if call.file:
            call.file.close()
        call.pipe = call.file = None


def _hand_over() -> None:
    """Point 1 and 2 at the innermost call, if all are on the main thread, or else back."""
    file = _calls[-1].file if _calls and all(call.file for call in _calls) else None
    if not (file or _originals):
        return
    with contextlib.suppress(OSError):  # one of the two is closed, and there is nothing to catch
        _originals[:] = _originals or [os.dup(1), os.dup(2)]
    _flush_c()
    for stream in _direct_streams():
        with contextlib.suppress(OSError):
            stream.flush()
    for number, original in enumerate(_originals, 1):
        os.dup2(file.fileno() if file else original, number)
    while _originals and not file:
        os.close(_originals.pop())


def _number_of(stream: Any) -> int | None:
    try:
        number: int = stream.fileno()
    except (AttributeError, OSError, ValueError):
        return None
    return number if number in (1, 2) else None


def _direct_streams() -> list[Any]:
    streams = map(behind, (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__))
    return [stream for stream in streams if _number_of(stream)]


@functools.cache
def _c_flusher() -> Callable[[], object]:
    import ctypes

    libc = ctypes.CDLL(None)
    stdout = ctypes.c_void_p.in_dll(libc, "__stdoutp" if sys.platform == "darwin" else "stdout")
    return functools.partial(libc.fflush, stdout)


def _flush_c() -> None:
    _c_flusher()()


def write_past(stream: Any) -> Callable[[str], int] | None:
    """What takes the place of a stream's `write` for others, while a call has its descriptor."""
    if not _originals or not (number := _number_of(stream)):
        return None

    def write(text: str) -> int:
        _write_past(number, text.encode(stream.encoding, stream.errors))
        return len(text)

    return write


def _write_past(number: int, data: bytes) -> None:
    with contextlib.suppress(OSError):
        with LOCK:
            own = os.dup(_originals[number - 1] if _originals else number)
        with os.fdopen(own, "wb") as out:
            out.write(data)


# Starting a child


@contextlib.contextmanager
def _outlets() -> Iterator[list[int]]:
    """Its stdout and stderr, or none if it can inherit ours. Copies, since the call may end."""
    if call := _current.get():
        call.catch_up()
    with LOCK:
        numbers = _originals
        if call and call in _calls:
            call.pipe = call.pipe or _Pipe(call)
            numbers = [call.pipe.writer] * 2
        outlets = [os.dup(number) for number in numbers]
    try:
        yield outlets
    finally:
        for outlet in outlets:
            os.close(outlet)


def _popen(original: Any, *args: Any, **options: Any) -> None:
    given = list(args)
    ours = (None, sys.stdout, sys.stderr) if _current.get() else (None,)
    with _outlets() as outlets:
        for place, name, outlet in zip((5, 6), ("stdout", "stderr"), outlets, strict=False):
            if len(given) > place:
                given[place] = outlet if given[place] in ours else given[place]
            elif options.get(name) in ours:
                options[name] = outlet
        original(*given, **options)


def _fork_exec(original: Any, *args: Any) -> Any:
    """multiprocessing and joblib start their workers with this."""
    given = list(args)
    with _outlets() as outlets:
        for place, outlet in zip(_FORK_EXEC_PLACES, outlets, strict=False):
            given[place] = outlet if given[place] == -1 else given[place]
        return original(*given)


def _fork(original: Any) -> Any:
    with _outlets() as outlets:
        if not (pid := original()):
            for number, outlet in enumerate(outlets, 1):
                os.dup2(outlet, number)
        return pid


def _system(original: Any, command: Any) -> Any:
    if not (_current.get() or _originals):
        return original(command)
    code = subprocess.call(os.fspath(command), shell=True, close_fds=False)
    return -code if code < 0 else code << 8  # a wait status


def _starters() -> Iterator[tuple[Any, str, Callable[..., Any]]]:
    import _posixsubprocess

    yield subprocess.Popen, "__init__", _popen
    yield _posixsubprocess, "fork_exec", _fork_exec
    yield os, "fork", _fork
    yield os, "system", _system


def _detour(stand_in: Callable[..., Any], original: Any) -> Detour:
    return Detour(original, lambda: functools.partial(stand_in, original))
