"""SIGTERM and SIGHUP become an interrupt, so that they take Ctrl-C's way through the states."""

import atexit
import os
import signal
import socket
import threading
import time

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
# `timeout` and process managers signal the process and then its group, and mean it once.
_ECHO_SECONDS = 0.2


class Signals:
    def __init__(self) -> None:
        self.ending: int | None = None
        """The first signal that asked for the process to end. Ctrl-C may mean less."""
        self._fatal: int | None = None
        atexit.register(self.die)  # before the store's own hook, so that it runs after it
        # A thread hears them, since a handler would wait for a tool's long call into C.
        self._reader, self._writer = socket.socketpair()
        self._writer.setblocking(False)
        signal.set_wakeup_fd(self._writer.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for number in _ENDINGS:
            if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
                signal.signal(number, lambda *_: None)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.release)
        threading.Thread(target=self._listen, daemon=True).start()

    def release(self) -> None:
        """From here on a signal has its usual effect, as a pool that ends its workers expects."""
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGINT, *_ENDINGS):
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, signal.SIG_DFL)

    def end_by(self, number: int) -> None:
        """A shell leaves its loop, and systemd sees a clean stop, only if the signal ends us."""
        self._fatal = number

    def die(self) -> None:
        if self._fatal and os.name == "posix":
            signal.signal(self._fatal, signal.SIG_DFL)
            signal.raise_signal(self._fatal)

    def _listen(self) -> None:
        last = -_ECHO_SECONDS
        while numbers := self._reader.recv(4096):
            for number in numbers:
                if number in _ENDINGS and time.monotonic() - last >= _ECHO_SECONDS:
                    self.ending, last = self.ending or number, time.monotonic()
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
