"""`doctor()`, with each sign of a runaway really caused."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
import tracemalloc
from contextlib import ExitStack, contextmanager

import pytest

from jupyter_agent import Agent, ConfigError, RunCancelled, doctor, subscribe
from jupyter_agent._doctor import setup, signs
from jupyter_agent.testing import ScriptedModel, call

KEY = "plainwords-that-no-pattern-knows"
PATIENCE = 60


def rows(diagnosis):
    data = diagnosis.to_dict()
    return {row["name"]: row for row in data["setup"] + data["signs"] + data["runs"]}


def look(name, agent=None, seconds=0.01, **options):
    return rows(doctor(agent, seconds=seconds, **options))[name]


def warning(name, seconds=0.3):
    """A busy machine may starve the cause for a whole watch."""
    deadline = time.monotonic() + PATIENCE
    while (row := look(name, seconds=seconds))["status"] != "warning":
        assert time.monotonic() < deadline, row
    return row


def every_form(diagnosis):
    return [str(diagnosis), diagnosis._repr_html_(), json.dumps(diagnosis.to_dict())]


@contextmanager
def repeating(step):
    """A background run whose tool does `step` again and again."""
    began, done = threading.Event(), threading.Event()

    def runaway() -> None:
        """Run away."""
        began.set()
        while not done.is_set():
            step()

    run = Agent(ScriptedModel([call("runaway"), "done"]), tools=[runaway]).start(f"use {KEY}")
    try:
        assert began.wait(PATIENCE)
        yield run
    finally:
        done.set()
        run.wait()


def test_leaked_connections_are_counted_once_and_by_peer():
    before = look("Connections")["data"]["count"]  # which other tests have left open
    with ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        address = server.getsockname()
        for _ in range(120):
            stack.enter_context(socket.create_connection(address))
            stack.enter_context(server.accept()[0])
        row = look("Connections")
    assert row["status"] == "warning"
    assert f"120 to 127.0.0.1 port {address[1]} (established, served here)" in row["details"]
    assert 120 <= row["data"]["count"] < before + 240
    assert look("Connections")["data"]["count"] < before + 60


def test_children_are_listed_without_their_command_lines():
    with ExitStack() as stack:
        command = ["sh", "-c", "read line", KEY]
        children = [
            stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE)) for _ in range(33)
        ]
        diagnosis = doctor(seconds=0.01)
    row = rows(diagnosis)["Child processes"]
    assert row["status"] == "warning" and not diagnosis.ok
    assert {child.pid for child in children} <= {p["pid"] for p in row["data"]["processes"]}
    assert f"and {row['data']['count'] - 10} more" in str(diagnosis)
    assert not any(KEY in form for form in every_form(diagnosis))


@pytest.mark.parametrize("loop", ["tools", "runtime"])
def test_a_blocked_loop_is_found_with_the_function_that_holds_it(loop):
    began, release = threading.Event(), threading.Lock()

    def hold():
        began.set()
        with release:
            pass

    async def blocking() -> None:
        """Block."""
        if loop == "tools":
            hold()

    with ExitStack() as stack, release:
        if loop == "runtime":
            stack.callback(subscribe(lambda event: hold()))
        run = Agent(ScriptedModel([call("blocking"), "done"]), tools=[blocking]).start("go")
        assert began.wait(PATIENCE)
        row = look("Event-loop lag", seconds=0.4)
    run.wait()
    assert row["status"] == "warning" and row["data"]["seconds"] >= 0.3
    assert any(f"The {loop} loop" in each and __file__ in each for each in row["details"])


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS does not count IO by process")
def test_heavy_writing_shows_as_disk_io(monkeypatch):
    monkeypatch.setattr(signs, "FAST_BYTES_PER_SECOND", 2e6)  # a CI machine's disk may be slow
    # Not in the temporary folder, which may be memory.
    with tempfile.TemporaryFile(dir=sys.prefix) as file:

        def write():
            os.pwrite(file.fileno(), b"x" * 2_000_000, 0)
            os.fsync(file.fileno())

        with repeating(write):
            row = warning("Disk IO")
    assert row["data"]["written_bytes_per_second"] > 2e6
    assert f"pid {os.getpid()}" in row["details"][0]


def test_growing_memory_is_traced_to_its_line_and_tracing_ends():
    hoard = []

    def leak():
        hoard.append(b"x" * 2_000_000)
        time.sleep(0.01)
        if len(hoard) > 250:
            hoard.clear()

    with repeating(leak):
        memory = warning("Memory")
        top = look("Allocations", seconds=0.5, allocations=True)["data"]["top"]
    assert "growing by" in memory["summary"] and "allocations=True" in memory["advice"]
    assert (top[0]["file"], top[0]["line"]) == (__file__, leak.__code__.co_firstlineno + 1)
    assert not tracemalloc.is_tracing()


def test_tracing_that_the_user_began_is_read_and_left_on():
    look("Memory")  # so that imports are not traced
    tracemalloc.start()
    try:
        held = b"x" * (30_000_000 + os.getpid())
        top = look("Allocations", allocations=True)["data"]["top"]
        assert tracemalloc.is_tracing()
    finally:
        tracemalloc.stop()
    assert top[0]["file"] == __file__ and top[0]["bytes"] >= len(held)


def test_active_runs_are_listed_with_their_tools_and_without_their_prompts():
    with repeating(lambda: time.sleep(0.01)) as run:
        diagnosis = doctor(seconds=0.01)
    data = rows(diagnosis)[run.id]["data"]
    assert (data["state"], data["tools"], data["requests"]) == ("running", ["runaway"], 1)
    assert not any(KEY in form for form in every_form(diagnosis))
    assert run.id not in rows(doctor(seconds=0.01))


def test_names_stay_text_in_a_page_and_in_a_terminal():
    model = ScriptedModel(["slow"], delay=600)
    model.name = "<img src=x onerror=alert(1)>\x1b[2J\ud800"
    agent = Agent(model)
    run = agent.start("go")
    diagnosis = doctor(agent, seconds=0.01)
    run.cancel()
    with pytest.raises(RunCancelled):
        run.wait()
    assert "<img" not in diagnosis._repr_html_() and "&lt;img" in diagnosis._repr_html_()
    assert b"\x1b" not in str(diagnosis).encode()


def test_no_key_is_shown_and_the_server_is_not_asked(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with_login = server.base_url.replace("://", f"://me:{KEY}@")
    agents = [
        Agent("openai-chat:m", base_url=server.base_url),
        Agent("openai-chat:m", base_url=f"{with_login}/{KEY}?key={KEY}"),
        Agent("anthropic:m", base_url=server.base_url, api_key=KEY),
    ]
    for agent in agents:
        assert not any(KEY in form for form in every_form(doctor(agent, seconds=0.01)))
    assert look("Model", agents[0])["data"]["key_from"] == "OPENAI_API_KEY"
    assert server.requests == []


def test_a_key_pasted_as_the_model_is_a_problem_and_is_not_repeated(monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_MODEL", "sk-abcdefghijklmnop0123")
    diagnosis = doctor(seconds=0.01)
    assert rows(diagnosis)["Model"]["status"] == "problem"
    assert not any("abcdefghijklmnop" in form for form in every_form(diagnosis))


def test_a_missing_key_names_its_variable():
    diagnosis = doctor(Agent("anthropic:m"), seconds=0.01)
    assert rows(diagnosis)["Model"]["advice"].startswith("Set ANTHROPIC_API_KEY, run %agent setup")
    assert str(diagnosis).startswith("Needs a look: Model")


def test_the_local_model_is_not_downloaded(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert look("Model")["data"] == {"model": "local", "downloaded": False}
    assert list(tmp_path.iterdir()) == []


def test_a_check_that_fails_costs_only_its_own_row(monkeypatch):
    monkeypatch.setitem(setup.CHECKS, "Extra", lambda agent: 1 / 0)
    found = rows(doctor(seconds=0.01))
    assert "ZeroDivisionError" in found["Extra"]["summary"]
    assert found["Versions"]["status"] == "ok"


@pytest.mark.parametrize("options", [{"seconds": 0}, {"seconds": 61}, {"agent": "local"}])
def test_bad_arguments_are_refused(options):
    with pytest.raises(ConfigError):
        doctor(**options)
