"""Scripts in processes of their own, for restarts and crashes."""

import ast
import subprocess
import sys
import textwrap
from pathlib import Path

_PRELUDE = """\
import os, signal, sys, time
from jupyter_agent import *
from jupyter_agent.testing import ScriptedModel, call

def die():
    os.kill(os.getpid(), signal.SIGKILL)

def show(*values):
    print(repr(values[0] if len(values) == 1 else values), flush=True)
"""


class Processes:
    """Runs code in `folder`. What it passes to `show` comes back."""

    def __init__(self, folder: Path, prelude=""):
        self.folder = folder
        self.prelude = prelude
        self._started = []

    def start(self, code):
        source = _PRELUDE + textwrap.dedent(self.prelude) + "\n" + textwrap.dedent(code)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-c", source]
        self._started.append(subprocess.Popen(command, cwd=self.folder, text=True, **pipes))
        return self._started[-1]

    def finish(self, process, code=0):
        printed, errors = process.communicate()
        assert process.returncode == code, errors
        return ast.literal_eval(printed.splitlines()[-1]) if printed else None

    def run(self, code):
        return self.finish(self.start(code))

    def crash(self, code):
        return self.finish(self.start(code), code=-9)

    def close(self):
        for process in self._started:
            if process.poll() is None:
                process.kill()
                process.communicate()
