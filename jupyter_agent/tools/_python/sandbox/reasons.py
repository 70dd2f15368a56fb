"""In the copy: says truly what the sandbox refused. Nothing here enforces anything.

Libraries word a refusal as they like, as in "disk I/O error", or retry for minutes, or hide it.
"""

import errno
import os
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...._runtime.processes.fork import ties, watch
from ..undo.effects import HOUSEKEEPERS, WRITING, called_by

NETWORK = "The sandbox has no network, and no connection to a database server."
PROGRAM = "The sandbox cannot start a program or a process, nor use multiprocessing."
FILES = (
    "The sandbox reads only the working folder, without its hidden files, and writes "
    "only under `tempfile.gettempdir()`."
)
HELD = (
    "The sandbox cannot use the kernel's open connections, nor write to its open files or read "
    "those that are outside the working folder."
)
DATABASE = (
    "The sandbox cannot write to a database's file, nor read one that is outside the working "
    "folder or that needs a log file made beside it."
)
SYSTEM = (
    "The sandbox refused an operation. It cannot open a socket, start or signal a process, or set "
    "a file's mode or times."
)
KEYS = "The sandbox has no credentials in its environment."
FULL = f"The sandbox's scratch folder holds at most {watch.SCRATCH_BYTES // 2**20:,} MB."

# Other people's messages, since an error that comes through C code has lost its number.
_SIGNS = {
    NETWORK: r"name resolution|translate host name|resolve host|establish connection",
    DATABASE: r"disk I/O error|readonly database|unable to open database|set lock on file",
    HELD: r"Bad file descriptor",
    FULL: r"File too large",
    FILES: r"Permission denied|Invalid cross-device link",
    SYSTEM: r"Operation not permitted",
}
_PROGRAMS = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.forkpty"}
_LOOK_UPS = {"socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"}
_CHANGES = {"os.remove", "os.rmdir", "os.rename", "os.truncate", "shutil.rmtree"}


class NoNetwork(BaseException):
    """Not an `Exception`, which a client would catch, and then wait and try again."""


class Reasons:
    def __init__(self, scratch: str) -> None:
        self.caught = ""
        """A refusal that the code may have taken for an empty folder or a failed command."""
        self._scratch = os.path.realpath(scratch)
        sys.addaudithook(self._hear)

    def begin(self, code: str) -> None:
        self.caught = KEYS * (not ties.cleared.isdisjoint(re.findall(r"\w+", code)))

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _PROGRAMS:
            self._note(PROGRAM)
            raise PermissionError(errno.EPERM, PROGRAM)
        if event in _LOOK_UPS and not called_by(HOUSEKEEPERS):
            self._note(NETWORK)
            raise NoNetwork(NETWORK)
        if event == "socket.__new__" and arguments[1] > 1:  # not a local pair, as asyncio's
            self._note(NETWORK)
        elif event in ("os.scandir", "os.listdir"):
            self._note(FILES * _is_closed(arguments[0]))
        elif (event == "open" and arguments[2] & WRITING) or event in _CHANGES:
            is_relative_to_a_descriptor = event in _CHANGES and arguments[-1] not in (-1, None)
            self._note(FILES * (not is_relative_to_a_descriptor and self._is_outside(arguments[0])))

    def _note(self, reason: str) -> None:
        if reason and not called_by(HOUSEKEEPERS):
            self.caught = reason

    def _is_outside(self, path: Any) -> bool:
        if isinstance(path, int):
            return False
        real = Path(os.path.realpath(os.fsdecode(path)))
        return not (real.is_relative_to(self._scratch) or str(real) == os.devnull)

    def of_failure(self, failure: BaseException) -> str:
        for error in _causes(failure):
            text = f"{getattr(error, 'strerror', '') or ''} {error}"
            if own := next((each for each in (NETWORK, PROGRAM) if each in text), ""):
                return own
            if isinstance(error, KeyError) and str(error).strip("'") in ties.cleared:
                return KEYS
            if isinstance(error, LookupError | NameError | SyntaxError | AssertionError):
                return ""  # it only quotes the code or the data
            if isinstance(error, ValueError | TypeError | AttributeError):
                continue  # so does this, but a library may have raised it for a refusal
            frames = traceback.walk_tb(error.__traceback__)
            modules = {frame.f_globals.get("__name__") for frame, _ in frames}
            if isinstance(error, PermissionError) and "multiprocessing.context" in modules:
                return PROGRAM  # its locks and memory are files in /dev/shm
            if isinstance(error, OSError) and "pty" in modules:
                return PROGRAM  # IPython's `!` first asks for a terminal
            if found := next((why for why, sign in _SIGNS.items() if re.search(sign, text)), ""):
                return NETWORK if found == SYSTEM and self.caught == NETWORK else found
            is_of_a_server = not type(error).__module__.startswith(("sqlite3", "sqlalchemy"))
            if is_of_a_server and type(error).__name__ in ("OperationalError", "InterfaceError"):
                return NETWORK
        return ""


def _is_closed(folder: Any) -> bool:
    try:
        os.close(os.open(folder or ".", os.O_RDONLY | os.O_DIRECTORY))
    except (OSError, TypeError, ValueError) as error:
        return isinstance(error, PermissionError)
    return False


def _causes(failure: BaseException) -> Iterator[BaseException]:
    found = [failure]
    for error in found:
        yield error
        inner = (*getattr(error, "exceptions", ()), error.__cause__ or error.__context__)
        found += (e for e in inner if isinstance(e, BaseException) and e not in found)
