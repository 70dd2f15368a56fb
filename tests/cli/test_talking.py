"""`ask`, `chat`, `history` and `doctor`, each in a process of its own."""

import io
import json
import signal
import subprocess
import sys
from pathlib import Path

from jupyter_agent import history
from tests.support.chat_server import Endless, HttpError, calls
from tests.tools.sandbox.helpers import needs_sandbox

WRITE = calls(("python", {"code": "open('made', 'w').write('x')  # \x1b[2K"}))


def said(request):
    return [each["content"] for each in request["messages"] if each["role"] == "user"]


def test_the_answer_alone_is_on_stdout_and_stdin_follows_the_prompt(cli, server):
    server.script(calls(("python", {"code": "print(6 * 7)"})), "It is 42 €.")
    done = cli("ask", "Sum", "--auto", "this", stdin="é,b\r\n1,2\r\n".encode("utf-16"))
    assert (done.returncode, done.stdout) == (0, "It is 42 €.\n")
    assert said(server.requests[0])[0].endswith("Sum this\n\né,b\n1,2")
    assert "success   python(print(6 * 7))" in done.stderr
    assert "\x1b" not in done.stderr
    code, rows = cli.json("history")
    assert (code, [(row["text"], row["requests"]) for row in rows]) == (0, [("It is 42 €.", 2)])


def test_a_terminal_approves_code_though_stdin_is_a_pipe_and_gets_no_escape(cli, server):
    server.script(WRITE, "Done \x1b]0;title\x07\x9b.")
    child = cli.terminal("-c", "echo 'Write \x1b[5m' | jupyter agent ask", command=["sh"])
    child.logfile_read = seen = io.StringIO()
    child.expect("Run it\\?")
    assert not Path("made").exists()
    child.sendline("y")
    assert cli.end(child) == 0
    assert Path("made").exists()
    assert "Done \\x1b]0;title\\x07\\x9b." in seen.getvalue()
    assert "\x1b[2K" not in seen.getvalue()
    listed = cli("history").stdout
    assert "succeeded  no price" in listed
    assert "Write \\x1b[5m" in listed


@needs_sandbox
def test_a_chat_can_go_to_the_sandbox_keep_and_apply_or_allow_a_tool_for_a_run(cli, server):
    save = "import tempfile; n = 6; open(tempfile.gettempdir() + '/a.txt', 'w').write('made')"
    codes = [calls(("python", {"code": each})) for each in (save, "n += 1", "n *= 6", "n")]
    server.script(*codes[:2], "One.", *codes[2:], "Two.")
    child = cli.terminal("chat")
    for shown, typed in (
        ("> ", "one"),
        ("Type y, sandbox, this run, always, or n", "sandbox"),
        ("made a.txt.*Keep the files.*: ", "y"),
        (r"n \+= 1.*with your rights.*: ", "y"),
        ("Applied the changes.*> ", "two"),
        ("Run it\\?", "this run"),
    ):
        child.expect(shown)
        child.sendline(typed)
    child.expect("Two\\.")
    assert server.requests[-1]["messages"][-1]["content"] == "42"
    assert Path("a.txt").read_text() == "made"


def test_with_nobody_to_ask_no_code_runs(cli, server):
    server.script(WRITE)
    code, run = cli.json("ask", "Write")
    assert (code, run["state"], Path("made").exists()) == (2, "failed", False)
    assert run["error"]["message"].endswith("To run it unasked, use --auto.")


def test_a_used_limit_exits_3_and_resume_keeps_the_model_but_not_auto(cli, server):
    server.script(calls(("python", {"code": "1"})), WRITE, "Done.")
    code, run = cli.json("ask", "Go", "--auto", "--steps", "1", "--model", "openai-chat:other")
    assert (code, run["state"], run["error"]["limit"]) == (3, "exhausted", "steps")
    assert "resume with a larger --steps." in run["error"]["message"]
    assert cli("resume", run["id"], "--steps", "none").returncode == 2
    assert not Path("made").exists()
    done = cli("resume", run["id"])
    assert (done.returncode, done.stdout) == (0, "Done.\n")
    assert [each["model"] for each in server.requests] == ["other"] * 3


def test_a_closed_pipe_stops_the_run_quietly(cli, server):
    server.script(Endless())
    process = cli.start("ask", "Talk")
    assert process.stdout.read(4) == "word"
    process.stdout.close()
    process.stdout = None
    assert process.wait(60) == 141
    assert [line for line in process.stderr if "price" not in line] == []
    assert list(history().state) == ["cancelled"]


def test_sigterm_stops_a_run_and_still_writes_json(cli, server):
    server.script(Endless())
    process = cli.start("ask", "Talk", "--json")
    server.wait_for(lambda: server.open_streams)
    process.terminate()
    assert json.loads(process.stdout.read())["state"] == "cancelled"
    assert process.wait(60) == -signal.SIGTERM


def test_a_chat_outlives_ctrl_c_and_reopens_by_name(cli, server):
    server.script(Endless(), "Second answer.", "Third answer.", HttpError(400))
    child = cli.terminal("chat", "notes")
    child.expect("> ")
    child.sendline("one")
    child.expect("word word")
    child.sendintr()
    child.expect("cancelled")
    child.expect("> ")
    child.send("two\nlines\n")
    child.expect("Second answer")
    child.expect("> ")
    child.sendeof()
    assert cli.end(child) == 0
    done = cli("chat", "notes", "--json", stdin=b"three\n\nfour\nnever\n")
    turns = [json.loads(line) for line in done.stdout.splitlines()]
    assert (done.returncode, [each["state"] for each in turns]) == (1, ["succeeded", "failed"])
    prompts = [text.rpartition("\n\n")[2] for text in said(server.requests[-1])]
    assert prompts == ["one", "two\nlines", "three", "four"]


def test_closed_streams_do_no_harm_and_a_full_disk_is_a_failure(cli):
    script = "jupyter agent doctor >&- <&-; echo $? >&2; jupyter agent doctor > /dev/full"
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr == "0\nThe output cannot be written: No space left on device.\n"


def test_a_wrong_command_is_json_too(cli):
    code, report = cli.json("ask", "--usd", "much")
    assert (code, report["error"]["kind"]) == (2, "UsageError")


def test_doctor_exits_1_on_a_problem(cli, server):
    code, report = cli.json("doctor", "--model", "nowhere:model")
    problems = [row["name"] for row in report["setup"] if row["status"] == "problem"]
    assert (code, problems, server.requests) == (1, ["Model"], [])


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "jupyter_agent", "watch", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "--pattern" in done.stdout
    assert "argparse" in loaded
    assert not loaded & {"pandas", "pydantic", "httpx2", "IPython", "traitlets", "yaml"}
