"""All that reaches stdout and stderr.

Both descriptors are taken over, so that what a node prints, or a program that it starts, becomes
plain lines on stderr: it can neither spoil the answer nor steer the terminal.
"""

import contextlib
import errno
import faulthandler
import os
import re
import selectors
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TextIO

from .._core.text import new_id
from .._runtime.shell import is_terminal
from .._values.secrets import scrub
from .._values.text_files import program_text

# Controls, the marks that turn text round, and the halves that a file name's odd bytes become.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_MOST_HELD = 1_000
_LONGEST_LINE = 65_536
_RELAY_SECONDS = 2.0


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], scrub(text).replace("\r", ""))


class _Stream:
    def __init__(self, descriptor: int, encoding: str) -> None:
        self.descriptor = os.dup(descriptor)
        self.is_terminal = is_terminal(descriptor)
        # Not `os.write`: a Windows console would take the bytes for its own code page.
        self._file = open(self.descriptor, "wb", 0, closefd=False)  # noqa: SIM115
        self.error: OSError | None = None
        self._encoding = encoding

    def write(self, text: str) -> None:
        data = text.encode(self._encoding, "backslashreplace")
        while data and not self.error:
            try:
                written = self._file.write(data)
            except OSError as error:
                is_closed = os.name == "nt" and error.errno == errno.EINVAL
                self.error = BrokenPipeError() if is_closed else error
                return
            if written is None:  # another program that shares it has made it non-blocking
                with selectors.DefaultSelector() as selector:
                    selector.register(self.descriptor, selectors.EVENT_WRITE)
                    selector.select()
            data = data[written or 0 :]


class Screen:
    """Any thread. `on_lost` is called once, if stdout takes no more."""

    def __init__(self, on_lost: Callable[[OSError], object]) -> None:
        while (spare := os.open(os.devnull, os.O_RDWR)) <= 2:
            pass  # one of the three was closed, and its number must not go to another file
        os.close(spare)
        # On Windows, Python gives a pipe or a file a code page that lacks most characters.
        self._encoding = sys.stdout.encoding if sys.stdout and os.name != "nt" else "utf-8"
        self.out, self.err = _Stream(1, self._encoding), _Stream(2, self._encoding)
        self._on_lost = on_lost
        self._lock = threading.RLock()
        self._drawn: list[str] = []
        self._mid_line = False
        """An answer has left the terminal's cursor inside a line."""
        self._held: deque[tuple[_Stream, str]] | None = None
        self._left_out = 0
        self._mark, self._marked = f"{new_id()}\n", threading.Semaphore(0)
        reader, self._pipe = os.pipe()
        self._point_at(self._pipe)
        sys.stdout, sys.stderr = self._reopened(1), self._reopened(2)
        faulthandler.enable(self.err.descriptor)  # in a crash, nobody would empty the pipe
        threading.Thread(target=self._relay, args=(reader,), daemon=True).start()

    @property
    def is_live(self) -> bool:
        """Whether lines can be redrawn. A job in the background would draw over the shell's."""
        if not self.err.is_terminal or os.getenv("TERM") == "dumb" or os.name != "posix":
            return False
        try:
            return os.tcgetpgrp(self.err.descriptor) == os.getpgrp()
        except OSError:
            return False

    def answer(self, text: str) -> None:
        """To stdout. A file or a pipe gets its control characters too."""
        self._write(self.out, harmless(text) if self.out.is_terminal else scrub(text))

    def say(self, text: str) -> None:
        """Lines that stay, on stderr."""
        self._write(self.err, f"{harmless(text)}\n")

    def show(self, lines: Sequence[str]) -> None:
        """Lines that replace the last ones shown, where a terminal allows it."""
        with self._lock:
            if self._held is not None or self._mid_line or not self.is_live:
                return
            columns, rows = os.get_terminal_size(self.err.descriptor)
            fitting = lines[-max(1, (rows or 24) - 2) :]
            new = [" ".join(harmless(each).split())[: (columns or 80) - 1] for each in fitting]
            if new != self._drawn:
                # With wrapping off, wide characters cannot add a row that erasing would miss.
                text = "".join(f"{line}\n" for line in new)
                self.err.write(f"{self._erasure()}\x1b[?7l{text}\x1b[?7h")
                self._drawn = new

    @contextlib.contextmanager
    def held(self) -> Iterator[Callable[[str], None]]:
        """Keep the terminal still while a person reads and types. Gives the way to write to it."""
        with self._lock:
            self._write(self.err, "")
            self._held, self._left_out = deque(maxlen=_MOST_HELD), 0
        try:
            yield lambda text: self.err.write(harmless(text))
        finally:
            with self._lock:
                held, self._held = self._held, None
                if self._left_out:
                    self.say(f"[… {self._left_out:,} lines left out while you were asked …]")
                for stream, text in held:
                    self._write(stream, text)

    @contextlib.contextmanager
    def handed_back(self) -> Iterator[None]:
        """For `input()`, which edits a line only if it has the terminal itself."""
        self.catch_up()
        with self.held():
            self._point_at(self.err.descriptor)
            try:
                yield
            finally:
                self._point_at(self._pipe)

    def catch_up(self) -> None:
        """Wait until what others have printed is shown."""
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        os.write(self._pipe, self._mark.encode())
        self._marked.acquire(timeout=_RELAY_SECONDS)

    def close(self) -> None:
        self.catch_up()
        self.show([])
        self._point_at(self.err.descriptor)

    def _write(self, stream: _Stream, text: str) -> None:
        with self._lock:
            if stream.error:
                return
            if self._held is not None and stream.is_terminal:
                self._left_out += len(self._held) == _MOST_HELD
                self._held.append((stream, text))
                return
            if stream is self.err:
                text = f"{self._erasure()}{chr(10) * self._mid_line}{text}"
                self._mid_line = False
            elif stream.is_terminal and text:
                self.err.write(self._erasure())
                self._mid_line = self.err.is_terminal and not text.endswith("\n")
            if stream.is_terminal or stream is self.err:
                stream.write(text)
        if stream is self.out:
            if not stream.is_terminal:  # without the lock, since a slow reader blocks this
                stream.write(text)
            if stream.error:
                self._on_lost(stream.error)

    def _erasure(self) -> str:
        drawn, self._drawn = self._drawn, []
        return f"\r\x1b[{len(drawn)}A\x1b[J" if drawn else ""

    def _point_at(self, descriptor: int) -> None:
        os.dup2(descriptor, 1)
        os.dup2(descriptor, 2)

    def _reopened(self, descriptor: int) -> TextIO:
        """Python's own streams remember what kind of file they had."""
        return open(descriptor, "w", 1, self._encoding, "backslashreplace", closefd=False)

    def _relay(self, reader: int) -> None:
        with os.fdopen(reader, encoding=self._encoding, errors="surrogateescape") as pipe:
            while line := pipe.readline(_LONGEST_LINE):
                text = line.removesuffix(self._mark)
                is_marked = text != line
                if _UNDECODED.search(text):
                    data = text.encode(self._encoding, "surrogateescape")
                    text = program_text(data, "backslashreplace")
                if text:
                    self.say(_COLOURS.sub("", text.removesuffix("\n")))
                if is_marked:
                    self._marked.release()
