"""Whether this machine can confine a copy."""

import functools
import platform
import sys
from dataclasses import dataclass
from importlib.util import find_spec

from ...._core.errors import ConfigError


@dataclass(frozen=True)
class Support:
    landlock: int = 0
    """The version of its interface, or 0."""
    seccomp: bool = False
    problem: str = ""


@functools.cache
def support() -> Support:
    if sys.platform != "linux":
        return Support(problem=f"it needs Linux, and this is {platform.system()}")
    if missing := [name for name in ("py_landlock", "pyseccomp") if not find_spec(name)]:
        return Support(problem=f"the Python package {missing[0]} is not installed")
    import py_landlock

    landlock, problems = 0, []
    try:
        landlock = py_landlock.get_abi_version()
    except (py_landlock.LandlockError, OSError):
        problems.append(
            "Landlock is missing, turned off or forbidden by this container (it needs Linux 5.13 "
            f"on x86-64 or ARM64, and this is {platform.release()} on {platform.machine()})"
        )
    try:
        import pyseccomp

        if not (seccomp := pyseccomp.get_api() >= 2):  # from which the system call answers
            problems.append("seccomp is turned off or forbidden by this container")
    except (RuntimeError, OSError):
        seccomp = False
        problems.append("the system's libseccomp package is not installed")
    return Support(landlock, seccomp, ", and ".join(problems))


def unavailable(problem: str) -> ConfigError:
    return ConfigError(
        f"The sandbox cannot be enforced here, so no code was run: {problem}.",
        fix="Leave the sandbox off, and approve each call.",
    )


def require_support() -> None:
    if problem := support().problem:
        raise unavailable(problem)
