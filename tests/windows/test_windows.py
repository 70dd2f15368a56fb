"""What differs on Windows. All that can run elsewhere does, and scripts/wine runs the rest."""

import asyncio
import importlib
import json
import os
import pkgutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest

import jupyter_agent
from jupyter_agent import Agent, ConfigError, tool
from jupyter_agent._cli.talking import END_OF_INPUT
from jupyter_agent._core.tool import OutcomeUnknown, ToolError
from jupyter_agent._values.small_files import sqlite_uri
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import command, files
from jupyter_agent.tools._files.folder import Folder
from tests.mcp_servers.launch import HERE, connected, is_gone, use
from tests.support.chat_server import calls
from tests.support.kernel import running_kernel
from tests.support.runs import ended, results, scripted, statuses, until
from tests.workflows.watching import ONCE, reader

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="only Windows has this")
TEXT = "Zoë € 日本語 Ý"


def python(code, **options):
    return command(
        [sys.executable, "-c", f"import json, sys; {code}"], name="p", **options
    ).function


@on_windows
def test_only_the_sandbox_imports_what_windows_lacks():
    missing = {}
    for module in pkgutil.walk_packages(jupyter_agent.__path__, "jupyter_agent."):
        if not {"__main__", "fork", "sandbox"} & set(module.name.split(".")):
            try:
                importlib.import_module(module.name)
            except ModuleNotFoundError as error:
                missing[error.name] = module.name
    assert {name: missing[name] for name in missing.keys() & sys.stdlib_module_names} == {}


def test_a_program_that_uses_a_code_page_gets_its_text_whole(monkeypatch):
    monkeypatch.setattr("locale.getencoding", lambda: "cp1252")
    env = {"PYTHONIOENCODING": "cp1252"}
    told = python("print(json.dumps([json.load(sys.stdin), '\\xe9'])[:-8] + '\\xe9\"]')", env=env)
    assert asyncio.run(told(text=TEXT)) == [{"text": TEXT}, "é"]
    with pytest.raises(ToolError, match="café"):
        asyncio.run(python("sys.exit('caf\\xe9')", env=env)())


@on_windows
def test_a_python_program_may_print_any_text():
    echo = python("print(json.dumps(json.load(sys.stdin), ensure_ascii=False))")
    assert asyncio.run(echo(text=TEXT)) == {"text": TEXT}


@on_windows
def test_a_program_that_crashes_has_an_unknown_outcome():
    with pytest.raises(OutcomeUnknown, match="0xC0000005"):
        asyncio.run(python("import os; os._exit(-1073741819)")())


@on_windows
def test_a_cmd_program_is_found_on_the_path_and_its_arguments_stay_text(tmp_path):
    (folder := tmp_path / "node js").mkdir()
    (folder / "npx").write_text("#!/bin/sh\n")
    (folder / "npx.cmd").write_text(f'@"{sys.executable}" %*\n')
    (tmp_path / "npx.cmd").write_text("@echo 1\n")
    (tmp_path / "show.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    env = {"Path": f"{folder};{os.environ['PATH']}"}
    words = ["a b", "?a=1&b=2", "x|y>z", "C:\\two words\\", "", "Zoë"]
    program = command(["npx", "show.py", *words], env=env, cwd=tmp_path)
    assert asyncio.run(program.function()) == words
    with pytest.raises(ConfigError, match="would change"):
        asyncio.run(command(["npx", "%PATH%"], env=env).function())
    with connected({"command": "npx", "args": [HERE / "faulty.py", "a&b"], "env": env}) as tools:
        assert use(tools, "a_b").text == "a&b"


@on_windows
def test_polars_starts_in_an_isolated_tool():
    @tool(isolated=True)
    def total() -> int:
        """Add up."""
        import polars

        return polars.Series([40, 2]).sum()

    assert results(scripted(call("total"), "done", tools=[total]).run("go")) == ["42"]


def test_a_sleeping_tool_is_stopped_by_its_timeout():
    woke = []

    @tool(timeout=0.2)
    def nap() -> None:
        """Sleep."""
        try:
            time.sleep(3600)
        finally:
            woke.append(threading.current_thread())

    assert statuses(scripted(call("nap"), "done", tools=[nap]).run("go")) == ["unknown"]
    assert woke == [threading.main_thread()]


@on_windows
def test_a_sleeping_isolated_tool_is_stopped(tmp_path):
    @tool(isolated=True)
    def nap() -> None:
        """Sleep."""
        (tmp_path / "pid").write_text(str(os.getpid()))
        time.sleep(3600)

    run = Agent(ScriptedModel([call("nap")]), tools=[nap]).start("go")
    pid = int(until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text()))
    run.cancel()
    assert ended(run).state == "cancelled"
    until(lambda: is_gone(pid))


@on_windows
def test_a_kernel_runs_model_code_and_an_interrupt_ends_its_sleep(tmp_path):
    code = """
from jupyter_agent import Agent, runs
from jupyter_agent.testing import ScriptedModel, call
from jupyter_agent.tools import python
steps = ["x = 6 * 7; print('Zoë', x)", "import time; open('asleep', 'w').close(); time.sleep(3600)"]
model = ScriptedModel([call("python", code=each) for each in steps])
Agent(model, tools=[python()], approve="auto").run("go")
"""
    with running_kernel("newest", cwd=tmp_path) as kernel:
        cell = kernel.start(code)
        kernel.wait_for(lambda: (tmp_path / "asleep").exists() or cell.reply)
        kernel.interrupt()
        assert kernel.finish(cell).error.startswith("RunInterrupted")
        assert kernel.value("x, runs()[-1].state == 'cancelled'") == (42, True)
        assert "Zoë 42" in kernel.value("runs()[-1].to_json()").replace("\\u00eb", "ë")


@on_windows
@pytest.mark.parametrize(
    "path",
    [
        r"\\localhost\s\a",
        "//localhost/s/a",
        r"\\?\UNC\localhost\s",
        r"\\.\NUL",
        "a:b",
        "a.key:b.txt",
        "con",
    ],
)
def test_another_drive_or_a_device_is_refused_untouched(tmp_path, monkeypatch, path):
    touched = []
    with monkeypatch.context() as patch, pytest.raises(ToolError):
        for name in ("lexists", "realpath"):
            patch.setattr(os.path, name, lambda each: touched.append(each) or str(each))
        Folder(tmp_path, None, ("*",)).locate(path)
    assert not touched


def listing(folder, patterns="*", **arguments):
    tools = [files(folder, patterns=patterns)]
    return results(scripted(call("list_files", **arguments), "done", tools=tools).run("go"))[0]


@on_windows
def test_a_junction_does_not_lead_out_of_the_folder(tmp_path):
    import _winapi

    # Wine cannot make one, so scripts/wine has laid out its like.
    top = Path(os.environ.get("TEST_JUNCTION", tmp_path))
    for name in ("shared", "private"):
        (top / name).mkdir(exist_ok=True)
        (top / name / f"{name}.txt").write_text(f"{name} words")
    if top == tmp_path:
        _winapi.CreateJunction(str(top / "private"), str(top / "shared" / "link"))
    assert (top / "shared" / "link" / "private.txt").exists()
    steps = call("list_files"), call("search_files", text="words")
    read = call("read_file", path="link/private.txt")
    run = scripted(*steps, read, "done", tools=[files(top / "shared")]).run("go")
    *found, refused = results(run)
    assert [("shared.txt" in each, "private" in each) for each in found] == [(True, False)] * 2
    assert "leads outside the folder" in refused
    watcher = reader([]).watch(top / "shared", **ONCE).wait()
    assert list(watcher.results["file"]) == ["shared.txt"]


def test_a_pattern_may_have_backslashes(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "a.txt").touch()
    (tmp_path / "b.txt").touch()
    for found in (listing(tmp_path, "notes\\*"), listing(tmp_path, pattern="notes\\*.txt")):
        assert ("notes/a.txt" in found, "b.txt" in found) == (True, False)


def test_sqlite_opens_a_path_that_begins_as_a_share_s_does(tmp_path):
    assert sqlite_uri(PureWindowsPath(r"\\localhost\a b\#.db")) == "file:////localhost/a%20b/%23.db"
    file = tmp_path / "100% #1é.db"
    doubled = type(file)(f"\\\\?\\{file}" if sys.platform == "win32" else f"/{file}")
    sqlite3.connect(sqlite_uri(doubled), uri=True).execute("CREATE TABLE t (a)").connection.close()
    assert file.exists()


@pytest.mark.skipif("TEST_SHARE" not in os.environ, reason="scripts/wine gives it a share")
def test_the_store_and_files_work_on_a_share(monkeypatch):
    folder = Path(tempfile.mkdtemp(dir=os.environ["TEST_SHARE"] + os.sep))
    monkeypatch.setenv("JUPYTER_AGENT_HOME", str(folder / "home"))
    # Wine would resolve the share to the folder behind it, which Windows does not.
    monkeypatch.setattr(os.path, "realpath", lambda path, strict=False: os.path.abspath(path))  # noqa: PTH100
    (folder / "a.txt").write_text("alpha")
    read = call("read_file", path=str(folder / "a.txt"))
    run = scripted(read, "done", tools=[files(folder)]).run("go")
    assert "alpha" in results(run)[0]
    with closing(sqlite3.connect(folder / "home" / "history.db")) as db:
        assert db.execute("SELECT id FROM runs").fetchall() == [(run.id,)]


@on_windows
def test_a_question_is_answered_at_the_console():
    code = """
import win32console, win32file
from jupyter_agent._cli.keyboard import Keyboard, more_comes

access = win32file.GENERIC_READ | win32file.GENERIC_WRITE
handle = win32file.CreateFile("CONIN$", access, 3, None, win32file.OPEN_EXISTING, 0, None)
console = win32console.PyConsoleScreenBufferType(handle)

def press(keys):
    for key in keys:
        event = win32console.PyINPUT_RECORDType(win32console.KEY_EVENT)
        event.KeyDown, event.RepeatCount, event.Char = True, 1, key
        console.WriteConsoleInput([event])

keyboard = Keyboard()
press("yes\\r")
assert more_comes(0)
keyboard.forget()
assert not more_comes(0)
press("voil\\xe0 x\\b\\xe9\\r\\x1a")
assert (line := keyboard.read_line(int)) == "voil\\xe0 \\xe9", ascii(line)
keyboard.read_line(int)
"""
    own_console = subprocess.CREATE_NO_WINDOW
    argv = [sys.executable, "-c", code]
    done = subprocess.run(argv, capture_output=True, creationflags=own_console, timeout=200)
    assert done.stderr.decode().splitlines()[-1] == "EOFError"


@on_windows
def test_the_command_line_keeps_its_text_and_takes_nul_for_no_terminal(server, home):
    def cli(*words, **streams):
        env = os.environ | {
            "JUPYTER_AGENT_MODEL": "openai-chat:m",
            "JUPYTER_AGENT_BASE_URL": server.base_url,
        }
        argv = [sys.executable, "-m", "jupyter_agent", *words]
        return subprocess.run(argv, env=env, stdout=subprocess.PIPE, **streams)

    server.script(calls(("python", {"code": f"print({TEXT!r})"})), TEXT)
    done = cli("ask", "--auto", TEXT, input=TEXT.encode(), stderr=subprocess.PIPE)
    assert (done.stdout.decode(), TEXT in done.stderr.decode()) == (f"{TEXT}\n", True)
    assert server.requests[0]["messages"][-1]["content"].count(TEXT) == 2
    server.script(calls(("python", {"code": "1"})))
    done = cli("ask", "--json", "go", stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    assert json.loads(done.stdout)["state"] == "failed"
    assert END_OF_INPUT.startswith("Ctrl-Z")
