"""Isolated functions. Each is defined in its test, so that it travels by value, as from a cell."""

import asyncio
import ctypes
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil
import pytest

from jupyter_agent import ConfigError, RateLimited, ToolResult, on_cancel, progress, tool
from jupyter_agent._runtime.calls.functions import as_tool
from jupyter_agent._runtime.processes import process
from jupyter_agent._runtime.processes.confinement import Confinement
from jupyter_agent._runtime.processes.isolation import isolate
from jupyter_agent.testing import call
from tests.support.runs import ended, of_type, recorded_events, results, scripted, statuses, until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals, /proc and sh")

SANDBOX = ["bwrap", "--ro-bind", "/", "/", "--dev", "/dev", "--unshare-all", "--die-with-parent"]
SANDBOX += ["--ro-bind-try", "/dev/shm", "/dev/shm"]  # where `tmp_path` may be
as_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root")


@pytest.fixture(scope="module")
def sandbox():
    if subprocess.run(["env", *SANDBOX, "true"], capture_output=True).returncode:
        pytest.skip("bubblewrap does not run here")
    return SANDBOX


@pytest.fixture(autouse=True)
def new_processes():
    """Lists them, zombies included. A test must leave none."""
    before = set(psutil.Process().children(recursive=True))

    def listed():
        return set(psutil.Process().children(recursive=True)) - before

    yield listed
    assert not listed()


def once(function, /, **arguments):
    run = scripted(call(as_tool(function).name, **arguments), "done", tools=[function]).run("go")
    return statuses(run)[0], of_type(run, "tool_result")[0]


def test_a_function_runs_elsewhere_on_a_copy_and_without_keys(monkeypatch, capsys):
    monkeypatch.setenv("OPENAI_API_KEY", "ours")
    table, seen, lock = pd.DataFrame({"mass": [1.5, 2.5]}), [], threading.Lock()

    @tool(isolated=True, env={"GIVEN": "yours"}, needs_approval=lambda arguments: lock.locked())
    def scale(by: int, /):
        print("x" * 100_000, "scaling é")
        seen.append(by)
        on_cancel(print)
        threading.Thread(target=time.sleep, args=(600,)).start()
        return ToolResult(model=table * by, display=(os.getpid(), dict(os.environ)))

    _, result = once(scale, by=2)
    pd.testing.assert_frame_equal(result.output, table * 2)
    pid, environment = result.display
    assert (pid != os.getpid(), seen) == (True, [])
    assert {"ours", "yours"} & set(environment.values()) == {"yours"}
    printed = capsys.readouterr().out
    assert printed.endswith("scaling é\n") and "cut" in printed and len(printed) < 9000


def test_an_async_function_reports_progress_while_it_runs(tmp_path):
    @tool(isolated=True)
    async def count():
        for done in range(1, 10_001):
            progress(done, 10_000, "counting")
        while not (tmp_path / "seen").exists():
            await asyncio.sleep(0.01)
        return "counted"

    with recorded_events() as events:
        run = scripted(call("count"), "done", tools=[count]).start("go")
        until(lambda: any(e.type == "progress_reported" and e.progress.done == 1e4 for e in events))
    (tmp_path / "seen").touch()
    assert results(run.wait()) == ["counted"]


def test_any_callable_takes_any_arguments_and_its_classes_stay_as_they_were():
    @dataclass
    class Point:
        x: int

        def __call__(self, other, *, then):
            return Point(then(self.x + other.x))

    method = Point.__call__
    assert asyncio.run(isolate(Point(1))(Point(2), then=lambda x: -x)) == Point(-3)
    assert Point.__call__ is method


def test_an_exception_has_its_own_name_and_frames():
    @tool(isolated=True)
    def look_up():
        return {}["mass"]

    status, result = once(look_up)
    assert (status, result.error) == ("error", "KeyError: 'mass'")
    assert result.text.endswith('in look_up\n    return {}["mass"]')
    assert result.text.count("File ") == 1


def test_a_rate_limit_in_the_child_is_waited_for(waits, tmp_path):
    @tool(isolated=True)
    def fetch():
        if not (tmp_path / "asked").exists():
            (tmp_path / "asked").touch()
            raise RateLimited("Slow down.", retry_after=7)
        return "fetched"

    assert (once(fetch)[1].text, waits) == ("fetched", [7])


@pytest.mark.parametrize(
    ("options", "work", "told"),
    [
        ({}, lambda: ctypes.string_at(0), "killed by SIGSEGV.*string_at"),
        ({}, lambda: os.kill(os.getpid(), signal.SIGKILL), "killed by SIGKILL"),
        ({}, lambda: os._exit(0), "exited with status 0"),
        ({"memory_mb": 100}, lambda: (b"x" * (150 << 20), time.sleep(600)), "memory_mb=100"),
        ({"cpu_seconds": 0.3}, lambda: sum(range(10**15)), "cpu_seconds=0.3"),
        ({"timeout": 0.7}, lambda: ctypes.PyDLL(None).sleep(600), "timed out after 0.7 s and was"),
    ],
)
def test_a_crash_or_a_limit_costs_one_call_which_is_not_repeated(waits, options, work, told):
    status, result = once(tool(work, name="work", isolated=True, retries=2, **options))
    assert (status, waits) == ("unknown", [])
    assert re.search(told, result.text)


def test_what_cannot_travel_is_explained_and_not_retried(waits):
    lock = threading.Lock()

    @tool(isolated=True, retries=1)
    def holds():
        return lock.locked()

    @tool(isolated=True, retries=1)
    def gives():
        return threading.Lock()

    assert "Make that inside the function" in once(holds)[1].error
    assert "finished, but its result cannot leave" in once(gives)[1].error
    assert waits == []


@pytest.mark.parametrize("where", ["plain", "sandbox", "guard killed"])
def test_stop_ends_the_whole_tree_before_the_run_ends(request, new_processes, where):
    @tool(isolated=True, launcher=request.getfixturevalue(where) if where == "sandbox" else None)
    def hang():
        apart = where != "guard killed"
        subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 600"], start_new_session=apart)
        ctypes.PyDLL(None).sleep(600)

    run = scripted(call("hang"), "done", tools=[hang]).start("go")
    until(lambda: any(each.name() == "sleep" for each in new_processes()))
    family = new_processes()
    if where == "guard killed":
        next(each for each in family if each.ppid() == os.getpid()).kill()
        assert statuses(run.wait()) == ["unknown"]
        until(lambda: not any(map(is_alive, family)))
    else:
        run.cancel()
        assert (ended(run).state, statuses(run)) == ("cancelled", ["unknown"])
        assert not any(each.is_running() for each in family)


def is_alive(each):
    try:
        return each.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("steps", [0, 1, 5, 50])
def test_a_cancellation_while_starting_leaves_nothing(steps):
    async def start_and_cancel():
        child = process.run_child(["sleep", "600"], Confinement(), b"", lambda out: out.read())
        task = asyncio.create_task(child)
        for _ in range(steps):
            await asyncio.sleep(0.0005)
        task.cancel()
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(start_and_cancel())


def test_a_sandbox_confines_the_function_and_tables_come_back(sandbox, tmp_path):
    table = pd.DataFrame({"mass": [1.5, 2.5]}, index=["a", "b"])

    @tool(launcher=sandbox)
    def save():
        progress(1, 2)
        try:
            (tmp_path / "out").touch()
        except OSError as error:
            return {"problem": error.strerror, "table": table}

    output = once(save)[1].output
    assert output["problem"] == "Read-only file system"
    pd.testing.assert_frame_equal(output["table"], table)


@as_root
def test_a_user_has_none_of_our_rights_and_sends_only_data(tmp_path):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

        def __str__(self):
            return "only text"

    @tool(user="nobody")
    def who():
        return os.getresuid(), os.getgid(), os.getgroups(), os.environ["USER"], Touches()

    uids, gid, groups, name, touches = once(who)[1].output
    assert 0 not in (*uids, gid)
    assert (groups, name, touches) == ([], "nobody", "only text")
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("sent", "status", "told"),
    [
        ("pickle", "error", "cannot be read"),
        ('["result", 99999999999]', "unknown", "more than 64 MB"),
        ('["result", 100]', "unknown", "exited with status 0"),
        ('["expected", "SystemExit", "", null]', "unknown", "exited with status 0"),
        ('["progress", [], {}, ""]', "unknown", "unreadable"),
    ],
)
def test_a_launched_child_is_not_believed(tmp_path, sent, status, told):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    payload = pickle.dumps(Touches()) if sent == "pickle" else b""
    message = f'["result", {len(payload)}]' if payload else sent
    lines = (f"\0jupyter_agent worker:{each}\n".encode() for each in ('["began"]', message))
    (tmp_path / "reply").write_bytes(b"".join(lines) + payload)

    @tool(launcher=["sh", "-c", 'cat "$0"', tmp_path / "reply"])
    def nothing():
        pass

    found, result = once(nothing)
    assert (found, told in result.error) == (status, True)
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("launcher", "told"),
    [
        (["no-such-launcher"], "no-such-launcher could not be started"),
        (["sh", "-c", "echo no such image >&2; exit 125"], "Before it called.*no such image"),
    ],
)
def test_a_launcher_that_fails_is_an_error_since_nothing_ran(launcher, told):
    @tool(launcher=launcher)
    def nothing():
        pass

    status, result = once(nothing)
    assert status == "error"
    assert re.search(told, result.error)


def test_defaults_are_a_timeout_and_one_sync_call_at_a_time():
    def made(function, **options):
        made = as_tool(tool(function, name="f", isolated=True, **options))
        return made.timeout, made.ordered

    async def waits():
        pass

    assert made(lambda: 1) == (300, True)
    assert made(lambda: 1, timeout=None, parallel=True) == (None, False)
    assert made(waits) == (300, False)
    assert tool(os.getpid, isolated=True)() == os.getpid()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"memory_mb": "1G"}, "megabytes"),
        ({"cpu_seconds": True}, "seconds above 0"),
        ({"launcher": "bwrap --ro-bind / /"}, "as a list"),
        ({"launcher": []}, "as a list"),
        ({"env": {"KEY": "secret", "N": 1}}, r"env=\.\.\.\) is not valid"),
        ({"user": "no-such-user"}, "no user"),
        ({"isolated": False, "memory_mb": 100}, "Remove isolated=False"),
    ],
)
def test_bad_options_are_refused_early(options, cause):
    with pytest.raises(ConfigError, match=cause):
        scripted(tools=[tool(lambda: 1, name="f", **options)])


def test_only_root_can_name_another_user(monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1234)
    with pytest.raises(ConfigError, match="runs as root"):
        scripted(tools=[tool(lambda: 1, name="f", user="nobody")])
