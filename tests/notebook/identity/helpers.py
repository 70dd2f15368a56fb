"""Notebook files, and kernels as far as a notebook's identity needs one."""

import itertools
import json
import os
import time
import uuid
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import jupyter_agent
from jupyter_agent import Agent, Price
from jupyter_agent._agents import cells as cells_module
from jupyter_agent._agents import conversation
from jupyter_agent._notebook.identity import edited
from jupyter_agent._notebook.identity.scopes import Scopes
from jupyter_agent._notebook.identity.whereabouts import Whereabouts
from jupyter_agent._notebook.kernel_host import KernelHost
from jupyter_agent._runs import host
from jupyter_agent._runs.host import Host
from jupyter_agent._runs.open_store import open_store
from jupyter_agent._runs.registry import RUNS
from jupyter_agent.testing import ScriptedModel
from tests.support.runs import restart


def agent():
    """Its model has no address, so a job has its answers only if it is the same job."""
    return Agent(ScriptedModel(itertools.repeat("ok"), price=Price(1, 1)))


def chat():
    return agent().chat("main")


def ask(prompt):
    return chat().run(prompt)


def label(*rows):
    """Returns how many were paid for."""
    labeller = agent()
    labeller.batch(rows, "Label {}", name="labels").run()
    return len(labeller.model.requests)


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


class FakeKernel(KernelHost):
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
        monkeypatch.setattr(host, "finders", [lambda: self])
        monkeypatch.setattr(conversation, "_named", {})
        monkeypatch.setattr(cells_module, "_latest", {})
        if store := open_store():
            store.flush().result()
        RUNS.start_afresh()
        restart()
        self.variables = {}

    shows_cards = False
    page = None
    """The name of the file that its page has open, if it has the extension."""
    can_ask, show, pump, note_chat = Host.can_ask, Host.show, Host.pump, Host.note_chat
    notebook = KernelHost.saved_notebook

    def _shown(self):
        return self.page and Path(self.page).resolve()

    def adopt(self, run, chat, *, by_code):
        self._scopes.settle()

    def execute(self, cells):
        """As `run`, and the code runs too, with `ask` and `label` at hand."""
        for id, text in cells.items():
            self.run({id: text})
            exec(text, {**vars(jupyter_agent), "ask": ask, "label": label}, self.variables)
        return self

    @property
    def said(self):
        """The prompts of the chat, as a new cell finds it."""
        return [item.text for item in chat().items if item.type == "user_message"]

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
            if self.where is None:
                self.where = self._whereabouts = Whereabouts(
                    self._shell(), lambda: self._request, self._shown
                )
                self._scopes = Scopes(self.where)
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
