"""A child process that runs one task of `worker.py`, seen from the kernel."""

import json
import os
import subprocess
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path

from ..._core.model import ReportProgress
from ..._core.text import one_line
from ..._runtime.http import named_ca_file
from ..._runtime.processes.confinement import minimal_environment
from ..._runtime.processes.process import guarded, stop_guard

MARK = "jupyter_agent:"
"""Starts the child's own lines, among those that its libraries log."""
_TIDYING_SECONDS = 1.0

# Beyond what any child gets, and none of the user's keys.
_TO_RUN = ("XDG_", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "GGML_")
_TO_FETCH = (
    *("HF_", "HUGGINGFACE_HUB_CACHE", "REQUESTS_CA_BUNDLE"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
)


class ChildFailed(Exception):
    pass


class Child:
    def __init__(self, task: str, arguments: dict[str, object]) -> None:
        root = str(Path(__file__).parents[3])
        code = f"import sys; sys.path.append({root!r}); import {__package__}.worker as w; w.main()"
        self._process = subprocess.Popen(
            # -P: a file in the working folder must not stand in for a library.
            guarded([sys.executable, "-P", "-c", code], grace=_TIDYING_SECONDS),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=_environment(to_fetch=task == "fetch"),
            encoding="utf-8",
            errors="replace",
            # A kernel interrupt goes to the kernel's whole process group.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.pid = self._process.pid
        assert self._process.stdin and self._process.stdout
        self._output = self._process.stdout
        # Not on the command line, where other users could read the server's key.
        with suppress(OSError), self._process.stdin as stdin:  # `result` reports an early death
            json.dump([task, arguments], stdin)

    @property
    def alive(self) -> bool:
        # `poll` says None while another thread is in `wait`, which closes the output first.
        return self._process.poll() is None and not self._output.closed

    def result(self, report: ReportProgress) -> str:
        """Block until the task has its result, passing its progress on."""
        raised = logged = ""
        for line in self._output:
            _, marked, text = line.partition(MARK)
            if not marked:
                # llama.cpp logs the cause first, and then raises something vague.
                logged = logged or line.partition(" E ")[2]
                continue
            kind, *values = json.loads(text)
            if kind == "result":
                return str(values[0])
            if kind == "progress":
                report(*values)
            else:
                raised = values[0]
        status = f"its process ended with status {self._process.wait()}"
        raise ChildFailed(one_line(logged or raised or status, 200).rstrip("."))

    def wait(self) -> None:
        """Block until it ends. Its log must be read, or a full pipe would freeze it."""
        if not self._output.closed:
            with self._output:
                deque(self._output, maxlen=0)
        self._process.wait()

    def stop(self) -> None:
        """Returns at once. The child gets a moment to remove its partial files."""
        stop_guard(self._process)


def _environment(*, to_fetch: bool) -> dict[str, str]:
    starts = _TO_RUN + _TO_FETCH * to_fetch
    more = {name: text for name, text in os.environ.items() if name.upper().startswith(starts)}
    if ca_file := named_ca_file():  # the hub's client knows it by this name alone
        more["SSL_CERT_FILE"] = ca_file
    return minimal_environment() | more
