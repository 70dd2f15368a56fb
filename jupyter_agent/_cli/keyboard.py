"""Lines typed at the terminal, whatever stdin is, read in a way that can be given up."""

import os
import sys
from collections.abc import Callable

_TICK_SECONDS = 0.05

if sys.platform == "win32":
    import msvcrt
    import time

    END_OF_INPUT = "Ctrl-Z then Enter"
    NO_INPUT = "< NUL"

    def more_comes(seconds: float) -> bool:
        time.sleep(seconds)
        return msvcrt.kbhit()

    class Keyboard:
        """A read of a whole line could not be given up, so this one does the editing."""

        def forget(self) -> None:
            while msvcrt.kbhit():
                msvcrt.getwch()

        def read_line(self, check: Callable[[], object]) -> str:
            line = ""
            while True:
                check()
                if not msvcrt.kbhit():
                    time.sleep(_TICK_SECONDS)
                    continue
                key = msvcrt.getwch()
                # An arrow comes as two. Its first is also "à", and its second is no key press.
                if key == "\0" or (key == "\xe0" and _is_second_half()):
                    msvcrt.getwch()
                elif key == "\x1a":
                    raise EOFError
                elif key in "\r\n":
                    _echo("\r\n")
                    return line.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
                elif key == "\b":
                    _echo("\b \b" if line else "")
                    line = line[:-1]
                elif key >= " ":
                    _echo(key)
                    line += key

    def _is_second_half() -> bool:
        """One character can be put back only while none is waiting."""
        try:
            msvcrt.ungetwch("\0")
        except OSError:
            return True
        msvcrt.getwch()
        return False

    def _echo(text: str) -> None:
        for character in text:
            msvcrt.putwch(character)

else:
    import select
    import termios

    END_OF_INPUT = "Ctrl-D"
    NO_INPUT = "< /dev/null"

    def more_comes(seconds: float) -> bool:
        """Whether stdin, a terminal, has more to read within this time."""
        return bool(select.select([0], [], [], seconds)[0])

    class Keyboard:
        def __init__(self) -> None:
            self._descriptor = os.open("/dev/tty", os.O_RDONLY)

        def forget(self) -> None:
            """Drop what has been typed and not read."""
            termios.tcflush(self._descriptor, termios.TCIFLUSH)

        def read_line(self, check: Callable[[], object]) -> str:
            """`check` is called while it waits, and may raise."""
            line = b""
            while not line.endswith(b"\n"):
                check()
                if select.select([self._descriptor], [], [], _TICK_SECONDS)[0]:
                    if not (more := os.read(self._descriptor, 4096)):
                        raise EOFError
                    line += more
            return line.decode(os.device_encoding(self._descriptor) or "utf-8", "replace")
