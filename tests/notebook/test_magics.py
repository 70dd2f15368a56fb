"""`%%agent` and `%agent`, on real kernels."""

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from tests.support.chat_server import ChatServer, Endless, calls
from tests.support.kernel import running_kernel
from tests.tools.sandbox.helpers import needs_sandbox


@pytest.fixture
def notebook(kernel, server):
    kernel.run("%load_ext jupyter_agent")
    kernel.run(
        "%config JupyterAgent.model = 'openai-chat:test'\n"
        f"%config JupyterAgent.base_url = {server.base_url!r}\n"
        "%config JupyterAgent.recent_cells = 0\n"
        "%config JupyterAgent.last_error = False"
    )
    kernel.run("chat = %agent chat\nchat.clear()")
    return kernel


def questions(server):
    """The last line of each user message in the latest request."""
    asked = [m for m in server.requests[-1]["messages"] if m["role"] == "user"]
    return [message["content"].splitlines()[-1] for message in asked]


def test_the_model_works_on_the_users_variables(notebook, server):
    notebook.run("numbers = [1, 2, 3]")
    server.script(calls(("python", {"code": "total = sum(numbers)\ntotal"})), "It is 6.")
    notebook.run("%%agent --auto -o run\nAdd up {numbers} and $numbers.")
    assert notebook.value("total, run.text") == (6, "It is 6.")
    assert questions(server) == ["Add up {numbers} and $numbers."]
    assert "[1, 2, 3]" in server.requests[0]["messages"][-1]["content"]


@needs_sandbox
def test_the_sandbox_works_with_nobody_there_and_leaves_the_kernel_whole(notebook, server):
    notebook.run("numbers = [1, 2, 3]")
    code = "import asyncio; await asyncio.sleep(0); numbers.append(4); display(7); print(numbers)"
    server.script(*(calls(("python", {"code": each})) for each in (code, "!true")), "Done.")
    notebook.run("%%agent --sandbox -o run\nAdd one.", person=False)
    grown, program = (m["content"] for m in server.requests[-1]["messages"] if m["role"] == "tool")
    assert grown.split() == ["7", "[1,", "2,", "3,", "4]"] and "cannot start a program" in program
    assert notebook.value("numbers") == [1, 2, 3]
    assert notebook.value("run.apply().differs, numbers") == ((), [1, 2, 3, 4])


def test_running_a_cell_again_branches_from_before_its_turn(notebook, server):
    for cell_id in "abc":
        notebook.run(f"%%agent\n{cell_id}", cell_id=cell_id)
    assert questions(server) == ["a", "b", "c"]
    notebook.run("%%agent\nb again", cell_id="b")
    assert questions(server) == ["a", "b again"]
    notebook.run("%%agent\nno id")
    notebook.run("%%agent\nno id")
    assert questions(server) == ["a", "b again", "no id", "no id"]
    notebook.run("%%agent --new\nafresh")
    assert questions(server) == ["afresh"]


def test_a_cell_that_takes_several_turns_branches_from_before_the_first(notebook, server):
    for _ in range(2):
        notebook.run("for text in 'xy': chat.run(text)", cell_id="loop")
        assert questions(server) == ["x", "y"]


def test_the_model_sees_recent_cells_and_the_last_error_unless_switched_off(notebook, server):
    notebook.run("%config JupyterAgent.recent_cells = 2\n%config JupyterAgent.last_error = True")
    notebook.run("'too old'")
    notebook.run(f"db = 'postgresql://me:hunter2@db/x'; api_key = 'abc123'\n# {'long ' * 5000}")
    notebook.execute("sorted([], key=len)[7]", cell_id="broken")
    notebook.run("%%agent --new\nWhy?")
    told = server.requests[-1]["messages"][-1]["content"]
    assert "sorted([], key=len)[7]" in told and "IndexError" in told and "postgresql://me" in told
    assert not any(text in told for text in ("too old", "hunter2", "abc123")) and len(told) < 4000

    notebook.run("%%agent\nAnd now?")
    assert server.requests[-1]["messages"][-1]["content"] == "And now?"  # it knows the rest
    notebook.run("'mended'", cell_id="broken")
    notebook.run("%%agent --new\nWhy?")
    assert "IndexError" not in server.requests[-1]["messages"][-1]["content"]

    notebook.execute("1 / 0")
    notebook.run("%config JupyterAgent.recent_cells = 0\n%config JupyterAgent.last_error = False")
    notebook.run("%%agent --new\nWhy?")
    assert "1 / 0" not in server.requests[-1]["messages"][-1]["content"]


def test_limits_end_the_cell_in_one_line_and_the_run_is_still_bound(notebook, server):
    server.script(lambda body: calls(("python", {"code": str(len(body["messages"]))})))
    cell = notebook.execute("%%agent --auto --steps 2 -o run\nGo on for ever.")
    assert (cell.reply["ename"], len(cell.reply["traceback"])) == ("QuotaExceeded", 1)
    assert (notebook.value("run.state"), len(server.requests)) == ("exhausted", 2)
    assert "price" in notebook.execute("%%agent --usd 0.5\nGo.").error


def test_a_background_turn_leaves_the_notebook_usable(notebook, server):
    server.script(Endless())
    cell = notebook.run("%%agent --background -o run\nGo.")
    server.wait_for(lambda: server.open_streams)
    later = notebook.run("print(run.state); run.cancel()")
    assert later.printed == "running\n"
    notebook.wait_for(lambda: "cancelled" in cell.bundles[-1]["text/plain"].lower())
    assert later.bundles == []


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("%%agent --steps many\nGo.", "invalid int value"),
        ("%%agent What is this\nGo.", "question goes on the next lines; usage: %%agent ["),
        ("%%agent -o 1st\nGo.", "variable's name"),
        ("%%agent --model gpt\nGo.", "no provider"),
        ("%agent use 5", "needs an Agent"),
        ("%agent What is this", "start a cell with %%agent"),
    ],
)
def test_misuse_names_the_cause(notebook, server, code, cause):
    assert cause in notebook.execute(code).error
    assert server.requests == []


def test_the_user_can_bring_their_own_agent(kernel, server):
    with running_kernel(kernel.version, cwd=kernel.cwd) as own:
        own.run("%load_ext jupyter_agent\nfrom jupyter_agent import Agent")
        own.run(f"url = {server.base_url!r}")
        own.run(
            "%agent use Agent('openai-chat:own', base_url=url, api_key='k', instructions='{x}')"
        )
        own.run("%%agent --auto\nGo.")
    assert server.requests[0]["messages"][0]["content"] == "{x}"
    assert server.headers[0]["authorization"] == "Bearer k"


def test_a_wrong_key_and_a_server_that_is_down_are_one_line_each(notebook):
    with ChatServer(key="right") as locked:
        notebook.run(f"%config JupyterAgent.base_url = {locked.base_url!r}")
        (line,) = notebook.execute("%%agent\nGo.").reply["traceback"]
        assert "AuthenticationError" in line and "api_key" in line and "\n" not in line
    (line,) = notebook.execute("%%agent\nGo.").reply["traceback"]
    assert "NetworkError" in line and str(locked.port) in line and "\n" not in line


def test_under_nbclient_a_call_that_needs_approval_fails_and_names_auto(server, monkeypatch):
    monkeypatch.setenv("JUPYTER_AGENT_MODEL", "openai-chat:test")
    monkeypatch.setenv("JUPYTER_AGENT_BASE_URL", server.base_url)
    server.script(calls(("python", {"code": "1"})))
    cells = map(nbformat.v4.new_code_cell, ["%load_ext jupyter_agent", "%%agent\nGo."])
    with pytest.raises(CellExecutionError) as caught:
        NotebookClient(nbformat.v4.new_notebook(cells=list(cells)), timeout=90).execute()
    assert "--auto" in caught.value.evalue and len(server.requests) == 1


def test_config_files_count_but_never_one_in_the_working_folder(server, tmp_path):
    for folder, name in (("config", "from-file"), ("work", "from-folder")):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "jupyter_config.py").write_text(
            f"c.JupyterAgent.model = 'openai-chat:{name}'"
        )
    env = {
        "JUPYTER_CONFIG_DIR": str(tmp_path / "config"),
        "JUPYTER_AGENT_BASE_URL": server.base_url,
    }
    with running_kernel(cwd=tmp_path / "work", env=env) as kernel:
        kernel.run("from jupyter_agent import Agent; Agent().run('go')")
    assert server.requests[0]["model"] == "from-file"
