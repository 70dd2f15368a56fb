"""Notebook files, and kernels as far as a notebook's identity needs one."""

import json
import os
import time
import uuid
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from jupyter_agent._notebook.identity import edited, whereabouts


def save(path, cells, **metadata):
    """`cells` has each source by its id. It is written in place, as JupyterLab does."""
    code = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    listed = [code | {"id": id, "source": text} for id, text in cells.items()]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    tick()
    file = {"cells": listed, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    Path(path).write_text(json.dumps(file))
    tick()


def tick():
    time.sleep(0.012)  # a file's times come from a coarse clock


class FakeKernel:
    """With no `name` it has a runner, whose command line ends in `arguments`."""

    def __init__(self, monkeypatch, name=None, arguments=(), person=None):
        tick()
        self._started, self._arguments = time.time(), list(arguments)
        tick()
        self._person = bool(name) if person is None else person
        self._hooks, self._history, self._request, self.where = [], [""], {}, None
        self._folder = Path(name or "n").resolve().parent
        monkeypatch.setenv("JPY_SESSION_NAME", str(Path(name).resolve()) if name else "")
        monkeypatch.setattr(edited, "_CLOCK_ERROR", 0)
        monkeypatch.setattr(edited, "_SECONDS_BETWEEN_SEARCHES", 0)
        runner = SimpleNamespace(cwd=os.getcwd, cmdline=lambda: ["run", *self._arguments])
        process = SimpleNamespace(create_time=lambda: self._started, parent=lambda: runner)
        monkeypatch.setattr("psutil.Process", mock.Mock(return_value=process))

    def run(self, cells):
        for id, text in cells.items():
            self._request = {
                "header": {"msg_id": uuid.uuid4().hex},
                "metadata": {"cellId": id} if self._person else {},
                "content": {"code": text, "allow_stdin": self._person},
            }
            self._history.append(text)
            for hook in self._hooks:
                hook(SimpleNamespace(store_history=True, raw_cell=text))
            self.where = self.where or whereabouts.Whereabouts(self._shell(), lambda: self._request)
        return self

    def _shell(self):
        return SimpleNamespace(
            user_ns={"_dh": [self._folder]},
            history_manager=SimpleNamespace(input_hist_raw=self._history),
            events=SimpleNamespace(register=lambda _, hook: self._hooks.append(hook)),
        )

    @property
    def file(self):
        saved = self.where.saved()
        return saved and Path(os.path.relpath(saved.file.path)).as_posix()
