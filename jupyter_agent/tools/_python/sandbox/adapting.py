"""In the copy: makes the notebook's streams and common libraries work with what it has."""

import contextlib
import os
import shutil
import sys
from pathlib import Path

from ...._runtime.shell import current_shell
from ..diversions import behind
from .scratch import MATPLOTLIB


def adapt(scratch: str) -> None:
    _leave_the_notebook()
    _do_without_processes()
    os.environ["MPLCONFIGDIR"] = str(Path(scratch, MATPLOTLIB))
    # `shutil.copy` ends by setting the mode, which is refused even in the scratch folder.
    shutil.copymode = shutil.copystat = lambda *paths, **options: None


def _leave_the_notebook() -> None:
    """Its streams and widgets would use sockets and threads that the copy does not have."""
    for number, name in enumerate(("stdout", "stderr"), 1):
        old = behind(getattr(sys, name))
        setattr(sys, name, open(number, "w", 1, "utf-8", "replace", closefd=False))  # noqa: SIM115
        with contextlib.suppress(AttributeError):  # logging's handlers still hold it
            old.write = lambda text, name=name: getattr(sys, name).write(text)
            old.flush = lambda: None
    if kernel := getattr(current_shell(), "kernel", None):
        kernel.session.send = lambda *args, **options: None


def _do_without_processes() -> None:
    sys.dont_write_bytecode = True
    os.environ["JOBLIB_MULTIPROCESSING"] = "0"
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # or it counts cores with a program, and then warns
    if joblib := sys.modules.get("joblib"):
        joblib.parallel_config(backend="sequential")
    # They make a chart's image with Chrome, or with threads that may have stayed behind.
    for name in ("kaleido", *{"vl_convert"} & sys.modules.keys()):
        sys.modules[name] = None  # type: ignore[assignment]
