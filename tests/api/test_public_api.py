"""Each public name and parameter is a promise. `python scripts/pin_api.py` adds new ones."""

import subprocess
import sys

import pytest

from scripts import pin_api


def test_the_pinned_names_and_signatures_are_the_public_ones():
    assert pin_api.pins() == set(pin_api.PINS.read_text().splitlines())


def test_each_public_name_has_a_docstring_or_the_reference_would_leave_it_out():
    assert not [
        name
        for module in pin_api.MODULES
        for public in module.__all__
        for name, value in pin_api.members(public, getattr(module, public))
        if not value.__doc__
    ]


@pytest.mark.parametrize("module", pin_api.MODULES, ids=lambda module: module.__name__)
def test_nothing_else_is_public(module):
    others = {name for name in vars(module) if not name.startswith("_")} - set(module.__all__)
    assert others <= {"load_ipython_extension", "testing", "tools"}


def printed_by(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_importing_changes_nothing_and_loads_nothing_heavy():
    assert printed_by("""if True:
        import signal, sys, threading
        def state():
            return threading.active_count(), list(map(signal.getsignal, signal.valid_signals()))
        before = state()
        import jupyter_agent, jupyter_agent.testing, jupyter_agent.tools
        heavy = {"pandas", "numpy", "pydantic", "httpx2", "IPython", "mcp", "yaml", "watchfiles"}
        print(state() == before, *(heavy & set(sys.modules)))
    """) == ["True"]


def test_a_plain_run_needs_nothing_that_only_posix_has():
    assert printed_by("""if True:
        import os, signal, sys
        import asyncio, jupyter_core.paths, subprocess  # these choose by platform themselves
        del signal.SIGKILL
        for name in ("fork", "killpg", "getuid", "geteuid", "setsid"):
            delattr(os, name)
        sys.modules.update(dict.fromkeys(["fcntl", "resource", "pwd", "grp", "termios"]))
        from jupyter_agent import Agent, load_run, tools
        from unittest import mock
        with mock.patch("sys.platform", "win32"):
            sys.modules["msvcrt"] = mock.Mock()
            import jupyter_agent._store.sqlite.locks
        from jupyter_agent.testing import ScriptedModel, call
        def add(a: int): return a + 1
        run = Agent(ScriptedModel([call("add", a=1), "two"]), tools=[add]).run("go")
        print(run.items[2].text, run.text, len(run._record.notes))
    """) == ["2", "two", "0"]
