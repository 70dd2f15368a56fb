"""The limits on a child process, and whose rights it has."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ..._core.errors import ConfigError

if TYPE_CHECKING:
    import pwd

TIMEOUT_SECONDS = 300
"""For a tool in a child process that sets none: a hang is to cost one call, not the run."""

Argv = Sequence[str | os.PathLike[str]]

# Names, never prefixes: people keep keys in `LC_*` variables, because ssh passes those on.
_INHERITED = frozenset(
    (
        *("PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_ALL"),
        *("LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME"),
        *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR"),
        # On a shared machine these keep a process to its owner's share.
        *("CUDA_VISIBLE_DEVICES", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"),
        # Windows
        *("SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERNAME"),
        *("USERPROFILE", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PROGRAMFILES"),
        *("PROGRAMFILES(X86)", "PROGRAMW6432", "PROGRAMDATA", "ALLUSERSPROFILE", "PUBLIC"),
        *("COMMONPROGRAMFILES", "COMMONPROGRAMFILES(X86)", "COMMONPROGRAMW6432", "WINDIR", "OS"),
        *("PROCESSOR_ARCHITECTURE", "PROCESSOR_ARCHITEW6432", "PROCESSOR_IDENTIFIER"),
        *("NUMBER_OF_PROCESSORS", "COMPUTERNAME", "USERDOMAIN", "PSMODULEPATH"),
    )
)


@dataclass(frozen=True, kw_only=True)
class Confinement:
    memory_mb: float | None = None
    cpu_seconds: float | None = None
    user: str | int | None = None
    launcher: Argv | None = None
    env: Mapping[str, str] | None = field(default=None, repr=False)

    @property
    def trusted(self) -> bool:
        """It has the kernel's rights, so nothing that it sends back could gain it any."""
        return self.user is None and not self.launcher

    def account(self) -> tuple[int, int] | None:
        """The user and group ids to change to."""
        entry = self._entry()
        return (entry.pw_uid, entry.pw_gid) if entry else None

    def environment(self) -> dict[str, str]:
        inherited = minimal_environment()
        if entry := self._entry():
            inherited.pop("TMPDIR", None)  # often private
            inherited |= {"HOME": entry.pw_dir, "USER": entry.pw_name, "LOGNAME": entry.pw_name}
        return inherited | as_variables(self.env or {})

    def _entry(self) -> "pwd.struct_passwd | None":
        user = self.user
        if user is None:
            return None
        if sys.platform == "win32":
            raise ConfigError("user= does not work on Windows. Use launcher= with a container.")
        import pwd

        try:
            entry = pwd.getpwuid(user) if isinstance(user, int) else pwd.getpwnam(user)
        except (KeyError, ValueError):
            raise ConfigError(f'There is no user {user!r}. Name one, such as "nobody".') from None
        if os.geteuid() not in (0, entry.pw_uid):
            raise ConfigError(
                f"user={user!r} needs a kernel that runs as root. "
                "Use launcher= with a sandbox such as bubblewrap."
            )
        return entry


def is_argv(value: object) -> bool:
    return (
        isinstance(value, list | tuple)
        and len(value) > 0
        and all(isinstance(each, str | os.PathLike) and "\0" not in str(each) for each in value)
    )


def is_environment(value: object) -> bool:
    return isinstance(value, Mapping) and all(
        isinstance(name, str)
        and isinstance(text, str)
        and "=" not in name
        and "\0" not in name + text
        for name, text in value.items()
    )


def minimal_environment() -> dict[str, str]:
    """What programs need in order to run at all."""
    inherited = {name: value for name, value in os.environ.items() if name in _INHERITED}
    # Or Python would fail to print to a pipe what the system's code page lacks.
    return inherited | ({"PYTHONIOENCODING": "utf-8"} if sys.platform == "win32" else {})


def as_variables(given: Mapping[str, str]) -> dict[str, str]:
    """On Windows, "Path" must take the place of "PATH"."""
    return {name.upper() if sys.platform == "win32" else name: given[name] for name in given}
