"""Whose variables the tool works on.

`%run` gives a script globals of its own, and copies them into the notebook's when it ends.
"""

import sys
import threading
import traceback
from types import FrameType
from typing import Any

from ..._runtime.shell import current_shell

Namespace = dict[str, Any]

_scripts: dict[int, Namespace] = {}
"""By id, those that a tool has worked on. IPython keeps them for good too."""


def calling_script() -> Namespace | None:
    """The globals of the script that IPython is running on this thread, if any."""
    return _script_in(sys._getframe())


def users_namespace(made_in: Namespace | None) -> Namespace:
    """`made_in` is the script that made the tool, for a call that comes on another thread."""
    shell = current_shell()
    if shell is None:
        return vars(sys.modules["__main__"])
    script = calling_script()
    if script is None and made_in is not None and _is_running(made_in):
        script = made_in
    return shell.user_ns if script is None else _scripts.setdefault(id(script), script)


def home_of(namespace: Namespace) -> Namespace:
    """Where its variables are now."""
    has_ended = id(namespace) in _scripts and not _is_running(namespace)
    return current_shell().user_ns if has_ended else namespace


def _is_running(script: Namespace) -> bool:
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    return any(each.f_globals is script for each in _module_frames(frame))


def _script_in(frame: FrameType) -> Namespace | None:
    return next((each.f_globals for each in _module_frames(frame)), None)


def _module_frames(frame: FrameType | None) -> list[FrameType]:
    """The top level of each script that is being run, innermost first."""
    shell = current_shell()
    if shell is None or frame is None:
        return []
    runners = (shell.safe_execfile.__code__, shell.safe_run_module.__code__)
    scripts, outermost = [], None
    for each, _ in traceback.walk_stack(frame):
        if each.f_code.co_name == "<module>":
            outermost = each
        elif each.f_code in runners and outermost:
            scripts.append(outermost)
            outermost = None
    return scripts
